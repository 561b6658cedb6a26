"""The files and folders that a data set is read from."""

from pathlib import Path
from typing import Literal

from outframe.common.errors import InputError
from outframe.datasets.layouts import Side, Split, open_dataset


def footage_paths(path: Path, split: Split | Literal["all"], side: Side) -> list[Path]:
    """Those of its videos and their masks, or none if `path` holds no such videos."""
    try:
        videos = open_dataset(path, split, side=side).videos
    except InputError:  # whoever needs them says so
        return []
    return [it for video in videos for it in (video.path, video.mask_path) if it]
