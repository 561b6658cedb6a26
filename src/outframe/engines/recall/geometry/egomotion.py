"""The camera's motion between two frames, from matches whose depth is known more or less well.

This is two-view bundle adjustment under the Geman-McClure loss. Each point's inverse depth has a
Gaussian prior, and is eliminated from the normal equations point by point (Triggs et al., 2000,
"Bundle Adjustment: A Modern Synthesis"). With no prior it is the epipolar fit, with an exact one
it is PnP, and it stays well posed through standstill and pure rotation.

A motion is a 4x4 matrix that takes points from the earlier camera's frame to the later one's.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.common.jit import kernel
from outframe.common.simd import lane, load_pixel, pixel, sample_pixel, store
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, OBJECT_X, OBJECT_Y, PRECISION
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import (
    NODE_PX,
    TRANSLATION,
    X,
    Y,
    Z,
    as_columns,
    cross,
    dot,
    ray_and_axes,
    transform,
)
from outframe.motion.flow import INFO_MISFIT, INFO_XX, INFO_XY, INFO_YY

_P = PARAMETERS.egomotion

# Points are (n, 5, 4): each has its ray in the later frame, the two whitened axes along which its
# error is measured, its ray in the earlier frame, and the prior on its inverse depth there.
_LATER_RAY, _FIRST_AXIS, _SECOND_AXIS, _EARLIER_RAY, _PRIOR = range(5)
_MEAN, _VARIANCE, _LEAST = range(3)  # of the prior

# Where each group starts in the normal equations. The lens has log fx, log fy and xi.
_ROTATION, _TRANSLATION, _FOCAL, _XI, _RESIDUAL, _SIZE = 0, 3, 6, 8, 9, 10
_POSE, _LENS = slice(_ROTATION, _FOCAL), slice(_FOCAL, _RESIDUAL)
_DAMPING = _P.damping * np.eye(6)


class PoseFit(NamedTuple):
    motion: Doubles
    errors: Floats  # (n,): each point's, squared and whitened

    @property
    def cost(self) -> float:
        """Roughly the share of outliers."""
        return _cost(self.errors)


class Triangulated(NamedTuple):
    """Points in the earlier frame, by their matches alone."""

    rays: Floats  # (n, 3)
    inverse_depth: Floats
    variance: Floats  # of that
    error: Floats  # across the epipolar line, squared and whitened


def _cost(errors: Floats) -> float:
    return float(np.sum(errors / (errors + _P.tolerance))) / max(len(errors), 1)


def gather_points(
    rays: Floats, depth: Floats, here: Floats, there: Floats, information: Floats
) -> Floats:
    """Pack the informative matches as points.

    Args:
        rays: Those of a `LensTable`.
        depth: The earlier frame's depth map.
        here: (..., 2) positions in the later frame, in nodes.
        there: (..., 2) their matches in the earlier one.
        information: (..., 4) as in `flow.Matches`, in 1 / px^2.
    """
    lists = (np.ascontiguousarray(a).reshape(-1, a.shape[-1]) for a in (here, there, information))
    return _gather_points(rays, depth, *lists)


@kernel
def _gather_points(
    rays: Floats, depth: Floats, here: Floats, there: Floats, information: Floats
) -> Floats:
    points = np.empty((len(here), 5, 4), np.float32)
    count, to_nodes, floor = 0, NODE_PX * NODE_PX, _P.match_floor
    for n in range(len(here)):
        xx, xy = to_nodes * information[n, INFO_XX], to_nodes * information[n, INFO_XY]
        yy = to_nodes * information[n, INFO_YY]
        if xx + yy < _P.min_information or information[n, INFO_MISFIT] > _P.max_misfit:
            continue
        # Add the floor to the covariance, which is the information's inverse.
        determinant = xx * yy - xy * xy
        scale = 1 / (1 + floor * (xx + yy) + floor * floor * determinant)
        xx, xy = (xx + floor * determinant) * scale, xy * scale
        yy = (yy + floor * determinant) * scale
        ray, along_x, along_y = ray_and_axes(rays, here[n, Y], here[n, X])
        earlier = sample_pixel(rays, there[n, Y], there[n, X])
        node = sample_pixel(depth, there[n, Y], there[n, X])
        if not np.isfinite(dot(along_x, earlier)):
            continue
        penalty = 1 + _P.object_penalty * np.hypot(lane(node, OBJECT_X), lane(node, OBJECT_Y))
        xx, xy, yy = xx / penalty, xy / penalty, yy / penalty
        root = np.sqrt(xx + 1e-3)  # the axes are whitened by the information's Cholesky factor
        mean = lane(node, INVERSE_DEPTH)
        variance = _P.prior_inflation / lane(node, PRECISION) + _P.prior_floor * mean * mean
        store(points, count, _LATER_RAY, ray)
        store(points, count, _FIRST_AXIS, along_x * root + along_y * (xy / root))
        store(
            points, count, _SECOND_AXIS, along_y * np.sqrt(max(yy - xy * xy / (root * root), 0.0))
        )
        store(points, count, _EARLIER_RAY, earlier)
        store(points, count, _PRIOR, pixel(mean, variance, _P.min_inverse_depth, 0))
        count += 1
    return points[:count]


def fit_motion(
    points: Floats, start: Doubles, *, steps: int = _P.steps, hold_rotation: bool = False
) -> PoseFit:
    """Robust Gauss-Newton from `start`, with the tolerance for outliers narrowing as it goes.

    With `hold_rotation`, the start's rotation stays wherever the matches leave it open.
    """
    motion = start.copy()
    for step in range(steps):
        tolerance = _P.tolerance * max(1.0, _P.tolerance_growth ** (steps - _P.narrow_steps - step))
        system, errors, _ = _linearise(points, as_columns(motion), tolerance)
        if hold_rotation:
            drift = cv2.Rodrigues(motion[:3, :3] @ start[:3, :3].T)[0].ravel()
            system[:_TRANSLATION, :_TRANSLATION] += _P.measured_rotation * np.eye(3)
            system[:_TRANSLATION, _RESIDUAL] += _P.measured_rotation * drift
        change = -np.linalg.solve(system[_POSE, _POSE] + _DAMPING, system[_POSE, _RESIDUAL])
        motion[:3] = cv2.Rodrigues(change[:_TRANSLATION])[0] @ motion[:3]
        motion[:3, 3] += change[_TRANSLATION:]
        if tolerance == _P.tolerance and np.abs(change).max() < _P.converged:
            break
    return PoseFit(motion, errors)


def fit_epipolar(points: Floats, start: Doubles, *, hold_rotation: bool) -> PoseFit:
    """The best fit that ignores the points' depths, from a first translation along each axis."""
    fit = partial(fit_motion, hold_rotation=hold_rotation)
    free = _without_depth(points, least=-np.inf)
    few = np.ascontiguousarray(free[:: 1 + len(free) // _P.trial_points])

    def refined(sample: Floats, guess: Doubles, steps: int) -> Doubles:
        # The translation's sign and length are left open: make the mean inverse depth 1.
        motion = fit(sample, guess, steps=steps).motion
        _, _, inverse_depth = _linearise(sample, as_columns(motion), _P.tolerance)
        motion[:3, 3] *= inverse_depth
        return motion

    starts = np.tile(start, (3, 1, 1))
    starts[:, :3, 3] = _P.start_translation * np.eye(3)
    trials = (refined(few, guess, _P.steps) for guess in starts)
    best = min(trials, key=partial(epipolar_cost, points))
    return fit(free, refined(free, best, _P.polish_steps), steps=1)


def epipolar_cost(points: Floats, motion: Doubles) -> float:
    """How badly a motion explains the points at any depths. Large motions pay extra."""

    def cost(least: float) -> float:
        free = _without_depth(points, least=least)
        _, errors, _ = _linearise(free, as_columns(motion), _P.tolerance)
        return _cost(errors)

    anywhere, in_front = cost(-np.inf), cost(_P.front_inverse_depth)
    size = float(np.linalg.norm(motion - np.eye(4)))
    implausible = size * _P.motion_cost + _P.cancelling_cost * cancels_itself(points, motion)
    return _P.anywhere_weight * anywhere + _P.in_front_weight * in_front + implausible


def cancels_itself(points: Floats, motion: Doubles) -> bool:
    """Whether a rotation far larger than the picture's motion is undone by a sidestep.

    With a nearly flat depth map, that pair explains slow flow of either sign, as on a motorway.
    """
    angle = np.linalg.norm(cv2.Rodrigues(motion[:3, :3])[0])
    if angle < _P.cancelling_min_angle or not len(points):
        return False
    moved = np.linalg.norm(points[::4, _LATER_RAY] - points[::4, _EARLIER_RAY], axis=1)
    return bool(np.median(moved) < _P.cancelling_ratio * angle)


def prefer_pure_rotation(points: Floats, fit: PoseFit, guess: Doubles) -> PoseFit:
    """`fit`, or a pure rotation if that explains most points about as well.

    Otherwise a passing car reads as the camera's own translation through an infinitely far scene.
    """
    baseline = np.linalg.norm(fit.motion[:3, 3])
    if len(points) < _P.standstill_min_points or baseline > _P.standstill_translation:
        return fit
    at_infinity, start = points.copy(), fit.motion.copy()
    at_infinity[:, _PRIOR], start[:3, 3] = 0, 0
    rotation = fit_motion(at_infinity, start, steps=_P.standstill_steps)
    # On an open road, most of the picture is too far off to show the drive.
    drives_on = fit.motion[Z, 3] * np.sign(guess[Z, 3] or -1) > _P.axial_share * baseline
    percentile = _P.driving_percentile if drives_on else _P.standstill_percentile
    error, full_error = (float(np.percentile(each.errors, percentile)) for each in (rotation, fit))
    allowed = min(_P.standstill_ratio * full_error + _P.standstill_slack, _P.standstill_max_error)
    return rotation if error < allowed else fit


def triangulate(points: Floats, motion: Doubles) -> Triangulated:
    rays, axes = points[:, _EARLIER_RAY, :3], points[:, _FIRST_AXIS : _SECOND_AXIS + 1, :3]
    slopes = np.einsum("nkc,c->nk", axes, motion[:3, 3])
    offsets = np.einsum("nkc,nc->nk", axes, rays @ motion[:3, :3].T)
    precision = np.einsum("nk,nk->n", slopes, slopes) + 1e-9
    inverse_depth = -np.einsum("nk,nk->n", slopes, offsets) / precision
    error = np.einsum("nk,nk->n", offsets, offsets) - inverse_depth**2 * precision
    return Triangulated(rays, inverse_depth, 1 / precision, error)


def lens_equations(points: Floats, motion: Doubles) -> tuple[Doubles, Doubles]:
    """The 3x3 J'WJ and the J'Wr of the lens, with the motion eliminated.

    Depths are left out: they were measured through the present lens, and would vouch for it.
    """
    free = _without_depth(points, least=_P.lens_min_inverse_depth)
    system, _, _ = _linearise(free, as_columns(motion), _P.lens_tolerance)
    responses = np.linalg.solve(system[_POSE, _POSE] + _DAMPING, system[_POSE, _FOCAL:])
    reduced = system[_LENS, _FOCAL:] - system[_LENS, _POSE] @ responses
    return reduced[:, :-1], reduced[:, -1]


def _without_depth(points: Floats, *, least: float) -> Floats:
    points = points.copy()
    points[:, _PRIOR] = 1, _P.free_variance, least, 0
    return points


@kernel
def _linearise(points: Floats, motion: Floats, tolerance: float) -> tuple[Doubles, Floats, float]:
    """Linearise the fit about a motion that is laid out by `as_columns`.

    Returns:
        The 10x10 J'WJ with J'Wr as its last column; each point's error; and the mean size of the
        points' best inverse depths, with their prevailing sign.
    """
    jacobian = np.zeros((_SIZE, 2 * len(points)), np.float32)  # transposed, and with the residual
    translation = load_pixel(motion, TRANSLATION, 0)
    errors = np.empty(len(points), np.float32)
    signed_sum, size_sum, weight_sum = 0.0, 1e-6, 1e-6
    for n in range(len(points)):
        ray, earlier = load_pixel(points, n, _LATER_RAY), load_pixel(points, n, _EARLIER_RAY)
        first, second = load_pixel(points, n, _FIRST_AXIS), load_pixel(points, n, _SECOND_AXIS)
        prior, variance = points[n, _PRIOR, _MEAN], points[n, _PRIOR, _VARIANCE]
        least = points[n, _PRIOR, _LEAST]
        point = transform(motion, earlier, prior)
        distance = max(dot(ray, point), _P.min_distance)

        # Rotate the axes to lie along and across the epipolar line. Depth moves the point along
        # it alone, so eliminating depth only inflates the variance of that error.
        slope, other = dot(first, translation) + 1e-9, dot(second, translation)
        length = np.hypot(slope, other)
        along = (first * slope + second * other) / length
        across = (second * slope - first * other) / length
        inflation = 1 + variance * (length / distance) ** 2
        inverse_depth = prior - dot(along, point) / length * (1 - 1 / inflation)
        if inverse_depth < least:  # no depth explains this; it would lie behind the camera
            point = point + translation * (least - prior)
            prior, inverse_depth, inflation = least, least, 1.0
        growth = _P.max_inverse_depth_growth
        inverse_depth = min(inverse_depth, growth * abs(prior) + growth)
        best = point + translation * (inverse_depth - prior)
        distance = max(dot(ray, best), _P.min_distance)
        along, across = along / (distance * np.sqrt(inflation)), across / distance

        error = dot(along, point) ** 2 + dot(across, point) ** 2
        errors[n] = error
        weight = 1 / (1 + error / tolerance)
        signed_sum += weight * inverse_depth
        size_sum += weight * abs(inverse_depth)
        weight_sum += weight
        for k in range(2):
            axis = (along if k == 0 else across) * weight
            residual = dot(axis, point)
            axis = axis - ray * (dot(axis, best) / distance)
            rotation, row = cross(best, axis), 2 * n + k
            for a in range(3):
                jacobian[_ROTATION + a, row] = lane(rotation, a)
                jacobian[_TRANSLATION + a, row] = lane(axis, a) * inverse_depth
            for a in range(2):
                now = lane(axis, a) * lane(best, a)
                before = dot(axis, load_pixel(motion, a, 0)) * lane(earlier, a)
                jacobian[_FOCAL + a, row] = now - before
                bend = before * (1 - lane(earlier, Z)) - now * (1 - lane(best, Z) / distance)
                jacobian[_XI, row] += bend
            jacobian[_RESIDUAL, row] = residual
    system = np.zeros((_SIZE, _SIZE))
    for a in range(_SIZE):
        for b in range(a + 1):
            product = np.float32(0)
            for row in range(jacobian.shape[1]):
                product += jacobian[a, row] * jacobian[b, row]
            system[a, b] = system[b, a] = product
    return system, errors, np.copysign(size_sum / weight_sum, signed_sum)
