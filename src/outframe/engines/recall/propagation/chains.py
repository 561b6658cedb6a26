"""Flow over many frames, so that a colour is sampled only once however far it travels.

A chain is (h, w, 4) over the patches of a box. It has a flow field's channels, each summed along
the way, so that `DX` and `DY` lead from each patch to where it lies in a distant frame.
"""

import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    WEIGHT,
    Vector,
    accumulate,
    lane,
    load_pixel,
    pixel,
    sample_pixel,
    store,
    total,
)
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.fill.poisson import solve
from outframe.motion.flow import DX, DY, REMATCH_CERTAINTY, REMATCH_MISFIT, STRIDE, rematch
from outframe.motion.smoothing import spread

_P = PARAMETERS.chains
Corner = tuple[int, int]  # a box's (left, top) in pixels, both multiples of the patch stride


@inline
def at_pixel(patches: Floats, y: float, x: float) -> Vector:
    """Interpolate (h, w, 4) values at a position in pixels."""
    return sample_pixel(patches, (y + 0.5) / STRIDE - 0.5, (x + 0.5) / STRIDE - 0.5)


@inline
def destination(chain: Floats, corner: Corner, i: int, j: int) -> tuple[float, float]:
    """The pixel (y, x) in the other frame, of the centre of patch (i, j)."""
    y, x = (i + 0.5) * STRIDE - 0.5 + corner[1], (j + 0.5) * STRIDE - 0.5 + corner[0]
    return y + chain[i, j, DY], x + chain[i, j, DX]


@kernel
def extend(chain: Floats, corner: Corner, field: Floats, where: Mask) -> None:
    """Go on, in place, along a flow field that covers the whole frame in which the chain ends."""
    for i in range(where.shape[0]):
        for j in range(where.shape[1]):
            if where[i, j]:
                y, x = destination(chain, corner, i, j)
                accumulate(chain, i, j, at_pixel(field, y, x))


@kernel
def at_end(
    chain: Floats, corner: Corner, where: Mask, values: Floats, size: tuple[int, int]
) -> Floats:
    """(h, w): the `values` of the other frame's patches where the chain ends; 0 outside it."""
    found, half = np.zeros(where.shape, np.float32), STRIDE // 2
    for i in range(where.shape[0]):
        for j in range(where.shape[1]):
            y, x = destination(chain, corner, i, j)
            if where[i, j] and -half < y < size[0] - 1 + half and -half < x < size[1] - 1 + half:
                row = min(max(int(y / STRIDE), 0), values.shape[0] - 1)
                column = min(max(int(x / STRIDE), 0), values.shape[1] - 1)
                found[i, j] = values[row, column]
    return found


@inline
def distortion(chain: Floats, i: int, j: int) -> tuple[float, float]:
    """A patch's area in the other frame over its own, and its strain: the flow gradient's norm."""
    above, below = max(i - 1, 0), min(i + 1, chain.shape[0] - 1)
    before, after = max(j - 1, 0), min(j + 1, chain.shape[1] - 1)
    across = load_pixel(chain, i, after) - load_pixel(chain, i, before)
    down = load_pixel(chain, below, j) - load_pixel(chain, above, j)
    across = across * pixel(1, 1, 0, 0) / ((after - before) * STRIDE)
    down = down * pixel(1, 1, 0, 0) / ((below - above) * STRIDE)
    area = (1 + lane(across, DX)) * (1 + lane(down, DY)) - lane(across, DY) * lane(down, DX)
    return area, np.sqrt(total(across * across + down * down))


def realign(
    chain: Floats, corner: Corner, target: list[Floats], source: list[Floats], active: Mask
) -> Floats:
    """Undo a chain's drift in place, by matching the pyramids at its two ends where `active`.

    Only patches around the hole can be matched. Their corrections are interpolated across it.

    Returns:
        (h, w): the mean squared misfit near each patch, in grey levels squared.
    """
    misfits = np.zeros(active.shape, np.float32)
    box, values, data_weights, (across, down), beliefs = _equations(
        chain, corner, (target[0], target[1]), (source[0], source[1]), active
    )
    if values.size:
        corrections = solve(values, data_weights, across, down, None, None, _P.tolerance)
        _correct(chain, misfits, box, corrections, beliefs)
    return misfits


@inline
def _even_bounds(mask: Mask) -> tuple[int, int, int, int]:
    """The top, left, height and width of a box that holds the mask. All are even."""
    top, left, bottom, right = mask.shape[0], mask.shape[1], 0, 0
    for i in range(mask.shape[0]):
        for j in range(mask.shape[1]):
            if mask[i, j]:
                top, left = min(top, i & ~1), min(left, j & ~1)
                bottom, right = (i | 1) + 1, max(right, (j | 1) + 1)
    return top, left, max(bottom - top, 0), max(right - left, 0)


@kernel
def _equations(
    chain: Floats,
    corner: Corner,
    targets: tuple[Floats, Floats],
    sources: tuple[Floats, Floats],
    active: Mask,
) -> tuple[tuple[int, int], Floats, Floats, Floats, Floats]:
    """Over a box of patches, whose (top, left) comes first.

    For `solve`: corrections, data weights and smoothness weights. For `spread`: the misfits.
    """
    top, left, height, width = _even_bounds(active)
    values = np.zeros((height, width, 4), np.float32)
    misfits = np.zeros((height, width, 4), np.float32)
    data_weights = np.zeros((height, width), np.float32)
    smoothness = np.zeros((2, height, width), np.float32)
    rematch(targets, sources, corner, chain, active, top, left, values)
    for i in range(height):
        for j in range(width):
            match = load_pixel(values, i, j)
            if lane(match, REMATCH_MISFIT) < 0:
                store(misfits, i, j, pixel(_P.prior_misfit, 0, 0, 1) * _P.prior_precision)
            else:
                misfit = min(lane(match, REMATCH_MISFIT), _P.most_misfit)
                store(misfits, i, j, pixel(misfit, 0, 0, 1) * _P.misfit_precision)
            store(values, i, j, match * pixel(1, 1, 0, 0))
            if not active[top + i, left + j]:
                data_weights[i, j] = np.inf
                continue
            data_weights[i, j] = _P.data_weight * lane(match, REMATCH_CERTAINTY) + _P.prior_weight
            here = load_pixel(chain, top + i, left + j)
            for axis in range(2):
                y, x = top + min(i + axis, height - 1), left + min(j + 1 - axis, width - 1)
                tear = (load_pixel(chain, y, x) - here) * pixel(1, 1, 0, 0)
                smoothness[axis, i, j] = active[y, x] / (1 + _P.tear_penalty * total(tear * tear))
    return (top, left), values, data_weights, smoothness, misfits


@kernel
def _correct(
    chain: Floats, misfits: Floats, box: tuple[int, int], corrections: Floats, beliefs: Floats
) -> None:
    (top, left), (height, width) = box, corrections.shape[:2]
    smoothness = np.full((height, width), _P.misfit_smoothness, np.float32)
    beliefs = spread(beliefs, smoothness, smoothness)
    for i in range(height):
        for j in range(width):
            accumulate(chain, top + i, left + j, load_pixel(corrections, i, j))
            misfits[top + i, left + j] = beliefs[i, j, 0] / beliefs[i, j, WEIGHT]
