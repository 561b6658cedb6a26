"""Finding edges that stay put while the scene moves on, whether or not they are text.

The mean direction of the gradient is taken over windows of several lengths: short ones catch a
mark that jumps, and long ones a mark over slow or still shots.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.boxes import Box
from outframe.engines.unblending import hull
from outframe.overlays.edges import Thumbnail, length_of
from outframe.overlays.geometry import bounds, dilated, gaps, moved, padded, painted, share_inside

_BLOCK = 0.2  # s, by which the shortest window advances
_BLOCKS = 3  # in a window, which is one block of the next longer one
_SOFTNESS = 5  # levels: a step of this height counts as half an edge
_EDGE = 0.6  # the mean over a window, from which a pixel is an edge
_STANDING = 0.9  # the share of that which points one way, if it stands still
_CELL = 16  # px a side
_TEXTURED = 0.02  # the mean weight of edges, from which a cell tells whether the scene moves...
_LEAST_TEXTURE = 0.15  # ...and the share of cells that must
_STILL = 0.2  # the share of the weight that stands in the median cell, if the scene is too still
_BAR = 0.7  # the share of a row or a column that stands, if it is the edge of a letterbox
_JOIN = 4  # px by which standing edges are grown into one mark
_FEWEST_EDGES = 150
_RING = 16  # px around a mark, in which...
_STILL_RING = 0.3  # ...no greater share may stand
_ROUND = 0.3  # the least ratio of its edges across its main direction, to those along it
_SAME = 0.7  # the share of a box that lies in an earlier one, for them to be one mark
_FORGOTTEN = 2  # windows' lengths after which a mark is a new one


@dataclass
class StandingMark:
    """`box` is in a thumbnail's pixels."""

    box: Box
    frames: range
    outlasts_scene: bool  # False if the scene was as still, or too plain to tell


class _Sums(NamedTuple):
    frames: range
    directions: Floats  # (H, W, 2)
    lengths: Floats

    def __add__(self, other: "_Sums") -> "_Sums":  # type: ignore[override]
        frames = range(self.frames.start, other.frames.stop)
        return _Sums(frames, self.directions + other.directions, self.lengths + other.lengths)


class MarkFinder:
    """Takes a video's frames in order."""

    def __init__(self, rate: float) -> None:
        self._block = max(round(_BLOCK * rate), 2)
        self._recent = deque[_Sums](maxlen=_BLOCKS)
        self._open: list[_Sums | None] = [None]  # the block that each level is gathering
        self._marks: list[StandingMark] = []

    def push(self, now: Thumbnail) -> None:
        scale = 1 / (now.strength + _SOFTNESS)
        directions = now.gradient * cv2.merge([scale, scale])
        self._add(0, _Sums(range(now.number, now.number + 1), directions, now.strength * scale))

    def flush(self) -> list[StandingMark]:
        rest = None
        for sums in filter(None, self._open):
            rest = sums + rest if rest else sums
            if len(rest.frames) >= _BLOCKS * self._block:
                self._examine(rest)
        return self._marks

    def _add(self, level: int, sums: _Sums) -> None:
        if level == len(self._open):
            self._open.append(None)
        earlier = self._open[level]
        self._open[level] = sums = earlier + sums if earlier else sums
        if len(sums.frames) < self._block * _BLOCKS**level:
            return
        self._open[level] = None
        if level == 0:
            self._recent.append(sums)
            if len(self._recent) == _BLOCKS:
                self._examine(sum(list(self._recent)[1:], self._recent[0]))
        elif level > 1:
            self._examine(sums)
        self._add(level + 1, sums)

    def _examine(self, sums: _Sums) -> None:
        count = len(sums.frames)
        boxes, moves = _marks_in(sums.directions / count, sums.lengths / count)
        for box in boxes:
            self._note(box, sums.frames, moves)

    def _note(self, box: Box, frames: range, moves: bool) -> None:
        for mark in reversed(self._marks):
            is_recent = frames.start <= mark.frames.stop + _FORGOTTEN * len(frames)
            is_recent &= mark.outlasts_scene == moves
            if is_recent and min(share_inside(box, mark.box), share_inside(mark.box, box)) > _SAME:
                mark.box = hull([mark.box, box])
                mark.frames = range(min(mark.frames.start, frames.start), frames.stop)
                return
        self._marks.append(StandingMark(box, frames, moves))


def _marks_in(directions: Floats, lengths: Floats) -> tuple[list[Box], bool]:
    """With whether the scene moves. From a window's mean direction, and the mean of its length."""
    (height, width), net = lengths.shape, length_of(directions)
    standing = (lengths > _EDGE) & (net > _STANDING * lengths)
    bars = standing.mean(1, keepdims=True) > _BAR, standing.mean(0, keepdims=True) > _BAR
    standing &= ~(bars[0] | bars[1])
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dilated(standing, _JOIN).view(np.uint8))
    counts = np.bincount(labels[standing], minlength=len(stats))
    marks = []
    for label in np.flatnonzero(counts >= _FEWEST_EDGES):
        left, top, across, down, _ = stats[label].tolist()
        around = Box(left, top, left + across, top + down).slices()
        own = standing[around] & (labels[around] == label)
        box, vectors = moved(bounds(own), left, top), directions[around][own]
        # What reaches the frame's edge is a bonnet, a letterbox or the rim of a lens.
        is_inside = min(box.left, box.top, width - box.right, height - box.bottom) > 1
        least, most = np.linalg.eigvalsh(vectors.T @ vectors)
        if is_inside and least > _ROUND * most:
            marks.append(box)
    if not marks:
        return [], False
    # How much of the edges' weight stands, cell by cell. Squares favour edges over noise.
    still, weight = net * net * lengths, lengths * lengths * lengths
    cells = [
        cv2.resize(it, None, None, 1 / _CELL, 1 / _CELL, cv2.INTER_AREA) for it in (still, weight)
    ]
    textured = cells[1] > _TEXTURED
    moves = (
        textured.mean() > _LEAST_TEXTURE
        and np.median(cells[0][textured] / cells[1][textured]) < _STILL
    )
    scene = ~painted((padded(it, _JOIN, _JOIN, (width, height)) for it in marks), net.shape)
    scene &= ~(bars[0] | bars[1])

    def stands_alone(box: Box) -> bool:
        outer = padded(box, _RING, _RING, (width, height)).slices()
        ring = scene[outer]
        ours, whole = (it[outer][ring].sum() for it in (still, weight))
        return bool(ours < _STILL_RING * (whole + _TEXTURED * ring.sum()))

    found = list(filter(stands_alone, marks))
    for box in found:  # which grows, letter by letter
        found += [it for it in marks if it not in found and _is_next_letter(box, it)]
    return found, bool(moves)


def _is_next_letter(one: Box, other: Box) -> bool:
    across, down = gaps(one, other)
    return across < one.shape[0] / 2 and -down > _SAME * other.shape[0]
