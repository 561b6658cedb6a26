"""The camera's pose in a world, and the length that a scene unit has there."""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Doubles
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.tracking import ReferenceFrame

_P = PARAMETERS.odometry


class Location(NamedTuple):
    pose: Doubles  # 4x4 camera-to-world
    unit: float  # the length of the frame's scene unit
    metric: bool  # whether lengths are in the caller's unit, and not in an arbitrary one


class DeadReckoning:
    """Chains the tracked motions. A given pose replaces the chain. Depths or poses give scale."""

    def __init__(self) -> None:
        self.location = Location(np.eye(4), 1.0, False)
        self._tracked = self._given = 0.0  # the distance covered of late, in both units

    @property
    def scene_per_given(self) -> float:
        """Converts the given poses' next step to scene units; 0 while nothing has moved."""
        return self._tracked / (self._given + 1e-12)

    def lose_scale(self) -> None:
        """The scene unit starts afresh. Lengths go on as if the scene were as deep as before."""
        self._tracked = self._given = 0.0
        self.location = self.location._replace(metric=False)

    def suggest_unit(self, metres: float) -> None:
        """Take in a rough measurement of the scene unit."""
        pose, unit, metric = self.location
        share = PARAMETERS.rig_scale.gain if metric else 1
        self.location = Location(pose, unit * (metres / unit) ** share, True)

    def advance(
        self, mapped: ReferenceFrame, given_pose: Doubles | None, given_step: Doubles | None
    ) -> None:
        """Go on to the `mapped` frame. `given_step` is the given poses' motion up to it."""
        pose, unit, metric = self.location
        if mapped.motion is not None and given_step is not None:
            self._tracked = _P.scale_decay * self._tracked + _length(mapped.motion)
            self._given = _P.scale_decay * self._given + _length(given_step)
            if self._tracked > _P.min_scale_distance and self._given > 0:
                unit, metric = self._given / self._tracked, True
        if mapped.metres is not None:
            unit, metric = mapped.metres / mapped.rescale, True
        if mapped.motion is not None:
            pose = pose @ np.linalg.inv(scaled(mapped.motion, unit))
        self._tracked /= mapped.rescale
        pose = pose if given_pose is None else given_pose
        self.location = Location(pose, unit * mapped.rescale, metric)


def scaled(motion: Array, factor: float) -> Doubles:
    """The same rotation, with `factor` times the translation."""
    result = motion.copy()
    result[:3, 3] *= factor
    return result


def extrapolated(motion: Doubles, steps: float) -> Doubles:
    """The motion that goes on at the same velocity for `steps` times as long."""
    result = scaled(motion, steps)
    result[:3, :3] = cv2.Rodrigues(cv2.Rodrigues(motion[:3, :3])[0] * steps)[0]
    return result


def _length(motion: Doubles) -> float:
    return float(np.linalg.norm(motion[:3, 3]))
