"""Random masks, as STTN and FGT draw them: a closed curve that stays still or drifts."""

from collections.abc import Iterator, Sequence
from itertools import islice

import cv2
import numpy as np
from numpy.random import Generator

from outframe.common.arrays import Array, Doubles
from outframe.datasets.footage import Size

_FRAME = np.array([432, 240])  # sizes and speeds below are in its pixels
_SUBPIXEL_BITS = 4


def random_masks(indices: Sequence[int], size: Size, rng: Generator) -> Array:
    """(T, H, W) masks: one new blob, at these frames of its course."""
    outlines = list(islice(_course(_outline(rng), rng), max(indices) + 1))
    masks = np.zeros((len(indices), size[1], size[0]), np.uint8)
    for mask, index in zip(masks, indices, strict=True):
        points = (outlines[index] * size / _FRAME - 0.5) * 2**_SUBPIXEL_BITS
        cv2.fillPoly(mask, [np.rint(points).astype(np.int32)], (1,), shift=_SUBPIXEL_BITS)
    return masks > 0


def _outline(rng: Generator) -> Doubles:
    """(N, 2) points on a closed chain of cubic Béziers, touching both axes."""
    count, spread = 3 * int(rng.integers(6, 9)), rng.choice([0.6, 0.7, 0.8])
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radii = rng.uniform(1 - spread, 1 + spread, (count, 1))
    points = radii * np.stack([np.cos(angles), np.sin(angles)], 1)
    controls = points[(np.arange(0, count, 3)[:, None] + np.arange(4)) % count]
    t = np.linspace(0, 1, 12, endpoint=False)[:, None]
    weights = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
    curve = (weights @ controls).reshape(-1, 2)
    box = rng.integers(_FRAME // 3, _FRAME)
    return np.asarray((curve - curve.min(0)) * 0.77 * box / (1.1 * np.ptp(points)))


def _course(outline: Doubles, rng: Generator) -> Iterator[Doubles]:
    corner = rng.uniform(0, _FRAME - outline.max(0))
    moves = rng.random() < 0.5
    speed, heading = rng.uniform(1, 3), rng.uniform(0, 2 * np.pi)
    shown = outline + corner
    while True:
        yield shown
        if not moves:
            continue
        corner = corner + np.trunc(speed * np.array([np.cos(heading), np.sin(heading)]))
        speed, heading = speed + rng.normal(0, 1.5), heading + rng.normal(0, 0.25)
        change = rng.random()
        if change < 1 / 4:
            outline = outline * min(rng.uniform(0.9, 1.1), *(_FRAME / outline.max(0)))
        inside = np.maximum(np.minimum(corner, _FRAME - outline.max(0)), 0)
        if (inside != corner).any():
            corner, speed, heading = inside, abs(rng.normal(0, 1.5)), rng.uniform(0, 2 * np.pi)
        shown = outline + corner
        if change > 3 / 4:  # a third of the rest, and for this frame only
            turn = cv2.getRotationMatrix2D((_FRAME / 2).tolist(), rng.uniform(1, 10), 1)
            shown = shown @ turn[:, :2].T + turn[:, 2]
