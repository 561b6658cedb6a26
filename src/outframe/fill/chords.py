"""Carrying lines and plain surfaces across the whole of a hole.

Each pixel is interpolated along the chords through it, in all directions. A chord counts for
as much as the picture is alike at its two ends, and varies across it rather than along it. This
is the directional interpolation of error concealment, with a direction for each chord.
"""

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    Vector,
    accumulate,
    lane,
    load_pixel,
    pixel,
    sample_pixel,
    store,
    total,
)
from outframe.fill.parameters import CHORDS as _P

# A chord lies on y = row + slope * x, from x = first until x = stop.
_ROW, _FIRST, _STOP = range(3)
# What lies just beyond each of its ends, and the statistics of all its samples.
_BEFORE, _AFTER, _MEAN, _MOMENTS = range(4)
_SQUARE, _VARIANCE = range(2)


def bridge(picture: Floats, hole: Mask) -> None:
    """Improve in place the smooth estimate that the (H, W, 4) picture holds in its hole.

    The first three channels are colours, white at 255; the last is carried along. The estimate
    stays where no chord has two ends, as in a margin.
    """
    cells, gaps, step = picture, hole, 1
    while step == 1 or np.count_nonzero(gaps) > _P.most_cells:
        step *= 2
        cells, gaps = _halved(cells, gaps)
    if min(gaps.shape) < 2 or not gaps.any():
        return
    level_sums, level_weights = _interpolate(cells, gaps, _rim(gaps))
    upright = np.ascontiguousarray(gaps.T)
    upright_sums, upright_weights = _interpolate(cv2.transpose(cells), upright, _rim(upright))
    weights = (level_weights + upright_weights.T)[..., None]
    change = (level_sums + cv2.transpose(upright_sums) - cells * weights) / (weights + _P.prior)
    change = cv2.resize(change, None, fx=step, fy=step)[: hole.shape[0], : hole.shape[1]]
    cv2.add(picture, change, picture, hole.view(np.uint8))


def _halved(picture: Floats, hole: Mask) -> tuple[Floats, Mask]:
    """A cell with any part in the hole is in it, so that the others hold only what is known."""
    border = 0, hole.shape[0] % 2, 0, hole.shape[1] % 2, cv2.BORDER_REPLICATE
    cells, gaps = (
        cv2.resize(cv2.copyMakeBorder(each, *border), None, None, 0.5, 0.5, cv2.INTER_AREA)
        for each in (picture, hole * np.uint8(255))
    )
    return cells, gaps > 0


def _rim(hole: Mask) -> Array:
    """(n, 2): the hole's cells at which a chord may start."""
    inner = cv2.erode(hole.view(np.uint8), np.ones((3, 3), np.uint8))
    return np.ascontiguousarray(np.argwhere(hole & (inner == 0)))


@kernel
def _interpolate(picture: Floats, hole: Mask, rim: Array) -> tuple[Floats, Floats]:
    """Weighted sums and weights, from the chords that are nearer level than upright."""
    height, width = hole.shape
    sums, weights = np.zeros_like(picture), np.zeros((height, width), np.float32)
    chords, ends = np.empty((len(rim), 3), np.int64), np.empty((len(rim), 4, 4), np.float32)
    # Each cell's chord, numbered on through all directions.
    labels = np.full((height, width), -1, np.int64)
    rise = np.empty(width, np.int64)
    for direction in range(_P.directions):
        slope, count = 2 * direction / _P.directions - 1, 0
        for x in range(width):
            rise[x] = np.floor(slope * x + 0.5)
        for y, first in rim:
            row = y - rise[first]
            if not _is_known(hole, rise, row, first - 1):
                continue
            stop = first + 1
            while _is_inside(hole, rise, row, stop) and hole[row + rise[stop], stop]:
                stop += 1
            if _is_known(hole, rise, row, stop):
                chords[count, _ROW], chords[count, _FIRST], chords[count, _STOP] = row, first, stop
                _measure(picture, slope, row, first, stop, ends, count)
                for x in range(first, stop):
                    labels[row + rise[x], x] = direction * len(rim) + count
                count += 1
        for n in range(count):
            row, first, stop = chords[n]
            middle = (first + stop) // 2
            weight = _weight(ends, labels, direction * len(rim), row + rise[middle], middle)
            weight /= np.sqrt(1 + slope * slope)
            before, after = load_pixel(ends, n, _BEFORE), load_pixel(ends, n, _AFTER)
            for x in range(first, stop):
                one, other = weight / (x - first + 1), weight / (stop - x)
                accumulate(sums, row + rise[x], x, before * one + after * other)
                weights[row + rise[x], x] += one + other
    return sums, weights


@inline
def _is_inside(hole: Mask, rise: Array, row: int, x: int) -> bool:
    return 0 <= x < hole.shape[1] and 0 <= row + rise[x] < hole.shape[0]


@inline
def _is_known(hole: Mask, rise: Array, row: int, x: int) -> bool:
    return _is_inside(hole, rise, row, x) and not hole[row + rise[x], x]


@inline
def _squared(colour: Vector) -> float:
    return float(total(colour * colour * pixel(1, 1, 1, 0)))


@inline
def _measure(
    picture: Floats, slope: float, row: int, first: int, stop: int, ends: Floats, n: int
) -> None:
    """Sample the picture beyond both ends of chord `n`."""
    mean, square, share = pixel(0, 0, 0, 0), 0.0, 0.5 / len(_P.beyond)
    for beyond in _P.beyond:
        for x in (first - beyond, stop - 1 + beyond):
            sample = sample_pixel(picture, row + slope * x, x)
            mean, square = mean + sample * share, square + _squared(sample) * share
    left, right = first - _P.beyond[0], stop - 1 + _P.beyond[0]
    store(ends, n, _BEFORE, sample_pixel(picture, row + slope * left, left))
    store(ends, n, _AFTER, sample_pixel(picture, row + slope * right, right))
    store(ends, n, _MEAN, mean)
    store(ends, n, _MOMENTS, pixel(square, square - _squared(mean), 0, 0))


@inline
def _weight(ends: Floats, labels: Array, first_label: int, y: int, x: int) -> float:
    """Of the chord through (y, x), judged together with those beside it."""
    means, moments, count = pixel(0, 0, 0, 0), pixel(0, 0, 0, 0), 0
    for row in range(max(y - _P.beside, 0), min(y + _P.beside + 1, len(labels))):
        n = labels[row, x] - first_label
        if n >= 0:
            means, moments = (
                means + load_pixel(ends, n, _MEAN),
                moments + load_pixel(ends, n, _MOMENTS),
            )
            count += 1
    along = max(lane(moments, _VARIANCE) / count, 0) + _P.noise
    overall = max(lane(moments, _SQUARE) / count - _squared(means * (1 / count)), 0) + _P.noise
    return float(
        min(overall / along, _P.clearest) ** _P.line_power * (_P.noise / along) ** _P.plain_power
    )
