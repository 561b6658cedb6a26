"""From a file to dicts, lists and strings: YAML, JSON, XML and NumPy's .npz."""

import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from outframe.cameras.files.entry import Fields
from outframe.common.errors import CalibrationError

MAX_FILE_MEGABYTES = 16
FORMATS = (
    "OpenCV, ROS, Kalibr, EuRoC, Basalt, ORB-SLAM, VINS, COLMAP, nerfstudio, Gyroflow, KITTI, "
    "KITTI-360, OCamCalib or WoodScape"
)
_LARGEST_ARRAY = 4096  # bytes; an .npz may also hold corners and maps, which are left packed


def read_text(path: Path) -> str:
    limit = MAX_FILE_MEGABYTES * 2**20
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise CalibrationError(f"{error.strerror}. Give the path of a calibration file.") from None
    if "\0" in text:
        raise CalibrationError(
            "It is not UTF-8 text or a whole .npz, which are all that outframe reads. Save it as "
            "one of them; for COLMAP's cameras.bin, run colmap model_converter --output_type TXT."
        )
    if len(text) > limit:
        raise CalibrationError(
            f"It is larger than {MAX_FILE_MEGABYTES} MB. Give a smaller file from {FORMATS}."
        )
    return text


def parse(text: str) -> Fields:
    """The entries of an XML, YAML or JSON document; none if it is no mapping."""
    try:
        document = _from_xml(text) if text.lstrip().startswith("<") else _from_yaml(text)
        return document if isinstance(document, dict) else {}
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = f"{where}{error.problem}"
    except (yaml.YAMLError, ElementTree.ParseError, RecursionError) as error:
        problem = str(error).partition("\n")[0]
    raise CalibrationError(
        "It is in a format that outframe does not know, or is damaged: as YAML, JSON or XML it "
        f"cannot be parsed ({problem}). Give a whole file from {FORMATS}."
    )


def read_npz(path: Path) -> Fields:
    """The small arrays of an .npz. Any other entry is the error to raise if it is needed."""
    try:
        with zipfile.ZipFile(path) as archive:
            fields = {
                member.filename.removesuffix(".npy"): _array(archive, member)
                for member in archive.infolist()
            }
    except (OSError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise CalibrationError(f"It is a damaged archive ({error}). Save it again.") from None
    for index in range(2):  # savez(file, mtx, dist), perhaps with the error before them
        matrix, distortion = fields.get(f"arr_{index}"), fields.get(f"arr_{index + 1}")
        if isinstance(matrix, list) and np.array(matrix).shape == (3, 3):
            return fields | {"mtx": matrix, "dist": distortion}
    return fields


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    if member.file_size <= _LARGEST_ARRAY:
        with suppress(Exception), archive.open(member) as file:  # each decoder raises its own
            array = np.lib.format.read_array(file, allow_pickle=False)
            if array.size <= _LARGEST_ARRAY:
                return array.astype(str).tolist()
    return CalibrationError(
        f"Its entry {member.filename} is not a small array of numbers, and outframe never loads "
        "pickled objects. Save the matrix and the coefficients as plain arrays."
    )


def _from_yaml(text: str) -> Any:
    with suppress(json.JSONDecodeError):  # far quicker, for a transforms.json of many frames
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    # Emptied, not dropped, to keep the line numbers: comments, and OpenCV's "%YAML:1.0".
    text = re.sub(r"(?m)^ *(//|%).*", "", text.expandtabs())
    text = re.sub(r"(?m)^( *[A-Za-z][\w.]*:)(?=\S)", r"\1 ", text)  # OpenCV reads "key:value"
    # BaseLoader builds no objects, passes over OpenCV's tags, and never mistakes 1e-5's type.
    return next(yaml.load_all(text, yaml.BaseLoader), None)


def _from_xml(text: str) -> Any:
    def content(element: ElementTree.Element) -> Any:
        if len(element):
            return {child.tag: content(child) for child in element}
        return (element.text or "").strip().strip('"')

    return content(ElementTree.fromstring(text.lstrip()))
