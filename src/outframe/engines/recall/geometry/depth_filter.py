"""Inverse depth from matches and a known motion: a Kalman filter at each node, then smoothing.

After Matthies, Kanade and Szeliski, 1989, "Kalman Filter-based Algorithms for Estimating Depth
from Image Sequences". A match counts by its 2x2 information, and need not lie on the epipolar line.
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
from outframe.common.parallel import parallel_for
from outframe.common.simd import lane, load_pixel, pixel, sample_pixel, store
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, PRECISION
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import (
    NODE_PX,
    TRANSLATION,
    LensTable,
    X,
    Y,
    dot,
    ray_and_axes,
    transform,
)
from outframe.motion.flow import INFO_MISFIT, INFO_XX, INFO_XY, INFO_YY
from outframe.motion.smoothing import spread

_P = PARAMETERS.depth_filter
_SUM, _WEIGHT = 0, 3  # a belief, as `spread` takes it: inverse depth times precision, and precision


class NodeMatches(NamedTuple):
    """Each node of the later frame, matched in the earlier one."""

    there: Floats  # (h, w, 2): its position there, in nodes
    information: Floats  # (h, w, 4): as in `flow.Matches`, in 1 / px^2
    grey: Floats  # (h, w): its own grey level; NaN where unseen


def filter_depth(lens: LensTable, back: Floats, earlier: Floats, matches: NodeMatches) -> Floats:
    """The later frame's depth map from the `earlier` one, with no object flow yet.

    `back` is the motion from the later camera to the earlier one, laid out by `as_columns`.
    """
    # With a short baseline there is little to learn, and what is known must not wash out.
    baseline = float(np.linalg.norm(back[TRANSLATION]))
    novelty = baseline / (baseline + _P.half_novelty)
    beliefs = np.empty_like(earlier)
    parallel_for(_kalman_update, len(earlier), lens, back, earlier, matches, novelty, beliefs)
    median = cv2.medianBlur(beliefs[..., _SUM] / beliefs[..., _WEIGHT], _P.median_size)
    across, down = _weigh_for_smoothing(beliefs, median, matches.grey, novelty)
    return _as_depth_map(beliefs, spread(beliefs, across, down))


@inline
def squared_whitened(information: Floats, i: int, j: int, x: float, y: float) -> float:
    """The squared Mahalanobis length of an error (x, y), in px, of node (i, j)'s match."""
    xx, xy, yy = information[i, j, INFO_XX], information[i, j, INFO_XY], information[i, j, INFO_YY]
    return float(xx * x * x + 2 * xy * x * y + yy * y * y)


@kernel
def _kalman_update(
    start: int,
    stop: int,
    lens: LensTable,
    back: Floats,
    earlier: Floats,
    matches: NodeMatches,
    novelty: float,
    beliefs: Floats,
) -> None:
    """Write (h, w, 4) `beliefs`: the earlier depth carried forward, and updated by each match."""
    there, information, grey = matches
    translation = load_pixel(back, TRANSLATION, 0)
    baseline = np.sqrt(dot(translation, translation))
    noise = _P.process_noise + _P.process_noise_moved * baseline
    most = max(_P.max_inverse_depth, _P.max_parallax / (baseline + _P.min_baseline))
    for i in range(start, stop):
        for j in range(earlier.shape[1]):
            x, y = there[i, j, X], there[i, j, Y]
            ray, along_x, along_y = ray_and_axes(lens.rays, y, x)
            rotated = transform(back, load_pixel(lens.rays, i, j), 0.0)
            node = sample_pixel(earlier, y, x)
            before = lane(node, INVERSE_DEPTH)
            prior = before / max(1 - before * dot(ray, translation), _P.min_approach)
            prior = min(prior, most)
            variance = 1 / lane(node, PRECISION) + noise * (prior + _P.process_offset) ** 2

            # The reprojection error, in px, is (offset + inverse depth * slope).
            scale = NODE_PX / max(dot(ray, rotated + translation * prior), _P.min_distance)
            offset_x, offset_y = dot(along_x, rotated) * scale, dot(along_y, rotated) * scale
            slope_x, slope_y = dot(along_x, translation) * scale, dot(along_y, translation) * scale
            xx, xy = information[i, j, INFO_XX], information[i, j, INFO_XY]
            yy, misfit = information[i, j, INFO_YY], information[i, j, INFO_MISFIT]
            gain_x, gain_y = xx * slope_x + xy * slope_y, xy * slope_x + yy * slope_y
            precision = gain_x * slope_x + gain_y * slope_y + 1e-9
            measured = -(gain_x * offset_x + gain_y * offset_y) / precision
            measured = min(max(measured, _P.min_inverse_depth), most)
            error_x, error_y = offset_x + measured * slope_x, offset_y + measured * slope_y
            epipolar = squared_whitened(information, i, j, error_x, error_y)
            parallax = slope_x * slope_x + slope_y * slope_y + 1e-9
            floor = _P.match_floor / parallax
            penalty = 1 + _P.epipolar_penalty * epipolar + _P.misfit_penalty * misfit
            precision = 1 / (penalty / precision + floor)

            innovation = (measured - prior) ** 2 / (variance + 1 / precision)
            variance *= 1 + _P.innovation_penalty * innovation * novelty
            weight = precision + 1 / variance
            weighted = precision * measured + prior / variance
            if grey[i, j] == grey[i, j] and weighted == weighted:
                store(beliefs, i, j, pixel(weighted, 0, 0, weight))
            else:
                store(beliefs, i, j, pixel(1e-6, 0, 0, 1e-6))


@kernel
def _weigh_for_smoothing(
    beliefs: Floats, median: Floats, grey: Floats, novelty: float
) -> tuple[Floats, Floats]:
    """Weaken outlying beliefs in place, and return (h, w) smoothness weights across and down."""
    height, width = grey.shape
    smoothness = np.ones((2, height, width), np.float32)
    for i in range(height - 1):
        for j in range(width - 1):
            size = (median[i, j] + _P.relative_offset) ** 2
            outlier = (beliefs[i, j, _SUM] / beliefs[i, j, _WEIGHT] - median[i, j]) ** 2 / size
            store(beliefs, i, j, load_pixel(beliefs, i, j) / (1 + _P.outlier_penalty * outlier))
            for axis in range(2):
                edge = (grey[i + axis, j + 1 - axis] - grey[i, j]) ** 2
                jump = (median[i + axis, j + 1 - axis] - median[i, j]) ** 2
                relative = _P.smooth_variance + _P.edge_variance * edge
                variance = size * relative + _P.jump_variance * jump
                smoothness[axis, i, j] = (
                    (novelty + _P.min_novelty) / (variance + 1e-6)
                    if edge == edge
                    else _P.unseen_smoothness
                )
    return smoothness[0], smoothness[1]


@kernel
def _as_depth_map(own: Floats, smoothed: Floats) -> Floats:
    depth = np.empty_like(own)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            inverse_depth = smoothed[i, j, _SUM] / smoothed[i, j, _WEIGHT]
            precision = own[i, j, _WEIGHT] + _P.shared_precision * smoothed[i, j, _WEIGHT]
            store(depth, i, j, pixel(inverse_depth, max(precision, _P.unknown_precision), 0, 0))
    return depth
