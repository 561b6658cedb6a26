"""What a job's process does: a run, a preview or a search. It imports none of the server."""

import shutil
from dataclasses import replace
from pathlib import Path

from outframe.common.progress import Progress
from outframe.jobs import Job, Report
from outframe.jobs.preview import PREVIEWING, preview_job
from outframe.media import Frame
from outframe.media.layout import Layout
from outframe.media.scrubbing import thumbnail
from outframe.media.staging import frame_stem
from outframe.media.stills import write_pixels
from outframe.overlays import Finding, find_overlays
from outframe.ui.pictures import jpeg


def origin_path(folder: Path, number: int) -> Path:
    return folder / "maps" / "origin" / f"{frame_stem(number)}.png"


def preview_path(folder: Path, number: int) -> Path:
    return folder / f"{frame_stem(number)}.jpg"


def render(job: Job, progress: Progress) -> Report:
    """Write the output, and beside it each frame's origins."""
    maps = Path(job.output).with_name("maps")
    report = replace(job, options={**job.options, "maps": maps}).run(progress)
    for unused in ("age", "confidence"):
        shutil.rmtree(maps / unused)
    return report


def render_preview(job: Job, frames: range, progress: Progress) -> None:
    """Write the pictures and origins of a few frames, where the output would go."""
    folder = Path(job.output).parent
    origin_path(folder, 0).parent.mkdir(parents=True)
    PREVIEWING.report(progress, 0, len(frames))
    for done, view in enumerate(preview_job(job, frames)):
        layout = Layout("rgb", 8 * view.image.itemsize)
        frame = Frame(tuple(view.image[..., channel] for channel in (1, 2, 0)), layout)
        preview_path(folder, frames[done]).write_bytes(jpeg(thumbnail(frame, 1)))
        write_pixels(origin_path(folder, frames[done]), view.origin)
        PREVIEWING.report(progress, done + 1, len(frames))


def search(
    source: Path, folder: Path, within: str | None, progress: Progress
) -> tuple[Finding, ...]:
    return tuple(find_overlays(source, folder, within=within, progress=progress))
