"""Live recall of blind spots: holes that the picture surrounds.

Geometry is the better guide to such a hole under strong parallax, and propagation otherwise. Both
run on the hole's surroundings alone, and their results are mixed by confidence.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from outframe.cameras import Margins
from outframe.common.arrays import Floats, Mask
from outframe.common.boxes import Box, paste
from outframe.common.parallel import submit
from outframe.engines.base import Canvas
from outframe.engines.recall.geometry.streams import geometry_stream
from outframe.engines.recall.propagation.online import OnlinePropagation
from outframe.engines.regions import Hole, regions_around
from outframe.engines.streams import Fill, Input, Pixels, Result
from outframe.view import View

_MARGIN = 48
_SMOOTHING = 40  # the mix changes over this fraction of the frame's shorter side


def is_surrounded(hole: Mask) -> bool:
    return bool(hole.any()) and not (hole[[0, -1]].any() or hole[:, [0, -1]].any())


class BlindSpots:
    """A stream that fills each blind spot of a canvas."""

    def __init__(self, canvas: Canvas, lookahead: int) -> None:
        boxes = regions_around(Hole.of(canvas.hole, 0).cells, canvas.hole.shape[::-1], _MARGIN)
        self._spots = [_BlindSpot(canvas, box, lookahead) for box in boxes]
        self.delay = lookahead

    def push(self, frame: Input) -> Iterator[Result]:
        return _gathered(spot.push(frame) for spot in self._spots)

    def flush(self) -> Iterator[Result]:
        return _gathered(spot.flush() for spot in self._spots)


def _gathered(spots: Iterable[Iterable[Result]]) -> Iterator[Result]:
    for results in zip(*spots, strict=True):
        yield Result(results[0].frame, [fill for result in results for fill in result.fills])


class _BlindSpot:
    def __init__(self, canvas: Canvas, box: Box, lookahead: int) -> None:
        height, width = canvas.hole.shape
        camera = canvas.camera.padded(
            Margins(-box.left, -box.top, box.right - width, box.bottom - height)
        )
        self._box, self._smoothing = box, min(height, width) // _SMOOTHING | 1
        self._mask = canvas.hole[box.slices()].copy()
        self._hole = Hole.of(self._mask, 0)
        # So narrow a view cannot tell what the lens is, so a guessed one is left as it is.
        own = replace(canvas, camera=camera, hole=self._mask, calibrated=True)
        self._geometry = geometry_stream(own, lookahead)
        self._propagation = OnlinePropagation(own, (width, height), lookahead)

    def push(self, frame: Input) -> Iterator[Result]:
        picture = Pixels(frame.picture.crop(self._box))
        part = replace(frame, picture=picture, hole=self._hole, tag=frame)
        drawing = submit(lambda: list(self._geometry.push(part)))
        return map(self._mixed, list(self._propagation.push(part)), drawing())

    def flush(self) -> Iterator[Result]:
        return map(self._mixed, self._propagation.flush(), self._geometry.flush())

    def _mixed(self, propagated: Result, drawn: Result) -> Result:
        view, other = propagated.view(), drawn.view()
        ours, theirs = self._odds(view), self._odds(other)
        view.mix(other, self._mask, theirs / (ours + theirs))
        frame = propagated.frame.tag
        assert other.geometry
        depth = partial(_depth_within, other.geometry.depth, self._box, frame.box)
        geometry = other.geometry._replace(depth=depth)
        return Result(frame, [Fill(self._box, replace(view, geometry=geometry))])

    def _odds(self, view: View) -> Floats:
        """For each hidden pixel: the odds that the view is right around it."""
        odds = view.confidence / (1.01 - view.confidence) * self._mask
        return np.asarray(cv2.blur(odds, (self._smoothing,) * 2)[self._mask] + 1e-6)


def _depth_within(part: Callable[[], Floats], box: Box, whole: Box) -> Floats:
    depth = np.full(whole.shape, np.nan, np.float32)
    paste(part(), box, depth, whole)
    return depth
