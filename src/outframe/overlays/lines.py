"""Following all text that stands still. The detector runs only where the picture suggests more."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from outframe.common.arrays import Image, Mask
from outframe.common.boxes import Box
from outframe.engines.unblending import hull
from outframe.overlays.detector import TextBox, TextDetector
from outframe.overlays.edges import EDGE, EdgeSample, Thumbnail, length_of
from outframe.overlays.geometry import (
    components,
    dilated,
    moved,
    padded,
    painted,
    scaled,
    share_inside,
)
from outframe.overlays.tracks import Ending, LineTrack, TextLine

_STEP = 0.12  # s between looks for new edges; a line must last for two
_PAST = 0.8  # s of thumbnails that are kept, to trace a line back
_MOST_PAST = 30  # frames, likewise
_NEW = 20  # levels: the least step of an edge that suggests a new line
_STEADY = 0.3  # the most that such an edge changes in a step, over its strength
_WORD = 24, 12  # px, the width and height in which...
_DENSE = 0.1  # ...this share of pixels must be new edges
_MARGIN = 28  # px around them that the detector is shown
_CORNER = 0.25, 0.2  # the shares of the width and the height that are looked at closely...
_CORNER_STEP = 8.0  # ...once in so many seconds
_KNOWN = 0.5  # heights by which a line may exceed a track, and be the same
_MOST_TRACKS = 64  # at once, which bounds the time for a page of text


class LineFinder:
    """Takes a video's frames in order."""

    def __init__(self, detector: TextDetector, rate: float) -> None:
        self._detector, self._step = detector, max(round(_STEP * rate), 1)
        self._length = max(min(round(_PAST * rate), _MOST_PAST), self._step + 1)
        self._corner_step = self._step * round(_CORNER_STEP / _STEP)
        self._past: list[Thumbnail] = []
        self._tracks: list[LineTrack] = []
        self._lines: list[TextLine] = []
        self._seen = np.zeros((), np.float32)  # the edges that the detector has been shown, blurred

    def push(self, now: Thumbnail, image: Image) -> None:
        self._past = [*self._past[1 - self._length :], now]
        if not self._seen.ndim:
            self._seen = np.zeros(now.grey.shape, np.float32)
        for track in list(self._tracks):
            if ending := track.follow(self._past):
                self._end(track, ending)
                self._seen[track.box.slices()] = 0  # its successor may have much the same edges
        if now.number and now.number % self._step == 0:
            self._look(image)

    def flush(self) -> list[TextLine]:
        for track in list(self._tracks):
            self._end(track, Ending.BOUNDARY)
        return self._lines

    def _end(self, track: LineTrack, ending: Ending) -> None:
        self._tracks.remove(track)
        if line := track.finished(ending):
            self._lines.append(line)

    def _look(self, image: Image) -> None:
        now, before = self._past[-1], self._past[-1 - self._step]
        steady = length_of(now.gradient - before.gradient) < _STEADY * now.strength
        present = cv2.dilate(now.strength, np.ones((5, 5), np.uint8))
        np.minimum(self._seen, present, out=self._seen)  # what has gone is new when it comes back
        new = steady & (now.strength > _NEW) & (now.strength > 2 * self._seen)
        texts = []
        for band in _bands(new):
            self._seen[band.slices()] = cv2.dilate(
                (now.strength * steady)[band.slices()], np.ones((5, 5), np.uint8)
            )
            for box, is_plain in self._detector(image[band.slices()]):
                texts.append(TextBox(moved(box, 0, band.top), is_plain))
        if now.number % self._corner_step == self._step:
            texts += [
                it
                for it in self._in_corners(image)
                if all(share_inside(it.box, old.box) < 0.7 for old in texts)
            ]
        if not (texts := [it for it in texts if not self._is_known(it.box)]):
            return
        lettered = painted([it.box for it in texts] + [it.box for it in self._tracks], new.shape)
        scene = EdgeSample.of(now, (now.strength > EDGE) & ~lettered)
        for text in texts[: _MOST_TRACKS - len(self._tracks)]:
            if track := LineTrack.begin(text, scene, self._past, before):
                self._tracks.append(track)
                for line in self._lines[-_MOST_TRACKS:]:
                    track.succeed(line)

    def _in_corners(self, image: Image) -> Iterator[TextBox]:
        """A logo's letters may be too small for the detector, until they are enlarged."""
        height, width = image.shape[:2]
        across, down = (
            max(round(side * share), 1)
            for side, share in zip((width, height), _CORNER, strict=True)
        )
        for left, top in product((0, width - across), (0, height - down)):
            corner = image[top : top + down, left : left + across]
            for box, is_plain in self._detector(cv2.resize(corner, None, fx=2, fy=2)):
                if is_plain:
                    yield TextBox(moved(scaled(box, 1 / 2, 1 / 2), left, top), is_plain)

    def _is_known(self, box: Box) -> bool:
        size, slack = self._past[-1].size, _KNOWN * min(box.shape)
        same = [it.box for it in self._tracks if share_inside(it.box, box) > 0.5]
        others = [*(it.box for it in self._tracks), *([hull(same)] if same else [])]
        return any(share_inside(box, padded(it, slack, slack, size)) == 1 for it in others)


def _bands(new: Mask) -> list[Box]:
    """Strips of the full width that hold all places with many new edges."""
    dense = cv2.blur(new.astype(np.float32), _WORD) > _DENSE
    rows = dilated(np.asarray(dense.any(1, keepdims=True)), _MARGIN)
    return [Box(0, it.top, new.shape[1], it.bottom) for it in components(rows)[1][1:]]
