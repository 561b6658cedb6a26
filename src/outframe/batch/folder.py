"""One job for each video in a folder."""

import logging
from dataclasses import replace
from pathlib import Path

from outframe.batch.videos import is_sidecar, is_video, is_video_by_name
from outframe.common.errors import InputError, reading
from outframe.jobs import Job
from outframe.media.encoders import CONTAINERS
from outframe.media.reader import BAG_SUFFIXES
from outframe.media.sequence import frame_order
from outframe.media.stills import SUFFIXES

log = logging.getLogger(__name__)

NAME = "{name}"
_PROXIES = (".lrv", ".lrf")  # the small copies that action cameras and drones keep
_MOST_PICTURES = 5  # that are named, as a folder may hold thousands


def jobs_in_folder(pattern: Job) -> list[Job]:
    """A copy of `pattern`, whose source is a folder, for each video in that folder.

    If it holds no video files, each of its folders is a video. In the other paths, "{name}" stands
    for a video's name without its suffix. An output without it is the folder for the results.
    A warning names what is passed over, other than sidecars and the jobs' own files.
    """
    folder = Path(pattern.source)
    with reading(folder):
        entries = [it for it in folder.iterdir() if not it.name.startswith(".")]
        entries.sort(key=lambda it: (frame_order(it.stem), it.name))
        files = [it for it in entries if not it.is_dir() and it.suffix.lower() not in _PROXIES]
        videos = set(filter(is_video_by_name, files))
        videos = videos or {it for it in entries if it.is_dir() and _is_shot(it, pattern)}
        stems = {it.stem for it in videos}  # another file of such a name accompanies that video
        videos.update(it for it in files if it.stem not in stems and is_video(it))
    if not videos:
        raise InputError(
            f"{folder} holds no videos and no folders of frames that outframe reads. "
            f"If it is one video itself, run outframe {pattern.command} on it."
        )
    jobs = [_job_for(it, pattern) for it in entries if it in videos]
    _name_the_rest(folder, entries, jobs)
    return jobs


def _name_the_rest(folder: Path, entries: list[Path], jobs: list[Job]) -> None:
    named = {path.resolve() for job in jobs for path in (*job.inputs, *job.outputs)}
    used = named.union(*(path.parents for path in named))
    rest = [it for it in entries if it.resolve() not in used and not is_sidecar(it)]
    unnamed = set([it for it in rest if it.suffix.lower() in SUFFIXES][_MOST_PICTURES:])
    names = [it.name + "/" * it.is_dir() for it in rest if it not in unnamed]
    if names:
        log.warning(
            "Passed over in %s: %s%s. To take any of them, give it as the input or in a job list.",
            folder,
            ", ".join(names),
            f" and {len(unnamed)} more pictures" * bool(unnamed),
        )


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
