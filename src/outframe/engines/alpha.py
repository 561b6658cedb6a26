"""Filling alpha like colour, with engines that know only RGB.

Alpha is filled in a second pass, as the red channel of a picture whose others hold the frame's
brightness. The engine so finds the same motion in both. Opaque frames are spared that pass.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from outframe.arrays import Doubles, Image, Mask, white_level
from outframe.engines.base import Canvas, Engine, Excerpt, Stream
from outframe.forking import forked
from outframe.view import View


@dataclass(frozen=True)
class WithAlpha:
    """An engine for RGBA frames."""

    engine: Engine

    @property
    def local(self) -> bool:
        return self.engine.local

    def stream(self, canvas: Canvas) -> Stream:
        return _AlphaStream(self.engine, canvas, self.engine.stream(canvas))

    def look_ahead(
        self, canvas: Canvas, frames: Iterable[tuple[Image, float]], count: int | None
    ) -> Iterator[View]:
        def mattes(frames: Iterator[tuple[Image, float]]) -> Iterator[View | None]:
            for image, time in frames:
                if _is_opaque(image, canvas.hole):
                    yield None
                else:
                    rest = ((_matte(each), at) for each, at in chain([(image, time)], frames))
                    yield from self.engine.look_ahead(canvas, rest, count)

        one, other = forked(frames, 2)
        colours = self.engine.look_ahead(canvas, ((_colour(it), time) for it, time in one), count)
        return map(_merged, colours, mattes(other))

    def fill(self, excerpt: Excerpt) -> Iterable[View]:
        colours = self.engine.fill(excerpt.converted(_colour))
        if all(map(_is_opaque, excerpt.frames, excerpt.masks)):
            return (_merged(view, None) for view in colours)
        return map(_merged, colours, self.engine.fill(excerpt.converted(_matte)))


@dataclass(eq=False)
class _AlphaStream:
    engine: Engine
    canvas: Canvas
    colours: Stream
    mattes: Stream | None = None

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        if not self.mattes and not _is_opaque(canvas, self.canvas.hole):
            self.mattes = self.engine.stream(self.canvas)
        matte = self.mattes.step(_matte(canvas), time, pose) if self.mattes else None
        return _merged(self.colours.step(_colour(canvas), time, pose), matte)


def _is_opaque(image: Image, hole: Mask) -> bool:
    return bool(((image[..., 3] == white_level(image)) | hole).all())


def _colour(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_RGBA2RGB)


def _matte(image: Image) -> Image:
    grey = cv2.cvtColor(image, cv2.COLOR_RGBA2GRAY)
    return cv2.merge([cv2.extractChannel(image, 3), grey, grey])


def _merged(colour: View, matte: View | None) -> View:
    image = cv2.cvtColor(colour.image, cv2.COLOR_RGB2RGBA)
    if matte is not None:
        image[..., 3] = matte.image[..., 0]
        filled = colour.origin != 0
        image[filled, 3] = np.clip(image[filled, 3], 0, white_level(image))
    return replace(colour, image=image)
