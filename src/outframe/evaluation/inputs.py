"""Finding what belongs to a video of a data set, and reading it in step with its frames."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from glob import escape
from pathlib import Path, PurePosixPath

from outframe.common.arrays import Image, Mask
from outframe.common.errors import InputError
from outframe.datasets import Footage
from outframe.datasets.footage import Size
from outframe.media import open_clip


def stem(name: str) -> str:
    """A video's name without its file type, which differs from tool to tool."""
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix[1:2].isalpha() and len(suffix) <= 5 else name


def belonging_to(video: str, path: Path, *, shared: bool) -> Path:
    """The entry of the folder `path` that is named like the video; else `path`, if `shared`."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    name = stem(video)
    named = [path / name, *sorted(path.glob(f"{escape(name)}.*"))] if path.is_dir() else []
    found = [entry for entry in named if entry.exists()]
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} are named like {video}. Remove one.")
    if not (found or shared):
        raise InputError(
            f"{path} holds nothing named {name}. Give a folder with one for each video."
        )
    return found[0] if found else path


def with_masks(videos: Iterable[Footage], path: Path) -> list[Footage]:
    """`path` is one picture or video for all, a folder with an entry each, or one video's masks."""
    videos = list(videos)
    shared = len(videos) == 1 or path.is_file()
    return [
        replace(video, mask_path=belonging_to(video.name, path, shared=shared)) for video in videos
    ]


def check_step(every: int) -> None:
    if every < 1:
        raise InputError(f"Cannot score every {every} frames. Give 1 or more.")


def known_length(video: Footage) -> int | None:
    """From the files' headers; an archive would have to be read."""
    if video.files or video.path.suffix.lower() == ".zip":
        return len(video.files) or None
    return open_clip(video.path).frame_count


def beside_masks(
    video: Footage, frames: Iterable[Image], size: Size
) -> Iterator[tuple[Image, Mask]]:
    """Pair a video's frames with its masks, and refuse if their numbers differ."""
    masks, mask = video.masks(size), None
    cure = "Give one mask per frame, or a single picture to use for all of them."
    for frame in frames:
        if (mask := next(masks, None)) is None:
            raise InputError(f"{video.mask_path} has fewer masks than {video.path} frames. {cure}")
        yield frame, mask
    if next(masks, mask) is not mask:  # a single picture comes again as the same array
        raise InputError(f"{video.mask_path} has more masks than {video.path} frames. {cure}")
