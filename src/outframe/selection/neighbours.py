"""Telling what stands on the ground beside an object from the shadow that lies there.

Legs and shoes can be as dark as a shadow. But they hang from a body, and a shadow is flat.
"""

import cv2
import numpy as np

from outframe.common.arrays import Array, Mask

# In heights of the object whose shadow is sought.
_BODY = 0.2  # the least unbroken height of something that stands, and reaches above the knee
_STRIDE = 0.4  # what is wider than this is no pair of legs, but shade that they stand in
_TOES = 0.07  # how far a foot reaches beyond its ankle


def standing(unlike: Mask, knee: int, height: float) -> Mask:
    """What stands, down to its feet, among the pixels that are `unlike` bare ground.

    `knee` is the row of the object's knees, and `height` its height in pixels.
    """
    solid = cv2.morphologyEx(unlike.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    wide = _holding(solid, 1, _STRIDE * height)
    found = np.zeros_like(solid)
    found[:knee] = _holding(solid, _BODY * height, 3)[:knee]
    for row in range(1, len(found)):  # a leg leans by up to a pixel a row
        leaning = cv2.dilate(found[row - 1 : row], np.ones((1, 3), np.uint8))[0] & ~wide[row]
        found[row] |= (found[row - 1] | leaning) & solid[row]
    return cv2.dilate(found, np.ones((3, 2 * round(_TOES * height) + 1), np.uint8)) > 0


def _holding(mask: Array, down: float, across: float) -> Array:
    """The parts of `mask` that a rectangle of this size fits in."""
    shape = np.ones((int(down) | 1, int(across) | 1), np.uint8)
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, shape, borderValue=0)
