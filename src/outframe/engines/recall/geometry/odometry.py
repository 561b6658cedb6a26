"""Tracking a stream of frames: their timing, given poses, cuts, exposure and an unknown lens."""

from dataclasses import dataclass

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.engines.base import Canvas
from outframe.engines.recall.geometry import tracking
from outframe.engines.recall.geometry.autocalibration import LensEstimate
from outframe.engines.recall.geometry.egomotion import lens_system
from outframe.engines.recall.geometry.grid import Layout
from outframe.motion import flow

_LEAST_AGREEMENT = 0.25


@dataclass(frozen=True)
class Sighting:
    """A frame, and how it relates to the one before."""

    number: int
    time: float
    pose: Doubles | None
    levels: list[Floats]
    boost: float  # by which its grey levels were multiplied
    link: tracking.Link | None = None  # None at the start, after a cut, and when tracking is lost
    interval: float = np.inf  # seconds since the linked frame
    gain: float = 1.0  # its exposure over the linked frame's


class Odometer:
    """Call `sight` and then `settle` for each frame."""

    def __init__(self, layout: Layout, canvas: Canvas) -> None:
        self._layout, self._longest_gap = layout, canvas.max_age
        self.lens = layout.lens(canvas.camera)
        self._estimate = None if canvas.calibrated else LensEstimate(canvas.camera)
        self._last: tuple[Sighting, tracking.Track] | None = None
        self._travel = np.zeros(2)  # recent distance covered, in the track's unit and the poses'

    def sight(self, colour: Floats, time: float, pose: Doubles | None) -> Sighting:
        """Find the camera's motion up to this frame."""
        levels, boost = flow.levelled_pyramid(colour)
        if self._last is None:
            return Sighting(0, time, pose, levels, boost)
        last, track = self._last
        number, interval = last.number + 1, time - last.time
        if 0 < interval <= self._longest_gap:
            guess = self._expected_motion(last, track, interval, pose)
            link = tracking.link(
                self.lens, track, levels, guess, measured=last.pose is not None and pose is not None
            )
            if link.agreement >= _LEAST_AGREEMENT:
                gain = _exposure_change(link.gain * last.boost / boost)
                return Sighting(number, time, pose, levels, boost, link, interval, gain)
        return Sighting(number, time, pose, levels, boost)

    def settle(self, sighting: Sighting) -> tracking.Track:
        """Measure the sighted frame's depth, and make it the one to track from."""
        link = sighting.link
        if link is None or link.restarted:
            self._travel[:] = 0
        if link is None or self._last is None:
            track = tracking.first_track(sighting.levels)
        else:
            last, earlier = self._last
            track = tracking.advance(self.lens, earlier, sighting.levels, link)
            assert track.motion is not None
            if (given := _between(last.pose, sighting.pose)) is not None:
                distances = np.linalg.norm([track.motion[:3, 3], given[:3, 3]], axis=1)
                self._travel = 0.8 * self._travel + distances
            self._travel[0] /= track.rescale
            if self._estimate and (
                camera := self._estimate.update(lens_system(track.points, track.motion))
            ):
                self.lens = self._layout.lens(camera)
        self._last = sighting, track
        return track

    def _expected_motion(
        self, last: Sighting, track: tracking.Track, interval: float, pose: Doubles | None
    ) -> Doubles | None:
        if (guess := _between(last.pose, pose)) is not None:
            guess[:3, 3] *= self._travel[0] / (self._travel[1] + 1e-12)
        elif track.motion is not None:
            steps, guess = min(interval / last.interval, 30), np.eye(4)
            guess[:3, :3] = cv2.Rodrigues(cv2.Rodrigues(track.motion[:3, :3])[0] * steps)[0]
            guess[:3, 3] = track.motion[:3, 3] * steps / track.rescale
        return guess


def _between(earlier: Doubles | None, later: Doubles | None) -> Doubles | None:
    return None if earlier is None or later is None else np.linalg.inv(later) @ earlier


def _exposure_change(measured: float) -> float:
    """Small readings are partly vignetting and noise, which would add up over many frames."""
    return float(measured ** (1 - 0.5 / (1 + (np.log(measured) / 0.06) ** 2)))
