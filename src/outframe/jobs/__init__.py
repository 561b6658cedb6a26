"""File-to-file functions: what the commands do, for Python callers."""

from outframe.common.progress import Progress
from outframe.jobs.expand import expand_file
from outframe.jobs.inpaint import inpaint_file
from outframe.jobs.job import Job
from outframe.jobs.live import expand_any, expand_live
from outframe.jobs.render import Report

__all__ = ["Job", "Progress", "Report", "expand_any", "expand_file", "expand_live", "inpaint_file"]
