"""Flow over many frames, so that a colour is sampled only once however far it travels.

A chain is (h, w, 4) over the patches of a box, in which each channel is the sum of the fields'
on the way. Its first two thus lead from each patch to another frame.
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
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
from outframe.fill.poisson import solve
from outframe.motion import flow
from outframe.motion.smoothing import spread

Corner = tuple[int, int]  # a box's (left, top) in pixels, both multiples of the patch stride
_STRIDE = flow.STRIDE


@inline
def at_pixel(patches: Floats, y: float, x: float) -> Vector:
    """Interpolate values over patches at a pixel position."""
    return sample_pixel(patches, (y + 0.5) / _STRIDE - 0.5, (x + 0.5) / _STRIDE - 0.5)


@inline
def destination(shifts: Floats, corner: Corner, i: int, j: int) -> tuple[float, float]:
    """The (y, x) in the other frame of the centre of patch (i, j)."""
    y, x = (i + 0.5) * _STRIDE - 0.5 + corner[1], (j + 0.5) * _STRIDE - 0.5 + corner[0]
    return y + shifts[i, j, 1], x + shifts[i, j, 0]


@kernel
def extend(chain: Floats, corner: Corner, field: Floats, where: Mask) -> None:
    """Go on along a field that covers the whole of the frame where the chain ends."""
    for i in range(where.shape[0]):
        for j in range(where.shape[1]):
            if where[i, j]:
                y, x = destination(chain, corner, i, j)
                accumulate(chain, i, j, at_pixel(field, y, x))


@inline
def distortion(shifts: Floats, i: int, j: int) -> tuple[float, float]:
    """The area that a patch takes in the other frame, over its own, and the size of its strain."""
    above, below = max(i - 1, 0), min(i + 1, shifts.shape[0] - 1)
    before, after = max(j - 1, 0), min(j + 1, shifts.shape[1] - 1)
    across = load_pixel(shifts, i, after) - load_pixel(shifts, i, before)
    down = load_pixel(shifts, below, j) - load_pixel(shifts, above, j)
    across = across * pixel(1, 1, 0, 0) / ((after - before) * _STRIDE)
    down = down * pixel(1, 1, 0, 0) / ((below - above) * _STRIDE)
    area = (1 + lane(across, 0)) * (1 + lane(down, 1)) - lane(across, 1) * lane(down, 0)
    return area, np.sqrt(total(across * across + down * down))


def realign(
    shifts: Floats, corner: Corner, target: list[Floats], source: list[Floats], active: Mask
) -> Floats:
    """Undo a chain's drift in place, by matching the pyramids at its two ends where `active`.

    Returns:
        (h, w): the mean squared misfit near each patch.
    """
    left, top, width, height = cv2.boundingRect(active.view(np.uint8))
    left, top, right, bottom = left & ~1, top & ~1, (left + width + 1) & ~1, (top + height + 1) & ~1
    box, start = (
        np.s_[top:bottom, left:right],
        (corner[0] + left * _STRIDE, corner[1] + top * _STRIDE),
    )
    misfit = np.zeros(active.shape, np.float32)
    if width:
        part, active = shifts[box].copy(), active[box].copy()
        found = flow.rematch((target[0], target[1]), (source[0], source[1]), start, part, active)
        values, anchors, links, misfits = _evidence(found, part, active)
        shifts[box] += solve(values, anchors, links[0], links[1], None, None, 0.08)
        misfits = spread(misfits, links[2], links[2])
        misfit[box] = misfits[..., 0] / misfits[..., 3]
    return misfit


@kernel
def _evidence(found: Floats, shifts: Floats, active: Mask) -> tuple[Floats, Floats, Floats, Floats]:
    height, width = active.shape
    values, misfits = np.zeros_like(found), np.zeros_like(found)
    anchors, links = (
        np.full(active.shape, np.inf, np.float32),
        np.zeros((3, height, width), np.float32),
    )
    links[2] = 10
    for i in range(height):
        for j in range(width):
            match = load_pixel(found, i, j)
            if lane(match, 2) < 0:
                store(misfits, i, j, pixel(50, 0, 0, 1) * 1e-3)
            else:
                store(misfits, i, j, pixel(min(lane(match, 2), 1000), 0, 0, 1) * 2)
            if not active[i, j]:
                continue
            store(values, i, j, match * pixel(1, 1, 0, 0))
            anchors[i, j] = 0.3 * lane(match, 3) + 0.001
            # Where a chain tears, two things move apart, and each has its own drift.
            for axis in range(2):
                y, x = min(i + axis, height - 1), min(j + 1 - axis, width - 1)
                tear = (load_pixel(shifts, y, x) - load_pixel(shifts, i, j)) * pixel(1, 1, 0, 0)
                links[axis, i, j] = active[y, x] / (1 + 2 * total(tear * tear))
    return values, anchors, links, misfits
