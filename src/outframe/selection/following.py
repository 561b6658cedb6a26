"""Following every object that is marked in a shot, with the corrections in its other frames."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from outframe.common.arrays import Mask
from outframe.selection.marks import Mark, Subject
from outframe.selection.shots import Spool

if TYPE_CHECKING:
    from outframe.selection.tracker import Tracker

SELECTED = "selected"  # the spool's layer with the union of all objects
_CURRENT = "current"

Start = Callable[[int, Mask], "Tracker"]
Watch = Callable[[int, Mask], None]  # is shown a frame's mask, each time that it changes


def follow_shot(
    spool: Spool,
    span: range,
    marks: Mapping[int, list[Mark]],
    start: Start,
    tick: Callable[[], None],
    watch: Watch | None = None,
) -> set[Mark]:
    """Fill the spool's `SELECTED` layer, and return the marks that had a part in it.

    `marks` are by frame, and `tick` is called for each frame of each object.
    """
    used: set[Mark] = set()
    for first in (mark for index in sorted(marks) for mark in marks[index] if mark.positive):
        if first in used:
            continue
        open_marks = {
            index: [mark for mark in here if not (mark.positive and mark in used)]
            for index, here in marks.items()
        }
        subject = Subject(first)
        _ObjectFollower(spool, span, open_marks, subject, start, tick, watch).follow()
        used |= subject.marks
        for index in span:
            union = spool.mask(SELECTED, index) | spool.pop_mask(_CURRENT, index)
            spool.put_mask(SELECTED, index, union)
    return used


@dataclass(frozen=True)
class _ObjectFollower:
    spool: Spool
    span: range
    marks: Mapping[int, list[Mark]]
    subject: Subject
    start: Start
    tick: Callable[[], None]
    watch: Watch | None

    def follow(self) -> None:
        """Go forwards, then back from the last correction, so that it holds for the whole shot."""
        first = self.subject.first.prompt.frame
        mask = self.subject.begin(self.marks[first], self.spool.shape)
        if not mask.any():
            return
        self._put(first, mask)
        self.tick()
        latest = self._sweep(first, 1)
        earliest = self._sweep(latest, -1)
        if earliest != latest:
            self._sweep(earliest, 1)

    def _sweep(self, origin: int, direction: int) -> int:
        """Track to one end of the shot. Returns the last frame with a correction new to it."""
        end = self.span[-1] if direction > 0 else self.span[0]
        ahead = range(origin + direction, end + direction, direction)
        if not ahead:
            return origin
        tracker = self.start(origin, self.spool.mask(_CURRENT, origin))
        corrected = passed = origin
        for stop in (index for index in ahead if index in self.marks or index == end):
            for index, mask in tracker.advance(stop):
                if mask.any():  # else what an earlier sweep found stands
                    self._put(index, mask)
                self.tick()
            known, tracked = len(self.subject.marks), self.spool.mask(_CURRENT, stop)
            amended = self.subject.amend(tracked, self.marks.get(stop, []))
            if amended is not tracked:
                self._put(stop, amended)
                if not amended.any():
                    self._disown(tracked, stop, passed + direction)
                    break
                tracker = self.start(stop, amended)
                corrected = stop if len(self.subject.marks) > known else corrected
            passed = stop
        return corrected

    def _disown(self, stranger: Mask, origin: int, limit: int) -> None:
        """The track ended on something else: take that out, back to where the track reached it."""
        for index, mask in self.start(origin, stranger).advance(limit):
            tracked = self.spool.mask(_CURRENT, index)
            shared = (tracked & mask).sum()
            if not shared:
                return
            rest = tracked & ~mask & (shared < 0.8 * tracked.sum())
            self._put(index, rest)
            self.tick()

    def _put(self, index: int, mask: Mask) -> None:
        self.spool.put_mask(_CURRENT, index, mask)
        if self.watch:
            self.watch(index, mask | self.spool.mask(SELECTED, index))
