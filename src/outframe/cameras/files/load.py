"""Finding the camera in a calibration file, whose format is told by its content."""

import os
import re
from pathlib import Path
from zipfile import is_zipfile

from outframe.cameras.files.entry import Entry, Fields, naming
from outframe.cameras.files.imaging import read_gyroflow, read_nerfstudio, read_woodscape
from outframe.cameras.files.lines import read_colmap, read_kitti, read_ocamcalib, read_ros_ini
from outframe.cameras.files.opencv import read_opencv, warn_if_fisheye
from outframe.cameras.files.parsing import FORMATS, parse, read_npz, read_text
from outframe.cameras.files.slam import read_basalt, read_kalibr, read_orb_slam, read_vins
from outframe.cameras.models import Optics
from outframe.cameras.parameters import check_shape, checked_size
from outframe.common.errors import CalibrationError

_MOST_LISTED = 16
_LINE_READERS = (read_colmap, read_kitti, read_ocamcalib, read_ros_ini)
_DOCUMENT_READERS = (
    *(read_opencv, read_kalibr, read_vins, read_basalt, read_orb_slam),
    *(read_woodscape, read_gyroflow, read_nerfstudio),
)


def load_optics(
    path: Path, name: str | None, frames: tuple[int, int] | None
) -> tuple[Optics, tuple[int, int]]:
    """The chosen camera's optics, and the size that they hold for, which suits the frames'."""
    entries = _entries(path)
    entry = _chosen(entries, name)
    optics = entry.build()
    warn_if_fisheye(optics, path)
    if entry.size is None:
        return optics, _size_of_frames(optics, frames)
    size = checked_size(*entry.size)
    try:
        check_shape(size, checked_size(*(frames or size)))
    except CalibrationError as error:
        if fitting := [other for other in entries if other.size == frames]:
            raise CalibrationError(f"{error} These have that size: {_listed(fitting)}.") from None
        raise
    return optics, size


def camera_names(path: Path) -> tuple[list[str], str | None]:
    """The names of the file's cameras, and of the one that is taken if none is named."""
    with naming(path):
        entries = _entries(path)
    usual = [entry.name for entry in entries if not entry.by_name_only]
    return [entry.name for entry in entries], usual[0] if len(usual) == 1 else None


def _entries(path: Path) -> list[Entry]:
    if os.path.isfile(path) and is_zipfile(path):  # noqa: PTH113  (a pipe can be read only once)
        return _in_document(read_npz(path))
    text = read_text(path)
    lines = [kept for line in text.split("\n") if (kept := re.split("#|;|//", line)[0].strip())]
    for read in _LINE_READERS if lines else ():
        if entries := read(lines):
            return entries
    return _in_document(parse(text))


def _in_document(document: Fields) -> list[Entry]:
    for read in _DOCUMENT_READERS:
        if entries := read(document):
            return entries
    raise CalibrationError(
        "It holds no camera in a form that outframe understands. Give a camera's intrinsics, "
        f"as written by {FORMATS}."
    )


def _chosen(entries: list[Entry], name: str | None) -> Entry:
    if name is None:
        matches = [entry for entry in entries if not entry.by_name_only]
    else:
        matches = [entry for entry in entries if entry.name == str(name)]
    if len(matches) == 1:
        return matches[0]
    if name is None:
        raise CalibrationError(f"It holds several cameras. Name one of: {_listed(matches)}.")
    if matches:
        raise CalibrationError(f"It holds several cameras named {name}. Remove all but one.")
    raise CalibrationError(f"It holds no camera named {name}. Name one of: {_listed(entries)}.")


def _listed(entries: list[Entry]) -> str:
    names = [
        entry.name + (" ({:g}x{:g})".format(*entry.size) if entry.size else "")
        for entry in entries[:_MOST_LISTED]
    ]
    more = len(entries) - len(names)
    return ", ".join(names) + (f" and {more} more" if more else "")


def _size_of_frames(optics: Optics, frames: tuple[int, int] | None) -> tuple[int, int]:
    """Take the frames' size as the calibrated one, unless the principal point says otherwise."""
    cure = "Add the entries image_width and image_height, with the size that was calibrated."
    if frames is None:
        raise CalibrationError(f"It gives no picture size. {cure} Or pass size=(width, height).")
    width, height = checked_size(*frames)
    cx, cy = optics.matrix[:2, 2] / optics.matrix[2, 2]
    if abs(cx / width - 0.5) > 0.08 or abs(cy / height - 0.5) > 0.08:
        raise CalibrationError(
            f"It gives no picture size, and its principal point ({cx:.0f}, {cy:.0f}) is far from "
            f"the middle of the {width}x{height} frames. {cure}"
        )
    return width, height
