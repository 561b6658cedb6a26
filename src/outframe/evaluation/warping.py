"""The warp error of Lai et al. (2018): how much a video changes along the true motion."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image
from outframe.common.grids import positions, remap
from outframe.common.jit import kernel

_FLOW_PIXELS = 128_000  # the papers' sizes are below this; larger frames are matched smaller
_SMALLEST_SIDE = 32  # for DIS's pyramid


@dataclass(frozen=True, eq=False)
class DenseMotion:
    """Where each pixel of a frame is in the next one, and whether that can be trusted."""

    targets: Floats  # (H, W, 2): x and y
    trusted: Array  # (H, W) uint8

    @classmethod
    def from_flows(cls, forward: Floats, backward: Floats) -> "DenseMotion":
        """Leave out what is occluded, leaves the picture or lies on an edge of the motion."""
        targets = positions(forward.shape[:2]) + forward
        return cls(targets, _trusted(forward, remap(backward, targets)))

    def error(self, frame: Image, following: Image) -> float | None:
        """The mean squared change over trusted pixels, with white at 1. None if there are none."""
        if not (count := cv2.countNonZero(self.trusted)):
            return None
        moved = remap(following, self.targets)
        return cv2.norm(frame, moved, cv2.NORM_L2SQR, self.trusted) / (3 * count * 255**2)


class MotionFinder:
    """Finds the motion between each frame of one video and the frame before, by DIS flow."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._previous: Array | None = None

    def advance(self, frame: Image) -> DenseMotion | None:
        height, width = frame.shape[:2]
        factor = math.ceil(math.sqrt(height * width / _FLOW_PIXELS))
        small = max(width // factor, _SMALLEST_SIDE), max(height // factor, _SMALLEST_SIDE)
        grey = cv2.resize(
            cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), small, None, 0, 0, cv2.INTER_AREA
        )
        previous, self._previous = self._previous, grey
        if previous is None:
            return None
        forward, backward = (
            self._flow.calc(first, second, None)  # type: ignore[call-overload]
            for first, second in ((previous, grey), (grey, previous))
        )
        motion = DenseMotion.from_flows(forward, backward)
        if small == (width, height):
            return motion
        scale = np.array([width / small[0], height / small[1]], np.float32)
        targets = cv2.resize(forward * scale, (width, height))
        targets += positions((height, width))
        trusted = cv2.resize(motion.trusted, (width, height), None, 0, 0, cv2.INTER_NEAREST)
        return DenseMotion(targets, trusted)


@kernel
def _trusted(forward: Floats, returning: Floats) -> Array:
    height, width = forward.shape[:2]
    trusted = np.empty((height, width), np.uint8)
    for y in range(height):
        below = min(y + 1, height - 1)
        for x in range(width):
            beside = min(x + 1, width - 1)
            travel = back = gap = slope = 0.0
            for axis in range(2):
                there, again = forward[y, x, axis], returning[y, x, axis]
                travel += there**2
                back += again**2
                gap += (there + again) ** 2
                slope += (forward[y, beside, axis] - there) ** 2
                slope += (forward[below, x, axis] - there) ** 2
            trusted[y, x] = (
                0 <= x + forward[y, x, 0] <= width - 1
                and 0 <= y + forward[y, x, 1] <= height - 1
                and gap <= 0.01 * (travel + back) + 0.5
                and slope <= 0.01 * travel + 0.002
            )
    return trusted
