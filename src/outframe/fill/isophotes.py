"""Continuing straight edges into a hole: a horizon, a kerb, the side of a train."""

import cv2
import numpy as np

from outframe.arrays import Floats
from outframe.fill.pyramid import push_pull
from outframe.jit import kernel
from outframe.simd import lane, load_pixel, pixel, sample_pixel, store

_REACH = 24


def continue_edges(evidence: Floats) -> None:
    """Add weak evidence to empty cells, from where the local edge direction meets the known part.

    `evidence` is as `push_pull` takes it.
    """
    if min(evidence.shape[:2]) <= 4:  # `sample_pixel` needs 2x2 tensors
        return
    tensors = cv2.pyrDown(cv2.pyrDown(_structure(evidence)))
    tensors = push_pull(cv2.GaussianBlur(tensors, (0, 0), 1.5) * 2)
    _follow(evidence, tensors)


@kernel
def _structure(evidence: Floats) -> Floats:
    """Structure tensors (xx - yy, 2 xy, xx + yy) where the picture is known, as evidence."""
    tensors = np.zeros_like(evidence)
    for y in range(evidence.shape[0] - 1):
        for x in range(evidence.shape[1] - 1):
            a, b, c, d = (
                evidence[y, x],
                evidence[y, x + 1],
                evidence[y + 1, x],
                evidence[y + 1, x + 1],
            )
            if min(a[3], b[3], c[3], d[3]) > 1:
                falling, rising = d[1] / d[3] - a[1] / a[3], b[1] / b[3] - c[1] / c[3]
                dx, dy = falling + rising, falling - rising
                store(tensors, y, x, pixel(dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy, 1))
    return tensors


@kernel
def _follow(evidence: Floats, tensors: Floats) -> None:
    known = evidence.copy()
    height, width = evidence.shape[:2]
    for y in range(height):
        for x in range(width):
            if known[y, x, 3] > 1:
                continue
            tensor = sample_pixel(tensors, y / 4, x / 4)
            # Level edges are the commonest, so they get a head start.
            upright, slant = lane(tensor, 0) - 0.1 * lane(tensor, 2), lane(tensor, 1)
            strength = np.hypot(upright, slant) + 1e-6
            coherence = strength / (lane(tensor, 2) + 30)
            dx = np.sqrt(max(0.5 - 0.5 * upright / strength, 0.0))
            dy = -np.copysign(np.sqrt(max(1 - dx * dx, 0.0)), slant)
            found = pixel(0, 0, 0, 0)
            for sign in (-1, 1):
                for distance in range(1, _REACH):
                    row, column = (
                        int(y + sign * distance * dy + 0.5),
                        int(x + sign * distance * dx + 0.5),
                    )
                    if not (0 <= row < height and 0 <= column < width):
                        break
                    if known[row, column, 3] > 1:
                        weight = 10 * coherence**1.5 / distance**1.5
                        found = found + load_pixel(known, row, column) * (
                            weight / known[row, column, 3]
                        )
                        break
            store(evidence, y, x, load_pixel(known, y, x) + found)
