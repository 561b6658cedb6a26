"""Carrying image gradients along the completed flow, from the past and from the future."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Doubles, Floats, Mask

_TEMPERATURE = 0.1  # pixels of round-trip error that cost a candidate a factor e in weight
_FRAME, _ERROR = 2, slice(3, 5)  # a source is x, y, its frame, and the error in x and y


class Carried(NamedTuple):
    """What arrived in one frame's gradient hole."""

    gradients: Floats  # (H, W, 6): towards the right, then downwards
    unreached: Mask
    age: Array  # frames to the better source, or 0
    error: Floats  # the worst round trip on the way there, in pixels


class _Candidates(NamedTuple):
    """A row for each pixel of a gradient hole, in raster order."""

    gradients: Floats
    age: Array
    error: Doubles  # infinite without a source


def gradient_hole(hole: Mask) -> Mask:
    """Where a difference with the right or lower neighbour involves the hole."""
    wider = hole.copy()
    wider[:, :-1] |= hole[:, 1:]
    wider[:-1] |= hole[1:]
    return wider


@dataclass(frozen=True)
class Propagation:
    """Follows each pixel of a hole along the flow until it leaves the holes.

    Attributes:
        threshold: The round-trip error, in pixels, at which a step is rejected.
        subpixels: Round sample positions to this fraction of a pixel, as OpenCV 4 did with 32.
    """

    threshold: float
    subpixels: int | None = None

    def __call__(
        self,
        pictures: Sequence[Floats],
        holes: Sequence[Mask],
        forward: Sequence[Floats],
        backward: Sequence[Floats],
        reach: float = np.inf,
    ) -> Iterator[Carried]:
        """`reach` is the most frames over which a gradient is carried."""
        gaps = [gradient_hole(hole) for hole in holes]
        gradients = np.zeros((len(gaps), *gaps[0].shape, 6), np.float32)
        for frame, picture in zip(gradients, pictures, strict=True):
            frame[:, :-1, :3], frame[:-1, :, 3:] = (
                np.diff(picture, axis=1),
                np.diff(picture, axis=0),
            )
        past = list(self._sweep(gradients, gaps, backward, forward, reach))
        future = list(
            self._sweep(gradients[::-1], gaps[::-1], forward[::-1], backward[::-1], reach)
        )
        return map(_fused, gradients, gaps, past, future[::-1])

    def _sweep(
        self,
        gradients: Floats,
        gaps: list[Mask],
        back: Sequence[Floats],
        forth: Sequence[Floats],
        reach: float,
    ) -> Iterator[_Candidates]:
        """Fill the gaps from earlier frames, in place, since later samples may touch them."""
        before = np.full((*gaps[0].shape, 5), np.nan)
        for time, gap in enumerate(gaps):
            sources = np.full((np.count_nonzero(gap), 5), np.nan)
            if time:
                flows = back[time - 1], forth[time - 1]
                sources = self._trace(time, gap, gaps[time - 1], before, *flows)
            found = time - sources[:, _FRAME] <= reach  # False for NaN
            frames = np.where(found, sources[:, _FRAME], time).astype(int)
            values = np.zeros((len(sources), 6), np.float32)
            values[found] = self._sample(gradients, frames[found], sources[found, :2])
            gradients[time][gap], before[gap] = values, sources
            error = np.where(found, np.hypot(*sources[:, _ERROR].T), np.inf)
            yield _Candidates(values, (time - frames).astype(np.uint16), error)

    def _trace(
        self, time: int, gap: Mask, earlier: Mask, before: Doubles, back: Floats, forth: Floats
    ) -> Doubles:
        """The sources of a gap's pixels, given those `before` of the `earlier` frame's gap."""
        step = back[gap].astype(np.float64)
        where = np.argwhere(gap)[:, ::-1] + step
        error = np.abs(step + self._sample(forth[None], 0, where))
        valid = (np.hypot(*error.T) < self.threshold) & _inside(where, gap)
        nearest = np.where(valid[:, None], np.rint(where), 0).astype(int)
        x, y = nearest.T
        inherited = before[y, x]
        inherited[:, :2] += where - nearest
        inherited[:, _ERROR] = np.maximum(inherited[:, _ERROR], error)
        direct = np.column_stack([where, np.full(len(where), time - 1), error])
        sources = np.where(earlier[y, x, None], inherited, direct)
        return np.where((valid & _inside(sources[:, :2], gap))[:, None], sources, np.nan)

    def _sample(self, video: Floats, frames: Array | int, where: Doubles) -> Floats:
        """Bilinear samples at (x, y), each in its own frame, with zeros outside."""
        if self.subpixels:
            where = np.rint(where * self.subpixels) / self.subpixels
        height, width = video.shape[1:3]
        corner = np.floor(where).astype(int)
        total = np.zeros((len(where), video.shape[3]), np.float32)
        for offset in ((0, 0), (1, 0), (0, 1), (1, 1)):
            x, y = (corner + offset).T
            weight = (1 - np.abs(where[:, 0] - x)) * (1 - np.abs(where[:, 1] - y))
            weight *= (x >= 0) & (x < width) & (y >= 0) & (y < height)
            total += video[frames, y % height, x % width] * weight[:, None].astype(np.float32)
        return total


def _inside(where: Doubles, gap: Mask) -> Array:
    """The last row and column have no gradient to give."""
    x, y = np.rint(where).T
    inside: Array = (x >= 0) & (x < gap.shape[1] - 1) & (y >= 0) & (y < gap.shape[0] - 1)
    return inside


def _fused(gradients: Floats, gap: Mask, past: _Candidates, future: _Candidates) -> Carried:
    weights = np.exp(-np.stack([past.error, future.error]) / _TEMPERATURE)
    total = weights.sum(0)
    weights /= np.where(total > 0, total, 1)
    gradients[gap] = weights[0, :, None] * past.gradients + weights[1, :, None] * future.gradients
    carried = Carried(
        gradients, *(np.zeros(gap.shape, kind) for kind in (bool, np.uint16, np.float32))
    )
    carried.unreached[gap] = total == 0
    carried.age[gap] = np.where(past.error <= future.error, past.age, future.age)
    carried.error[gap] = np.where(total > 0, np.minimum(past.error, future.error), 0)
    return carried
