"""Flow over many frames, so that a colour is sampled only once however far it travels.

A chain is (h, w, 4) over the patches of a box: each patch's (dx, dy) to another frame, the
round-trip errors met on the way, and one channel for the caller.
"""

import numpy as np

from outframe.arrays import Floats, Mask
from outframe.fill.poisson import solve
from outframe.jit import inline, kernel
from outframe.motion import flow
from outframe.motion.completion import certainty
from outframe.motion.smoothing import spread
from outframe.simd import Vector, lane, load_pixel, pixel, sample_pixel, store

Corner = tuple[int, int]  # a box's (left, top) in pixels, both multiples of the patch stride
_STRIDE = flow.STRIDE
_LEVELS = 2  # each doubles the drift that can be undone


@inline
def at_pixel(patches: Floats, y: float, x: float) -> Vector:
    """Interpolate values over patches at a pixel position."""
    return sample_pixel(patches, (y + 0.5) / _STRIDE - 0.5, (x + 0.5) / _STRIDE - 0.5)


@inline
def destination(chain: Floats, corner: Corner, i: int, j: int) -> tuple[float, float]:
    """The (y, x) in the other frame of the centre of patch (i, j)."""
    y, x = (i + 0.5) * _STRIDE - 0.5 + corner[1], (j + 0.5) * _STRIDE - 0.5 + corner[0]
    return y + chain[i, j, 1], x + chain[i, j, 0]


def extend(chain: Floats, corner: Corner, field: Floats) -> None:
    """Go on along a field that covers the whole of the frame where the chain ends."""
    chain += arriving(chain, corner, field)


@kernel
def arriving(chain: Floats, corner: Corner, field: Floats) -> Floats:
    """The values of a whole frame's field where the chain ends in it."""
    values = np.empty_like(chain)
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            y, x = destination(chain, corner, i, j)
            store(values, i, j, at_pixel(field, y, x))
    return values


@kernel
def unsmeared(chain: Floats) -> Floats:
    """1, falling to 0 where a chain would draw a sliver of its source out over a wide area."""
    height, width = chain.shape[:2]
    keep = np.empty((height, width), np.float32)
    for i in range(height):
        for j in range(width):
            row, column = min(i, height - 2), min(j, width - 2)
            here = load_pixel(chain, row, column)
            across = (load_pixel(chain, row, column + 1) - here) / _STRIDE + pixel(1, 0, 0, 0)
            down = (load_pixel(chain, row + 1, column) - here) / _STRIDE + pixel(0, 1, 0, 0)
            area = lane(across, 0) * lane(down, 1) - lane(across, 1) * lane(down, 0)
            keep[i, j] = min(max(0.0, area - 0.1) / 0.3, 1.0) ** 2
    return keep


def realigned(
    chain: Floats,
    corner: Corner,
    target: Floats,
    source: Floats,
    gain: float,
    active: Mask,
) -> Floats:
    """A chain without its drift, and with the local mean squared misfit in its last channel.

    Args:
        target: The whole grey picture where the chain starts, NaN where hidden.
        source: The one where it ends; `gain` brings it to the target's brightness.
        active: The patches to compare them in.
    """
    pair = _side_by_side(target, source, chain, corner, active, gain)
    matches = flow.match(flow.pyramid(pair[0], _LEVELS), flow.pyramid(pair[1], _LEVELS))
    links = np.ones(chain.shape[:2], np.float32)
    values, misfits = _evidence(matches)
    anchors = certainty(matches) * np.float32(0.15) + np.float32(0.003)
    shifts = solve(values, anchors, links, links, None, None, 0.03)
    return _shifted(chain, shifts, spread(misfits, links * 10, links * 10))


@kernel
def _side_by_side(
    target: Floats, source: Floats, chain: Floats, corner: Corner, active: Mask, gain: float
) -> Floats:
    pair = np.full((2, chain.shape[0] * _STRIDE, chain.shape[1] * _STRIDE), np.nan, np.float32)
    for y in range(pair.shape[1]):
        for x in range(pair.shape[2]):
            if not active[y // _STRIDE, x // _STRIDE] or np.isnan(
                target[y + corner[1], x + corner[0]]
            ):
                continue
            shift = at_pixel(chain, y, x)
            at_x, at_y = x + corner[0] + lane(shift, 0), y + corner[1] + lane(shift, 1)
            if 0 <= at_x < source.shape[1] - 1 and 0 <= at_y < source.shape[0] - 1:
                i, j = int(at_y), int(at_x)
                upper = source[i, j] + (source[i, j + 1] - source[i, j]) * (at_x - j)
                lower = source[i + 1, j] + (source[i + 1, j + 1] - source[i + 1, j]) * (at_x - j)
                value = (upper + (lower - upper) * (at_y - i)) * gain
                if not np.isnan(value):
                    pair[0, y, x], pair[1, y, x] = target[y + corner[1], x + corner[0]], value
    return pair


@kernel
def _evidence(matches: flow.Matches) -> tuple[Floats, Floats]:
    shifts, misfits = np.zeros_like(matches.information), np.zeros_like(matches.information)
    for i in range(shifts.shape[0]):
        for j in range(shifts.shape[1]):
            if matches.information[i, j, 0] > 0:
                store(shifts, i, j, pixel(matches.flow[i, j, 0], matches.flow[i, j, 1], 0, 0))
                misfit = matches.information[i, j, 3] * (4 + 0.3 * matches.contrast[i, j])
                store(misfits, i, j, pixel(min(misfit, 1000), 0, 0, 1))
            else:
                store(misfits, i, j, pixel(50, 0, 0, 1) * 1e-3)
    return shifts, misfits


@kernel
def _shifted(chain: Floats, shifts: Floats, misfits: Floats) -> Floats:
    moved = np.empty_like(chain)
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            shift = load_pixel(shifts, i, j)
            onward = sample_pixel(chain, i + lane(shift, 1) / _STRIDE, j + lane(shift, 0) / _STRIDE)
            store(moved, i, j, shift + onward)
            moved[i, j, 3] = misfits[i, j, 0] / misfits[i, j, 3]
    return moved
