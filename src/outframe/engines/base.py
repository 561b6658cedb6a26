"""What every engine offers, and what it is given."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import Protocol

from outframe.arrays import Doubles, Image, Mask
from outframe.cameras import Camera
from outframe.view import View


@dataclass(frozen=True, eq=False)
class Canvas:
    """A picture with one fixed hole, and the camera that it belongs to."""

    camera: Camera
    hole: Mask
    calibrated: bool  # False if the camera is a guessed pinhole
    max_age: float  # seconds after which a frame is to be forgotten
    max_lead: float = math.inf  # seconds by which a later frame may be ahead, and still be used


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Consecutive frames, or one region of them, with a hole in each. The holes hold anything."""

    frames: Sequence[Image]
    masks: Sequence[Mask]
    times: Sequence[float]  # in seconds
    frame_size: tuple[int, int]  # the width and height of the whole frames
    wanted: range  # the frames to fill; the others are only to be copied from
    plates: Set[int] = frozenset()  # frames that are a user's clean picture, with an empty mask
    opening: Image | None = None  # how the excerpt before filled the first wanted frame
    max_age: float = math.inf  # seconds, either way, within which frames may be copied from

    def converted(self, convert: Callable[[Image], Image]) -> "Excerpt":
        opening = None if self.opening is None else convert(self.opening)
        return replace(self, frames=[convert(frame) for frame in self.frames], opening=opening)


class Stream(Protocol):
    """Fills a canvas a frame at a time, with no look-ahead."""

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        """Fill `canvas`, which becomes the view's image. Its hole holds anything."""


class Engine(Protocol):
    """Holds what can be shared, such as weights. All state is in the objects that it returns."""

    @property
    def local(self) -> bool:
        """Whether `fill` needs only the surroundings of a hole, rather than whole frames."""

    def stream(self, canvas: Canvas) -> Stream:
        """A new stream that remembers nothing."""

    def look_ahead(
        self, canvas: Canvas, frames: Iterable[tuple[Image, float]], count: int | None
    ) -> Iterator[View]:
        """Like a stream over (image, time) pairs, but reading `count` ahead; None sets no limit."""

    def fill(self, excerpt: Excerpt) -> Iterable[View]:
        """A view of each wanted frame, in order. The excerpt's arrays are not modified."""
