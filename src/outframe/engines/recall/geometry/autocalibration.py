"""Learning an unknown lens from the way that the picture moves when the camera turns."""

import numpy as np

from outframe.cameras import Camera
from outframe.common.arrays import Doubles

# The parameters are changes to log fx and log fy, and the unified model's xi: 0 for a pinhole,
# 1 for a stereographic fisheye. The prior lets the focal length vary more than the pixel's shape.
_LOWEST, _HIGHEST = (-1.2, -1.2, 0.0), (1.8, 1.8, 1.8)
_PRIOR = np.array([[32, -30, 0], [-30, 32, 0], [0, 0, 20]])
_FRAME_WEIGHT = 0.03  # a frame's matches overlap, and their errors are far from independent
_FADING = 0.1


class LensEstimate:
    """A running least-squares estimate that starts from a pinhole guess."""

    def __init__(self, guess: Camera) -> None:
        self._guess = guess
        self._used = np.zeros(3)
        self._precision, self._evidence = np.zeros((3, 3)), np.zeros(3)

    def update(self, system: Doubles) -> Camera | None:
        """Take in one frame's 3x4 normal equations. Returns a camera if it has changed much."""
        # What fades from memory gives way to the present estimate, so a straight road keeps it.
        precision = _FRAME_WEIGHT * system[:, :3] + 3 * _FADING * _PRIOR
        self._precision = (1 - _FADING) * self._precision + precision
        self._evidence *= 1 - _FADING
        self._evidence += precision @ self._used - _FRAME_WEIGHT * system[:, 3]
        precision = self._precision + _PRIOR
        best = np.linalg.solve(precision, self._evidence + 0.9 * _PRIOR @ self._used)
        if best[2] < 0:
            best = np.append(np.linalg.solve(precision[:2, :2], (precision @ best)[:2]), 0)
        change = np.clip(best, _LOWEST, _HIGHEST) - self._used
        if np.abs(change * (1, 1, 0.3)).max() < 0.02:
            return None
        self._used += change / max(1, np.abs(change).max() / 0.15)
        (fx, _, cx), (_, fy, cy), _ = self._guess.matrix
        xi = self._used[2]
        scale_x, scale_y = np.exp(self._used[:2]) * (1 + xi)
        return Camera.unified(
            self._guess.width, self._guess.height, fx * scale_x, fy * scale_y, cx, cy, xi
        )
