"""Calibrations kept as YAML or JSON with keys of their own: Kalibr, VINS and WoodScape."""

from functools import partial
from typing import Any

from outframe.cameras.camera import Camera
from outframe.cameras.files.entry import (
    Entry,
    named_numbers,
    numbers,
    size_from,
    stated_size,
    unsupported,
)

_KALIBR_MODELS = {  # the constructor, and how many distortion coefficients
    "pinhole-radtan": (Camera.pinhole, 4),
    "pinhole-equidistant": (Camera.fisheye, 4),
    "pinhole-equi": (Camera.fisheye, 4),
    "pinhole-none": (Camera.pinhole, 0),
    "omni-radtan": (Camera.unified, 4),
    "omni-none": (Camera.unified, 0),
}
_VINS_MODELS = ("PINHOLE", "PINHOLE_FULL", "KANNALA_BRANDT", "MEI", "SCARAMUZZA")


def read_kalibr(document: dict[str, Any]) -> list[Entry]:
    """The cameras of a Kalibr or OpenVINS camera chain."""
    return [
        Entry(name, size_from(fields.get("resolution"), "resolution"), partial(_kalibr, fields))
        for name, fields in document.items()
        if isinstance(fields, dict) and "camera_model" in fields
    ]


def read_vins(document: dict[str, Any]) -> list[Entry]:
    """The camera of a CamOdoCal file, which VINS and KITTI-360's fisheyes use."""
    if "model_type" not in document:
        return []
    name = str(document.get("camera_name") or "camera")
    return [Entry(name, stated_size(document), partial(_vins, document))]


def read_woodscape(document: dict[str, Any]) -> list[Entry]:
    """The camera of a WoodScape file."""
    fields = document.get("intrinsic")
    if not isinstance(fields, dict) or "model" not in fields:
        return []
    name = str(document.get("name") or "camera")
    return [Entry(name, stated_size(fields, "width height"), partial(_woodscape, fields))]


def _kalibr(fields: dict[str, Any], width: int, height: int) -> Camera:
    model = f"{fields['camera_model']}-{fields.get('distortion_model', 'none')}"
    if model not in _KALIBR_MODELS:
        raise unsupported(model, _KALIBR_MODELS)
    build: Any
    build, count = _KALIBR_MODELS[model]
    omni = build is Camera.unified
    *xi, fx, fy, cx, cy = numbers(fields.get("intrinsics"), "intrinsics", 5 if omni else 4)
    distortion = numbers(fields.get("distortion_coeffs", []), "distortion_coeffs", count)
    camera: Camera = build(width, height, fx, fy, cx, cy, *xi, distortion)
    return camera


def _vins(fields: dict[str, Any], width: int, height: int) -> Camera:
    def section(name: str, keys: str) -> list[float]:
        return named_numbers(fields.get(f"{name}_parameters"), keys)

    match model := str(fields["model_type"]).upper():
        case "PINHOLE" | "PINHOLE_FULL":
            keys = "k1 k2 p1 p2" if model == "PINHOLE" else "k1 k2 p1 p2 k3 k4 k5 k6"
            fx, fy, cx, cy = section("projection", "fx fy cx cy")
            return Camera.pinhole(width, height, fx, fy, cx, cy, section("distortion", keys))
        case "KANNALA_BRANDT":
            fx, fy, cx, cy, *distortion = section("projection", "mu mv u0 v0 k2 k3 k4 k5")
            return Camera.fisheye(width, height, fx, fy, cx, cy, distortion)
        case "MEI":
            fx, fy, cx, cy = section("projection", "gamma1 gamma2 u0 v0")
            (xi,), distortion = section("mirror", "xi"), section("distortion", "k1 k2 p1 p2")
            return Camera.unified(width, height, fx, fy, cx, cy, xi, distortion)
        case "SCARAMUZZA":
            # Unlike OCamCalib, CamOdoCal applies c, d and e to (column, row).
            c, d, e, cx, cy = section("affine", "ac ad ae cx cy")
            polynomial = section("poly", "p0 p1 p2 p3 p4")
            return Camera.ocamcalib(width, height, polynomial, cx, cy, ((c, d), (e, 1)))
    raise unsupported(model, _VINS_MODELS)


def _woodscape(fields: dict[str, Any], width: int, height: int) -> Camera:
    if fields["model"] != "radial_poly":
        raise unsupported(fields["model"], ["radial_poly"])
    order = next(power for power in range(4, len(fields) + 5) if f"k{power + 1}" not in fields)
    polynomial = named_numbers(fields, " ".join(f"k{power + 1}" for power in range(order)))
    dx, dy, aspect_ratio = named_numbers(fields, "cx_offset cy_offset aspect_ratio")
    cx, cy = (width - 1) / 2 + dx, (height - 1) / 2 + dy
    return Camera.woodscape(width, height, polynomial, cx, cy, aspect_ratio)
