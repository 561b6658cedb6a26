"""An extended Kalman filter for one object's box, on Stone Soup's predictor and updater.

The state is each side's place and speed in pixels, and the log of the object's distance. The box
is first moved as the camera's motion would move a still object, as in BoT-SORT (Aharon et al.,
2022) but with parallax. So the speeds are the object's own, and its motion corrects its distance.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
    RandomWalk,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.detection import Detection as Measurement
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

from outframe.cameras import Camera
from outframe.common.arrays import Doubles
from outframe.perception.detections import Corners


@dataclass(frozen=True)
class FilterParameters:
    """Standard deviations: of a side as a share of its box, and of a distance as one of itself."""

    detected_side: float = 0.02
    first_speed: float = 0.5  # a second
    speed_drift: float = 0.6  # a second, after a second
    measured_distance: float = 0.1
    distance_drift: float = 0.16  # after a second
    huber_threshold: float = 2  # deviations, past which a side counts less: it may be in a smear
    min_size_px: float = 8


_P = FilterParameters()
_SIDES, _DISTANCE, _DIMENSIONS = [0, 2, 4, 6], 8, 9  # in the state; a speed follows each side
_FAR, _UNKNOWN = 30.0, 1e4  # a log distance without parallax, and a variance that yields at once
_NUDGE = 0.01  # of the log distance, for a finite difference


class BoxFilter:
    def __init__(self, box: Corners, distance: float | None, now: datetime) -> None:
        variances = np.outer(_sizes(np.array(box)), [_P.detected_side, _P.first_speed]) ** 2
        self._mean, self._covariance = np.zeros(_DIMENSIONS), np.diag([*variances.flat, _UNKNOWN])
        self._mean[_SIDES], self._mean[_DISTANCE], self._time = box, _FAR, now
        if distance:
            self._mean[_DISTANCE] = np.log(distance)
            self._covariance[_DISTANCE, _DISTANCE] = _P.measured_distance**2

    @property
    def sides(self) -> Doubles:
        """Left, top, right and bottom, which may lie past the canvas. NaN once it has no image."""
        return self._mean[_SIDES]

    def carry(self, motion: Doubles, camera: Camera) -> None:
        """Allow for the camera's motion: 4x4, from its last frame into its present one."""
        nudged = _carried(self._mean + _NUDGE * np.eye(_DIMENSIONS)[_DISTANCE], motion, camera)
        self._mean, jacobian = _carried(self._mean, motion, camera), np.eye(_DIMENSIONS)
        jacobian[:, _DISTANCE] = np.nan_to_num(nudged - self._mean) / _NUDGE
        self._covariance = jacobian @ self._covariance @ jacobian.T

    def forget_distance(self) -> None:
        self._covariance[_DISTANCE] = self._covariance[:, _DISTANCE] = 0
        self._mean[_DISTANCE], self._covariance[_DISTANCE, _DISTANCE] = _FAR, _UNKNOWN

    def predict(self, now: datetime) -> None:
        sides = [ConstantVelocity((_P.speed_drift * size) ** 2) for size in _sizes(self.sides)]
        model = CombinedLinearGaussianTransitionModel([*sides, RandomWalk(_P.distance_drift**2)])
        self._keep(KalmanPredictor(model).predict(self._state(), now))

    def update(self, box: Corners, distance: float | None) -> None:
        variances = (_P.detected_side * _sizes(self.sides)) ** 2
        deviations = np.abs(box - self.sides) / np.sqrt(
            variances + self._covariance[_SIDES, _SIDES]
        )
        variances *= np.maximum(deviations / _P.huber_threshold, 1)
        rows, values, noise = [*_SIDES], [*box], [*variances]
        if distance:
            rows, values = [*rows, _DISTANCE], [*values, np.log(distance)]
            noise.append(_P.measured_distance**2)
        model = LinearGaussian(_DIMENSIONS, rows, np.diag(noise))
        hypothesis = SingleHypothesis(self._state(), Measurement(values, self._time))
        self._keep(KalmanUpdater(model, force_symmetric_covariance=True).update(hypothesis))

    def _state(self) -> GaussianState:
        return GaussianState(self._mean, self._covariance, self._time)

    def _keep(self, state: GaussianState) -> None:
        """Only its numbers, as Stone Soup's results hold on to all the states before them."""
        self._mean, self._time = np.array(state.state_vector, float)[:, 0], state.timestamp
        self._covariance = np.array(state.covar, float)


def _sizes(sides: Doubles) -> Doubles:
    """For each side, the box's extent across it."""
    return np.tile(np.maximum(sides[2:] - sides[:2], _P.min_size_px), 2)


def _carried(mean: Doubles, motion: Doubles, camera: Camera) -> Doubles:
    left, top, right, bottom = mean[_SIDES] - 0.5
    x, y = (left + right) / 2, (top + bottom) / 2
    rays = camera.unproject([(left, y), (x, top), (right, y), (x, bottom), (x, y)])
    points = rays @ motion[:3, :3].T + motion[:3, 3] * np.exp(-mean[_DISTANCE])
    moved = mean.copy()
    moved[_SIDES] = camera.project(points)[range(4), [0, 1, 0, 1]] + 0.5
    moved[_DISTANCE] += np.log(np.linalg.norm(points[-1]))
    return moved
