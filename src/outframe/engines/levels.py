"""Bringing 16-bit frames that use little of their range to the contrast that engines expect.

Such are thermal pictures, and 10 or 12 bits stored without scaling. They are filled as floats,
so that nothing which later exceeds the range is clipped.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from outframe.arrays import Doubles, Image, Mask, as_type
from outframe.engines.base import Canvas, Engine, Excerpt, Stream
from outframe.view import View

_NARROW = 1 << 14  # a span of values below this is stretched
_FLAT = 16  # and one below this tells nothing
_SLACK = 4  # the factor by which a stream's span may change before its levels are set afresh
_SAMPLES = 64  # along the shorter side


class Levels(NamedTuple):
    """The values that become 0 and 1. Frames that need no stretching have `_FULL`."""

    black: float
    white: float

    def stretched(self, image: Image) -> Image:
        if self == _FULL:
            return image
        return (image - np.float32(self.black)) / np.float32(self.white - self.black)

    def restored(self, view: View) -> View:
        if self == _FULL:
            return view
        values = view.image * np.float32(self.white - self.black) + np.float32(self.black)
        return replace(view, image=as_type(values, np.dtype(np.uint16)))


_FULL = Levels(0, 65535)


def levels_of(
    frames: Sequence[Image], holes: Sequence[Mask], current: Levels | None = None
) -> Levels:
    """Levels that suit the seen pixels: the `current` ones for as long as they will do."""
    step = max(1, min(holes[0].shape) // _SAMPLES)
    pairs = zip(frames, holes, strict=True)
    seen = np.concatenate([image[::step, ::step][~hole[::step, ::step]] for image, hole in pairs])
    low, high = np.percentile(seen, (1, 99)).tolist() if seen.size else (0, 0)
    if (span := high - low) < _FLAT:
        return current or _FULL
    if current:
        black, width = current.black, current.white - current.black
        if span > width / (2 * _SLACK) and black - width < low and high < black + _SLACK * width:
            return current
    if span >= _NARROW:
        return _FULL
    # A true black is kept where there may be one, as exposure is matched by a gain.
    return Levels(0 if low < span else low - span / 4, high + span / 4)


@dataclass(frozen=True)
class Stretched:
    """An engine for uint16 frames."""

    engine: Engine

    @property
    def local(self) -> bool:
        return self.engine.local

    def stream(self, canvas: Canvas) -> Stream:
        return _StretchedStream(self.engine, canvas)

    def look_ahead(
        self, canvas: Canvas, frames: Iterable[tuple[Image, float]], count: int | None
    ) -> Iterator[View]:
        current = None

        def follow(frame: tuple[Image, float]) -> Levels:
            nonlocal current
            return (current := levels_of([frame[0]], [canvas.hole], current))

        for levels, run in groupby(frames, follow):
            stretched = ((levels.stretched(image), time) for image, time in run)
            yield from map(levels.restored, self.engine.look_ahead(canvas, stretched, count))

    def fill(self, excerpt: Excerpt) -> Iterable[View]:
        levels = levels_of(excerpt.frames[::4], excerpt.masks[::4])
        return map(levels.restored, self.engine.fill(excerpt.converted(levels.stretched)))


@dataclass(eq=False)
class _StretchedStream:
    engine: Engine
    canvas: Canvas
    levels: Levels | None = None

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        if (levels := levels_of([canvas], [self.canvas.hole], self.levels)) != self.levels:
            self.levels, self._stream = levels, self.engine.stream(self.canvas)
        return levels.restored(self._stream.step(levels.stretched(canvas), time, pose))
