"""Visual odometry over a stream of frames: timing, given poses, cuts, exposure and the lens."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.engines.base import Canvas
from outframe.engines.recall.geometry import depth_edges, ground, mapping, tracking
from outframe.engines.recall.geometry.autocalibration import LensEstimate
from outframe.engines.recall.geometry.dead_reckoning import (
    DeadReckoning,
    extrapolated,
    scaled,
)
from outframe.engines.recall.geometry.egomotion import lens_equations
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.tracking import ReferenceFrame, RelativePose
from outframe.motion import flow

_P = PARAMETERS.odometry


@dataclass(frozen=True)
class TrackedFrame:
    """A frame, and how it relates to the one before."""

    number: int
    time: float  # in seconds
    given_pose: Doubles | None  # 4x4 camera-to-world, from the caller
    levels: list[Floats]  # its grey pyramid
    boost: float  # by which its grey levels were multiplied
    relative: RelativePose | None = None  # None at the start, after a cut, and if tracking is lost
    interval: float = np.inf  # seconds since the frame before
    gain: float = 1.0  # its exposure over that frame's


class VisualOdometry:
    """Call `track` and then `update_depth` for each frame."""

    def __init__(self, grid: WorkingGrid, canvas: Canvas) -> None:
        self._grid, self._longest_gap = grid, canvas.max_age
        self.lens = grid.lens(canvas.camera)
        self._estimate = None if canvas.calibrated else LensEstimate(canvas.camera)
        self._last: tuple[TrackedFrame, ReferenceFrame] | None = None
        self.sharpened: Callable[[], Floats] | None = None  # gives a finer depth for the last frame
        self.reckoning = DeadReckoning()
        ground.compile_ahead()

    def track(self, colour: Floats, time: float, pose: Doubles | None) -> TrackedFrame:
        """Find the camera's motion up to a frame, whose `colour` is from `WorkingGrid.shrink`."""
        levels, boost = flow.levelled_pyramid(colour)
        if self._last is None:
            return TrackedFrame(0, time, pose, levels, boost)
        last, reference = self._last
        number, interval = last.number + 1, time - last.time
        if 0 < interval <= self._longest_gap:
            guess = self._expected_motion(last, reference, interval, pose)
            measured = last.given_pose is not None and pose is not None
            relative = tracking.track(self.lens, reference, levels, guess, measured=measured)
            if relative.agreement >= _P.min_agreement:
                gain = _damped_gain(relative.gain * last.boost / boost)
                return TrackedFrame(number, time, pose, levels, boost, relative, interval, gain)
        return TrackedFrame(number, time, pose, levels, boost)

    def update_depth(self, frame: TrackedFrame, measured: Floats | None = None) -> ReferenceFrame:
        """Find the tracked frame's depth, and make it the one to track against.

        `measured` is a sensor's, from `measured_depth.on_nodes`.
        """
        relative, given, self.sharpened = frame.relative, None, None
        if relative is None or relative.restarted:
            self.reckoning.lose_scale()
        if relative is None or self._last is None:
            reference = mapping.first_reference(frame.levels, measured)
        else:
            last, earlier = self._last
            reference = mapping.update_depth(self.lens, earlier, frame.levels, relative, measured)
            assert reference.motion is not None
            given = _between(last.given_pose, frame.given_pose)
            if reference.metres is None:
                frames = earlier, reference, relative.gain
                self.sharpened = partial(depth_edges.sharpened, self._grid, self.lens, *frames)
            turns = (
                np.linalg.norm(cv2.Rodrigues(reference.motion[:3, :3])[0]) > _P.min_lens_rotation
            )
            if (
                self._estimate
                and turns
                and (
                    camera := self._estimate.update(
                        *lens_equations(reference.points, reference.motion)
                    )
                )
            ):
                self.lens = self._grid.lens(camera)
        self.reckoning.advance(reference, frame.given_pose, given)
        self._last = frame, reference
        return reference

    def _expected_motion(
        self, last: TrackedFrame, reference: ReferenceFrame, interval: float, pose: Doubles | None
    ) -> Doubles | None:
        """The given poses' motion in scene units, or else that of a constant velocity."""
        if (guess := _between(last.given_pose, pose)) is not None:
            guess = scaled(guess, self.reckoning.scene_per_given)
        elif reference.motion is not None:
            steps = min(interval / last.interval, _P.max_extrapolation)
            guess = scaled(extrapolated(reference.motion, steps), 1 / reference.rescale)
        return guess


def _between(earlier: Doubles | None, later: Doubles | None) -> Doubles | None:
    return None if earlier is None or later is None else np.linalg.inv(later) @ earlier


def _damped_gain(measured: float) -> float:
    damping = _P.gain_damping / (1 + (np.log(measured) / _P.gain_noise) ** 2)
    return float(measured ** (1 - damping))
