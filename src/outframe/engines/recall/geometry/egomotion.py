"""The camera's motion between two frames, from matches whose depth is known more or less well.

Each point's nearness (inverse distance) is an unknown with a Gaussian prior, eliminated from the
normal equations point by point. With no prior this is the epipolar fit, with an exact one it is
PnP, and it stays well posed through standstill and pure rotation.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.common.jit import kernel
from outframe.common.simd import lane, load_pixel, pixel, sample_pixel, store
from outframe.engines.recall.geometry.rays import columns, cross, dot, moved, ray_and_axes

_NUDGE = 0.02  # a first guess of travel: with depth unknown, the fit cannot leave exactly zero
_DAMPING = 1e2 * np.eye(6)
_FIRMNESS = 1e7
_TOLERANCE = 4.0  # squared whitened error at which a point is half believed


class Fit(NamedTuple):
    motion: Doubles  # 4x4, from the earlier camera's frame to the later one's
    errors: Floats  # each point's, squared and whitened

    @property
    def cost(self) -> float:
        """Roughly the share of the points that it fails to explain."""
        return _cost(self.errors)


def _cost(errors: Floats) -> float:
    return float(np.sum(errors / (errors + _TOLERANCE))) / max(len(errors), 1)


@kernel
def gather_points(
    rays: Floats, depth: Floats, here: Floats, there: Floats, information: Floats
) -> Floats:
    """Pack the informative matches between node positions `here` (later) and `there` (earlier).

    Each point is five vectors: the later ray, the two whitened axes in which its error is
    measured, the earlier ray, and (nearness, its variance, its least value, 0).
    """
    points = np.empty((len(here), 5, 4), np.float32)
    count = 0
    for n in range(len(here)):
        # A floor under each match's error keeps a few sharp corners from ruling the fit.
        xx, xy, yy = 4 * information[n, 0], 4 * information[n, 1], 4 * information[n, 2]
        if xx + yy < 4 or information[n, 3] > 0.6:
            continue
        floor = 0.004
        determinant = xx * yy - xy * xy
        scale = 1 / (1 + floor * (xx + yy) + floor * floor * determinant)
        xx, xy, yy = (
            (xx + floor * determinant) * scale,
            xy * scale,
            (yy + floor * determinant) * scale,
        )
        ray, along_x, along_y = ray_and_axes(rays, here[n, 1], here[n, 0])
        earlier = sample_pixel(rays, there[n, 1], there[n, 0])
        prior = sample_pixel(depth, there[n, 1], there[n, 0])
        if not np.isfinite(dot(along_x, earlier)):
            continue
        doubt = 1 + 10 * np.hypot(lane(prior, 2), lane(prior, 3))
        xx, xy, yy = xx / doubt, xy / doubt, yy / doubt
        root = np.sqrt(xx + 1e-3)
        nearness = lane(prior, 0)
        variance = 6 / lane(prior, 1) + 0.01 * nearness * nearness
        store(points, count, 0, ray)
        store(points, count, 1, along_x * root + along_y * (xy / root))
        store(points, count, 2, along_y * np.sqrt(max(yy - xy * xy / (root * root), 0.0)))
        store(points, count, 3, earlier)
        store(points, count, 4, pixel(nearness, variance, -0.2, 0))
        count += 1
    return points[:count]


def fit_blind(points: Floats, start: Doubles, *, firm: bool) -> Fit:
    """The best fit that ignores the points' depths, over several first guesses of the travel."""
    free = _without_depth(points, least=-np.inf)
    few = np.ascontiguousarray(free[:: 1 + len(free) // 200])

    def refined(sample: Floats, guess: Doubles, steps: int) -> Doubles:
        # The epipolar fit leaves the travel's sign and length open: make the mean nearness 1.
        motion = fit_motion(sample, guess, steps=steps, firm=firm).motion
        motion[:3, 3] *= _normal_equations(sample, columns(motion), _TOLERANCE)[2]
        return motion

    starts = np.tile(start, (3, 1, 1))
    starts[:, :3, 3] = _NUDGE * np.eye(3)
    rough = min((refined(few, guess, 8) for guess in starts), key=partial(blind_cost, points))
    return fit_motion(free, refined(free, rough, 4), steps=1, firm=firm)


def blind_cost(points: Floats, motion: Doubles) -> float:
    """How badly a motion explains the points at any depths.

    Depths behind the camera count only mildly against it, because overtaking traffic has them.
    Large motions pay extra, since a turn and a sidestep that cancel explain almost anything.
    """
    anywhere, in_front = (
        _cost(
            _normal_equations(_without_depth(points, least=least), columns(motion), _TOLERANCE)[1]
        )
        for least in (-np.inf, -0.1)
    )
    return 0.8 * anywhere + 0.2 * in_front + float(np.linalg.norm(motion - np.eye(4))) * 0.7


def unless_standing(points: Floats, fit: Fit) -> Fit:
    """`fit`, or a pure rotation if that explains most points about as well.

    Otherwise a passing car reads as the camera's own travel through an infinitely far scene.
    """
    if len(points) < 10 or np.linalg.norm(fit.motion[:3, 3]) > 0.06:
        return fit
    at_infinity, start = points.copy(), fit.motion.copy()
    at_infinity[:, 4], start[:3, 3] = 0, 0
    turning = fit_motion(at_infinity, start, steps=3)
    typical = [float(np.percentile(each.errors, 60)) for each in (turning, fit)]
    return turning if typical[0] < min(2.2 * typical[1] + 0.01, 0.5) else fit


def lens_system(points: Floats, motion: Doubles) -> Doubles:
    """3x4 normal equations for `LensEstimate`, the motion eliminated.

    Depths are left out: they were measured through the present lens, and would vouch for it.
    """
    system = _normal_equations(
        _without_depth(points, least=-0.02), columns(motion), 2 * _TOLERANCE
    )[0]
    responses = np.linalg.solve(system[:6, :6] + _DAMPING, system[:6, 6:])
    return system[6:9, 6:] - system[6:9, :6] @ responses


def _without_depth(points: Floats, *, least: float) -> Floats:
    points = points.copy()
    points[:, 4, :3] = 1, 6, least
    return points


def fit_motion(points: Floats, start: Doubles, *, steps: int = 8, firm: bool = False) -> Fit:
    """Robust Gauss-Newton from `start`, with the tolerance for outliers narrowing as it goes.

    With `firm`, the start's rotation was measured, and holds wherever the matches leave it open.
    """
    motion = start.copy()
    for step in range(steps):
        tolerance = _TOLERANCE * max(1.0, 4.0 ** (steps - 4 - step))
        system, errors, _ = _normal_equations(points, columns(motion), tolerance)
        if firm:
            system[:3, :3] += _FIRMNESS * np.eye(3)
            system[:3, 9] += _FIRMNESS * cv2.Rodrigues(motion[:3, :3] @ start[:3, :3].T)[0][:, 0]
        change = -np.linalg.solve(system[:6, :6] + _DAMPING, system[:6, 9])
        motion[:3] = cv2.Rodrigues(change[:3])[0] @ motion[:3]
        motion[:3, 3] += change[3:]
        if tolerance == _TOLERANCE and np.abs(change).max() < 1e-4:
            break
    return Fit(motion, errors)


@kernel
def _normal_equations(
    points: Floats, motion: Floats, tolerance: float
) -> tuple[Doubles, Floats, float]:
    """Linearise the fit about `motion`.

    Returns:
        J'WJ and J'Wr as one 10x10 matrix over (rotation, translation, lens, residual); each
        point's error; and the mean size of the best nearness, with its prevailing sign.
    """
    rows = np.zeros((10, 2 * len(points)), np.float32)
    travel = load_pixel(motion, 3, 0)
    errors = np.empty(len(points), np.float32)
    balance, size, weight_sum = 0.0, 1e-6, 1e-6
    for n in range(len(points)):
        ray, first, second = (
            load_pixel(points, n, 0),
            load_pixel(points, n, 1),
            load_pixel(points, n, 2),
        )
        prior, variance, least = points[n, 4, 0], points[n, 4, 1], points[n, 4, 2]
        earlier = load_pixel(points, n, 3)
        point = moved(motion, earlier, prior)
        reach = max(dot(ray, point), 0.2)

        # Turn the axes so that depth moves the point along the first alone.
        slope, other = dot(first, travel) + 1e-9, dot(second, travel)
        length = np.hypot(slope, other)
        along = (first * slope + second * other) / length
        athwart = (second * slope - first * other) / length
        slack = 1 + variance * (length / reach) ** 2
        nearness = prior - dot(along, point) / length * (1 - 1 / slack)
        if nearness < least:  # no depth explains this; it would lie behind the camera
            point, prior, nearness, slack = point + travel * (least - prior), least, least, 1.0
        nearness = min(nearness, 4 * abs(prior) + 4)
        best = point + travel * (nearness - prior)
        reach = max(dot(ray, best), 0.2)
        along, athwart = along / (reach * np.sqrt(slack)), athwart / reach

        error = dot(along, point) ** 2 + dot(athwart, point) ** 2
        errors[n] = error
        weight = 1 / (1 + error / tolerance)
        balance += weight * nearness
        size += weight * abs(nearness)
        weight_sum += weight
        for k in range(2):
            axis = (along if k == 0 else athwart) * weight
            residual = dot(axis, point)
            axis = axis - ray * (dot(axis, best) / reach)
            turn, row = cross(best, axis), 2 * n + k
            for a in range(3):
                rows[a, row], rows[3 + a, row] = lane(turn, a), lane(axis, a) * nearness
            for a in range(2):
                now = lane(axis, a) * lane(best, a)
                before = dot(axis, load_pixel(motion, a, 0)) * lane(earlier, a)
                rows[6 + a, row] = now - before
                rows[8, row] += before * (1 - lane(earlier, 2)) - now * (1 - lane(best, 2) / reach)
            rows[9, row] = residual
    system = np.zeros((10, 10))
    for a in range(10):
        for b in range(a + 1):
            product = np.float32(0)
            for row in range(rows.shape[1]):
                product += rows[a, row] * rows[b, row]
            system[a, b] = system[b, a] = product
    return system, errors, np.copysign(size / weight_sum, balance)
