"""Smooth filling by push-pull, in which weak evidence shapes only the coarse scales.

See Gortler et al., "The Lumigraph" (1996).
"""

from collections.abc import Callable

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import WEIGHT, Vector, lane, load_pixel, store

_GAIN = 3  # of a halved cell's weight: under its four cells' sum, as neighbouring cells share them
_MOST_WEIGHT = 32  # of a halved cell, so that what is certain does not swamp its neighbours


def push_pull(evidence: Floats, *enrich: Callable[[Floats], None] | None) -> Floats:
    """(H, W, 4) values, from three channels times their weight and then that weight.

    A weight far above 1 keeps a pixel as it is, 0 interpolates it, and a weight of 1 / r^2
    blurs it over about r pixels. The last channel is 1 wherever any evidence reaches.
    Each of `enrich` may add evidence in place: the first at half size, the next at a quarter.
    """
    height, width = evidence.shape[:2]
    if max(height, width) <= 2:
        return evidence / (evidence[..., WEIGHT:] + 1e-12)
    coarse = _halved(evidence)
    if enrich and enrich[0]:
        enrich[0](coarse)
    filled: Floats = cv2.pyrUp(push_pull(coarse, *enrich[1:]), dstsize=(width, height))
    _blend(evidence, filled)
    return filled


@inline
def _binomial(a: Vector, b: Vector, c: Vector, d: Vector, e: Vector) -> Vector:
    return (a + e + (b + d) * 4 + c * 6) * (1 / 16)


@inline
def _mirrored(index: int, length: int) -> int:
    return max(min(abs(index), 2 * length - 2 - index, length - 1), 0)


@kernel
def _halved(evidence: Floats) -> Floats:
    """Like `cv2.pyrDown`, whose own threads would take a core from ours, but with more weight."""
    height, width = evidence.shape[:2]
    half = np.empty(((height + 1) // 2, (width + 1) // 2, 4), np.float32)
    line = np.empty((1, width + 4, 4), np.float32)
    for i in range(len(half)):
        above, below = _mirrored(2 * i - 1, height), _mirrored(2 * i + 1, height)
        top, bottom = _mirrored(2 * i - 2, height), _mirrored(2 * i + 2, height)
        for at in range(width + 4):
            x = _mirrored(at - 2, width)
            upper, lower = load_pixel(evidence, above, x), load_pixel(evidence, below, x)
            first, last = load_pixel(evidence, top, x), load_pixel(evidence, bottom, x)
            store(line, 0, at, _binomial(first, upper, load_pixel(evidence, 2 * i, x), lower, last))
        for j in range(half.shape[1]):
            left, right = load_pixel(line, 0, 2 * j + 1), load_pixel(line, 0, 2 * j + 3)
            first, last = load_pixel(line, 0, 2 * j), load_pixel(line, 0, 2 * j + 4)
            cell = _binomial(first, left, load_pixel(line, 0, 2 * j + 2), right, last) * _GAIN
            store(half, i, j, cell / (1 + lane(cell, WEIGHT) / _MOST_WEIGHT))
    return half


@kernel
def _blend(evidence: Floats, filled: Floats) -> None:
    for y in range(evidence.shape[0]):
        for x in range(evidence.shape[1]):
            cell = load_pixel(evidence, y, x)
            store(filled, y, x, (cell + load_pixel(filled, y, x)) / (lane(cell, WEIGHT) + 1))
