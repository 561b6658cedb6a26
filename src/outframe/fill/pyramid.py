"""Smooth filling by push-pull, in which weak evidence shapes only the coarse scales."""

from collections.abc import Callable

import cv2

from outframe.arrays import Floats
from outframe.jit import kernel
from outframe.simd import lane, load_pixel, store


def push_pull(evidence: Floats, *enrich: Callable[[Floats], None] | None) -> Floats:
    """(H, W, 4) values, from three channels times their weight and then that weight.

    A weight far above 1 keeps a pixel as it is, 0 interpolates it, and a weight of 1 / r^2
    blurs it over about r pixels. The last channel is 1 wherever any evidence reaches.
    Each of `enrich` may add evidence in place: the first at half size, the next at a quarter.
    """
    height, width = evidence.shape[:2]
    if max(height, width) <= 2:
        return evidence / (evidence[..., 3:] + 1e-12)
    coarse = cv2.pyrDown(evidence)
    _strengthen(coarse)
    if enrich and enrich[0]:
        enrich[0](coarse)
    filled: Floats = cv2.pyrUp(push_pull(coarse, *enrich[1:]), dstsize=(width, height))
    _blend(evidence, filled)
    return filled


@kernel
def _strengthen(evidence: Floats) -> None:
    for y in range(evidence.shape[0]):
        for x in range(evidence.shape[1]):
            cell = load_pixel(evidence, y, x) * 3
            store(evidence, y, x, cell / (1 + lane(cell, 3) / 32))


@kernel
def _blend(evidence: Floats, filled: Floats) -> None:
    for y in range(evidence.shape[0]):
        for x in range(evidence.shape[1]):
            cell = load_pixel(evidence, y, x)
            store(filled, y, x, (cell + load_pixel(filled, y, x)) / (lane(cell, 3) + 1))
