"""Following objects out of the sensor's view, with Stone Soup's Kalman filter and assignment.

Each side of a box has a place and a speed. Before they are predicted, the box is moved as the
camera's own motion would move a still object at its depth, as in BoT-SORT (Aharon et al., 2022)
but with parallax. Only what a sensor sees starts a track, or has a say in its class.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.detection import Detection as Measurement
from stonesoup.types.detection import MissedDetection
from stonesoup.types.hypothesis import SingleDistanceHypothesis
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

from outframe.cameras import Camera
from outframe.common.arrays import Doubles
from outframe.perception.detections import (
    Corners,
    Detection,
    area,
    clipped,
    iou,
    pixels_in,
    range_of,
    traced,
)
from outframe.view import Origin, View


@dataclass(frozen=True)
class TrackParameters:
    # Variances are in units of that of a side detected on a sensor's pixels, as only ratios count.
    # Such a side is off by some 3% of its box.
    acceleration_noise: float = 300  # per second cubed: in a second, half a box a second
    first_speed_variance: float = 1000  # per second squared: a box a second
    filled_variance: float = 4  # of a side detected on filled pixels
    min_iou: float = 0.3  # between a prediction and its detection, as in SORT
    min_iou_relabelled: float = 0.5  # if the detection has another class
    duplicate_iou: float = 0.6  # past which two boxes of a class in the fill are one object
    min_sighted: float = 0.25  # share of a box on a sensor's pixels: the nose of an arriving car
    min_sightings: int = 3  # before an object is believed where no sensor sees it, as in SORT
    min_sightings_to_predict: int = 5  # by then its speed is known
    max_predictions: int = 2  # frames in a row; later boxes are more often wrong than right
    min_remainder: float = 0.3  # of its last detected area, below which an object has left
    max_missed_seconds: float = 0.5  # for which an undetected object keeps its identity
    max_gap_seconds: float = 3  # between two frames: as long as the engine remembers


_P = TrackParameters()
_SIDES = slice(0, None, 2)  # of the state; the speeds lie between them
_MOSTLY = 0.5


@dataclass(eq=False)
class _ObjectTrack:
    id: int
    state: Any
    last: Detection
    votes: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    sightings: int = 0
    misses: int = 0
    sighted_at: float = 0
    detected_at: float = 0
    distance: float = np.inf  # in the unit of the last view's depth

    @property
    def sides(self) -> Doubles:
        return np.asarray(self.state.state_vector, float)[_SIDES, 0]


class ObjectTracker:
    """Gives the detections in one camera's views an identity. `camera` is the canvas's."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._ids = camera, count(1)
        self._tracks: list[_ObjectTrack] = []
        self._seconds = self._start = -np.inf
        self._pose: Doubles | None = None
        motion = [ConstantVelocity(_P.acceleration_noise)] * 4
        self._predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel(motion))
        self._updater = KalmanUpdater(_observing(1))

    def step(self, view: View, seconds: float, detections: list[Detection]) -> list[Detection]:
        """The objects in this view, oldest first. In the fill, only those that a sensor saw."""
        if not 0 < seconds - self._seconds <= _P.max_gap_seconds:
            self._tracks, self._start = [], seconds
        self._seconds, now = seconds, datetime.min + timedelta(seconds=seconds - self._start)
        self._predict(view, now)
        matches = self._match(view, now, detections)
        for detection in detections:
            is_new = not any(detection is it for it in matches.values())
            if is_new and _sighted(view, detection.box) >= _P.min_sighted:
                matches[self._begin(now, detection)] = detection
        for track in self._tracks:
            self._note(track, view, matches.get(track))
        self._tracks = [
            it for it in self._tracks if seconds - it.detected_at <= _P.max_missed_seconds
        ]
        return self._objects(view)

    def _predict(self, view: View, now: datetime) -> None:
        before, self._pose = self._pose, view.pose
        if before is not None and view.pose is not None and view.tracking:
            motion = np.linalg.inv(view.pose) @ before
            for track in self._tracks:
                sides, track.distance = _carried(track.sides, track.distance, motion, self._camera)
                track.state.state_vector[_SIDES, 0] = sides
        # One that has passed the lens has no image.
        self._tracks = [track for track in self._tracks if np.isfinite(track.sides).all()]
        for track in self._tracks:
            track.state = _plain(self._predictor.predict(track.state, now))

    def _match(
        self, view: View, now: datetime, detections: list[Detection]
    ) -> dict[_ObjectTrack, Detection]:
        """Assign detections to tracks, and correct the tracks by them."""
        measurements = [Measurement(it.box, now, metadata={"found": it}) for it in detections]

        def hypothesise(track: _ObjectTrack, *_: object) -> list[Any]:
            expected, missed = (
                clipped(track.sides.tolist(), view.origin),
                MissedDetection(timestamp=now),
            )
            hypotheses = [SingleDistanceHypothesis(track.state, missed, 1 - _P.min_iou)]
            for detection, measurement in zip(detections, measurements, strict=True):
                fit = iou(expected, detection.box)
                if fit > (_P.min_iou if detection.label in track.votes else _P.min_iou_relabelled):
                    hypotheses.append(SingleDistanceHypothesis(track.state, measurement, 1 - fit))
            return hypotheses

        assignment = GNNWith2DAssignment(SimpleNamespace(hypothesise=hypothesise))
        matches = {}
        for track, hypothesis in assignment.associate(self._tracks, measurements, now).items():
            if hypothesis:
                found = matches[track] = hypothesis.measurement.metadata["found"]
                variance = found.seen + (1 - found.seen) * _P.filled_variance
                hypothesis.measurement.measurement_model = _observing(variance)
                track.state = _plain(self._updater.update(hypothesis))
        return matches

    def _begin(self, now: datetime, detection: Detection) -> _ObjectTrack:
        vector = np.column_stack([detection.box, np.zeros(4)]).ravel()
        state = GaussianState(vector, np.diag([1.0, _P.first_speed_variance] * 4), now)
        self._tracks.append(_ObjectTrack(next(self._ids), state, detection))
        return self._tracks[-1]

    def _note(self, track: _ObjectTrack, view: View, found: Detection | None) -> None:
        if found is None:
            track.misses += 1
            return
        track.last, track.detected_at, track.misses = found, self._seconds, 0
        track.distance = range_of(view, self._camera, found.box) or track.distance
        if _sighted(view, found.box) >= _P.min_sighted:
            track.votes[found.label] += found.score
            track.sightings, track.sighted_at = track.sightings + 1, self._seconds

    def _objects(self, view: View) -> list[Detection]:
        objects: list[Detection] = []
        for track in sorted(self._tracks, key=lambda it: (it.misses, -it.sightings)):
            if (shown := self._shown(track, view)) is None:
                continue
            label = max(track.votes, key=track.votes.__getitem__)
            if shown is track.last or not any(
                it.label == label and iou(it.box, shown.box) > _P.duplicate_iou for it in objects
            ):
                since, missed = self._seconds - track.sighted_at, track.misses > 0
                objects.append(
                    replace(shown, label=label, id=track.id, last_seen=since, predicted=missed)
                )
        return sorted(objects, key=lambda it: it.id or 0)

    def _shown(self, track: _ObjectTrack, view: View) -> Detection | None:
        """Where a sensor sees, the detector is trusted. In the fill, the filter is."""
        last = track.last
        if not track.misses and _sighted(view, last.box) >= _MOSTLY:
            return last
        filtered = traced(view, self._camera, track.sides.tolist(), last.label, last.score)
        if filtered is None:
            return None
        if not track.misses:
            is_believed = track.sighted_at == self._seconds or track.sightings >= _P.min_sightings
        else:
            is_believed = (
                track.misses <= _P.max_predictions
                and track.sightings >= _P.min_sightings_to_predict
                and area(filtered.box) >= _P.min_remainder * area(last.box)
                and _sighted(view, filtered.box) < _MOSTLY
            )
        return filtered if is_believed else None


def _observing(variance: float) -> Any:
    return LinearGaussian(8, range(8)[_SIDES], variance * np.eye(4))


def _plain(state: Any) -> Any:
    """Stone Soup's predictions and updates hold on to all the states before them."""
    return GaussianState(state.state_vector.copy(), state.covar, state.timestamp)


def _sighted(view: View, box: Corners) -> float:
    """The share of a box that a sensor sees now: this one, or in a rig another."""
    origin, age = pixels_in(box, view.origin), pixels_in(box, view.age)
    return float(np.mean((origin != Origin.INVENTED.value) & (age == 0)))


def _carried(
    sides: Doubles, distance: float, motion: Doubles, camera: Camera
) -> tuple[Doubles, float]:
    """The box and the distance of a still object, after the camera's motion."""
    left, top, right, bottom = sides - 0.5
    x, y = (left + right) / 2, (top + bottom) / 2
    rays = camera.unproject([(left, y), (x, top), (right, y), (x, bottom), (x, y)])
    points = rays @ motion[:3, :3].T + motion[:3, 3] / distance
    moved = camera.project(points)[range(4), [0, 1, 0, 1]] + 0.5
    return moved, distance * float(np.linalg.norm(points[-1]))
