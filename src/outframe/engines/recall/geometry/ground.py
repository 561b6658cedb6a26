"""The ground as a plane, which holds the depth of a road that is too plain and fast to match.

A plane is a vector n in the camera's frame: along a unit ray, its inverse depth is n . ray. Nothing
that stands still can lie beyond it. The camera is taken to be roughly upright.
"""

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.common.grids import positions
from outframe.common.jit import kernel
from outframe.common.simd import load_pixel
from outframe.engines.recall.geometry.depth_filter import NodeMatches
from outframe.engines.recall.geometry.depth_map import (
    INVERSE_DEPTH,
    PRECISION,
    backward_flow,
    object_speed,
)
from outframe.engines.recall.geometry.egomotion import Triangulated, triangulate
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import LensTable, Y
from outframe.motion import flow

_P = PARAMETERS.ground
_SPEEDS = np.geomspace(*_P.speed_limits, _P.candidates)[:, None]


def fit_ground(points: Floats, motion: Doubles, earlier: Doubles | None) -> Doubles | None:
    """The later frame's plane, from the `earlier` frame's and the points that gave `motion`."""
    plane = _refitted(points, motion, earlier) if motion[:3, 3].any() else earlier
    if plane is None:
        return None
    normal = motion[:3, :3] @ plane
    return normal / (1 + normal @ motion[:3, 3])


def _refitted(points: Floats, motion: Doubles, known: Doubles | None) -> Doubles | None:
    """The `known` plane, unless the best of those that the camera runs along fits far better."""
    translation = motion[:3, 3]
    distance = np.linalg.norm(translation)
    down = np.eye(3)[Y] - translation * translation[Y] / distance**2
    if down[Y] < _P.min_level:
        return known
    down /= np.linalg.norm(down)
    found = triangulate(points, motion)
    usable = found.inverse_depth > _P.min_significance * np.sqrt(found.variance)
    usable &= (found.error < _P.max_error) & (found.rays @ down > _P.horizon)
    found = Triangulated(*(each[usable] for each in found))
    found = found._replace(variance=found.variance + (_P.roughness * found.inverse_depth) ** 2)

    candidates = _SPEEDS / distance * down
    rival = _refined(found, candidates[_support(found, candidates).argmax()], _P.rival_prior)
    needed = float(_P.min_support)
    if known is not None:
        known = _refined(found, known, _P.known_prior)
        support = float(_support(found, known))
        needed += _P.rival_ratio * max(support, 0)
        known = known if support > -_P.min_support else None
    return rival if _support(found, rival) > needed else known


def _support(found: Triangulated, planes: Doubles) -> Doubles:
    """For each plane: the number of points on it, less a share of those beyond it."""
    errors = (found.inverse_depth - planes @ found.rays.T) / np.sqrt(found.variance)
    votes = np.exp(-0.5 * errors**2) - _P.beyond_weight * (errors < -_P.min_significance)
    return np.asarray(votes.sum(axis=-1))


def _refined(found: Triangulated, start: Doubles, prior: float) -> Doubles:
    """Reweighted least squares. `prior` is the precision of `start`, relative to its length."""
    plane, pull = start, np.eye(3) * prior / (start @ start)
    for _ in range(_P.steps):
        squared = (found.inverse_depth - found.rays @ plane) ** 2 / found.variance
        weighted = found.rays.T / (found.variance * (1 + squared / 2) ** 2)
        normal = weighted @ found.rays + pull
        plane = np.linalg.solve(normal, weighted @ found.inverse_depth + pull @ start).astype(float)
    return plane


def is_fast(plane: Doubles, motion: Doubles) -> bool:
    """Whether the ground passes so fast that matches on it may fail."""
    return bool(np.linalg.norm(plane) * np.linalg.norm(motion[:3, 3]) > _P.min_pace)


def lay_ground(
    lens: LensTable,
    back: Floats,
    plane: Doubles,
    before: Floats,
    matches: NodeMatches,
    depth: Floats,
) -> None:
    """Move `depth` towards the plane, where that explains the picture as well as the matches do.

    `before` is the earlier frame's level of the grey pyramid. The rest is as for `filter_depth`.
    """
    on_plane = _inverse_depths(lens, plane)
    rows = np.flatnonzero(on_plane.any(axis=1))
    if not len(rows):
        return
    below = slice(rows[0], None)
    flat = np.zeros_like(depth[below])
    flat[..., INVERSE_DEPTH] = on_plane[below]
    shift = backward_flow(lens._replace(rays=lens.rays[below]), back, flat, of_earlier=False)
    ours, theirs = (
        cv2.GaussianBlur(
            cv2.patchNaNs(flow.warped(before, there) - matches.grey[below], 0) ** 2, (0, 0), _P.blur
        )
        for there in (positions(flat.shape) + shift, matches.there[below])
    )
    _pull(depth[below], on_plane[below], ours / (_P.misfit_ratio * theirs + _P.noise))


def compile_ahead() -> None:
    """So that a live run does not stall when it first finds the ground."""
    nothing = np.zeros((0, 0), np.float32)
    _pull(np.zeros((0, 0, 4), np.float32), nothing, nothing)


def _inverse_depths(lens: LensTable, plane: Doubles) -> Floats:
    """(h, w): the plane's, and 0 from just below its horizon upward."""
    values = cv2.transform(lens.rays, np.append(plane, 0)[None])
    return np.where(values > _P.horizon * np.linalg.norm(plane), values, np.float32(0))


@kernel
def _pull(depth: Floats, on_plane: Floats, misfit: Floats) -> None:
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            ground, own = on_plane[i, j], depth[i, j, INVERSE_DEPTH]
            if own >= ground or ground == 0:
                continue
            precision = 1 / (_P.relative_error * ground) ** 2
            # Far beyond the plane, a depth is wrong however sure it is.
            impossible = min((_P.impossible - own / ground) * _P.impossible_ramp, 1.0)
            share = max(precision / (precision + depth[i, j, PRECISION]), impossible)
            share *= min(max(2 - misfit[i, j], 0.0), 1.0)
            depth[i, j, INVERSE_DEPTH] += share * (ground - own)
            depth[i, j, PRECISION] = max(depth[i, j, PRECISION], share * precision)


def grounded(lens: LensTable, depth: Floats, plane: Doubles | None) -> Floats:
    """A copy in which moving things have the depth of the ground that they stand on.

    Their own is meaningless: a car that overtakes seems to lie beyond the horizon.
    """
    return _stand_up(depth, _inverse_depths(lens, np.zeros(3) if plane is None else plane))


@kernel
def _stand_up(depth: Floats, on_plane: Floats) -> Floats:
    result = depth.copy()
    for j in range(depth.shape[1]):
        footing = 0.0
        for i in range(len(depth) - 1, -1, -1):
            own = depth[i, j, INVERSE_DEPTH]
            moves = object_speed(load_pixel(depth, i, j)) > _P.min_speed
            if own < _P.impossible * on_plane[i, j] or (moves and own < _P.impossible * footing):
                footing = max(footing, on_plane[i, j])
                result[i, j, INVERSE_DEPTH] = footing
            elif not moves:
                footing = 0.0
    return result
