"""One line of text through the frames in which it stands still, and what it did meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.boxes import Box
from outframe.overlays.detector import TextBox
from outframe.overlays.edges import EDGE, EdgeSample, Thumbnail
from outframe.overlays.geometry import bounds, moved, padded, painted, share_inside

# Shares are of edge pixels that are still there. Lengths are in heights of the line.
_STRONG = 0.35  # of the box's strongest edges, from which an edge is taken for the text's
_FEWEST_EDGES = 30
_STEADY = 0.6  # the share that was there a moment ago, for a track to begin
_GONE = 0.45  # the share under which the line has gone
_SUDDEN = 0.4  # the fall in one frame, in one piece of the line, when letters are replaced
_PIECE = 0.7  # its length: about one letter
_DRIFT = 0.3  # px that an overlay never moves...
_DRIFTING = 0.15  # ...though it may seem to in this share of frames
_CHANGED, _CUT = 0.5, 0.3  # the scene's share, under which it has moved on, or been cut away from
_RING = 0.5, 1.3  # what lies around a line, and beyond its backing
_BLOCK = 1.5  # around a line, where the rest of its caption may be
_QUIET = 0.2  # the change in that ring, over that in the letters, when they alone come or go
_FADE = 6  # frames over which a slow change is measured
_SEARCH = 24  # px within which a line that has gone is looked for...
_SAME, _BETTER = 0.6, 0.1  # ...and found by this correlation, if it beats the old place by so much


class Ending(Enum):
    """How a line came, or went."""

    BOUNDARY = auto()  # with the video
    CUT = auto()
    ALONE = auto()  # and nothing else changed
    EDITED = auto()  # likewise, but only some letters, as in a clock
    MOVING = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class TextLine:
    """A finished track. `box` is in a thumbnail's pixels."""

    box: Box
    is_plain: bool
    frames: range
    endings: tuple[Ending, Ending]
    outlasts_scene: bool  # it stayed while the picture moved on


class LineTrack:
    def __init__(self, text: TextBox, edges: EdgeSample, scene: EdgeSample, now: Thumbnail) -> None:
        self.box, self._is_plain, self._edges, self._scene = text.box, text.is_plain, edges, scene
        self._first = self._last = now.number
        self._height = min(text.box.shape)
        self._ring = EdgeSample.of(now, *self._ring_around(text.box, now, edges_only=True))
        self._pieces = ((edges.columns - text.box.left) // (_PIECE * self._height)).astype(int)
        self._counts = np.bincount(self._pieces)
        self._shares = self._shares_in(now)
        self._offset = edges.offset_in(now)
        self._drifted, self._outlasts_scene = 0, False
        self._beginning = Ending.UNKNOWN

    @classmethod
    def begin(
        cls, text: TextBox, scene: EdgeSample, past: Sequence[Thumbnail], before: Thumbnail
    ) -> "LineTrack | None":
        """Traced back through the `past`, whose last frame shows it. None unless `before` does."""
        strength = past[-1].strength[text.box.slices()]
        strong = strength > max(EDGE, _STRONG * np.percentile(strength, 97))
        edges = EdgeSample.of(past[-1], strong, text.box)
        steady = edges.matches(before)
        if steady.sum() < max(_FEWEST_EDGES, _STEADY * len(edges)):
            return None
        edges = EdgeSample(edges.rows[steady], edges.columns[steady], edges.vectors[steady])
        track = cls(text, edges, scene, past[-1])
        shares = track._shares
        for index in range(len(past) - 2, -1, -1):
            if not track._shows_in(past[index]):
                track._beginning = track._ending(past[index], past[index + 1 :][:_FADE])
                break
            track._first = past[index].number
        if track._first == 0:
            track._beginning = Ending.BOUNDARY
        track._shares = shares
        return track

    def succeed(self, line: TextLine) -> None:
        """Begin no earlier than the end of a `line` in this place, with some of its letters."""
        is_there = share_inside(self.box, line.box) > 0.5 and line.is_plain and self._is_plain
        # A line that was lost against its scene is found again with the same box.
        is_other = abs(self.box.shape[1] - line.box.shape[1]) > self._height / 2
        is_other |= line.endings[1] in (Ending.ALONE, Ending.EDITED)
        if is_there and is_other and self._first < line.frames.stop <= self._last:
            self._first, self._beginning = line.frames.stop, line.endings[1]

    def follow(self, past: Sequence[Thumbnail]) -> Ending | None:
        """Take in the last frame. If the line is no longer there, say how it went."""
        if self._shows_in(past[-1]):
            self._last = past[-1].number
            return None
        shown = [it for it in past[-2::-1][:_FADE] if it.number >= self._first]
        return self._ending(past[-1], shown)

    def finished(self, ending: Ending) -> TextLine | None:
        """None if it drifted, as only the scene does."""
        frames = range(self._first, self._last + 1)
        if self._drifted > _DRIFTING * len(frames):
            return None
        endings = self._beginning, ending
        return TextLine(self.box, self._is_plain, frames, endings, self._outlasts_scene)

    def _shares_in(self, thumbnail: Thumbnail) -> Floats:
        found = np.bincount(self._pieces, self._edges.matches(thumbnail))
        return np.asarray(found / np.maximum(self._counts, 1))

    def _shows_in(self, thumbnail: Thumbnail) -> bool:
        earlier, self._shares = self._shares, self._shares_in(thumbnail)
        is_replaced = (earlier - self._shares > _SUDDEN) & (self._counts >= _FEWEST_EDGES)
        if np.average(self._shares, weights=self._counts) < _GONE or is_replaced.any():
            return False
        self._drifted += np.abs(self._edges.offset_in(thumbnail) - self._offset).max() > _DRIFT
        if not self._outlasts_scene and self._scene.kept_in(thumbnail) < _CHANGED:
            is_bare = len(self._ring) < len(self._edges) / 2
            self._outlasts_scene = is_bare or self._ring.kept_in(thumbnail) < _CHANGED
        return True

    def _ending(self, without: Thumbnail, shown: Sequence[Thumbnail]) -> Ending:
        """`shown` are frames with the line, from the one next to `without` on."""
        if self._has_moved(shown[0], without):
            return Ending.MOVING
        room = _BLOCK * self._height
        elsewhere = ~painted([padded(self.box, room, room, without.size)], without.grey.shape)
        for other in shown[0], shown[-1]:
            scene = EdgeSample.of(other, (other.strength > EDGE) & elsewhere).kept_in(without)
            if other is shown[0] and scene < _CUT:
                return Ending.CUT
            if scene > _CHANGED and self._changes_alone(other, without):
                is_whole = np.average(self._shares, weights=self._counts) < _STEADY
                return Ending.ALONE if is_whole else Ending.EDITED
        return Ending.UNKNOWN

    def _has_moved(self, shown: Thumbnail, without: Thumbnail) -> bool:
        around = padded(self.box, _SEARCH, _SEARCH, shown.size)
        fits = cv2.matchTemplate(
            without.gradient[around.slices()],
            shown.gradient[self.box.slices()],
            cv2.TM_CCORR_NORMED,
        )
        in_place = fits[self.box.top - around.top, self.box.left - around.left]
        return bool(fits.max() > max(_SAME, in_place + _BETTER))

    def _changes_alone(self, shown: Thumbnail, without: Thumbnail) -> bool:
        """Whoever walks in front of a sign changes its surroundings too."""
        lost = (self._shares < 1 - _SUDDEN)[self._pieces] & ~self._edges.matches(without)
        if not lost.any():
            return False
        letters = np.zeros(shown.grey.shape, bool)
        letters[self._edges.rows[lost], self._edges.columns[lost]] = True
        change = cv2.absdiff(shown.grey, without.grey)
        ring, box = self._ring_around(bounds(letters), shown, edges_only=False)
        # The next line's letters may lie in the ring, but they do not cover much of it.
        around = np.percentile(change[box.slices()][ring], 85) if ring.any() else 0
        return bool(around < _QUIET * change[letters].mean())

    def _ring_around(self, box: Box, now: Thumbnail, *, edges_only: bool) -> tuple[Floats, Box]:
        inner, outer = (padded(box, it * self._height, it * self._height, now.size) for it in _RING)
        ring = ~painted([moved(inner, -outer.left, -outer.top)], outer.shape)
        return ring & (now.strength[outer.slices()] > EDGE) if edges_only else ring, outer
