"""Continuing straight edges into a hole: a horizon, a kerb, the side of a train.

Their direction is that of the structure tensor, as in Bornemann and März, "Fast Image Inpainting
Based on Coherence Transport" (2007).
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import kernel
from outframe.common.simd import WEIGHT, accumulate, lane, load_pixel, pixel, sample_pixel
from outframe.fill.parameters import ISOPHOTES as _P
from outframe.fill.pyramid import push_pull

_GREEN = 1
_UPRIGHT, _SLANT, _ENERGY = range(3)  # of a structure tensor: xx - yy, 2 xy, and xx + yy


def continue_edges(evidence: Floats, reach: int = _P.reach) -> None:
    """Add weak evidence to empty cells, from where the local edge direction meets the known part.

    `evidence` is as `push_pull` takes it, and `reach` is in its cells.
    """
    if min(evidence.shape[:2]) <= 4:  # `sample_pixel` needs 2x2 tensors
        return
    tensors = push_pull(cv2.GaussianBlur(_structure(evidence), (0, 0), _P.tensor_blur))
    empty = (evidence[..., WEIGHT] <= 1).view(np.uint8)
    _follow(evidence, tensors, cv2.distanceTransform(empty, cv2.DIST_C, 3), reach)


@kernel
def _structure(evidence: Floats) -> Floats:
    """By 4x4 cells: structure tensors of the known part, as evidence."""
    height, width = evidence.shape[:2]
    tensors = np.zeros(((height + 3) // 4, (width + 3) // 4, 4), np.float32)
    green = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            weight = evidence[y, x, WEIGHT]
            green[y, x] = evidence[y, x, _GREEN] / weight if weight > 1 else np.nan
    for y in range(height - 1):
        for x in range(width - 1):
            falling, rising = green[y + 1, x + 1] - green[y, x], green[y, x + 1] - green[y + 1, x]
            dx, dy = falling + rising, falling - rising
            if dx == dx:
                tensor = pixel(dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy, 1)
                accumulate(tensors, y // 4, x // 4, tensor * _P.tensor_weight)
    return tensors


@kernel
def _follow(evidence: Floats, tensors: Floats, gaps: Floats, reach: int) -> None:
    """`gaps` holds each cell's distance from a known one, which is how far a search may leap."""
    height, width = gaps.shape
    for y in range(height):
        for x in range(width):
            if not 0 < gaps[y, x] < reach:
                continue
            tensor = sample_pixel(tensors, y / 4 - 0.25, x / 4 - 0.25)
            energy, slant = lane(tensor, _ENERGY), lane(tensor, _SLANT)
            upright = lane(tensor, _UPRIGHT) - _P.level_bias * energy
            strength = np.sqrt(upright * upright + slant * slant) + 1e-6
            coherence = strength / (energy + _P.noise)
            dx = np.sqrt(max(0.5 - 0.5 * upright / strength, 0.0))
            dy = -np.copysign(np.sqrt(max(1 - dx * dx, 0.0)), slant)
            for sign in (-1, 1):
                distance = gaps[y, x]
                while distance < reach:
                    row = int(y + sign * distance * dy + 0.5)
                    column = int(x + sign * distance * dx + 0.5)
                    if not (0 <= row < height and 0 <= column < width):
                        break
                    if gaps[row, column] == 0:
                        ratio, found = coherence / distance, load_pixel(evidence, row, column)
                        weight = _P.weight * ratio * np.sqrt(ratio)
                        accumulate(evidence, y, x, found * (weight / lane(found, WEIGHT)))
                        break
                    distance += gaps[row, column]
