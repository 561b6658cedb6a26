"""Telling overlays from the scene, by what they did and where they are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from outframe.common.boxes import Box
from outframe.engines.unblending import hull
from outframe.overlays.geometry import gaps, padded, share_inside
from outframe.overlays.marks import StandingMark
from outframe.overlays.tracks import Ending, TextLine

# Seconds that a line must stand still, if it...
_ALONE = 0.2  # ...comes or goes by itself
_OUTLASTING = 0.3  # ...stays while the scene moves on
_SLIDING = 1.0  # ...does that, but slides in or out
_PLACED = 0.5  # ...only lies where overlays do, from cut to cut
_LASTING = 3.0  # ...or, in a corner, for this long
_FOLLOWED = 2.5  # s that a mark without text must stand, away from the corners
_TOGETHER = 0.2  # s within which the lines of one caption come and go
_CLEAN = 0.5  # s from a caption to a frame without it, unless the next comes sooner
_LONGEST_SUBTITLE = 20.0  # s

# Shares of the frame.
_CENTRED = 0.04  # from the middle
_EDGE_ROWS = 0.25  # at the top and the bottom, where subtitles and logos go
_CORNER = 0.3  # at each side, that holds a logo's middle...
_INSET = 0.14  # ...which begins within this of both sides of its corner
_WIDEST_LOGO = 0.42

_SAME = 0.7  # the share of each of two boxes that the other covers, if they are one
_BACKING = 0.8  # heights around a line that may belong to it


@dataclass(frozen=True)
class Candidate:
    """What may be an overlay.

    Attributes:
        lines: The boxes of its text, if it has any.
        frames: In which it was seen. It may show in more.
        is_subtitle: Whether it is placed and timed like one.
        is_logo: Likewise. It may be neither.
        is_proven: Whether it did what the scene cannot. If not, only its place speaks for it.
        is_edited: Whether its letters change in place, as a clock's do.
        is_faint: Whether no single frame showed it. Then it must prove to be translucent.
        clean: Frames just before and after it, in which nothing was seen in its place.
    """

    box: Box
    lines: tuple[Box, ...]
    frames: range
    is_subtitle: bool = False
    is_logo: bool = False
    is_proven: bool = True
    is_edited: bool = False
    is_faint: bool = False
    clean: tuple[int, ...] = ()


@dataclass(frozen=True)
class Judge:
    """For thumbnails of `size`. What stands still `within` a box is taken to be an overlay."""

    size: tuple[int, int]
    rate: float
    frame_count: int
    within: Box | None = None

    def candidates(
        self, lines: list[TextLine], marks: list[StandingMark], faint: list[StandingMark]
    ) -> list[Candidate]:
        lines = [it for it in lines if self._is_within(it.box)]
        usual = {it.box for it in lines if self._is_proven(it) and self._is_centred(it.box)}
        captions = [it for block in self._blocks(lines) if (it := self._caption(block, usual))]
        found = _joined(captions)
        texts = [it for it in found if not it.is_logo]
        marks = [
            it
            for it in marks
            if self._is_within(it.box) and not any(self._explains(each, it) for each in texts)
        ]
        shapes = [
            Candidate(it.box, (), it.frames, is_logo=True)
            for it in marks
            if it.outlasts_scene or self.within
        ]
        found = [it for it in _joined([*found, *shapes]) if it.lines or self._is_no_subject(it)]
        found += [
            Candidate(it.box, (it.box,), it.frames, is_logo=True, is_proven=False)
            for it in marks
            if self._is_lettered_corner(it, lines, found)
        ]
        logos = [it for it in found if it.is_logo]
        found += [
            each for it in marks if not it.outlasts_scene for each in self._other_looks(it, logos)
        ]
        found = _with_faint(found, (it for it in faint if self._is_within(it.box)))
        if self.within and not found:
            found = [Candidate(self.within, (), range(self.frame_count), is_logo=True)]
        found.sort(key=lambda it: (it.frames.start, it.box.top, it.box.left))
        return list(self._with_clean_frames(found))

    def _is_no_subject(self, mark: Candidate) -> bool:
        """What a camera follows stands still too, but not for long, and not in a corner."""
        is_long = len(mark.frames) >= min(_FOLLOWED * self.rate, _SAME * self.frame_count)
        return bool(self.within) or is_long or self._is_in_corner(mark.box)

    def _is_lettered_corner(
        self, mark: StandingMark, lines: list[TextLine], found: list[Candidate]
    ) -> bool:
        """Whether it is a new logo by its place alone, with letters too ornate to be plain."""
        return (
            len(mark.frames) >= max(_LASTING * self.rate, _SAME * self.frame_count)
            and self._is_in_corner(mark.box)
            and any(share_inside(it.box, mark.box) > _SAME for it in lines)
            and all(max(gaps(it.box, mark.box)) >= 0 for it in found)
        )

    def _other_looks(self, mark: StandingMark, logos: list[Candidate]) -> Iterator[Candidate]:
        """Over a very different scene, other parts of a logo show, and it must be learned again."""
        if not any(_is_same_place(mark.box, it.box) for it in logos):
            return
        known = [it.frames for it in logos if share_inside(it.box, mark.box) > _SAME]
        start = mark.frames.start
        for frames in [*sorted(known, key=lambda it: it.start), range(mark.frames.stop, 0)]:
            if len(gap := range(start, min(frames.start, mark.frames.stop))) >= _PLACED * self.rate:
                yield Candidate(mark.box, (), gap, is_logo=True)
            start = max(start, frames.stop)

    def _with_clean_frames(self, found: list[Candidate]) -> Iterator[Candidate]:
        starts, stops = (
            np.array([(it.frames.start, it.frames.stop) for it in found]).reshape(-1, 2).T
        )
        most = round(_CLEAN * self.rate)
        for own in found:
            start, stop = own.frames.start, own.frames.stop
            near = np.flatnonzero((stops > start - 2 * most) & (starts < stop + 2 * most))
            others = [
                found[it].frames
                for it in near
                if found[it] is not own and max(gaps(found[it].box, own.box)) < 0
            ]
            before = start - max(
                [-1, start - 2 * most, *(it.stop - 1 for it in others if it.start < start)]
            )
            after = (
                min(
                    [
                        self.frame_count,
                        stop + 2 * most,
                        *(it.start for it in others if it.stop > stop),
                    ]
                )
                - stop
                + 1
            )
            clean = [start - before // 2] * (before > 2) + [stop - 1 + after // 2] * (after > 2)
            yield replace(own, clean=tuple(clean))

    def _is_within(self, box: Box) -> bool:
        return self.within is None or share_inside(box, self.within) > 0.5

    def _blocks(self, lines: list[TextLine]) -> list[list[TextLine]]:
        """Lines that lie together, and come and go together."""
        slack, blocks = _TOGETHER * self.rate, list[list[TextLine]]()
        recent = 0  # the blocks before this began too early to take another line
        for line in sorted(lines, key=lambda it: it.frames.start):
            while (
                recent < len(blocks) and blocks[recent][0].frames.start < line.frames.start - slack
            ):
                recent += 1
            near = [it for it in blocks[recent:] if any(_go_together(line, o, slack) for o in it)]
            for block in near[1:]:
                near[0] += block
                blocks.remove(block)
            near[0].append(line) if near else blocks.append([line])
        return blocks

    def _caption(self, block: list[TextLine], usual: set[Box]) -> Candidate | None:
        """`usual` are the places of proven subtitles."""
        proven = [it for it in block if self._is_proven(it) or self._is_next(it, usual)]
        if proven:
            lines = [it for it in block if it in proven or it.is_plain]
        else:
            lines = [it for it in block if self._is_placed(it, block)]
        if not lines:
            return None
        start = max(it.frames.start for it in lines)
        frames = range(start, max(min(it.frames.stop for it in lines), start + 1))
        box, is_brief = hull(it.box for it in lines), len(frames) < _LONGEST_SUBTITLE * self.rate
        is_subtitle = is_brief and self._is_centred(box)
        is_logo = not is_subtitle and (self._is_in_corner(box) or not is_brief)
        boxes = tuple(it.box for it in lines)
        is_edited = any(Ending.EDITED in it.endings for it in lines)
        is_proven = bool(proven or self.within)
        return Candidate(box, boxes, frames, is_subtitle, is_logo, is_proven, is_edited)

    def _is_proven(self, line: TextLine) -> bool:
        seconds, endings = len(line.frames) / self.rate, set(line.endings)
        is_low = self._is_centred(line.box) and line.box.top > self.size[1] / 2
        is_usual = bool(self.within) or is_low or self._is_in_corner(line.box)
        if not (line.is_plain or is_usual):
            return False
        # A centred line seems to move if the next one has some of its words.
        sliding = _PLACED if line.is_plain and self._is_centred(line.box) else _SLIDING
        if line.outlasts_scene and seconds >= (
            sliding if Ending.MOVING in endings else _OUTLASTING
        ):
            return True
        if Ending.MOVING in endings or seconds < _ALONE:
            return False
        if line.is_plain and is_usual:
            return bool(endings & {Ending.ALONE, Ending.EDITED})
        return Ending.ALONE in endings and Ending.UNKNOWN not in endings

    def _is_next(self, line: TextLine, usual: set[Box]) -> bool:
        """Whether it is in the place, and of the size, of other subtitles."""
        if not (line.is_plain and self._is_centred(line.box)) or Ending.MOVING in line.endings:
            return False
        slack = line.box.shape[0] / 4
        return any(
            max(abs(it.top - line.box.top), abs(it.bottom - line.box.bottom)) < slack
            for it in usual
        )

    def _is_placed(self, line: TextLine, block: list[TextLine]) -> bool:
        """Whether a line in a still shot is where overlays are, and lasts as they do."""
        seconds, endings = len(line.frames) / self.rate, set(line.endings)
        is_whole = endings == {Ending.BOUNDARY}
        if Ending.MOVING in endings or (seconds < _PLACED and not is_whole):
            return False
        if self.within:
            return True
        row = hull(it.box for it in block if gaps(it.box, line.box)[1] < -line.box.shape[0] / 2)
        if line.is_plain and self._is_centred(row) and row.top > self.size[1] / 2:
            return Ending.UNKNOWN not in endings
        lasts = is_whole or (seconds >= _LASTING and Ending.CUT not in endings)
        return lasts and self._is_in_corner(row) and any(it.is_plain for it in block)

    def _is_centred(self, box: Box) -> bool:
        width, height = self.size
        is_outer = min(box.top, height - box.bottom) < _EDGE_ROWS * height
        return is_outer and abs((box.left + box.right) / 2 / width - 0.5) < _CENTRED

    def _is_in_corner(self, box: Box) -> bool:
        width, height = self.size
        x, y = (box.left + box.right) / 2 / width, (box.top + box.bottom) / 2 / height
        inset = max(
            min(box.left, width - box.right) / width, min(box.top, height - box.bottom) / height
        )
        is_outer = min(x, 1 - x) < _CORNER and min(y, 1 - y) < _EDGE_ROWS
        return is_outer and inset < _INSET and box.shape[1] < _WIDEST_LOGO * width

    def _explains(self, caption: Candidate, mark: StandingMark) -> bool:
        """Whether a mark is the caption itself, or what it has in common with its neighbours."""
        if caption.frames.stop <= mark.frames.start or mark.frames.stop <= caption.frames.start:
            return False
        room = _BACKING * min(it.shape[0] for it in caption.lines)
        is_brief = len(mark.frames) < 2 * len(caption.frames)
        if is_brief and share_inside(caption.box, mark.box) > _SAME:  # with some of the scene
            return True
        return share_inside(mark.box, padded(caption.box, room, room, self.size)) > 0.6


def _with_faint(found: list[Candidate], faint: Iterable[StandingMark]) -> list[Candidate]:
    """With the faint lettering that is in no other candidate's place."""
    found = list(found)
    for mark in faint:
        box, frames = mark.box, mark.frames
        near = [
            index
            for index, it in enumerate(found)
            if max(gaps(it.box, box)) < 0
            and it.frames.start < frames.stop
            and frames.start <= it.frames.stop
        ]
        for index in near:
            if (old := found[index]).is_faint and _is_same_place(old.box, box):
                found[index] = replace(old, frames=range(old.frames.start, frames.stop))
        if not near:
            found.append(
                Candidate(box, (box,), frames, is_logo=True, is_proven=False, is_faint=True)
            )
    return found


def _go_together(one: TextLine, other: TextLine, slack: float) -> bool:
    height, (across, down) = min(one.box.shape[0], other.box.shape[0]), gaps(one.box, other.box)
    is_near = (across < 0 and down < height) or (across < 2 * height and down < -height / 2)
    return is_near and abs(one.frames.stop - other.frames.stop) <= slack


def _joined(candidates: Iterable[Candidate]) -> list[Candidate]:
    """With a logo's emblem and words, and the stretches in which each was seen, made one."""
    done: list[Candidate] = []
    recent: list[Candidate] = []
    for new in sorted(candidates, key=lambda it: it.frames.start):
        done += [it for it in recent if it.frames.stop <= new.frames.start]
        recent = [it for it in recent if it.frames.stop > new.frames.start]
        while other := next((it for it in recent if _is_one(it, new)), None):
            recent.remove(other)
            new = _both(other, new)
        recent.append(new)
    return done + recent


def _is_one(one: Candidate, other: Candidate) -> bool:
    shared = min(one.frames.stop, other.frames.stop) - max(one.frames.start, other.frames.start)
    shorter, longer = sorted((len(one.frames), len(other.frames)))
    if one.is_edited or other.is_edited:
        shorter = longer
    elif _is_same_place(one.box, other.box):
        return shared > 0
    if one.is_subtitle or other.is_subtitle:
        is_part = max(share_inside(one.box, other.box), share_inside(other.box, one.box)) > _SAME
        return is_part and bool(one.lines and other.lines) and shared > shorter / 2
    reach = min(one.box.shape[0], other.box.shape[0]) if one.is_logo and other.is_logo else 0
    return max(gaps(one.box, other.box)) < reach and shared > shorter / 2


def _is_same_place(one: Box, other: Box) -> bool:
    return min(share_inside(one, other), share_inside(other, one)) > _SAME


def _both(one: Candidate, other: Candidate) -> Candidate:
    one, other = sorted((one, other), key=lambda it: (-len(it.frames), -len(it.lines)))
    frames = one.frames
    if one.lines and other.lines and (one.is_subtitle or _is_same_place(one.box, other.box)):
        frames = range(min(frames.start, other.frames.start), max(frames.stop, other.frames.stop))
    elif other.lines and not one.lines and len(other.frames) > _SAME * len(frames):
        frames = other.frames  # which are exact
    lines = [it for it in other.lines if all(share_inside(it, own) < 0.9 for own in one.lines)]
    box, is_proven = hull([one.box, other.box]), one.is_proven or other.is_proven
    return replace(one, box=box, lines=(*one.lines, *lines), frames=frames, is_proven=is_proven)
