"""The JSON of video and data set tools: Gyroflow, nerfstudio and WoodScape."""

import math
from functools import partial

from outframe.cameras.files.entry import (
    Entry,
    Fields,
    Size,
    intrinsics,
    label,
    named_numbers,
    numbers,
    optional_numbers,
    stated_size,
    unsupported,
)
from outframe.cameras.models import Optics, fisheye, pinhole, woodscape
from outframe.cameras.parameters import finite_numbers, scaling_matrix
from outframe.common.errors import CalibrationError

_GYROFLOW_MODELS = {"opencv_fisheye": fisheye, "opencv_standard": pinhole}
_NERFSTUDIO_PINHOLES = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV")
_NERFSTUDIO_KEYS = (
    *("camera_model", "is_fisheye", "w", "h", "fl_x", "fl_y", "cx", "cy"),
    *("k1", "k2", "k3", "k4", "p1", "p2", "distortion_params"),
)


def read_gyroflow(document: Fields) -> list[Entry]:
    """The camera of a lens profile, or of a project that holds one."""
    profile = document.get("calibration_data", document)
    if not isinstance(profile, dict) or not isinstance(profile.get("fisheye_params"), dict):
        return []
    given = {key: value for key, value in profile.items() if value is not None}
    width, height = named_numbers(given.get("calib_dimension"), "w h")
    # Anamorphic frames are calibrated after they are stretched. Gyroflow writes 0 for 1.
    stretch = optional_numbers(given, "input_horizontal_stretch input_vertical_stretch")
    across, down = (1 / each if each > 0.01 else 1 for each in stretch)
    size = round(width * across, 0), round(height * down, 0)
    return [Entry("camera", size, partial(_gyroflow, given, across, down))]


def read_nerfstudio(document: Fields) -> list[Entry]:
    """The cameras of a `transforms.json`. Each is named after the first frame that it took."""
    listed = document.get("frames")
    frames = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    entries: dict[tuple[str, ...], Entry] = {}
    for frame in frames or [{}]:
        fields = {
            key: part[key] for part in (document, frame) for key in _NERFSTUDIO_KEYS if key in part
        }
        lens = tuple(label(fields.get(key)) for key in _NERFSTUDIO_KEYS)
        if "fl_x" in fields and lens not in entries:
            name = label(frame.get("file_path"), "camera")
            size = stated_size(fields, "w h") or stated_size(document)
            entries[lens] = Entry(name, size, partial(_nerfstudio, fields))
    if not entries and "camera_angle_x" in document:
        degrees = math.degrees(*named_numbers(document, "camera_angle_x"))
        raise CalibrationError(f"It gives only a field of view. Use --fov {degrees:.6g} instead.")
    return list(entries.values())


def read_woodscape(document: Fields) -> list[Entry]:
    """The camera of a WoodScape file."""
    fields = document.get("intrinsic")
    if not isinstance(fields, dict) or "model" not in fields:
        return []
    width, height = named_numbers(fields, "width height")
    size = width, height
    return [Entry(label(document.get("name"), "camera"), size, partial(_woodscape, fields, size))]


def _gyroflow(profile: Fields, across: float, down: float) -> Optics:
    model = label(profile.get("distortion_model"), "opencv_fisheye")
    if model not in _GYROFLOW_MODELS:
        raise unsupported(model, _GYROFLOW_MODELS)
    for key in ("digital_lens", "interpolations"):  # SuperView and the like; a zoom lens
        if profile.get(key):
            raise CalibrationError(
                f"Gyroflow's {key} is not supported. Give the field of view instead."
            )
    fields = profile["fisheye_params"]
    matrix = intrinsics(fields.get("camera_matrix"), "camera_matrix")
    (crop,) = finite_numbers(optional_numbers(profile, "crop"), "crop")
    matrix |= {focal: matrix[focal] / (crop or 1) for focal in ("fx", "fy")}
    distortion = numbers(fields.get("distortion_coeffs"), "distortion_coeffs")
    optics = _GYROFLOW_MODELS[model](distortion=distortion, **matrix)
    return optics._replace(matrix=scaling_matrix(across, down) @ optics.matrix)


def _nerfstudio(fields: Fields) -> Optics:
    fx, fy, cx, cy = named_numbers({"fl_y": fields["fl_x"]} | fields, "fl_x fl_y cx cy")
    cx, cy = cx - 0.5, cy - 0.5  # as in COLMAP, the first pixel's centre is (0.5, 0.5)
    k1, k2, k3, k4, p1, p2 = (
        numbers(fields["distortion_params"], "distortion_params", 6)
        if "distortion_params" in fields
        else optional_numbers(fields, "k1 k2 k3 k4 p1 p2")
    )
    is_fisheye = fields.get("is_fisheye") in (True, "true")  # Instant NGP's key
    model = label(fields.get("camera_model"), "OPENCV_FISHEYE" if is_fisheye else "OPENCV").upper()
    if model == "OPENCV_FISHEYE":
        if not (p1 or p2):
            return fisheye(fx, fy, cx, cy, (k1, k2, k3, k4))
        model += " with p1 and p2"
    elif model in _NERFSTUDIO_PINHOLES:
        if not k4:  # which is a term in r^8, and not OpenCV's k4
            return pinhole(fx, fy, cx, cy, (k1, k2, p1, p2, k3))
        model += " with k4"
    raise unsupported(model, (*_NERFSTUDIO_PINHOLES, "OPENCV_FISHEYE"))


def _woodscape(fields: Fields, size: Size) -> Optics:
    if fields["model"] != "radial_poly":
        raise unsupported(label(fields["model"]), ["radial_poly"])
    order = next(power for power in range(4, len(fields) + 5) if f"k{power + 1}" not in fields)
    polynomial = named_numbers(fields, " ".join(f"k{power + 1}" for power in range(order)))
    dx, dy, aspect_ratio = named_numbers(fields, "cx_offset cy_offset aspect_ratio")
    return woodscape(polynomial, (size[0] - 1) / 2 + dx, (size[1] - 1) / 2 + dy, aspect_ratio)
