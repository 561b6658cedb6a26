"""Figures quoted from the FlowLens paper. They are shown beside ours, never among them."""

from typing import Any

COLUMNS = ("Method", "PSNR", "SSIM", "VFID", "Warp error x100")
_TABLES = {
    "outer": (
        "Table I, KITTI-360 outward, online",
        "LaMa 18.98 0.9073 0.355 0.5802",
        "E2FGVI 19.45 0.9229 0.313 0.5816",
        "FlowLens-s 19.68 0.9247 0.300 0.5084",
        "FlowLens 20.13 0.9314 0.281 0.5347",
        "FlowLens+ 20.50 0.9322 0.300 0.3913",
    ),
    "inner": (
        "Table I, KITTI-360 inward, online",
        "LaMa 31.69 0.9876 0.026 0.3729",
        "E2FGVI 35.91 0.9904 0.029 0.3728",
        "FlowLens-s 36.17 0.9916 0.030 0.3660",
        "FlowLens 36.69 0.9916 0.027 0.3672",
        "FlowLens+ 37.38 0.9926 0.019 0.3589",
    ),
    "DAVIS": (
        "Table II, DAVIS, offline",
        "E2FGVI 33.01 0.9721 0.116 0.1315",
        "FlowLens 33.12 0.9739 0.120 0.1322",
        "FlowLens+ 33.47 0.9750 0.127 0.1282",
    ),
    "YouTube-VOS": (
        "Table II, YouTube-VOS, offline",
        "E2FGVI 33.71 0.9700 0.046 0.0864",
        "FlowLens 33.89 0.9722 0.045 0.0869",
        "FlowLens+ 34.23 0.9731 0.049 0.0843",
    ),
}


def quoted_for(settings: dict[str, Any]) -> tuple[str, list[list[str]]] | None:
    """The source and rows of the paper's table for this data set and kind of hole, if any."""
    kind = settings.get("kind", "")
    if kind in ("KITTI-360", "KITTI360-EX") and settings["side"]:
        kind = settings["side"]
    elif kind not in _TABLES or not settings["mask"]:
        return None
    source, *rows = _TABLES[kind]
    return source, [row.split() for row in rows]
