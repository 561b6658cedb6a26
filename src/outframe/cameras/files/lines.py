"""Calibrations kept as plain lines: COLMAP, KITTI, OCamCalib and ROS's INI.

Each reader takes the file's lines, free of comments and blank ones, and returns no entries if the
file is in another format.
"""

import re
from functools import partial
from typing import Any

from outframe.cameras.files.entry import (
    Entry,
    Size,
    intrinsics,
    numbers,
    size_from,
    stated_size,
    unsupported,
)
from outframe.cameras.files.opencv import read_opencv, rectified
from outframe.cameras.models import Optics, fisheye, ocamcalib, pinhole
from outframe.common.errors import CalibrationError

_COLMAP_MODELS = {  # the constructor, and how many focal lengths and distortion coefficients
    "SIMPLE_PINHOLE": (pinhole, 1, 0),
    "PINHOLE": (pinhole, 2, 0),
    "SIMPLE_RADIAL": (pinhole, 1, 1),
    "RADIAL": (pinhole, 1, 2),
    "OPENCV": (pinhole, 2, 4),
    "FULL_OPENCV": (pinhole, 2, 8),
    "SIMPLE_FISHEYE": (fisheye, 1, 0),
    "FISHEYE": (fisheye, 2, 0),
    "SIMPLE_RADIAL_FISHEYE": (fisheye, 1, 1),
    "RADIAL_FISHEYE": (fisheye, 1, 2),
    "OPENCV_FISHEYE": (fisheye, 2, 4),
}

# KITTI's benchmark files give no picture size, but the focal length tells which of the five
# recording days' calibrations they hold.
_KITTI_SIZES: dict[float, Size] = {
    721.5377: (1242, 375),
    707.0493: (1224, 370),
    718.3351: (1238, 374),
    707.0912: (1226, 370),
    718.856: (1241, 376),
}

_INI_KEYS = {"camera matrix": "camera_matrix", "rectification": "r", "projection": "p"}


def read_colmap(lines: list[str]) -> list[Entry]:
    """The cameras of a `cameras.txt`, named by their ids."""
    if not re.match(r"\d+\s+[A-Z][A-Z_\d]+\s", lines[0]):
        return []
    return [
        Entry(words[0], size_from(words[2:4], f"Camera {words[0]}'s size"), partial(_colmap, words))
        for words in map(str.split, lines)
    ]


def read_kitti(lines: list[str]) -> list[Entry]:
    """The cameras of KITTI and KITTI-360, named as their folders of rectified frames are."""
    if not any(re.match(r"(P\d|P_rect_\d\d|K_\d\d):?(\s+[-+.\deE]+){4}", line) for line in lines):
        return []
    fields = {key.rstrip(":"): values for key, *values in map(str.split, lines)}

    def size(key: str) -> Size | None:
        return size_from(fields[key], key) if key in fields else stated_size(fields)

    entries = []
    for key in fields:
        if match := re.fullmatch(r"P(?:_rect_)?(\d\d?)", key):
            number = match[1].zfill(2)
            known = size(f"S_rect_{number}") or _KITTI_SIZES.get(numbers(fields[key], key, 12)[0])
            entries.append(Entry(f"image_{number}", known, partial(rectified, fields, key)))
        elif match := re.fullmatch(r"K_(\d\d)", key):
            build = partial(_kitti_unrectified, fields, match[1])
            entries.append(Entry(f"image_{match[1]}_unrectified", size(f"S_{match[1]}"), build))
    return entries


def read_ocamcalib(lines: list[str]) -> list[Entry]:
    """The camera of a `calib_results.txt`."""
    count, *terms = lines[0].split()
    if not (re.match(r"[1-9]\d?\s+-\d", lines[0]) and int(count) == len(terms)):
        return []
    if len(lines) != 5:
        raise CalibrationError(
            f"It has {len(lines)} lines of numbers, but an OCamCalib file has 5. "
            "Use the whole file that the calibration wrote."
        )
    polynomial = numbers(terms, "The direct polynomial")
    cy, cx = numbers(lines[2], "The centre", 2)
    c, d, e = numbers(lines[3], "The line of affine parameters", 3)
    build = partial(ocamcalib, polynomial, cx, cy, ((1, e), (d, c)))
    return [Entry("camera", size_from(lines[4], "The image size")[::-1], build)]


def read_ros_ini(lines: list[str]) -> list[Entry]:
    """The cameras of a Videre INI file; the `ost.txt` of a stereo pair holds two."""
    if "[image]" not in lines:
        return []
    cameras: list[dict[str, Any]] = []
    values: list[str] = []
    for line in lines[lines.index("[image]") :]:
        if line == "[image]":
            cameras.append({"distortion_model": "plumb_bob"})
        elif line.startswith("["):
            if line != "[externals]":
                cameras[-1]["camera_name"] = line.strip("[]")
        elif line[0].isalpha():
            values = cameras[-1][_INI_KEYS.get(line, line)] = []
        else:
            values += line.split()
    return [entry for fields in cameras for entry in read_opencv(fields)]


def _colmap(words: list[str]) -> Optics:
    if words[1] not in _COLMAP_MODELS:
        raise unsupported(words[1], _COLMAP_MODELS)
    build, focals, coefficients = _COLMAP_MODELS[words[1]]
    values = numbers(words[4:], f"The {words[1]} camera", focals + 2 + coefficients)
    cx, cy, *distortion = values[focals:]
    # COLMAP puts the first pixel's centre at (0.5, 0.5).
    return build(values[0], values[focals - 1], cx - 0.5, cy - 0.5, distortion)


def _kitti_unrectified(fields: dict[str, Any], number: str) -> Optics:
    matrix = intrinsics(fields[f"K_{number}"], f"K_{number}")
    distortion = numbers(fields.get(f"D_{number}"), f"D_{number}", 5)
    return pinhole(distortion=distortion, **matrix)
