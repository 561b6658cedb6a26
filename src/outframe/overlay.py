"""Showing where a view's pixels came from."""

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, white_level
from outframe.view import Origin, View

# RGB. Blue, orange and bluish green stay apart for colour-blind readers.
ORIGIN_COLOURS = {
    Origin.SEEN: (150, 150, 150),
    Origin.RECALLED: (40, 150, 255),
    Origin.INVENTED: (255, 150, 30),
    Origin.RESTORED: (60, 220, 170),
}


def colour_origins(view: View) -> Image:
    """(H, W, 3) uint8 RGB: each pixel in its origin's colour, with the picture showing through."""
    palette = np.array([ORIGIN_COLOURS[origin] for origin in Origin], np.uint8)
    grey = cv2.cvtColor(view.image, cv2.COLOR_RGB2GRAY)
    light: Array = cv2.convertScaleAbs(grey, alpha=160 / white_level(view.image), beta=120)
    return cv2.multiply(palette.take(view.origin, axis=0), cv2.merge([light] * 3), scale=1 / 255)
