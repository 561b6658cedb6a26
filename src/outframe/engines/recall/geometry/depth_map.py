"""A frame's depth map: (h, w, 4) float32 over nodes, with the channels below.

Depth is measured along the ray, and kept as its inverse, which stays finite for the sky (Civera,
Davison and Montiel, 2008, "Inverse Depth Parametrization for Monocular SLAM").
"""

import numpy as np

from outframe.common.arrays import Floats
from outframe.common.grids import positions
from outframe.common.jit import inline, kernel
from outframe.common.simd import Vector, lane, load_pixel, sample_pixel
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import LensTable, X, Y, project, transform

INVERSE_DEPTH = 0  # in 1 / scene units
PRECISION = 1  # 1 / its variance
OBJECT_X, OBJECT_Y = 2, 3  # flow that the camera's motion leaves over: nodes a frame, forward

TO_COARSE = np.array([1, 1, 0.5, 0.5], np.float32)  # converts it for nodes twice as far apart

_MAX_APPROACH = PARAMETERS.tracking.max_approach
_RANGING = PARAMETERS.ranging
_NOWHERE = -99.0  # the position of a point that the lens cannot show


def unknown_depth(shape: tuple[int, ...]) -> Floats:
    node = np.array([1, PARAMETERS.depth_filter.unknown_precision, 0, 0], np.float32)
    return np.tile(node, (*shape[:2], 1))


@inline
def object_speed(node: Vector) -> float:
    return float(abs(lane(node, OBJECT_X)) + abs(lane(node, OBJECT_Y)))


@inline
def is_ranged(node: Vector, measured: bool) -> bool:
    """Whether the inverse depth stands well clear of its error. `measured` is by a sensor."""
    significance = lane(node, INVERSE_DEPTH) * np.sqrt(lane(node, PRECISION))
    penalty = 1.0 if measured else 1 + _RANGING.object_penalty * object_speed(node)
    return bool(significance > _RANGING.min_significance * penalty)


def backward_flow(lens: LensTable, back: Floats, depth: Floats, *, of_earlier: bool) -> Floats:
    """(h, w, 2) flow in nodes, from the later frame to the earlier one.

    Args:
        back: The motion from the later camera to the earlier one, laid out by `as_columns`.
        depth: The later frame's depth map or, with `of_earlier`, the earlier frame's.
    """
    return _reproject(lens, back, depth, of_earlier) - positions(depth.shape)


@kernel
def _reproject(lens: LensTable, back: Floats, depth: Floats, of_earlier: bool) -> Floats:
    there = np.empty((*depth.shape[:2], 2), np.float32)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            ray, node = load_pixel(lens.rays, i, j), load_pixel(depth, i, j)
            x, y, approach = project(lens, transform(back, ray, lane(node, INVERSE_DEPTH)))
            if of_earlier and x == x:  # look the depth up again, where the point came from
                node = sample_pixel(depth, y - lane(node, OBJECT_Y), x - lane(node, OBJECT_X))
                inverse_depth = lane(node, INVERSE_DEPTH) * min(approach, _MAX_APPROACH)
                x, y, _ = project(lens, transform(back, ray, inverse_depth))
            there[i, j, X] = x - lane(node, OBJECT_X) if x == x else _NOWHERE
            there[i, j, Y] = y - lane(node, OBJECT_Y) if x == x else _NOWHERE
    return there
