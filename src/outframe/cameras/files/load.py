"""Finding the camera in a calibration file, whose format is told by its content."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from outframe.cameras.camera import Camera
from outframe.cameras.files.documents import read_kalibr, read_vins, read_woodscape
from outframe.cameras.files.entry import Entry
from outframe.cameras.files.lines import read_colmap, read_kitti, read_ocamcalib, read_ros_ini
from outframe.cameras.files.opencv import read_opencv
from outframe.errors import CalibrationError

MAX_FILE_MEGABYTES = 16
_MOST_LISTED = 16
_FORMATS = "OpenCV, ROS, Kalibr, COLMAP, KITTI, KITTI-360, OCamCalib, VINS or WoodScape"


def load_camera(path: Path, name: str | None, size: tuple[int, int] | None) -> Camera:
    """See `Camera.load`."""
    try:
        entries = _entries(_text(path))
        return _built(_chosen(entries, name), entries, size)
    except CalibrationError as error:
        raise CalibrationError(f"{path}: {error}") from None


def _text(path: Path) -> str:
    limit = MAX_FILE_MEGABYTES * 2**20
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise CalibrationError(f"{error.strerror}. Give the path of a calibration file.") from None
    if "\0" in text:
        raise CalibrationError(
            "It is not UTF-8 text. Save it as UTF-8 or, for COLMAP's cameras.bin, run "
            "colmap model_converter --output_type TXT."
        )
    if len(text) > limit:
        raise CalibrationError(
            f"It is larger than {MAX_FILE_MEGABYTES} MB. Give a calibration file from {_FORMATS}."
        )
    return text


def _entries(text: str) -> list[Entry]:
    lines = [kept for line in text.split("\n") if (kept := re.split("#|;|//", line)[0].strip())]
    if lines:
        for read_lines in (read_colmap, read_kitti, read_ocamcalib, read_ros_ini):
            if entries := read_lines(lines):
                return entries
    document = _document(text)
    if isinstance(document, dict):
        for read in (read_opencv, read_kalibr, read_vins, read_woodscape):
            if entries := read(document):
                return entries
    raise CalibrationError(
        "It holds no camera: it has no focal length or lens model in a known format. Give the "
        f"file with the camera's intrinsics, not its pose, from {_FORMATS}."
    )


def _document(text: str) -> Any:
    """XML, YAML or JSON as dicts, lists and strings."""
    try:
        if text.lstrip().startswith("<"):
            return _from_xml(ElementTree.fromstring(text.lstrip()))
        # Emptied, not dropped, to keep the line numbers: comments, and OpenCV's "%YAML:1.0".
        text = re.sub(r"(?m)^ *(//|%).*", "", text.expandtabs())
        # BaseLoader builds no objects, passes over OpenCV's tags, and never mistakes 1e-5's type.
        return next(yaml.load_all(text, yaml.BaseLoader), None)
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = f"{where}{error.problem}"
    except (yaml.YAMLError, ElementTree.ParseError, RecursionError) as error:
        problem = str(error).partition("\n")[0]
    raise CalibrationError(
        f"It cannot be parsed ({problem}). Mend it, or give a calibration file from {_FORMATS}."
    )


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    return (element.text or "").strip().strip('"')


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


def _built(entry: Entry, entries: list[Entry], size: tuple[int, int] | None) -> Camera:
    if entry.size is None:
        return _built_for_frames(entry, size)
    camera = entry.build(*entry.size)
    try:
        return camera if size is None else camera.fitted_to(*size)
    except CalibrationError as error:
        if fitting := [other for other in entries if other.size == size]:
            raise CalibrationError(f"{error} These have that size: {_listed(fitting)}.") from None
        raise


def _built_for_frames(entry: Entry, size: tuple[int, int] | None) -> Camera:
    """Take the frames' size as the calibrated one, unless the principal point says otherwise."""
    cure = "Add the entries image_width and image_height, with the size that was calibrated."
    if size is None:
        raise CalibrationError(f"It gives no picture size. {cure} Or pass size=(width, height).")
    camera = entry.build(*size)
    cx, cy = camera.project((0, 0, 1))
    if abs(cx / camera.width - 0.5) > 0.08 or abs(cy / camera.height - 0.5) > 0.08:
        raise CalibrationError(
            f"It gives no picture size, and its principal point ({cx:.0f}, {cy:.0f}) is far from "
            f"the middle of the {camera.width}x{camera.height} frames. {cure}"
        )
    return camera
