"""A camera matrix with distortion coefficients: OpenCV's files and ROS's camera_info."""

import logging
import math
import re
from contextlib import suppress
from functools import partial

import numpy as np

from outframe.cameras.files.entry import (
    Entry,
    Fields,
    Size,
    intrinsics,
    label,
    numbers,
    size_from,
    stated_size,
    unsupported,
)
from outframe.cameras.models import Optics, Rectification, fisheye, pinhole, unified
from outframe.cameras.parameters import as_tuples
from outframe.cameras.profiles import Pinhole
from outframe.common.errors import CalibrationError

log = logging.getLogger(__name__)

# OpenCV fixes no key names. These are the customary ones; a stereo pair adds a suffix.
_MATRIX = re.compile(
    r"(?:cam(?:era)?_?(?:matrix|mtx|mat)|intrinsic_?matrix|mtx|k|m)_?(\d?|left|right|l|r)"
)
_DISTORTION = r"(?:dist(?:ortion)?(?:_?coeff?(?:icient)?s?)?|d)_?"
_SIZES = ("resolution", "image_size", "imagesize", "img_size", "cameraresolution", "dim")
_MODELS = {
    "plumb_bob": pinhole,
    "rational_polynomial": pinhole,
    "radtan": pinhole,
    "equidistant": fisheye,
    "fisheye": fisheye,
}
# RealSense projects by the forward formula even where it says "inverse", and its ROS driver calls
# all three plumb_bob. They differ by the product of the radial and the tangential terms.
_SYNONYMS = {
    **{f"{kind}brown conrady": "plumb_bob" for kind in ("", "modified ", "inverse ")},
    "none": "plumb_bob",
    "radial-tangential": "radtan",
    "kannala brandt4": "equidistant",
}
_LARGEST_TANGENTIAL = 0.005
_BARREL = -0.15  # a k1 far below any fisheye's, which departs little from f-theta
_WIDEST_RECTILINEAR = math.tan(math.radians(60))  # the corner's radius, in focal lengths


def read_opencv(document: Fields) -> list[Entry]:
    """The cameras of a parsed file; none if it has no camera matrix."""
    fields = {key.lower(): value for key, value in document.items()}
    matrices = [
        match
        for key, value in fields.items()
        if (match := _MATRIX.fullmatch(key)) and not isinstance(value, str)
    ]
    if not matrices:
        return []
    size, name = _size(fields), label(fields.get("camera_name"), "camera")
    entries = [Entry(m[1] or name, size, partial(_raw, fields, m[0], m[1])) for m in matrices]
    for key in fields.keys() & {"projection_matrix", "p"}:
        entries.append(Entry(f"{name}_rect", size, partial(rectified, fields, key), True))
    return entries


def rectified(fields: Fields, key: str) -> Optics:
    """The distortion-free camera of a 3x4 projection matrix."""
    optics = pinhole(**intrinsics(fields[key], key, columns=4))
    return optics._replace(rectification=_rectification(fields, key))


def warn_if_fisheye(optics: Optics, source: object) -> None:
    """Some drivers call every lens plumb_bob, which makes a fisheye's k3 and k4 into p1 and p2."""
    profile, tangential = optics.lens.profile, optics.lens.tangential
    if not (isinstance(profile, Pinhole) and tangential) or profile.above[2] or any(profile.below):
        return
    (fx, _, cx), (_, _, cy), _ = optics.matrix
    too_large = max(abs(tangential.real), abs(tangential.imag)) >= _LARGEST_TANGENTIAL
    widest = 1 if too_large else _WIDEST_RECTILINEAR
    if profile.above[0] >= _BARREL and math.hypot(cx, cy) / fx > widest:
        log.warning(
            "%s describes an ordinary lens (plumb_bob), but its numbers look like a fisheye's. "
            "If it is one, give a calibration with the model equidistant.",
            source,
        )


def _size(fields: Fields) -> Size | None:
    pair = next((size_from(fields[key], key) for key in _SIZES if key in fields), None)
    return stated_size(fields) or pair or stated_size(fields, "width height")


def _raw(fields: Fields, key: str, suffix: str) -> Optics:
    matrix = intrinsics(fields[key], key)
    distortion_key = next(
        (key for key in fields if re.fullmatch(_DISTORTION + suffix, key)),
        f"distortion_coefficients{suffix}",
    )
    distortion = numbers(fields.get(distortion_key), distortion_key)
    if "xi" in fields:  # cv2.omnidir
        (xi,) = numbers(fields["xi"], "xi", 1)
        return unified(xi=xi, distortion=distortion, **matrix)
    if model := label(fields.get("distortion_model")).lower():
        model = _SYNONYMS.get(model, model)
    elif "fisheye_model" in fields:
        is_fisheye = str(fields["fisheye_model"]).lower() not in ("0", "false")
        model = "equidistant" if is_fisheye else "plumb_bob"
    else:
        model = _unnamed_model(distortion, math.hypot(matrix["cx"], matrix["cy"]) > matrix["fx"])
    if model not in _MODELS:
        raise unsupported(model, _MODELS)
    optics = _MODELS[model](distortion=distortion, **matrix)
    projection = "p" if "p" in fields else "projection_matrix"
    return optics._replace(rectification=_rectification(fields, projection))


def _rectification(fields: Fields, key: str) -> Rectification | None:
    """R and P, unless P is absent or zero. The camera does not need them, so they may be faulty."""
    with suppress(CalibrationError):
        rotation = numbers(fields.get("rectification_matrix", fields.get("r", [0] * 9)), "R", 9)
        projection = np.reshape(numbers(fields.get(key), key, 12), (3, 4))
        if projection[0, 0] > 0 and np.isfinite(projection).all():
            turn = np.reshape(rotation, (3, 3)) if any(rotation) else np.eye(3)
            return Rectification(as_tuples(turn), as_tuples(projection))
    return None


def _unnamed_model(distortion: list[float], wide: bool) -> str:
    """Tell `cv2.fisheye`'s k1..k4 from k1, k2, p1, p2, where the numbers leave no doubt."""
    if len(distortion) != 4 or not any(distortion):
        return "plumb_bob"
    could_be_tangential = max(map(abs, distortion[2:])) < _LARGEST_TANGENTIAL
    barrel = distortion[0] < _BARREL
    if could_be_tangential and (barrel or not wide):
        return "plumb_bob"
    if wide and not could_be_tangential and not barrel:
        return "equidistant"
    raise CalibrationError(
        "Its four distortion coefficients could be a fisheye's or an ordinary lens's. Add the "
        "entry distortion_model: equidistant if cv2.fisheye made them, or plumb_bob if not."
    )
