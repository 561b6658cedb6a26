"""The YAML and JSON of SLAM systems: Kalibr, EuRoC, Basalt, ORB-SLAM and VINS.

All of them put pixel centres at whole numbers.
"""

import re
from collections.abc import Callable
from functools import partial

from outframe.cameras.files.entry import (
    Entry,
    Fields,
    intrinsics,
    label,
    named_numbers,
    numbers,
    optional_numbers,
    size_from,
    stated_size,
    unsupported,
)
from outframe.cameras.models import (
    Optics,
    double_sphere,
    extended_unified,
    fisheye,
    ocamcalib,
    pinhole,
    unified,
)

# The constructor, how many of the intrinsics come before fx, and how many distortion coefficients.
_KALIBR_MODELS: dict[str, tuple[Callable[..., Optics], int, int]] = {
    "pinhole-radtan": (pinhole, 0, 4),
    "pinhole-equidistant": (fisheye, 0, 4),
    "pinhole-none": (pinhole, 0, 0),
    "omni-radtan": (unified, 1, 4),
    "omni-none": (unified, 1, 0),
    "ds-none": (double_sphere, 2, 0),
    "eucm-none": (extended_unified, 2, 0),
}
_KALIBR_SYNONYMS = {"equi": "equidistant", "radial-tangential": "radtan", "plumb_bob": "radtan"}
# The constructor, the names of its parameters after cy, and those of its distortion.
_BASALT_MODELS: dict[str, tuple[Callable[..., Optics], str, str]] = {
    "pinhole": (pinhole, "", ""),
    "pinhole-radtan8": (pinhole, "", "k1 k2 p1 p2 k3 k4 k5 k6"),
    "kb4": (fisheye, "", "k1 k2 k3 k4"),
    "ds": (double_sphere, "xi alpha", ""),
    "eucm": (extended_unified, "alpha beta", ""),
    "ucm": (extended_unified, "alpha", ""),
}
_VINS_MODELS = ("PINHOLE", "PINHOLE_FULL", "KANNALA_BRANDT", "MEI", "SCARAMUZZA")


def kalibr_cameras(document: Fields) -> dict[str, Fields]:
    """The sections of a Kalibr or OpenVINS camera chain. EuRoC's `sensor.yaml` is one section."""
    return {
        name: fields
        for name, fields in [("camera", document), *document.items()]
        if isinstance(fields, dict)
        and "camera_model" in fields
        and isinstance(fields.get("intrinsics"), list)
    }


def read_kalibr(document: Fields) -> list[Entry]:
    """The cameras of a camera chain, or of EuRoC's `sensor.yaml`."""
    return [
        Entry(name, size_from(fields.get("resolution"), "resolution"), partial(_kalibr, fields))
        for name, fields in kalibr_cameras(document).items()
    ]


def read_basalt(document: Fields) -> list[Entry]:
    """The cameras of a `calibration.json`, numbered as in Kalibr."""
    rig = document.get("value0")
    if not isinstance(rig, dict) or not isinstance(cameras := rig.get("intrinsics"), list):
        return []
    sides = numbers(rig.get("resolution"), "resolution", 2 * len(cameras))
    return [
        Entry(f"cam{index}", (sides[2 * index], sides[2 * index + 1]), partial(_basalt, fields))
        for index, fields in enumerate(cameras)
        if isinstance(fields, dict)
    ]


def read_orb_slam(document: Fields) -> list[Entry]:
    """The cameras of ORB-SLAM 2 or 3's settings, named by the prefixes of their keys."""
    sections: dict[str, Fields] = {}
    for key, value in document.items():
        if match := re.fullmatch(r"(Camera\d?|LEFT|RIGHT)\.(\w+)", key):
            sections.setdefault(match[1], {})[match[2]] = value
    # A second camera shares the first's model and size, but none of its numbers.
    first = sections.get("Camera", {})
    common = {key: first[key] for key in first.keys() & {"type", "model", "width", "height"}}
    cameras = {name: common | own for name, own in sections.items() if own.keys() & {"fx", "K"}}
    return [
        Entry(
            name,
            stated_size(fields, "width height") or stated_size(document),
            partial(_orb_slam, fields),
        )
        for name, fields in cameras.items()
    ]


def read_vins(document: Fields) -> list[Entry]:
    """The camera of a CamOdoCal file, which VINS and KITTI-360's fisheyes use."""
    if "model_type" not in document:
        return []
    name = label(document.get("camera_name"), "camera")
    return [Entry(name, stated_size(document), partial(_vins, document))]


def _kalibr(fields: Fields) -> Optics:
    kind = label(fields.get("distortion_model"), "none").lower()
    model = f"{label(fields['camera_model']).lower()}-{_KALIBR_SYNONYMS.get(kind, kind)}"
    if model not in _KALIBR_MODELS:
        raise unsupported(model, _KALIBR_MODELS)
    build, leading, count = _KALIBR_MODELS[model]
    *shape, fx, fy, cx, cy = numbers(fields["intrinsics"], "intrinsics", leading + 4)
    key = "distortion_coefficients" if "distortion_coefficients" in fields else "distortion_coeffs"
    distortion = numbers(fields.get(key, None if count else []), key)
    while len(distortion) > count and not distortion[-1]:
        distortion.pop()
    has_k3 = model == "pinhole-radtan" and len(distortion) == 5
    distortion = numbers(distortion, key, count + has_k3)
    return build(fx, fy, cx, cy, *shape, *([distortion] if count else []))


def _basalt(fields: Fields) -> Optics:
    model = label(fields.get("camera_type"), "without a name")
    if model not in _BASALT_MODELS:
        raise unsupported(model, _BASALT_MODELS)
    build, shape, distortion = _BASALT_MODELS[model]
    values = partial(named_numbers, fields.get("intrinsics"))
    return build(*values(f"fx fy cx cy {shape}"), *([values(distortion)] if distortion else []))


def _orb_slam(fields: Fields) -> Optics:
    if "K" in fields:  # a stereo pair before it is rectified
        return pinhole(distortion=numbers(fields.get("D"), "D"), **intrinsics(fields["K"], "K"))
    fx, fy, cx, cy = named_numbers(fields, "fx fy cx cy")
    unnamed = "fisheye" if "k4" in fields and "p1" not in fields else "pinhole"
    model = label(fields.get("type", fields.get("model")), unnamed)  # `model` is OpenVSLAM's key
    match model.lower():
        case "pinhole" | "perspective":
            return pinhole(fx, fy, cx, cy, optional_numbers(fields, "k1 k2 p1 p2 k3 k4 k5 k6"))
        case "kannalabrandt8" | "fisheye":
            return fisheye(fx, fy, cx, cy, named_numbers(fields, "k1 k2 k3 k4"))
        case "rectified":
            return pinhole(fx, fy, cx, cy)
    raise unsupported(model, ("PinHole", "KannalaBrandt8", "Rectified"))


def _vins(fields: Fields) -> Optics:
    def section(name: str, keys: str) -> list[float]:
        return named_numbers(fields.get(f"{name}_parameters"), keys)

    match model := label(fields["model_type"]).upper():
        case "PINHOLE" | "PINHOLE_FULL":
            keys = "k1 k2 p1 p2" if model == "PINHOLE" else "k1 k2 p1 p2 k3 k4 k5 k6"
            fx, fy, cx, cy = section("projection", "fx fy cx cy")
            return pinhole(fx, fy, cx, cy, section("distortion", keys))
        case "KANNALA_BRANDT":
            fx, fy, cx, cy, *distortion = section("projection", "mu mv u0 v0 k2 k3 k4 k5")
            return fisheye(fx, fy, cx, cy, distortion)
        case "MEI":
            fx, fy, cx, cy = section("projection", "gamma1 gamma2 u0 v0")
            (xi,), distortion = section("mirror", "xi"), section("distortion", "k1 k2 p1 p2")
            return unified(fx, fy, cx, cy, xi, distortion)
        case "SCARAMUZZA":
            # Unlike OCamCalib, CamOdoCal applies c, d and e to (column, row).
            c, d, e, cx, cy = section("affine", "ac ad ae cx cy")
            polynomial = section("poly", "p0 p1 p2 p3 p4")
            return ocamcalib(polynomial, cx, cy, ((c, d), (e, 1)))
    raise unsupported(model, _VINS_MODELS)
