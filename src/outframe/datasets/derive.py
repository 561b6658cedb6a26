"""Deriving a beyond-FoV data set, in the layout of KITTI360-EX, from calibrated footage."""

import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

from outframe.cameras import Camera
from outframe.cameras.field import inner_mask, outer_mask
from outframe.common.errors import InputError, OutputError
from outframe.common.parallel import parallel_map
from outframe.common.progress import Progress, Stage
from outframe.datasets.archives import encoded, write_archive
from outframe.datasets.calibration import camera_of, kitti360_calibration
from outframe.datasets.footage import Footage, Size, resized
from outframe.datasets.layouts import (
    HALVES,
    TEST_DRIVE,
    VIDEO_LENGTH,
    Side,
    Split,
    hold_out,
    open_dataset,
)
from outframe.datasets.paths import footage_paths
from outframe.media.publishing import together
from outframe.media.snapshot import Snapshot
from outframe.media.staging import reporting, staged_folder

PERCENTS = (5, 10, 20)
FORMAT_VERSION = 1
_SHORTEST = 10  # frames; a shorter end of a video is dropped


class Derived(NamedTuple):
    folder: Path
    train: int  # videos
    test: int


def derive(
    source: Path,
    output: Path,
    *,
    sides: Sequence[Side] = ("outer", "inner"),
    calib: Path | None = None,
    camera: str | None = None,
    fov: float | None = None,
    test: Sequence[str] = (),
    size: Size | None = None,
    progress: Progress | None = None,
) -> list[Derived]:
    """Write a folder for each side in `output`. The arguments are those of `outframe dataset`."""
    if calib and fov:
        raise InputError("Both --calib and --fov describe the camera. Give one of them.")

    def writer(side: Side) -> _Writer:
        folder = output / HALVES[side]
        if folder.exists():
            raise OutputError(f"{folder} already exists. Remove it, or choose another output.")
        splits, is_kitti = _splits(source, side, test)
        first = next(chain(*splits.values()))
        if fov is not None:
            lens = Camera.from_fov(*first.size(), fov)
        elif calib:
            lens = camera_of(first, calib, camera)
        elif is_kitti:
            lens = camera_of(first, *kitti360_calibration(source, side))
        else:
            raise InputError(f"The camera of {source} is not known. Give --calib or --fov.")
        return _Writer(folder, side, lens, size or (lens.width, lens.height), splits)

    footage = (path for side in sides for path in footage_paths(source, "all", side))
    with Snapshot([*footage, *filter(None, [calib])]).watched(), together([output]):
        writers = [writer(side) for side in dict.fromkeys(sides)]
        return [each.write(progress) for each in writers]


def _splits(
    source: Path, side: Side, test: Sequence[str]
) -> tuple[dict[Split, list[Footage]], bool]:
    """The videos of each split, and whether they are KITTI-360's."""
    found = open_dataset(source, "all", side=side)
    is_kitti, videos = found.kind == "KITTI-360", found.videos
    if not is_kitti and found.kind not in ("plain", "KITTI raw"):
        raise InputError(f"{source} holds {found.kind}. Give KITTI-360, or one camera's videos.")
    for pattern in test:
        if not any(_named(video, [pattern]) for video in videos):
            raise InputError(
                f"No video in {source} is named {pattern!r}. Names look like {videos[0].name!r}."
            )
    if test or is_kitti:
        spared = [video for video in videos if _named(video, test or [f"*{TEST_DRIVE}*"])]
    else:
        spared = hold_out(videos)[1]
    names = {video.name for video in spared}
    return {
        "train": [video for video in videos if video.name not in names],
        "test": spared,
    }, is_kitti


def _named(video: Footage, patterns: Sequence[str]) -> bool:
    return any(video.name == each or fnmatchcase(video.name, each) for each in patterns)


class _Writer:
    def __init__(
        self, folder: Path, side: Side, lens: Camera, size: Size, splits: dict[Split, list[Footage]]
    ) -> None:
        self._folder, self._lens, self._size, self._splits = folder, lens, size, splits
        field_mask = outer_mask if side == "outer" else inner_mask
        masks = {each: field_mask(lens.resized(*size), each / 100) for each in PERCENTS}
        if not all(mask.any() for mask in masks.values()):
            raise InputError(
                "At {}x{}, the smallest mask is less than a pixel. Use larger frames.".format(*size)
            )
        self._masks = {percent: encoded(mask) for percent, mask in masks.items()}

    def write(self, progress: Progress | None) -> Derived:
        videos = [(split, video) for split in self._splits for video in self._splits[split]]
        lengths: dict[str, dict[str, int]] = {split: {} for split in self._splits}
        sources, numbers = {}, count()
        with staged_folder(self._folder, (), overwrite=False) as root, reporting(self._folder):
            (root / "JPEGImages").mkdir(parents=True)
            (root / "test_masks").mkdir()
            for done, (split, video) in enumerate(videos):
                Stage(self._folder.name, counts_frames=False).report(progress, done, len(videos))
                for index, frames in enumerate(self._pieces(video)):
                    name = f"{next(numbers):08}"
                    self._write_video(root, name, split, frames)
                    lengths[split][name] = len(frames)
                    sources[name] = {"video": video.name, "first frame": index * VIDEO_LENGTH}
            indexes = {**lengths, "sources": {"version": FORMAT_VERSION, "videos": sources}}
            for stem, content in indexes.items():
                (root / f"{stem}.json").write_text(json.dumps(content, indent=1))
        return Derived(self._folder, len(lengths["train"]), len(lengths["test"]))

    def _pieces(self, video: Footage) -> Iterator[list[bytes]]:
        if (size := video.size()) != (self._lens.width, self._lens.height):
            raise InputError(
                f"{video.path} is {size[0]}x{size[1]}, but the first video is {self._lens.width}x"
                f"{self._lens.height}. Derive a data set from one camera's footage."
            )
        frames = parallel_map(lambda frame: encoded(resized(frame, self._size)), video.frames())
        piece = list(islice(frames, VIDEO_LENGTH))
        if len(piece) < _SHORTEST:
            raise InputError(f"{video.path} has fewer than {_SHORTEST} frames. Remove it.")
        while len(piece) >= _SHORTEST:
            yield piece
            piece = list(islice(frames, VIDEO_LENGTH))

    def _write_video(self, root: Path, name: str, split: Split, frames: list[bytes]) -> None:
        write_archive(root / "JPEGImages" / f"{name}.zip", frames, ".jpg")
        if split == "train":  # its masks are in test_masks too, as in KITTI360-EX
            mask = self._masks[PERCENTS[int(name) % len(PERCENTS)]]
            write_archive(root / "test_masks" / f"{name}.zip", [mask] * len(frames), ".png")
            return
        for percent, mask in self._masks.items():
            folder = root / "test_masks" / "seq10" / f"fov{percent}" / name
            folder.mkdir(parents=True)
            for index in range(len(frames)):
                (folder / f"{index:06}.png").write_bytes(mask)
