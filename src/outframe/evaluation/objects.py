"""Recall and false alarms for objects that lie mostly where the sensor does not see."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from outframe.common.arrays import Image, Mask
from outframe.common.errors import InputError
from outframe.evaluation.inputs import belonging_to, check_step
from outframe.evaluation.scoring import Attempt, Case, Moment, Scores, Tallies
from outframe.perception.percepts import MAX_INVENTED, Corners, Detector, clipped, pixels_in
from outframe.view import Origin

# KITTI and COCO draw the lines between these differently, so each group is one class.
_GROUPS = dict.fromkeys(("car", "van", "truck", "bus"), "vehicle")
_GROUPS |= dict.fromkeys(("person", "pedestrian", "person_sitting", "cyclist"), "person")
_MIN_IOU = _MOSTLY = 0.5


@dataclass(frozen=True)
class Thing:
    box: Corners
    label: str | None  # None marks a region in which nothing is counted


@dataclass(frozen=True)
class Objects:
    """A meter of detection in the hole: of all detections, and of those that `perceive` keeps.

    Attributes:
        boxes: KITTI tracking labels, or a folder with such a file for each video. Without them,
            the detections in the full view stand for the truth.
        every: Score only every so many frames.
    """

    detector: Detector
    boxes: Path | None = None
    every: int = 1

    def __post_init__(self) -> None:
        check_step(self.every)

    def watch(self, case: Case, moments: Iterable[Moment]) -> Iterator[Moment]:
        file = self.boxes and belonging_to(case.video, self.boxes, shared=case.alone)
        labelled = read_kitti_labels(file) if file else None
        for moment in moments:
            if moment.hole is None:
                raise InputError("Detection is scored in the hole. Say where that is with --mask.")
            if moment.index % self.every == 0:
                if labelled is None:
                    truth = self._detect(moment.truth)
                else:
                    scale = np.tile(np.divide(moment.hole.shape[::-1], case.source_size), 2)
                    truth = [
                        replace(
                            thing, box=clipped(np.multiply(thing.box, scale).tolist(), moment.hole)
                        )
                        for thing in labelled.get(moment.index, [])
                    ]
                for attempt in moment.attempts.values():
                    self._tally(attempt, truth, moment.hole)
            yield moment

    def summary(self, tallies: Tallies) -> Scores:
        objects = tallies["detections"]["objects"]
        scores = {"unseen_objects": objects, "detection_frames": tallies["detections"]["frames"]}
        for key, ending in (("detections", ""), ("detections_kept", "_kept")):
            if key in tallies:
                counts = tallies[key]
                scores[f"unseen_recall{ending}"] = counts["hits"] / objects if objects else None
                scores[f"false_alarms{ending}"] = counts["alarms"] / counts["frames"]
        return scores

    def _detect(self, image: Image) -> list[Thing]:
        """The surest first."""
        found = sorted(self.detector(image), key=lambda each: -each[2])
        things = [Thing(clipped(box, image), str(label)) for box, label, _ in found]
        if self.boxes is None:
            return things
        grouped = (replace(each, label=_GROUPS.get(str(each.label).lower())) for each in things)
        return [thing for thing in grouped if thing.label]

    def _tally(self, attempt: Attempt, truth: list[Thing], hole: Mask) -> None:
        found = self._detect(attempt.image)
        attempt.tallies["detections"] = count_matches(truth, found, hole)
        if attempt.view:
            invented = attempt.view.origin == Origin.INVENTED.value
            kept = [thing for thing in found if _share(thing, invented) <= MAX_INVENTED]
            attempt.tallies["detections_kept"] = count_matches(truth, kept, hole)


def count_matches(truth: list[Thing], found: list[Thing], hole: Mask) -> Counter[str]:
    """Give each detection in turn the free true object of its class that it overlaps most."""
    free = [thing for thing in truth if thing.label]
    ignored = [thing for thing in truth if not thing.label]
    counts = Counter(frames=1, objects=sum(_share(thing, hole) > _MOSTLY for thing in free))
    for thing in found:
        fits = [(_iou(thing, true), true) for true in free if true.label == thing.label]
        fit, best = max(fits, key=lambda pair: pair[0], default=(0, thing))
        if fit >= _MIN_IOU:
            free.remove(best)
            counts["hits"] += _share(best, hole) > _MOSTLY
        elif not any(_overlap(thing, region) > _MOSTLY * _area(thing) for region in ignored):
            counts["alarms"] += _share(thing, hole) > _MOSTLY
    return counts


def read_kitti_labels(path: Path) -> dict[int, list[Thing]]:
    """The boxes by frame. DontCare, Misc and Tram become regions in which nothing is counted."""
    things = defaultdict(list)
    try:
        lines = path.read_text("utf-8-sig", "replace").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give KITTI labels.") from error
    for number, fields in enumerate(map(str.split, lines), start=1):
        if not fields:
            continue
        try:
            left, top, right, bottom = np.asarray_chkfinite(fields[6:10], float).tolist()
            thing = Thing((left, top, right, bottom), _GROUPS.get(fields[2].lower()))
            things[int(fields[0])].append(thing)
        except ValueError as error:
            raise InputError(
                f"Line {number} of {path} is no KITTI tracking label. Give frame, track, type, "
                "truncation, occlusion, angle, left, top, right and bottom."
            ) from error
    return dict(things)


def _share(thing: Thing, where: Mask) -> float:
    part = pixels_in(thing.box, where)
    return float(part.mean()) if part.size else 0.0


def _area(thing: Thing) -> float:
    return _overlap(thing, thing)


def _overlap(one: Thing, other: Thing) -> float:
    a, b = one.box, other.box
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)


def _iou(one: Thing, other: Thing) -> float:
    shared = _overlap(one, other)
    return shared and shared / (_area(one) + _area(other) - shared)
