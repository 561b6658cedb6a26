"""Bridging the frame or two in which a tracker or a segmenter loses an object."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, repeat

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Mask, white_level
from outframe.common.boxes import Box
from outframe.media.clip import Clip

log = logging.getLogger(__name__)

_LONGEST = 2  # frames of a drop-out; what is gone for longer has left
HISTORY = _LONGEST + 1  # earlier frames on which a frame's bridge depends
_DIP = 0.95  # of the masked area on either side, below which objects are looked for
_REMNANT = 0.3  # of an object, with less of which it counts as lost
_VANISHED = 0.08  # of white: the mean change in its place that means an object is gone
_MOST_OBJECTS = 16
_MOST_WARNINGS = 20


@dataclass
class Bridge:
    """Mends the masks of one source, called `name`, and warns once of each frame that it mends.

    `clip` is what the masks are for. It tells a thing that blinks on the spot from a lost one.
    """

    name: str
    clip: Clip | None = None
    _told: set[int] = field(default_factory=set)

    def across(self, masks: Iterable[Mask], first: int = 0) -> Iterator[Mask]:
        """Yield `masks`, which begin at frame `first`, with lost objects put back."""
        window: deque[_Matte | None] = deque([None] * HISTORY, HISTORY + 1 + _LONGEST)
        mattes = (_Matte(mask, int(np.count_nonzero(mask))) for mask in masks)
        for number, newest in enumerate(chain(mattes, repeat(None, _LONGEST)), first - _LONGEST):
            window.append(newest)
            if len(window) == window.maxlen and (now := window[HISTORY]):
                lost = [
                    crossing.covering(step, now.mask.shape)
                    for crossing, step in _lost_objects(list(window))
                    if not self._blinks(crossing, number - step, number)
                ]
                if lost:
                    self._tell(number)
                yield np.logical_or.reduce([now.mask, *lost]) if lost else now.mask

    def _blinks(self, crossing: "_Crossing", before: int, number: int) -> bool:
        """Whether a still object that frame `before` shows is really gone in frame `number`."""
        last = crossing.last
        if self.clip is None or _length(crossing.next.centre - last.centre) >= 1:
            return False
        (left, top), (height, width) = last.corner.astype(int).tolist(), last.shape.shape
        frames = islice(self.clip.frames_from(before), number - before + 1)
        images = [frame.rgb(Box(left, top, left + width, top + height)) for frame in frames]
        change = cv2.absdiff(images[0], images[-1])[last.shape].mean()
        return bool(change > _VANISHED * white_level(images[0]))

    def _tell(self, number: int) -> None:
        if number not in self._told and len(self._told) < _MOST_WARNINGS:
            self._told.add(number)
            log.warning(
                "%s drops out in frame %d, counted from 0. It is bridged from the frames around.%s",
                self.name,
                number,
                " So are any more, without a word." * (len(self._told) == _MOST_WARNINGS),
            )


@dataclass(frozen=True)
class _Object:
    shape: Mask  # cut to its bounding box
    corner: Doubles  # x and y, as is `centre`
    centre: Doubles
    area: int
    at_edge: bool


@dataclass
class _Matte:
    mask: Mask
    area: int

    @cached_property
    def objects(self) -> list[_Object]:
        return list(_objects_in(self.mask))

    def nearest(self, place: Doubles, area: int, most: float = 4) -> _Object | None:
        """The object nearest to `place`, of those from a quarter to `most` times `area`."""
        alike = (each for each in self.objects if 1 / 4 < each.area / area < most)
        return min(alike, key=lambda each: _length(each.centre - place), default=None)


def _objects_in(mask: Mask) -> Iterator[_Object]:
    """The largest. Pieces that lie close together, such as letters, are one object."""
    reach = np.ones((max(mask.shape) // 100 * 2 + 1,) * 2, np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(mask.view(np.uint8), reach))
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_OBJECTS]:
        x, y, width, height, _ = stats[label]
        box = np.s_[y : y + height, x : x + width]
        shape, corner = mask[box] & (labels[box] == label), np.array([x, y], float)
        points = np.argwhere(shape)[:, ::-1] + corner
        at_edge = (points == 0).any() or (points + 1 == mask.shape[::-1]).any()
        yield _Object(shape, corner, points.mean(axis=0), len(points), bool(at_edge))


def _lost_objects(window: list[_Matte | None]) -> Iterator[tuple["_Crossing", int]]:
    """The objects that `window[HISTORY]` lacks, and how many frames ago each was last seen."""
    for length in range(1, _LONGEST + 1):
        for start in range(HISTORY - length + 1, HISTORY + 1):
            earlier, before, *between, after = window[start - 2 : start + length + 1]
            gap = [matte for matte in between if matte]
            if before is None or after is None:
                continue
            usual, most = min(before.area, after.area), max(matte.area for matte in gap)
            if most >= _DIP * usual:
                continue
            for last in before.objects:
                track = _track(last, earlier, after, length + 1)
                # A mask that only jumps aside loses no area.
                if track and usual - most > track.area / 2 and track.is_lost_in(gap):
                    yield track, HISTORY - start + 1


@dataclass(frozen=True)
class _Crossing:
    """An object in two frames that are `steps` apart, and how far it may stray from a line."""

    last: _Object
    next: _Object
    steps: int
    margin: int

    @property
    def area(self) -> int:
        return min(self.last.area, self.next.area)

    def covering(self, step: int, shape: tuple[int, ...]) -> Mask:
        """Both outlines and the margin, where the object is `step` frames after `last`."""
        place = self.last.centre + (self.next.centre - self.last.centre) * step / self.steps
        mask = np.zeros(shape, bool)
        for each in (self.last, self.next):
            shift = np.c_[np.eye(2), np.round(each.corner + place - each.centre)]
            mask |= cv2.warpAffine(each.shape.view(np.uint8), shift, shape[::-1]) > 0
        distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        return distance <= self.margin

    def is_lost_in(self, gap: list[_Matte]) -> bool:
        found = (
            each.mask & self.covering(step, each.mask.shape) for step, each in enumerate(gap, 1)
        )
        return all(np.count_nonzero(each) < _REMNANT * self.area for each in found)


def _track(last: _Object, earlier: _Matte | None, after: _Matte, steps: int) -> _Crossing | None:
    """None if the object was leaving the picture, or what comes `after` is too far to be it."""
    previous = earlier.nearest(last.centre, last.area, math.inf) if earlier else None
    if previous and last.at_edge and last.area < 0.7 * previous.area:
        return None
    velocity = last.centre - previous.centre if previous else np.zeros(2)
    expected, size = last.centre + steps * velocity, max(last.shape.shape)
    stride = max(0.75 * size, 0 if previous else max(after.mask.shape) / 10)
    for place, reach in ((expected, size), (last.centre, stride * steps)):
        if (found := after.nearest(place, last.area)) and _length(found.centre - place) <= reach:
            mean = (found.centre - last.centre) / steps
            swerve = min(_length(velocity - mean), size / 2) if previous else 0
            return _Crossing(last, found, steps, round(_length(mean) / 4 + swerve))
    return None


def _length(vector: Doubles) -> float:
    return float(np.hypot(*vector))
