"""Recall and false alarms for objects that lie mostly where the sensor does not see."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from outframe.common.arrays import Array, Mask
from outframe.common.errors import InputError
from outframe.evaluation.inputs import belonging_to, check_step
from outframe.evaluation.scoring import Case, Moment, Scores, Tallies
from outframe.expansion import default_camera
from outframe.perception.detections import (
    Corners,
    Detection,
    Found,
    Graded,
    area,
    clipped,
    iou,
    overlap,
    pixels_in,
)
from outframe.perception.percepts import ASSUMED_INTERVAL, Detector, graded_by, tracking
from outframe.view import Origin, View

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
        trackers: dict[str, Callable[[View, float, Graded], list[Detection]]] = {}
        for moment in moments:
            if moment.hole is None:
                raise InputError("Detection is scored in the hole. Say where that is with --mask.")
            is_scored, hole = moment.index % self.every == 0, moment.hole
            truth = self._truth(case, moment, labelled) if is_scored else []
            for method, attempt in moment.attempts.items():
                view = attempt.view
                # Objects are followed through every frame, unless there is nothing to follow into.
                if not (is_scored or (view and (view.origin == Origin.RECALLED.value).any())):
                    continue
                graded = graded_by(self.detector, attempt.image)
                found = {"detections": self._things(graded.sure, hole)}
                if view:
                    if method not in trackers:
                        camera = case.camera or default_camera(*hole.shape[::-1])
                        trackers[method] = tracking(camera)
                    seconds = moment.index * (case.interval or ASSUMED_INTERVAL)
                    kept = trackers[method](view, seconds, graded)
                    triples = ((it.box, it.label, it.score) for it in kept)
                    found["detections_kept"] = self._things(triples, hole)
                if is_scored:
                    attempt.tallies |= {
                        k: count_matches(truth, it, hole) for k, it in found.items()
                    }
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

    def _truth(
        self, case: Case, moment: Moment, labelled: dict[int, list[Thing]] | None
    ) -> list[Thing]:
        image = moment.truth
        if labelled is None:
            return self._things(self.detector(image), image)
        scale = np.tile(np.divide(image.shape[1::-1], case.source_size), 2)
        return [
            replace(thing, box=clipped(np.multiply(thing.box, scale).tolist(), image))
            for thing in labelled.get(moment.index, [])
        ]

    def _things(self, found: Iterable[Found], plane: Array) -> list[Thing]:
        """The surest first."""
        ranked = sorted(found, key=lambda each: -each[2])
        things = [Thing(clipped(box, plane), str(label)) for box, label, _ in ranked]
        if self.boxes is None:
            return things
        grouped = (replace(each, label=_GROUPS.get(str(each.label).lower())) for each in things)
        return [thing for thing in grouped if thing.label]


def count_matches(truth: list[Thing], found: list[Thing], hole: Mask) -> Counter[str]:
    """Give each detection in turn the free true object of its class that it overlaps most."""
    free = [thing for thing in truth if thing.label]
    ignored = [thing for thing in truth if not thing.label]
    counts = Counter(frames=1, objects=sum(_share(thing, hole) > _MOSTLY for thing in free))
    for thing in found:
        fits = [(iou(thing.box, true.box), true) for true in free if true.label == thing.label]
        fit, best = max(fits, key=lambda pair: pair[0], default=(0, thing))
        if fit >= _MIN_IOU:
            free.remove(best)
            counts["hits"] += _share(best, hole) > _MOSTLY
        elif not any(overlap(thing.box, it.box) > _MOSTLY * area(thing.box) for it in ignored):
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
