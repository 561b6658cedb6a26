"""Frames with alpha, or with a narrow 16-bit range, for engines that know only full-range RGB.

Alpha is filled in a second pass, as the red channel of a picture whose others hold the frame's
brightness, so that the engine finds the same motion in both. Opaque frames are spared that pass.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import cv2
import numpy as np

from outframe.common.arrays import Image, Mask, white_level
from outframe.engines.base import Canvas, Engine, GrainyView, Window, clean_image
from outframe.engines.levels import FULL_RANGE, Levels, levels_of
from outframe.engines.streams import Fill, Input, Pixels, Result, Stream
from outframe.view import Origin, View


class _Passes(NamedTuple):
    """How frames become the RGB pictures that an engine fills, and its views become theirs."""

    has_alpha: bool
    fills_alpha: bool
    levels: Levels

    @classmethod
    def of(
        cls, images: Sequence[Image], holes: Sequence[Mask], current: "_Passes | None" = None
    ) -> "_Passes":
        """Those that suit these frames: the `current` ones for as long as they will do."""
        has_alpha = images[0].shape[2] == 4
        fills_alpha = bool(current and current.fills_alpha) or (
            has_alpha and not all(map(_is_opaque, images, holes))
        )
        if images[0].dtype != np.uint16:
            return cls(has_alpha, fills_alpha, FULL_RANGE)
        colours = [image[..., :3] for image in images[::4]]
        levels = levels_of(colours, holes[::4], current.levels if current else None)
        return cls(has_alpha, fills_alpha, levels)

    def split(self, image: Image) -> list[Image]:
        if not self.has_alpha:
            return [self.levels.stretched(image)]
        colour = self.levels.stretched(cv2.cvtColor(image, cv2.COLOR_RGBA2RGB))
        if not self.fills_alpha:
            return [colour]
        grey = cv2.cvtColor(image, cv2.COLOR_RGBA2GRAY)
        return [colour, cv2.merge([cv2.extractChannel(image, 3), grey, grey])]

    def joined(self, colour: View, *matte: View) -> View:
        view = replace(colour, image=self._joined(colour.image, colour, matte))
        if isinstance(view, GrainyView):
            return replace(view, clean=self._joined(view.clean, colour, matte))
        return view

    def _joined(self, image: Image, colour: View, matte: Sequence[View]) -> Image:
        image = self.levels.restored(image)
        if self.has_alpha:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
        if matte:
            # The grain of the matte's other channels is not alpha's.
            alpha = clean_image(matte[0])[..., 0]
            seen = colour.origin == Origin.SEEN.value
            image[..., 3] = np.where(seen, alpha, alpha.clip(0, white_level(image)))
        return image


_PLAIN = _Passes(False, False, FULL_RANGE)


def _is_opaque(image: Image, hole: Mask) -> bool:
    return bool(((image[..., 3] == white_level(image)) | hole).all())


@dataclass(frozen=True)
class AnyFormat:
    """An engine that takes every kind of frame."""

    engine: Engine

    @property
    def local(self) -> bool:
        return self.engine.local

    def stream(self, canvas: Canvas, lookahead: int | None) -> Stream | None:
        first = self.engine.stream(canvas, lookahead)
        return first and _PassStream(self.engine, canvas, lookahead, [first])

    def fill(self, window: Window) -> Iterable[View]:
        passes = _Passes.of(window.frames, window.masks)
        frames = list(zip(*map(passes.split, window.frames), strict=True))
        openings, first_fills = (
            [None] * len(frames) if image is None else passes.split(image)
            for image in (window.opening, window.first_fill)
        )
        colour, *matte = (
            replace(window, frames=each, opening=opening, first_fill=first_fill)
            for each, opening, first_fill in zip(frames, openings, first_fills, strict=True)
        )
        windows = [replace(colour, levels=passes.levels)]
        windows += [replace(each, is_alpha=True) for each in matte]
        return map(passes.joined, *map(self.engine.fill, windows))


@dataclass(eq=False)
class _PassStream:
    """A stream for each pass, in step. They start afresh when the frames need other passes."""

    engine: Engine
    canvas: Canvas
    lookahead: int | None
    streams: list[Stream]
    passes: _Passes | None = None

    @property
    def delay(self) -> int:
        return self.streams[0].delay

    def push(self, frame: Input) -> Iterator[Result]:
        sample = frame.sample()
        if sample.shape[2] == 3 and sample.dtype != np.uint16:
            yield from self._joined([self.streams[0].push(replace(frame, tag=frame))])
            return
        image = frame.image()
        hole = frame.hole.within(frame.box) if frame.masked else self.canvas.hole
        passes = _Passes.of([image], [hole], self.passes)
        if passes != (self.passes or _PLAIN):
            yield from self.flush()
            streams = [
                self.engine.stream(self.canvas, self.lookahead) for _ in passes.split(sample)
            ]
            self.streams = cast(list[Stream], streams)
        self.passes = passes
        colour, *matte = (
            replace(frame, picture=Pixels(each), tag=frame) for each in passes.split(image)
        )
        inputs = [colour, *(replace(each, exchange=None) for each in matte)]
        yield from self._joined(
            stream.push(each) for stream, each in zip(self.streams, inputs, strict=True)
        )

    def flush(self) -> Iterator[Result]:
        return self._joined(stream.flush() for stream in self.streams)

    def _joined(self, passes: Iterable[Iterable[Result]]) -> Iterator[Result]:
        for results in zip(*passes, strict=True):
            # A frame that either pass leaves unfilled stays so.
            join = (self.passes or _PLAIN).joined
            regions = zip(*(result.fills for result in results), strict=False)
            fills = [Fill(its[0].box, join(*(it.view for it in its))) for its in regions]
            yield Result(results[0].frame.tag, fills)
