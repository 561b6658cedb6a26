"""Running many jobs, and the parts of long ones, on all cores or on Ray. See docs/jobs.md."""

from outframe.batch.folder import jobs_in_folder
from outframe.batch.joblist import read_jobs
from outframe.batch.schedule import Outcome, run_batch
from outframe.jobs import Job

__all__ = ["Job", "Outcome", "jobs_in_folder", "read_jobs", "run_batch"]
