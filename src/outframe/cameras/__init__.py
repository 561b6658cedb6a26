"""Lens models, calibration files and field-of-view masks."""

from outframe.cameras.camera import Camera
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
    "inner_mask",
    "margins_by",
    "margins_to_aspect",
    "margins_to_size",
    "outer_mask",
]
