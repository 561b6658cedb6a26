"""Following objects out of the sensor's view.

Only what a sensor sees starts a track, or has a say in its class. As in ByteTrack (Zhang et al.,
2022), weak detections are matched last, and only carry an object on: the fill lowers scores.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.types.detection import Detection as Measurement
from stonesoup.types.detection import MissedDetection
from stonesoup.types.hypothesis import SingleDistanceHypothesis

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
from outframe.perception.kalman import BoxFilter
from outframe.view import Origin, View


@dataclass(frozen=True)
class TrackParameters:
    min_iou: float = 0.3  # between a prediction and its detection, as in SORT
    min_iou_in_doubt: float = 0.5  # if the detection is weak, or has another class
    duplicate_iou: float = 0.6  # past which two boxes in the fill are one object
    min_sighted: float = 0.25  # share of a box on a sensor's pixels: the nose of an arriving car
    min_sightings: int = 3  # before an object is believed where no sensor sees it, as in SORT
    min_sightings_to_predict: int = 5  # by then its speed is known
    max_predictions: int = 2  # frames in a row; later boxes are more often wrong than right
    min_remainder: float = 0.3  # of its last detected area, below which an object has left
    edge_px: float = 3  # an object that is lost this close to the canvas's edge has left
    max_missed_seconds: float = 0.5  # for which an undetected object keeps its identity
    max_gap_seconds: float = 3  # between two frames: as long as the engine remembers


_P = TrackParameters()
_MOSTLY = 0.5


@dataclass(eq=False)
class _ObjectTrack:
    id: int
    filter: BoxFilter
    last: Detection
    is_weak: bool = False  # its last detection
    votes: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    sightings: int = 0
    misses: int = 0
    sighted_at: float = 0
    detected_at: float = 0

    @property
    def is_confirmed(self) -> bool:
        return self.sightings >= _P.min_sightings


class ObjectTracker:
    """Gives the detections in one camera's views an identity. `camera` is the canvas's."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._ids = camera, count(1)
        self._tracks: list[_ObjectTrack] = []
        self._seconds = self._start = -np.inf
        self._pose: Doubles | None = None

    def step(
        self, view: View, seconds: float, sure: list[Detection], weak: list[Detection]
    ) -> list[Detection]:
        """The objects in this view, oldest first. In the fill, only those that a sensor saw."""
        if not 0 < seconds - self._seconds <= _P.max_gap_seconds:
            self._tracks, self._start = [], seconds
        self._seconds, now = seconds, datetime.min + timedelta(seconds=seconds - self._start)
        self._predict(view, now)
        # Confirmed tracks choose first, or a double detection would take an object's identity.
        confirmed = [track for track in self._tracks if track.is_confirmed]
        matches = _match(confirmed, sure, view, _P.min_iou)
        free = [found for found in sure if found not in matches.values()]
        tentative = [track for track in self._tracks if not track.is_confirmed]
        matches |= _match(tentative, free, view, _P.min_iou)
        left_over = [track for track in self._tracks if track not in matches]
        weak_matches = _match(left_over, weak, view, _P.min_iou_in_doubt)
        for track in self._tracks:
            track.misses += 1
            if found := matches.get(track) or weak_matches.get(track):
                track.filter.update(found.box, range_of(view, self._camera, found.box))
                self._note(track, view, found, is_weak=track in weak_matches)
        for found in sure:
            if found not in matches.values() and _sighted(view, found.box) >= _P.min_sighted:
                begun = BoxFilter(found.box, range_of(view, self._camera, found.box), now)
                self._tracks.append(_ObjectTrack(next(self._ids), begun, found))
                self._note(self._tracks[-1], view, found, is_weak=False)
        self._tracks = [
            it for it in self._tracks if seconds - it.detected_at <= _P.max_missed_seconds
        ]
        return self._objects(view)

    def _predict(self, view: View, now: datetime) -> None:
        before, self._pose = self._pose, view.pose
        for track in self._tracks:
            if before is not None and view.pose is not None and view.tracking:
                track.filter.carry(np.linalg.inv(view.pose) @ before, self._camera)
            else:  # the engine starts afresh, with another unit
                track.filter.forget_distance()
        # One that has passed the lens has no image.
        self._tracks = [track for track in self._tracks if np.isfinite(track.filter.sides).all()]
        for track in self._tracks:
            track.filter.predict(now)

    def _note(self, track: _ObjectTrack, view: View, found: Detection, *, is_weak: bool) -> None:
        track.last, track.is_weak = found, is_weak
        track.detected_at, track.misses = self._seconds, 0
        if _sighted(view, found.box) >= _P.min_sighted:
            track.sighted_at = self._seconds
            if not is_weak:
                track.votes[found.label] += found.score
                track.sightings += 1

    def _objects(self, view: View) -> list[Detection]:
        objects: list[Detection] = []
        for track in sorted(self._tracks, key=lambda it: (it.misses, it.is_weak, -it.sightings)):
            if (shown := self._shown(track, view)) is None:
                continue
            label = max(track.votes, key=track.votes.__getitem__)
            if shown is track.last or not any(
                it.label in track.votes and iou(it.box, shown.box) > _P.duplicate_iou
                for it in objects
            ):
                since, missed = self._seconds - track.sighted_at, track.misses > 0
                objects.append(
                    replace(shown, label=label, id=track.id, last_seen=since, predicted=missed)
                )
        return sorted(objects, key=lambda it: it.id or 0)

    def _shown(self, track: _ObjectTrack, view: View) -> Detection | None:
        """Where a sensor sees, the detector is trusted. In the fill, the filter is."""
        last, is_sure = track.last, not (track.misses or track.is_weak)
        if is_sure and _sighted(view, last.box) >= _MOSTLY:
            return last
        if not track.is_confirmed:
            return None
        filtered = traced(view, self._camera, track.filter.sides.tolist(), last.label, last.score)
        if filtered is None or is_sure:
            return filtered
        if _sighted(view, filtered.box) >= _MOSTLY:
            return None
        return filtered if not track.misses or self._may_predict(track, filtered.box) else None

    def _may_predict(self, track: _ObjectTrack, box: Corners) -> bool:
        """Not if it faded out, or went over the canvas's edge."""
        left, top, right, bottom = track.last.box
        room = min(left, top, self._camera.width - right, self._camera.height - bottom)
        return (
            track.misses <= _P.max_predictions
            and track.sightings >= _P.min_sightings_to_predict
            and not track.is_weak
            and room > _P.edge_px
            and area(box) >= _P.min_remainder * area(track.last.box)
        )


def _match(
    tracks: list[_ObjectTrack], detections: list[Detection], view: View, min_iou: float
) -> dict[_ObjectTrack, Detection]:
    """The assignment with the most overlap."""
    found = {Measurement(it.box): it for it in detections}

    def hypothesise(track: _ObjectTrack, *_: object) -> list[Any]:
        expected = clipped(track.filter.sides.tolist(), view.origin)
        hypotheses = [SingleDistanceHypothesis(None, MissedDetection(), 1 - min_iou)]
        for measurement, detection in found.items():
            fit = iou(expected, detection.box)
            if fit > (min_iou if detection.label in track.votes else _P.min_iou_in_doubt):
                hypotheses.append(SingleDistanceHypothesis(None, measurement, 1 - fit))
        return hypotheses

    assignment = GNNWith2DAssignment(SimpleNamespace(hypothesise=hypothesise))
    chosen = assignment.associate(tracks, list(found), None)
    return {track: found[it.measurement] for track, it in chosen.items() if it}


def _sighted(view: View, box: Corners) -> float:
    """The share of a box that a sensor sees now: this one, or in a rig another."""
    origin, age = pixels_in(box, view.origin), pixels_in(box, view.age)
    return float(np.mean((origin != Origin.INVENTED.value) & (age == 0)))
