"""Live recall of blind spots: holes that the picture surrounds.

Geometry is the better guide to such a hole under strong parallax, and propagation otherwise. Both
run on the hole's surroundings alone, and their results are mixed by confidence.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from outframe.arrays import Doubles, Floats, Image, Mask
from outframe.cameras import Margins
from outframe.engines.base import Canvas
from outframe.engines.fills import Fill
from outframe.engines.recall.live import LiveRecall, look_ahead
from outframe.engines.recall.trailing import Trail
from outframe.engines.regions import Hole, regions_around
from outframe.engines.windows import Whole
from outframe.forking import forked
from outframe.jit import meanwhile
from outframe.media.frame import Box
from outframe.view import View

_MARGIN = 48
_SMOOTHING = 40  # the mix changes over this fraction of the frame's shorter side


def is_surrounded(hole: Mask) -> bool:
    return bool(hole.any()) and not (hole[[0, -1]].any() or hole[:, [0, -1]].any())


class Spots:
    """Fills each blind spot of a canvas."""

    def __init__(self, canvas: Canvas) -> None:
        boxes = regions_around(Hole.of(canvas.hole, 0).cells, canvas.hole.shape[::-1], _MARGIN)
        self._spots = [_Spot(canvas, box) for box in boxes]

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        return Whole(canvas).with_fills([spot.step(canvas, time, pose) for spot in self._spots])

    def look_ahead(self, frames: Iterable[tuple[Image, float]], count: int) -> Iterator[View]:
        own, *copies = forked(frames, 1 + len(self._spots))
        streams = [
            spot.look_ahead(copy, count) for spot, copy in zip(self._spots, copies, strict=True)
        ]
        for (image, _), *fills in zip(own, *streams, strict=True):
            yield Whole(image).with_fills(fills)


class _Spot:
    def __init__(self, canvas: Canvas, box: Box) -> None:
        height, width = canvas.hole.shape
        camera = canvas.camera.padded(
            Margins(-box.left, -box.top, box.right - width, box.bottom - height)
        )
        self._box, self._smoothing = box, min(height, width) // _SMOOTHING | 1
        # So narrow a view cannot tell what the lens is, so a guessed one is left as it is.
        hole = canvas.hole[box.slices()].copy()
        self._canvas = replace(canvas, camera=camera, hole=hole, calibrated=True)
        self._geometry = LiveRecall(self._canvas)
        self._trail = Trail(self._canvas, (width, height))

    def step(self, image: Image, time: float, pose: Doubles | None) -> Fill:
        drawing = meanwhile(self._geometry.step, self._cut(image), time, pose)
        return self._mixed(self._trail.step(self._cut(image), time), drawing())

    def look_ahead(self, frames: Iterable[tuple[Image, float]], count: int) -> Iterator[Fill]:
        one, other = (
            ((self._cut(image), time) for image, time in copy) for copy in forked(frames, 2)
        )
        drawn = cast(Iterator[View], look_ahead(self._canvas, other, count))
        return map(self._mixed, self._trail.look_ahead(one, count), drawn)

    def _cut(self, image: Image) -> Image:
        return image[self._box.slices()].copy()

    def _mixed(self, view: View, other: View) -> Fill:
        ours, theirs = (self._odds(each) for each in (view, other))
        view.mix(other, self._canvas.hole, theirs / (ours + theirs))
        return Fill(self._box, view)

    def _odds(self, view: View) -> Floats:
        """For each hidden pixel: the odds that the view is right around it."""
        hole = self._canvas.hole
        odds = view.confidence / (1.01 - view.confidence) * hole
        return np.asarray(cv2.blur(odds, (self._smoothing,) * 2)[hole] + 1e-6)
