"""A box on a view: where its pixels came from, and where it lies from the camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outframe.cameras import Camera, depth_per_range
from outframe.common.arrays import Array
from outframe.common.errors import InputError
from outframe.view import Origin, View

Corners = tuple[float, float, float, float]  # left, top, right, bottom; the picture starts at 0, 0
Found = tuple[Sequence[float], str, float]  # a box, its label and its score


class Graded(NamedTuple):
    """A detector's findings. The weak ones are too uncertain to start an object."""

    sure: list[Found]
    weak: list[Found]


@dataclass(frozen=True)
class Detection:
    """An object on the canvas.

    Attributes:
        bearing, elevation: Degrees by which the box's centre lies right of, and above, the
            optical axis. None where the lens has no ray.
        seen, recalled, invented: Shares of the box's pixels.
        range: From the camera, in the unit of the poses or depths that were given. Else None.
        id: The same for one object from frame to frame. None unless objects are tracked.
        last_seen: Seconds since a sensor saw it. None unless objects are tracked.
        predicted: The detector missed it, and this is where it is expected.
    """

    box: Corners
    label: str
    score: float
    bearing: float | None
    elevation: float | None
    seen: float
    recalled: float
    invented: float
    range: float | None = None
    id: int | None = None
    last_seen: float | None = None
    predicted: bool = False


def traced(
    view: View, camera: Camera, box: Sequence[float], label: str, score: float
) -> Detection | None:
    """None if the box lies outside the canvas."""
    left, top, right, bottom = corners = clipped(box, view.origin)
    if left >= right or top >= bottom:
        return None
    origins = pixels_in(corners, view.origin)
    shares = np.bincount(origins.ravel(), minlength=len(Origin)) / origins.size
    seen, recalled, invented, restored = shares.tolist()
    seen += restored
    ((x, y, z),) = camera.unproject([((left + right - 1) / 2, (top + bottom - 1) / 2)])
    angles = math.atan2(x, z), math.atan2(-y, math.hypot(x, z))
    bearing, elevation = (None if math.isnan(each) else math.degrees(each) for each in angles)
    distance = range_of(view, camera, corners) if view.metric else None
    return Detection(
        corners, str(label), float(score), bearing, elevation, seen, recalled, invented, distance
    )


def range_of(view: View, camera: Camera, box: Corners) -> float | None:
    """How far away the middle of a box is, in the unit of the view's depth."""
    if view.depth is None:
        return None
    inset = np.tile(np.subtract(box[2:], box[:2]) / 4, 2) * (1, 1, -1, -1)  # its rim is background
    middle = (box + inset).tolist()
    ranges = pixels_in(middle, view.depth) / pixels_in(middle, depth_per_range(camera))
    known = ranges[np.isfinite(ranges)]
    return float(np.median(known)) if 2 * known.size > ranges.size else None


def pixels_in(box: Sequence[float], plane: Array) -> Array:
    """The part of `plane` that the box touches."""
    left, top, right, bottom = (max(side, 0) for side in box)
    return plane[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)]


def clipped(box: Sequence[float], plane: Array) -> Corners:
    sides = np.asarray(box, float)
    if sides.shape != (4,) or not np.isfinite(sides).all():
        raise InputError(f"The detector gave the box {box}. It must be left, top, right, bottom.")
    left, top, right, bottom = sides.clip(0, plane.shape[1::-1] * 2).tolist()
    return left, top, right, bottom


def area(box: Corners) -> float:
    return overlap(box, box)


def overlap(a: Corners, b: Corners) -> float:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)


def iou(a: Corners, b: Corners) -> float:
    shared = overlap(a, b)
    return shared and shared / (area(a) + area(b) - shared)
