"""The flow of things that move by themselves: what camera motion and depth leave unexplained.

A residual counts only where its neighbours show one too. Smoothing also carries it over plain
bodywork, and up to the object's edge, where matches fail.
"""

import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import kernel
from outframe.common.parallel import parallel_for
from outframe.common.simd import lane, load_pixel, pixel, sample_pixel, store
from outframe.engines.recall.geometry.depth_filter import NodeMatches, squared_whitened
from outframe.engines.recall.geometry.depth_map import (
    INVERSE_DEPTH,
    OBJECT_X,
    OBJECT_Y,
)
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import NODE_PX, LensTable, X, Y, project, transform
from outframe.motion.flow import INFO_MISFIT, INFO_XX, INFO_XY, INFO_YY
from outframe.motion.smoothing import spread

_P = PARAMETERS.object_motion
# A belief, as `spread` takes it: the residual's X and Y in nodes and the chance that it is real,
# each times a weight, and that weight.
_MOVING, _WEIGHT = 2, 3


def add_object_flow(
    lens: LensTable, back: Floats, earlier: Floats, matches: NodeMatches, depth: Floats
) -> None:
    """Write object flow into `depth`, which `filter_depth` made from the same arguments."""
    beliefs = np.zeros_like(earlier)
    parallel_for(_residuals, len(earlier), lens, back, earlier, matches, depth, beliefs)
    _keep_moving(spread(beliefs, *_smoothness(beliefs, matches.grey)), depth)


def speed_ratio(earlier: Floats, later: Floats, intervals: float) -> float:
    """How fast objects go in the later depth map, over how fast they went in the earlier one.

    The later map's flow spans `intervals` times the time of the earlier one's.
    """
    before, now = (
        np.abs(depth[::2, ::2, OBJECT_X]) + np.abs(depth[::2, ::2, OBJECT_Y])
        for depth in (earlier, later)
    )
    moving = np.minimum(before, now) > _P.min_speed
    if np.count_nonzero(moving) < _P.min_samples:
        return 1.0
    return float(np.clip(np.median(now[moving] / before[moving]) / intervals, *_P.speed_limits))


@kernel
def _residuals(
    start: int,
    stop: int,
    lens: LensTable,
    back: Floats,
    earlier: Floats,
    matches: NodeMatches,
    depth: Floats,
    beliefs: Floats,
) -> None:
    """Write (h, w, 4) `beliefs`, which are 0 so far, each from a node's own match."""
    there, information, _ = matches
    for i in range(start, stop):
        for j in range(earlier.shape[1]):
            point = transform(back, load_pixel(lens.rays, i, j), depth[i, j, INVERSE_DEPTH])
            x, y, _distance = project(lens, point)
            dx, dy = x - there[i, j, X], y - there[i, j, Y]
            node = sample_pixel(earlier, there[i, j, Y], there[i, j, X])
            squared = dx**2 + dy**2 + 1e-6
            whitened = NODE_PX * NODE_PX * squared_whitened(information, i, j, dx, dy)
            significance = min(whitened, _P.max_significance * squared)
            significance /= 1 + _P.misfit_penalty * information[i, j, INFO_MISFIT]
            persistence = (dx * lane(node, OBJECT_X) + dy * lane(node, OBJECT_Y)) / squared
            significance *= 1 + _P.persistence_gain * min(max(0.0, persistence), 1.0)
            xx, xy = information[i, j, INFO_XX], information[i, j, INFO_XY]
            yy = information[i, j, INFO_YY]
            cornerness = (xx * yy - xy * xy) / (xx + yy + 1e-6)
            weight = min(cornerness + _P.edge_weight * (xx + yy), _P.max_weight)
            weight /= 1 + _P.weight_misfit_penalty * information[i, j, INFO_MISFIT] ** 2
            if significance == significance:
                moving = significance / (significance + _P.half_significance)
                store(beliefs, i, j, pixel(dx, dy, moving, 1) * weight)
            beliefs[i, j, _WEIGHT] += _P.min_weight


@kernel
def _smoothness(beliefs: Floats, grey: Floats) -> tuple[Floats, Floats]:
    """(h, w) weights across and down, which are low at edges in the picture and in the flow."""
    smoothness = np.full((2, *grey.shape), _P.smoothness, np.float32)
    for i in range(grey.shape[0] - 1):
        for j in range(grey.shape[1] - 1):
            here = load_pixel(beliefs, i, j)
            for axis in range(2):
                beside = load_pixel(beliefs, i + axis, j + 1 - axis)
                step = here / lane(here, _WEIGHT) - beside / lane(beside, _WEIGHT)
                squared = lane(step, X) ** 2 + lane(step, Y) ** 2
                jump = squared * min(lane(here, _WEIGHT), lane(beside, _WEIGHT))
                edge = (grey[i + axis, j + 1 - axis] - grey[i, j]) ** 2
                if edge == edge:
                    smoothness[axis, i, j] /= 1 + edge / _P.edge_contrast + _P.jump_penalty * jump
    return smoothness[0], smoothness[1]


@kernel
def _keep_moving(beliefs: Floats, depth: Floats) -> None:
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            mean = load_pixel(beliefs, i, j) / beliefs[i, j, _WEIGHT]
            kept = mean * min(max(_P.moving_ramp * (lane(mean, _MOVING) - _P.min_moving), 0.0), 1.0)
            depth[i, j, OBJECT_X], depth[i, j, OBJECT_Y] = lane(kept, X), lane(kept, Y)
