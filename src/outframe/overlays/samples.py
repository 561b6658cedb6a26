"""What some frames of an overlay have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask
from outframe.common.boxes import Box
from outframe.fill import poisson
from outframe.overlays.geometry import border_of, bounds, disc, nearest, padded, painted

_AGREEING = 0.85  # the share of the frames that have an edge, for it to stand
_SAME = 10  # levels within which a pixel is as in a clean frame...
_PATCH = 3  # ...if all in a square of this side are
_MOST_PAIRS = 2000
_SMOOTH = 2.0  # levels: the step from which it is doubted
_TOLERANCE, _ROUGHLY = 0.05, 0.5  # levels, of a Poisson solve for the paint, and for the scene
_LOCAL = 5.0  # px, the standard deviation of a local mean's window
_FAINTEST = 5  # levels: the least step of such an edge


@dataclass(frozen=True, eq=False)
class Samples:
    """Crops of frames that show an overlay. Boxes are in their pixels.

    Attributes:
        frames: (T, H, W, 3) uint8 RGB.
        box: Where it was seen.
        lines: Where its text was, if it has any.
        clean: Crops of frames close by that show no overlay.
    """

    frames: Array
    box: Box
    lines: tuple[Box, ...]
    clean: Sequence[Image] = ()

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
        return heights * ~self.bare

    @cached_property
    def bare(self) -> Mask:
        """What is sure to be the scene, as a clean frame has it too."""
        bare, patch = np.zeros(self.shape, bool), np.ones((_PATCH, _PATCH), np.uint8)
        for frame in self.clean:
            same = (size_of(self.median - frame) < _SAME).view(np.uint8)
            bare |= cv2.morphologyEx(same, cv2.MORPH_OPEN, patch) > 0
        return bare

    def detail(self, where: Mask) -> Floats:
        """(H, W) how far the median picture is from its local mean `where` it is set, squared."""
        return np.asarray(size_of(self.median - local_mean(self.median, where, _LOCAL)) ** 2)

    def pairs(self, inside: Mask, outside: Mask) -> tuple[Array, Array]:
        """The (T, N, 3) colours of some pixels `inside`, and of the nearest `outside` to each."""
        step = int(inside.sum()) // _MOST_PAIRS + 1
        places = np.nonzero(inside), nearest(outside, inside)
        ours, theirs = (self.frames[:, rows[::step], columns[::step]] for rows, columns in places)
        return ours, theirs

    def behind(self, mask: Mask) -> Floats:
        """The median picture, with `mask` filled: from a clean frame that fits, or smoothly."""
        mask = mask & ~border_of(self.shape)
        ring = cv2.dilate(mask.view(np.uint8), disc(2)) * ~mask
        rest, _ = min(self._rests, key=lambda it: cv2.norm(it[1], cv2.NORM_L1, ring))
        return np.asarray(self.median - rest + poisson.blend(rest, mask, tolerance=_ROUGHLY))

    @cached_property
    def _rests(self) -> list[tuple[Floats, Floats]]:
        """The median picture less nothing, and less each clean frame; with their Laplacians."""
        rests = [self.median, *(self.median - it for it in self.clean)]
        return [(it, cv2.Laplacian(it, -1)) for it in rests]


def median_of(stack: Array) -> Floats:
    ordered = np.moveaxis(stack, 0, -1).astype(np.float32, order="C")
    ordered.sort()
    return np.asarray((ordered[..., len(stack) // 2] + ordered[..., (len(stack) - 1) // 2]) / 2)


def median_steps(frames: Array) -> tuple[Floats, Floats]:
    return median_of(_steps(frames, 2)), median_of(_steps(frames, 1))


def integrated(steps: tuple[Floats, Floats], where: Mask, own: Mask) -> Floats:
    """The (H, W, 3) field with these steps that is 0 outside `where`.

    Steps that are not known to be the overlay's `own` are the scene's, and are taken as 0. A high
    one may hide an edge of the overlay, so there that counts for little.
    """
    field = np.zeros_like(steps[0])
    box = padded(bounds(where), 1, 1, where.shape[::-1]).slices()
    sideways, upright = (
        np.where(own[box], 1, 1 / (1 + (size_of(it[box]) / _SMOOTH) ** 2)).astype(np.float32)
        for it in steps
    )
    across, down, start = (cv2.cvtColor(it[box], cv2.COLOR_RGB2RGBA) for it in (*steps, field))
    across[..., 3] = down[..., 3] = start[..., 3] = 0
    across[~own[box]] = down[~own[box]] = 0
    fixed = np.where(where[box], 0, np.inf).astype(np.float32)
    field[box] = poisson.solve(start, fixed, sideways, upright, across, down, _TOLERANCE)[..., :3]
    return field * where[..., None]


def local_mean(values: Floats, where: Mask, sigma: float) -> Floats:
    """Of the (H, W) or (H, W, C) values `where` it is set, in a Gaussian window."""
    sums, total = (
        cv2.GaussianBlur(cv2.copyTo(it, where.view(np.uint8)), (0, 0), sigma)
        for it in (values, np.ones(where.shape, np.float32))
    )
    return np.asarray((sums.T / (total.T + 1e-6)).T)


def size_of(colours: Floats) -> Floats:
    """The root mean square of the channels of (H, W, 3) colours."""
    return np.asarray(np.sqrt(_dot(colours, colours) / 3))


def _dot(one: Floats, other: Floats) -> Floats:
    return cv2.transform(one * other, np.ones((1, 3)))


def _steps(values: Array, axis: int) -> Array:
    return np.diff(values, axis=axis, append=values.take([-1], axis))
