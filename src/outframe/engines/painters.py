"""Image inpainters, which paint on key frames what no frame shows."""

from collections.abc import Callable
from os import PathLike

import numpy as np

from outframe.common.arrays import Image, Mask, white_level
from outframe.common.errors import InputError
from outframe.engines.levels import Levels

Painter = Callable[[Image, Mask], Image]
PainterSource = Painter | str | PathLike[str]  # a function, an ONNX file or a hub name

_BRIGHTEST = 32  # times white, or the brightest seen: a float fill above that is in other units


def open_painter(source: PainterSource) -> Painter:
    if callable(source):
        return source
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"The painter is a {type(source).__name__}. Give a function(picture, hole), "
            "an ONNX file or a hub name."
        )
    from outframe.engines.lama import Lama, find_model

    return Lama(find_model(source))


def unstretched(painter: Painter, levels: Levels) -> Painter:
    """`painter`, checked, for frames stretched by `levels`. It sees the user's own values."""
    return lambda image, hole: levels.stretched(paint(painter, levels.restored(image), hole))


def paint(painter: Painter, image: Image, hole: Mask) -> Image:
    """A copy of `image` with its hole painted. The painter finds the hole black."""
    blanked = image.copy()
    blanked[hole] = 0
    result = painter(blanked.copy(), hole.copy())
    painted = np.asarray(result)
    if painted.shape != image.shape:
        found = f"shape {painted.shape}" if painted.ndim else type(result).__name__
        raise InputError(
            f"The painter returned {found} for a picture of shape {image.shape}. "
            "Return the whole picture, at the size it came in."
        )
    if painted.dtype != image.dtype and not painted.dtype.kind == image.dtype.kind == "f":
        raise InputError(
            f"The painter returned {painted.dtype} for a {image.dtype} picture. "
            f"Return {image.dtype}, with white at {white_level(image):g}."
        )
    fill = painted[hole]
    if not np.isfinite(fill).all():
        raise InputError("The painter left NaN or infinity in the hole. Return finite values.")
    if image.dtype.kind == "f" and np.median(fill) > _BRIGHTEST * np.fmax(np.nanmax(blanked), 1):
        raise InputError(
            f"The painter returned values up to {fill.max():g}. Return floats with white at 1."
        )
    blanked[hole] = fill
    return blanked
