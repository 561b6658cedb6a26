"""Live recall of blind spots: holes that the picture surrounds.

Geometry is the better guide to such a hole under strong parallax, and propagation otherwise. Both
run, and their results are mixed by confidence. Propagation needs only the hole's surroundings. So
does geometry, unless there is more to fill, or a depth image or a rig to serve.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from outframe.cameras import Margins
from outframe.common.arrays import Floats, Mask
from outframe.common.boxes import Box, paste
from outframe.common.grids import connected_to
from outframe.common.parallel import submit
from outframe.engines.base import Canvas
from outframe.engines.recall.geometry.streams import geometry_stream
from outframe.engines.recall.propagation.online import OnlinePropagation
from outframe.engines.regions import Hole, regions_around
from outframe.engines.streams import Fill, Input, Pixels, Result
from outframe.view import View

_MARGIN = 48  # pixels around a spot
_GEOMETRY_MARGIN = 4  # or this fraction of the shorter side: a narrow view tells little of a pose
_SMOOTHING = 40  # the mix changes over this fraction of the frame's shorter side


def surrounded_parts(hole: Mask) -> Mask:
    """The parts of a hole that touch no edge of the picture."""
    edges = np.ones_like(hole)
    edges[1:-1, 1:-1] = False
    return hole & ~connected_to(hole, edges)


class BlindSpots:
    """A stream for a canvas whose hole holds `spots`, and perhaps more."""

    def __init__(self, canvas: Canvas, spots: Mask, lookahead: int) -> None:
        around = partial(regions_around, Hole.of(spots, 0).cells, spots.shape[::-1])
        self._canvas, self.delay = canvas, lookahead
        self._spots = [_BlindSpot(canvas, spots, box, lookahead) for box in around(_MARGIN)]
        if (canvas.hole & ~spots).any():
            self._geometry = geometry_stream(canvas, lookahead)
        else:
            boxes = around(max(_MARGIN, min(spots.shape) // _GEOMETRY_MARGIN))
            self._geometry = _LocalGeometry([_Crop(canvas, box) for box in boxes], lookahead)

    def push(self, frame: Input) -> Iterator[Result]:
        needs_whole = frame.masked or frame.depth is not None or frame.exchange
        if needs_whole and isinstance(self._geometry, _LocalGeometry):  # only live frames do
            self._geometry = geometry_stream(self._canvas, self.delay)
        propagating = submit(
            lambda: [list(spot.propagation.push(spot.part_of(frame))) for spot in self._spots]
        )
        drawn = list(self._geometry.push(frame))  # here, as it may wait for a rig's other cameras
        return self._mixed(drawn, propagating())

    def flush(self) -> Iterator[Result]:
        propagated = [spot.propagation.flush() for spot in self._spots]
        return self._mixed(self._geometry.flush(), propagated)

    def _mixed(
        self, drawn: Iterable[Result], propagated: Iterable[Iterable[Result]]
    ) -> Iterator[Result]:
        for result, *parts in zip(drawn, *propagated, strict=True):
            for spot, part in zip(self._spots, parts, strict=True):
                spot.mix(_cut_out(result.fills, spot.box), part.view())
            yield result


class _Crop:
    """A box of the canvas, as a canvas of its own."""

    def __init__(self, canvas: Canvas, box: Box) -> None:
        height, width = canvas.hole.shape
        camera = canvas.camera.padded(
            Margins(-box.left, -box.top, box.right - width, box.bottom - height)
        )
        self.box, hole = box, canvas.hole[box.slices()].copy()
        self._hole = Hole.of(hole, 0)
        # So narrow a view cannot tell what the lens is, so a guessed one is left as it is.
        self.canvas = replace(canvas, camera=camera, hole=hole, calibrated=True)

    def part_of(self, frame: Input) -> Input:
        picture = Pixels(frame.picture.crop(self.box))
        hole = Hole.of(frame.hole.within(self.box), 0) if frame.masked else self._hole
        return Input(
            frame.number, picture, hole, frame.time, frame.pose, frame, masked=frame.masked
        )


class _BlindSpot(_Crop):
    """Propagation in one box around blind spots."""

    def __init__(self, canvas: Canvas, spots: Mask, box: Box, lookahead: int) -> None:
        super().__init__(canvas, box)
        self._mask, self._smoothing = spots[box.slices()].copy(), min(spots.shape) // _SMOOTHING | 1
        self.propagation = OnlinePropagation(self.canvas, spots.shape[::-1], lookahead)

    def mix(self, drawn: View, propagated: View) -> None:
        """Blend the box's `propagated` view into the `drawn` one."""
        # Their errors partly cancel, so the less sure one gets more than its odds would give it.
        ours, theirs = np.sqrt(self._odds(drawn)), np.sqrt(self._odds(propagated))
        drawn.mix(propagated, self._mask, theirs / (ours + theirs))

    def _odds(self, view: View) -> Floats:
        """For each hidden pixel: the odds that the view is right around it."""
        odds = view.confidence / (1.01 - view.confidence) * self._mask
        return np.asarray(cv2.blur(odds, (self._smoothing,) * 2)[self._mask] + 1e-6)


class _LocalGeometry:
    """Geometry in boxes around the blind spots. It gives a fill for each."""

    def __init__(self, crops: list[_Crop], lookahead: int) -> None:
        self.delay, self._crops = lookahead, crops
        self._streams = [geometry_stream(crop.canvas, lookahead) for crop in crops]

    def push(self, frame: Input) -> Iterator[Result]:
        pairs = zip(self._crops, self._streams, strict=True)
        return self._gathered(stream.push(crop.part_of(frame)) for crop, stream in pairs)

    def flush(self) -> Iterator[Result]:
        return self._gathered(stream.flush() for stream in self._streams)

    def _gathered(self, streams: Iterable[Iterable[Result]]) -> Iterator[Result]:
        for parts in zip(*streams, strict=True):
            frame = parts[0].frame.tag
            pairs = zip(self._crops, parts, strict=True)
            yield Result(frame, [_placed(part.view(), crop.box, frame.box) for crop, part in pairs])


def _cut_out(fills: list[Fill], box: Box) -> View:
    """That part of the fill that holds `box`. They share their arrays."""
    (left, top, *_), view = next(
        fill
        for fill in fills
        if fill.box.left <= box.left < fill.box.right and fill.box.top <= box.top < fill.box.bottom
    )
    within = Box(box.left - left, box.top - top, box.right - left, box.bottom - top).slices()
    return View(*(plane[within] for plane in view.planes))


def _placed(view: View, box: Box, whole: Box) -> Fill:
    """The view of a box, with a depth image of the `whole` frame."""
    assert view.geometry
    depth = partial(_depth_within, view.geometry.depth, box, whole)
    return Fill(box, replace(view, geometry=view.geometry._replace(depth=depth)))


def _depth_within(part: Callable[[], Floats], box: Box, whole: Box) -> Floats:
    depth = np.full(whole.shape, np.nan, np.float32)
    paste(part(), box, depth, whole)
    return depth
