"""Telling which data set a folder holds, and listing its videos without reading them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal, TypeVar, get_args

from outframe.common.errors import InputError
from outframe.datasets.footage import Footage, pictures_in
from outframe.media.reader import VIDEO_SUFFIXES
from outframe.media.sequence import frame_order

T = TypeVar("T")
Side = Literal["outer", "inner"]
Split = Literal["train", "test"]
# "indexed" is any other set in the layout of the inpainting papers' repositories.
Kind = Literal["plain", "KITTI raw", "KITTI-360", "KITTI360-EX", "DAVIS", "YouTube-VOS", "indexed"]

VIDEO_LENGTH = 100  # frames, in KITTI360-EX
TEST_DRIVE = "drive_0010"
HALVES = {"outer": "OuterPinhole", "inner": "InnerSphere"}  # of KITTI360-EX
KITTI_CAMERAS = {"outer": "image_00/data_rect", "inner": "image_02/data_rgb"}
_KITTI_RAW_YEAR = "2011_"  # which begins the name of each of its drives
_KITTI_RAW_CAMERA = "image_02/data"  # the left one in colour


@dataclass(frozen=True)
class Dataset:
    """The videos of one split. A plain folder has no splits, and gives all its videos to both.

    Attributes:
        test_masks: The folder of the holes that the inpainting papers score, if it has one.
    """

    kind: Kind
    root: Path
    videos: tuple[Footage, ...]
    test_masks: Path | None = None


def open_dataset(
    path: str | PathLike[str],
    split: Split | Literal["all"] = "test",
    *,
    percent: int = 10,
    side: Side = "outer",
) -> Dataset:
    """List a folder of videos or frame folders, or one of the papers' data sets as distributed.

    Args:
        split: DAVIS's and, without a test folder, YouTube-VOS's validation videos count as test.
            "all" is both of KITTI-360's splits, and otherwise the same as "test".
        percent: Which of KITTI360-EX's test masks: 5, 10 or 20.
        side: KITTI-360's pinhole or fisheye camera, or the half of KITTI360-EX made from it.
    """
    root = Path(path).expanduser()
    if not root.exists():
        raise InputError(f"{root} does not exist. Check the name.")
    half = root / HALVES[side]
    root = next((inner for inner in (half, root / "DAVIS") if inner.is_dir()), root)
    kind: Kind
    test_masks = None
    drives = sorted([*root.glob("data_2d_raw/*_sync"), *root.glob("*_drive_*_sync")])
    if images := _indexed_images(root):
        names = _listed(root, split)
        kind, masks = _indexed_kind(root, names), root / "test_masks"
        if kind != "KITTI360-EX":
            test_masks = _if_there(masks)
        elif split != "train":
            masks = masks / "seq10" / f"fov{percent}"
        videos = [Footage(it, _entry(images, it), _if_there(_entry(masks, it))) for it in names]
    elif raw := [drive for drive in drives if (drive / _KITTI_RAW_CAMERA).is_dir()]:
        kind, videos = "KITTI raw", [Footage(it.name, it / _KITTI_RAW_CAMERA) for it in raw]
    elif drives and not drives[0].name.startswith(_KITTI_RAW_YEAR):
        kind, videos = "KITTI-360", _kitti360(drives, split, side)
    elif (root / "JPEGImages").is_dir() and (root / "ImageSets").is_dir():
        kind, videos = "DAVIS", _davis(root, split)
    elif (root / "JPEGImages").is_dir() or any(root.glob("*/JPEGImages")):
        kind, videos = "YouTube-VOS", _youtube_vos(root, split)
    else:
        kind, videos = "plain", _plain(root, root, set())
    if not videos:
        what = "videos or folders of frames" if kind == "plain" else f"{split} videos of {kind}"
        raise InputError(f"{root} holds no {what}. Give the folder that does, fully unpacked.")
    return Dataset(kind, root, tuple(videos), test_masks)


def hold_out(videos: Sequence[T]) -> tuple[list[T], list[T]]:
    """Split two or more videos: every tenth, or else the last, is kept from training."""
    spared = set(range(9, len(videos), 10)) or {len(videos) - 1}
    kept = [video for index, video in enumerate(videos) if index not in spared]
    return kept, [videos[index] for index in sorted(spared)]


def _plain(root: Path, path: Path, visited: set[Path]) -> list[Footage]:
    name = path.name if path == root else path.relative_to(root).as_posix()
    if not path.is_dir():
        is_video = path == root or path.suffix.lower() in VIDEO_SUFFIXES
        return [Footage(name, path)] if is_video else []
    if path.resolve() in visited:  # links can lead in a circle
        return []
    visited.add(path.resolve())
    entries = sorted(path.glob("[!.]*"), key=lambda entry: frame_order(entry.name))
    below = [video for entry in entries for video in _plain(root, entry, visited)]
    # Pictures beside videos are posters. Folders beside as many frames hold masks or thumbnails.
    count = len(pictures_in(path))
    companions = (it.path.is_dir() and len(pictures_in(it.path)) <= count for it in below)
    if count > max(len(below), 1) and all(companions):
        return [Footage(name, path)]
    return below


def _kitti360(drives: list[Path], split: str, side: str) -> list[Footage]:
    videos = []
    for drive in drives:
        if split in ("all", "test" if TEST_DRIVE in drive.name else "train"):
            folder = drive / KITTI_CAMERAS[side]
            files = pictures_in(folder)
            for start in range(0, len(files) - VIDEO_LENGTH + 1, VIDEO_LENGTH):
                part = tuple(files[start : start + VIDEO_LENGTH])
                videos.append(Footage(f"{drive.name}/{part[0].stem}", folder, files=part))
    return videos


def _indexed_images(root: Path) -> Path | None:
    """The frames' folder, in the layout of E2FGVI's and FlowLens's repositories or ProPainter's."""
    if not any((root / f"{split}.json").exists() for split in get_args(Split)):
        return None
    return next(filter(Path.is_dir, [root / "JPEGImages_432_240", root / "JPEGImages"]), None)


def _listed(root: Path, split: str) -> list[str]:
    index = root / ("train.json" if split == "train" else "test.json")
    try:
        return list(json.loads(index.read_bytes()).keys())
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(
            f"{index} is missing, or does not map videos to their lengths. Download it again."
        ) from error


def _indexed_kind(root: Path, names: list[str]) -> Kind:
    """They share one layout, so they are told apart by their masks, folder and videos' names."""
    folder, masks = root.resolve().name, root / "test_masks"
    if (masks / "seq10").is_dir() or folder in HALVES.values():
        return "KITTI360-EX"
    if "davis" in folder.lower() or {"bear", "blackswan"} <= set(names):
        return "DAVIS"
    if "youtube" in folder.lower() or all(re.fullmatch("[0-9a-f]{10}", name) for name in names):
        return "YouTube-VOS"
    return "KITTI360-EX" if any(masks.glob("*.zip")) else "indexed"  # its masks for training


def _entry(folder: Path, name: str) -> Path:
    """A video's archive, or else its folder of pictures."""
    archive = folder / f"{name}.zip"
    return archive if archive.exists() or not (folder / name).is_dir() else folder / name


def _davis(root: Path, split: str) -> list[Footage]:
    file = "train.txt" if split == "train" else "val.txt"
    lists = [root / "ImageSets" / year / file for year in ("2017", "2016", "480p", "1080p")]
    sizes = [root / "JPEGImages" / size for size in ("480p", "Full-Resolution", "1080p")]
    index, images = (next(filter(Path.exists, paths), None) for paths in (lists, sizes))
    if index is None or images is None:
        return []
    # The 2016 release lists every frame by its path, and later ones list names.
    lines = index.read_text("utf-8-sig", "replace").splitlines()
    listed = (Path(line.split()[0]) for line in lines if line.strip())
    names = dict.fromkeys(entry.parent.name or entry.name for entry in listed)
    labels = root / "Annotations" / images.name
    return [Footage(name, images / name, _if_there(labels / name)) for name in names]


def _youtube_vos(root: Path, split: str) -> list[Footage]:
    parts = ["train"] if split == "train" else ["test", "valid"]
    folders = [root / f"{part}{ending}" for part in parts for ending in ("_all_frames", "")]
    images = next(filter(Path.is_dir, (folder / "JPEGImages" for folder in [*folders, root])), None)
    videos = sorted(images.glob("[!.]*")) if images else []
    return [Footage(video.stem, video) for video in videos if video.suffix in ("", ".zip")]


def _if_there(path: Path) -> Path | None:
    return path if path.exists() else None
