"""Lens models, calibration files and field-of-view masks."""

from outframe.cameras.camera import Camera
from outframe.cameras.depth import depth_per_range
from outframe.cameras.field import (
    Margins,
    inner_mask,
    margins_by,
    margins_to_aspect,
    margins_to_size,
    outer_mask,
)

__all__ = [
    "Camera",
    "Margins",
    "depth_per_range",
    "inner_mask",
    "margins_by",
    "margins_to_aspect",
    "margins_to_size",
    "outer_mask",
]
