"""Brush strokes, and the mask that they make."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from outframe.common.arrays import Array


@dataclass(frozen=True)
class Stroke:
    """A path in pixels as shown. With `keep`, it rubs out earlier strokes."""

    points: tuple[tuple[int, int], ...]
    radius: int
    keep: bool


def painted(strokes: Iterable[Stroke], size: tuple[int, int]) -> Array:
    """(H, W) uint8: 255 where the strokes mark something for removal."""
    mask = np.zeros(size[::-1], np.uint8)
    for stroke in strokes:
        path = np.array([stroke.points[0], *stroke.points], np.int32)  # one point draws nothing
        cv2.polylines(mask, [path], False, 0 if stroke.keep else 255, 2 * stroke.radius)
    return mask
