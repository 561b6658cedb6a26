"""Sharpening a keyframe's depth where it is about to leave the view.

Patches are wider than many things, so matching spreads a depth past the edge that it belongs to.
Here each node tries the nearest and farthest depths around it, and takes those that explain the
grey levels of a small window better than its own. This is cost-volume filtering (Hosni et al.,
2013, "Fast Cost-Volume Filtering for Visual Correspondence and Beyond") over a few candidates.
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import lane, load_pixel, pixel, total, where_known
from outframe.engines.recall.geometry.dead_reckoning import scaled
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, OBJECT_X, OBJECT_Y, PRECISION
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import NODE_PX, LensTable, as_columns, project, transform
from outframe.engines.recall.geometry.tracking import ReferenceFrame
from outframe.motion import flow

_P = PARAMETERS.depth_edges


def sharpened(
    grid: WorkingGrid, lens: LensTable, earlier: ReferenceFrame, later: ReferenceFrame, gain: float
) -> Floats:
    """The `later` frame's depth map. `gain` is its grey levels over the `earlier` one's."""
    assert later.motion is not None
    back = as_columns(scaled(np.linalg.inv(later.motion), 1 / later.rescale))
    own = cv2.extractChannel(later.depth, INVERSE_DEPTH)
    square = np.ones((2 * _P.reach + 1,) * 2, np.uint8)
    around = [cv2.dilate(own, square), cv2.erode(own, square)]
    candidates = np.array([own * np.float32(factor) for factor in _P.factors] + around)
    before, now = (
        flow.unpadded(earlier.levels[0]) * np.float32(gain),
        flow.unpadded(later.levels[0]),
    )
    inward = -grid.outward[grid.window][::NODE_PX, ::NODE_PX]
    costs = _costs(lens, back, later.depth, candidates, before, now.copy(), inward)
    for plane in costs:
        cv2.GaussianBlur(plane, (0, 0), _P.blur, plane)
    return _choose(later.depth, candidates, costs)


@inline
def _misfit(before: Floats, y: float, x: float, now: Floats, row: int, column: int) -> float:
    """The root mean square difference of two windows, 4 px wide and 2 high; NaN if unknown."""
    if not (0 <= y < len(before) - 2 and 0 <= x < before.shape[1] - 4):
        return np.nan
    top, left = int(y), int(x)
    across, down = np.float32(x - left), np.float32(y - top)
    squares = known = upper = pixel(0, 0, 0, 0)
    for n in range(3):
        lower = load_pixel(before, top + n, left)
        lower = lower + (load_pixel(before, top + n, left + 1) - lower) * across
        if n:
            error = upper + (lower - upper) * down - load_pixel(now, row + n - 1, column)
            squares, known = (
                squares + where_known(error, error * error),
                known + where_known(error, 1.0),
            )
        upper = lower
    return float(np.sqrt(total(squares) / total(known)))


@kernel
def _costs(
    lens: LensTable,
    back: Floats,
    depth: Floats,
    candidates: Floats,
    before: Floats,
    now: Floats,
    inward: Floats,
) -> Floats:
    """(n, h, w) misfits, the first of a node's own depth. They are 0 where it will stay in view."""
    costs = np.zeros_like(candidates)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            if inward[i, j] < 0:
                continue
            ray, node = load_pixel(lens.rays, i, j), load_pixel(depth, i, j)
            column = min(max(NODE_PX * j - 1, 0), now.shape[1] - 4)
            for n in range(len(candidates)):
                x, y, _ = project(lens, transform(back, ray, candidates[n, i, j]))
                x, y = x - lane(node, OBJECT_X) - j, y - lane(node, OBJECT_Y) - i
                if n == 0 and inward[i, j] > _P.band + _P.lead * NODE_PX * (abs(x) + abs(y)):
                    break
                misfit = _misfit(
                    before, NODE_PX * (i + y), column + NODE_PX * x, now, NODE_PX * i, column
                )
                if misfit == misfit:
                    costs[n, i, j] = min(misfit, _P.max_misfit)
                elif n == 0:
                    break
                else:
                    costs[n, i, j] = costs[0, i, j]
    return costs


@kernel
def _choose(depth: Floats, candidates: Floats, costs: Floats) -> Floats:
    result = depth.copy()
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            if costs[0, i, j] == 0:
                continue
            own, weights, shift, squares = candidates[0, i, j], 1.0, 0.0, 0.0
            for n in range(1, len(costs)):
                ratio = (costs[0, i, j] + _P.noise) / (costs[n, i, j] + _P.noise)
                weight, change = max(ratio**_P.power - 1, 0.0), candidates[n, i, j] - own
                weights += weight
                shift += weight * change
                squares += weight * change * change
            shift /= weights
            spread = _P.spread_share * (squares / weights - shift * shift)
            result[i, j, INVERSE_DEPTH] = own + shift
            result[i, j, PRECISION] = 1 / (1 / depth[i, j, PRECISION] + spread)
    return result
