"""Learning an unknown lens from the way that the picture moves when the camera rotates.

The lens is the unified model (Mei and Rives, 2007, "Single View Point Omnidirectional Camera
Calibration from Planar Grids"). The unknowns are changes to log fx and log fy, and its xi: 0 for
a pinhole, 1 for a stereographic fisheye.
"""

import numpy as np

from outframe.cameras import Camera
from outframe.common.arrays import Doubles
from outframe.engines.recall.geometry.parameters import PARAMETERS

_P = PARAMETERS.autocalibration
_PRIOR = np.array(_P.prior)
_FOCAL, _XI = slice(0, 2), 2


class LensEstimate:
    """Recursive least squares with exponential forgetting, from a pinhole guess."""

    def __init__(self, guess: Camera) -> None:
        self._guess = guess
        self._used = np.zeros(3)
        self._precision, self._evidence = np.zeros((3, 3)), np.zeros(3)

    def update(self, hessian: Doubles, gradient: Doubles) -> Camera | None:
        """Take in one frame's `lens_equations`. Returns a camera if it has changed much."""
        precision = _P.frame_weight * hessian + _P.inertia * _P.forgetting * _PRIOR
        self._precision = (1 - _P.forgetting) * self._precision + precision
        self._evidence *= 1 - _P.forgetting
        self._evidence += precision @ self._used - _P.frame_weight * gradient
        precision = self._precision + _PRIOR
        best = np.linalg.solve(precision, self._evidence + _P.prior_drift * _PRIOR @ self._used)
        if best[_XI] < 0:  # solve again for a pinhole
            focal = np.linalg.solve(precision[_FOCAL, _FOCAL], (precision @ best)[_FOCAL])
            best = np.append(focal, 0)
        change = np.clip(best, _P.lowest, _P.highest) - self._used
        if np.abs(change * _P.visibility).max() < _P.min_change:
            return None
        self._used += change / max(1, np.abs(change).max() / _P.max_change)
        (fx, _, cx), (_, fy, cy), _ = self._guess.matrix
        xi = self._used[_XI]
        scale_x, scale_y = np.exp(self._used[_FOCAL]) * (1 + xi)
        return Camera.unified(
            self._guess.width, self._guess.height, fx * scale_x, fy * scale_y, cx, cy, xi
        )
