"""From the samples that OpenImageIO gives to those of a frame, and back."""

from typing import TYPE_CHECKING, Any

import numpy as np

from outframe.common.arrays import Array
from outframe.media.layout import Layout

if TYPE_CHECKING:
    from OpenImageIO import ImageSpec


def from_stored(pixels: Array, layout: Layout) -> Array:
    """Signed integers are measurements or labels, so they keep their values."""
    if layout.bits in (10, 12):
        return pixels >> (16 - layout.bits)
    if layout.floating and pixels.dtype.kind == "u":
        pixels = pixels / np.iinfo(pixels.dtype).max
    return pixels.astype(layout.sample_type, copy=False)


def to_stored(samples: Array, layout: Layout, dtype: np.dtype[Any]) -> Array:
    if layout.bits in (10, 12):  # full scale stays full scale
        return np.asarray(samples << (16 - layout.bits) | samples >> (2 * layout.bits - 16))
    if layout.floating and dtype.kind != "f":
        limits = np.iinfo(dtype)
        values = np.nan_to_num(samples.astype(np.float64)) * (1 if limits.min else limits.max)
        samples = np.rint(values).clip(limits.min, np.nextafter(limits.max + 1.0, 0))
    return samples.astype(dtype, copy=False)


def is_white_at_zero(spec: "ImageSpec") -> bool:
    return bool(spec.get("tiff:PhotometricInterpretation") == 0)
