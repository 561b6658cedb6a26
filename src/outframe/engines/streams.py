"""The interface under everything: push frames in, and take their results as they get ready."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from outframe.common.arrays import Doubles, Floats, Image
from outframe.common.boxes import Box, paste
from outframe.engines.regions import Hole
from outframe.view import View

Exchange = Callable[[Any], list[tuple[Any, Doubles]]]


class Picture(Protocol):
    """Pixels that are converted only where they are asked for."""

    def crop(self, box: Box) -> Image:
        """A new RGB or RGBA array of a box."""


class Pixels(NamedTuple):
    """A picture that is an array already. It lies at (left, top), and is black beyond."""

    image: Image
    left: int = 0
    top: int = 0

    def crop(self, box: Box) -> Image:
        height, width, channels = self.image.shape
        place = Box(self.left, self.top, self.left + width, self.top + height)
        part = np.zeros((*box.shape, channels), self.image.dtype)
        paste(self.image, place, part, box)
        return part


@dataclass(frozen=True, eq=False)
class Input:
    """A frame to be filled. Its picture holds anything in the hole.

    Attributes:
        number: Counts up by one from frame to frame.
        time: In seconds.
        pose: 4x4 camera-to-world, if it is known.
        tag: Whatever the caller wants back with the result.
        depth: (H, W) measured, as `cameras.depth` defines it; NaN where unknown.
        masked: Whether `hole` holds more than the canvas's fixed one.
        exchange: In a rig: takes what the stream remembers, waits for the other cameras' streams,
            and gives theirs, each with the 4x4 motion from that camera to this one.
    """

    number: int
    picture: Picture
    hole: Hole
    time: float = 0
    pose: Doubles | None = None
    tag: Any = None
    depth: Floats | None = field(default=None, kw_only=True)
    masked: bool = field(default=False, kw_only=True)
    exchange: Exchange | None = field(default=None, kw_only=True)

    @property
    def box(self) -> Box:
        return Box(0, 0, *self.hole.size)

    def image(self) -> Image:
        """A new array of the whole picture."""
        return self.picture.crop(self.box)

    def sample(self) -> Image:
        """One pixel, which shows the picture's type and channels."""
        return self.picture.crop(Box(0, 0, 1, 1))


class Fill(NamedTuple):
    """The view of one region of a frame."""

    box: Box
    view: View


class Result(NamedTuple):
    """A frame with the fills that cover its hole."""

    frame: Input
    fills: list[Fill]

    @classmethod
    def of_view(cls, frame: Input, view: View) -> "Result":
        return cls(frame, [Fill(frame.box, view)])

    def view(self) -> View:
        """The whole frame. It may share its arrays with a fill."""
        box = self.frame.box
        if [fill.box for fill in self.fills] == [box]:
            return self.fills[0].view
        view = overlaid(View.of_seen(self.frame.image()), box, self.fills)
        return replace(view, geometry=self.fills[0].view.geometry) if self.fills else view


class Stream(Protocol):
    """Gives a result for each frame, in order. Use up what one call gives before the next."""

    @property
    def delay(self) -> int:
        """The most frames that are pushed after one, before its result comes."""

    def push(self, frame: Input) -> Iterable[Result]:
        """Take the next frame, and give the results that are ready."""

    def flush(self) -> Iterable[Result]:
        """Give the results that are left. Nothing is pushed afterwards."""


def run(stream: Stream, frames: Iterable[Input]) -> Iterator[Result]:
    for frame in frames:
        yield from stream.push(frame)
    yield from stream.flush()


def overlaid(view: View, box: Box, fills: Iterable[Fill]) -> View:
    """`view`, which covers `box`, after the fills have been pasted onto it."""
    for fill in fills:
        for source, target in zip(fill.view.planes, view.planes, strict=True):
            paste(source, fill.box, target, box)
    return view
