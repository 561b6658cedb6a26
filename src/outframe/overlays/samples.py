"""What some frames of an overlay have in common."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.boxes import Box
from outframe.fill import poisson
from outframe.overlays.geometry import border_of, painted

_AGREEING = 0.85  # the share of the frames that have an edge, for it to stand
_FAINTEST = 7  # levels: the least step of such an edge


@dataclass(frozen=True, eq=False)
class Samples:
    """Crops of frames that show an overlay. Boxes are in their pixels.

    Attributes:
        frames: (T, H, W, 3) uint8 RGB.
        box: Where it was seen.
        lines: Where its text was, if it has any.
    """

    frames: Array
    box: Box
    lines: tuple[Box, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.frames.shape[1], self.frames.shape[2]

    @property
    def height(self) -> float:
        """Of a line's box, which is about 1.4 times its capitals'."""
        return float(np.median([min(it.shape) for it in self.lines or [self.box]]))

    @cached_property
    def zone(self) -> Mask:
        return painted(self.lines or [self.box], self.shape)

    @cached_property
    def median(self) -> Floats:
        return median_of(self.frames)

    @cached_property
    def deviation(self) -> Floats:
        """(H, W) the root mean square change over time, in levels."""
        squares = sum((frame - self.median) ** 2 for frame in self.frames)
        return np.asarray(np.sqrt(np.mean(squares, 2) / len(self.frames)))

    @cached_property
    def steps(self) -> tuple[Floats, Floats]:
        """The median over time of the difference to the pixel on the right, and to that below."""
        return median_steps(self.frames.astype(np.int16))

    @cached_property
    def edges(self) -> Floats:
        """(H, W) the height of the steps that nearly all frames have, on both their sides."""
        heights = np.zeros(self.shape, np.float32)
        for axis, steps in zip((1, 0), self.steps, strict=True):
            squared = _dot(steps, steps)
            votes = sum(
                _dot(_steps(frame.astype(np.float32), axis), steps) > squared / 4
                for frame in self.frames
            )
            height = np.sqrt(squared / 3)
            height *= (votes >= _AGREEING * len(self.frames)) & (height > _FAINTEST)
            heights = np.maximum.reduce([heights, height, np.roll(height, 1, axis)])
        return heights

    def behind(self, mask: Mask) -> Floats:
        """The median picture, with `mask` filled smoothly."""
        return poisson.blend(self.median, mask & ~border_of(self.shape), tolerance=0.2)


def median_of(stack: Array) -> Floats:
    ordered = np.sort(np.moveaxis(stack, 0, -1).astype(np.float32, order="C"))
    return np.asarray((ordered[..., len(stack) // 2] + ordered[..., (len(stack) - 1) // 2]) / 2)


def median_steps(frames: Array) -> tuple[Floats, Floats]:
    return median_of(_steps(frames, 2)), median_of(_steps(frames, 1))


def integrated(steps: tuple[Floats, Floats], where: Mask) -> Floats:
    """The (H, W, 3) field with these steps that is 0 outside `where`, unless that is the border."""
    return poisson.blend(np.zeros_like(steps[0]), where, *steps, tolerance=0.05)


def size_of(colours: Floats) -> Floats:
    """The root mean square of the channels of (H, W, 3) colours."""
    return np.asarray(np.sqrt(_dot(colours, colours) / 3))


def _dot(one: Floats, other: Floats) -> Floats:
    return cv2.transform(one * other, np.ones((1, 3)))


def _steps(values: Array, axis: int) -> Array:
    return np.diff(values, axis=axis, append=values.take([-1], axis))
