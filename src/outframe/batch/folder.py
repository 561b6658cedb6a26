"""One job for each video in a folder."""

import logging
from dataclasses import replace
from pathlib import Path

from outframe.errors import InputError, reading
from outframe.jobs import Job
from outframe.media.encoders import CONTAINERS
from outframe.media.reader import BAG_SUFFIXES, VIDEO_SUFFIXES
from outframe.media.sequence import frame_order
from outframe.media.stills import SUFFIXES

log = logging.getLogger(__name__)

NAME = "{name}"


def jobs_in_folder(pattern: Job) -> list[Job]:
    """A copy of `pattern`, whose source is a folder, for each video in that folder.

    If it holds no video files, each of its folders is a video. In the other paths, "{name}" stands
    for a video's name without its suffix. An output without it is the folder for the results.
    """
    folder = Path(pattern.source)
    with reading(folder):
        entries = [it for it in folder.iterdir() if not it.name.startswith(".")]
        entries.sort(key=lambda it: (frame_order(it.stem), it.name))
        suffixes = [*CONTAINERS, *VIDEO_SUFFIXES, *BAG_SUFFIXES]
        videos = [it for it in entries if it.suffix.lower() in suffixes and not it.is_dir()]
        others = [it for it in entries if it.is_dir() and _is_shot(it, pattern)]
    if videos and others:
        log.warning("%s holds videos, so its folders, such as %s, are left out.", folder, others[0])
    if not (videos or others):
        raise InputError(
            f"{folder} holds no videos and no folders of frames. If it is one video itself, "
            f"run outframe {pattern.command} on it."
        )
    return [_job_for(video, pattern) for video in videos or others]


def _is_shot(folder: Path, pattern: Job) -> bool:
    """Whether it holds frames or a bag, and is not where the masks or the results are."""
    named = (*pattern.inputs[1:], *pattern.outputs)
    if any(path.resolve().is_relative_to(folder.resolve()) for path in named):
        return False
    return any(it.suffix.lower() in SUFFIXES + BAG_SUFFIXES for it in folder.iterdir())


def _job_for(video: Path, pattern: Job) -> Job:
    name = video.name if video.is_dir() else video.stem
    job = pattern.with_paths(lambda path: Path(str(path).replace(NAME, name)))
    if NAME in str(pattern.output):
        return replace(job, source=video)
    if Path(job.output).suffix.lower() in CONTAINERS:
        raise InputError(
            f"{job.output} is one file, but there is a result for each video. "
            f"Give a folder, or a pattern such as results/{NAME}.mp4."
        )
    writable = video.is_dir() or video.suffix.lower() in (*CONTAINERS, *BAG_SUFFIXES)
    return replace(
        job, source=video, output=Path(job.output, video.name if writable else f"{name}.mkv")
    )
