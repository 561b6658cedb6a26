"""Ways for a camera to move. A route turns seconds into a 4x4 camera-to-world pose."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from outframe.common.arrays import Doubles
from outframe.scenes.plan import LANE, STOP_LINE

Route = Callable[[float], Doubles]

HEIGHT = 1.6  # of the camera above the road
_WAITING = -STOP_LINE - 1.0


def straight(speed: float = 8.0, *, start: float = -45.0) -> Route:
    """Drive for ever in the right-hand lane from z = `start`, in m/s. Negative speeds reverse."""
    return lambda time: _upright(LANE, start + speed * time)


def standstill() -> Route:
    """Wait at the stop line of the junction."""
    return straight(0.0, start=_WAITING)


def stop(speed: float = 8.0, *, at: float = 2.0, wait: float = math.inf) -> Route:
    """Brake for a second, reach the stop line at time `at`, and leave after `wait` seconds."""

    def covered(seconds: float) -> float:
        seconds = max(seconds, 0.0)
        return speed * (seconds**2 / 2 if seconds < 1 else seconds - 0.5)

    return lambda time: _upright(LANE, _WAITING - covered(at - time) + covered(time - at - wait))


def turn(speed: float = 6.0, *, at: float = 1.0, left: bool = False, radius: float = 7.0) -> Route:
    """Drive up to the junction, begin a quarter circle at time `at`, and follow the side street."""
    side = -1 if left else 1
    arc = radius * math.pi / 2

    def pose(time: float) -> Doubles:
        distance = speed * (time - at)
        angle = min(max(distance, 0.0), arc) / radius
        x = LANE + side * (radius * (1 - math.cos(angle)) + max(distance - arc, 0.0))
        z = -side * LANE - radius * (1 - math.sin(angle)) + min(distance, 0.0)
        return _upright(x, z, side * angle)

    return pose


def spin(degrees_per_second: float = 30.0) -> Route:
    """Turn on the spot at the stop line; positive is to the right."""
    return lambda time: _upright(LANE, _WAITING, math.radians(degrees_per_second * time))


def mounted(route: Route, *, yaw: float = 0.0, pitch: float = 0.0) -> Route:
    """Aim the camera `yaw` degrees to the right of the way ahead, and `pitch` degrees up."""
    mount = _rotation(0, math.radians(yaw), 0) @ _rotation(math.radians(pitch), 0, 0)
    return lambda time: route(time) @ mount


def carried(route: Route, *, shake: float = 1.0, seed: int = 0) -> Route:
    """Add a walker's sway, steps and tremor: about 5 degrees and 4 cm, times `shake`."""
    hertz = np.array([0.35, 0.9, 1.8, 4.7])
    radians = np.radians([[1.5, 0.5, 0.9, 0.2], [4.0, 1.2, 0.3, 0.2], [1.0, 1.3, 0.3, 0.1]])
    metres = np.array([[0.02, 0.03, 0, 0], [0.01, 0, 0.03, 0], [0, 0, 0.01, 0]])
    sizes = shake * np.vstack([radians, metres])
    phases = np.random.default_rng(seed).uniform(0, math.tau, sizes.shape)

    def pose(time: float) -> Doubles:
        wobble = (sizes * np.sin(math.tau * hertz * time + phases)).sum(axis=1)
        offset = _rotation(*wobble[:3])
        offset[:3, 3] = wobble[3:]
        return route(time) @ offset

    return pose


def _rotation(x: float, y: float, z: float) -> Doubles:
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([x, y, z], np.float64))[0]
    return pose


def _upright(x: float, z: float, heading: float = 0.0) -> Doubles:
    pose = _rotation(0, heading, 0)
    pose[:3, 3] = x, -HEIGHT, z
    return pose
