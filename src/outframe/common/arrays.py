"""Names for the kinds of array that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]  # (H, W, 3) RGB: uint8, uint16, or float32 with white at 1
Mask = NDArray[np.bool_]  # (H, W); True marks what is to be filled, unless a name says otherwise
Floats = NDArray[Any]  # float32; left open because OpenCV's annotations drop the element type
Doubles = NDArray[np.float64]


def white_level(image: Image) -> float:
    """The value of white in an image of this type."""
    return float(np.iinfo(image.dtype).max) if image.dtype.kind == "u" else 1.0


def as_type(values: Array, dtype: np.dtype[Any]) -> Image:
    """Float values as an image's type: rounded and clipped, unless that is a float too."""
    if dtype.kind == "u":
        values = np.clip(np.rint(values), 0, np.iinfo(dtype).max)
    return values.astype(dtype)
