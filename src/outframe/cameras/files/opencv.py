"""A camera matrix with distortion coefficients: OpenCV's FileStorage and ROS's camera_info."""

import math
import re
from functools import partial
from typing import Any

from outframe.cameras.camera import Camera
from outframe.cameras.files.entry import (
    Entry,
    Size,
    intrinsics,
    numbers,
    size_from,
    stated_size,
    unsupported,
)
from outframe.errors import CalibrationError

# FileStorage fixes no key names. These are the customary ones; a stereo pair adds a suffix.
_MATRIX = re.compile(r"(?:camera_?matrix|intrinsic_?matrix|mtx|k|m)_?(\d?|left|right)")
_DISTORTION = r"(?:dist(?:ortion)?(?:_?coeff?(?:icient)?s?)?|d)_?"
_SIZES = ("resolution", "image_size", "imagesize", "cameraresolution")
_MODELS = {
    "plumb_bob": Camera.pinhole,
    "rational_polynomial": Camera.pinhole,
    "radtan": Camera.pinhole,
    "equidistant": Camera.fisheye,
    "fisheye": Camera.fisheye,
}


def read_opencv(document: dict[str, Any]) -> list[Entry]:
    """The cameras of a parsed YAML, XML, JSON or INI file; none if it has no camera matrix."""
    fields = {key.lower(): value for key, value in document.items()}
    matrices = [
        match
        for key, value in fields.items()
        if (match := _MATRIX.fullmatch(key)) and not isinstance(value, str)
    ]
    if not matrices:
        return []
    size, name = _size(fields), str(fields.get("camera_name") or "camera")
    entries = [Entry(m[1] or name, size, partial(_raw, fields, m[0], m[1])) for m in matrices]
    for key in fields.keys() & {"projection_matrix", "p"}:
        entries.append(Entry(f"{name}_rect", size, partial(rectified, fields, key), True))
    return entries


def rectified(fields: dict[str, Any], key: str, width: int, height: int) -> Camera:
    """The distortion-free camera of a 3x4 projection matrix."""
    return Camera.pinhole(width, height, **intrinsics(fields[key], key, columns=4))


def _size(fields: dict[str, Any]) -> Size | None:
    pair = next((size_from(fields[key], key) for key in _SIZES if key in fields), None)
    return stated_size(fields) or pair or stated_size(fields, "width height")


def _raw(fields: dict[str, Any], key: str, suffix: str, width: int, height: int) -> Camera:
    matrix = intrinsics(fields[key], key)
    distortion_key = next(
        (key for key in fields if re.fullmatch(_DISTORTION + suffix, key)),
        "distortion_coefficients",
    )
    distortion = numbers(fields.get(distortion_key), distortion_key)
    if "xi" in fields:  # cv2.omnidir
        (xi,) = numbers(fields["xi"], "xi", 1)
        return Camera.unified(width, height, xi=xi, distortion=distortion, **matrix)
    if fields.get("distortion_model"):
        model = str(fields["distortion_model"]).lower()
    elif "fisheye_model" in fields:
        model = "plumb_bob" if fields["fisheye_model"] in ("0", "false") else "equidistant"
    else:
        model = _unnamed_model(distortion, math.hypot(width, height) / 2 > matrix["fx"])
    if model not in _MODELS:
        raise unsupported(model, _MODELS)
    return _MODELS[model](width, height, distortion=distortion, **matrix)


def _unnamed_model(distortion: list[float], wide: bool) -> str:
    """Tell `cv2.fisheye`'s k1..k4 from k1, k2, p1, p2, where the numbers leave no doubt."""
    if len(distortion) != 4 or not any(distortion):
        return "plumb_bob"
    could_be_tangential = max(map(abs, distortion[2:])) < 0.005
    barrel = distortion[0] < -0.15  # far more than a fisheye departs from f-theta
    if could_be_tangential and (barrel or not wide):
        return "plumb_bob"
    if wide and not could_be_tangential and not barrel:
        return "equidistant"
    raise CalibrationError(
        "Its four distortion coefficients could be a fisheye's or an ordinary lens's. Add the "
        "entry distortion_model: equidistant if cv2.fisheye made them, or plumb_bob if not."
    )
