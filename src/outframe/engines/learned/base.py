"""What the networks' engines share: cutting a video into the clips that a network takes."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from outframe.arrays import Doubles, Image
from outframe.engines.base import Canvas, Excerpt
from outframe.engines.learned.shots import Painted, Shot
from outframe.view import View

log = logging.getLogger(__name__)

# Offline, a long video is cut into segments, with context at both ends.
_SEGMENT, _CONTEXT = 100, 10
_SEGMENT_PIXELS = 250_000_000  # large frames make shorter segments


class Online(Protocol):
    """The state of one video that arrives clip by clip."""

    def advance(self, clip: Sequence[Shot]) -> Iterable[Painted]:
        """A result for each frame of the next clip."""


class NetworkEngine(ABC):
    local = False
    longest_clip: int  # in frames, however far ahead the engine may read

    @abstractmethod
    def working_size(self, width: int, height: int) -> tuple[int, int]:
        """The width and height at which frames of this size are filled."""

    @abstractmethod
    def online(self, clip_length: int, max_age: float) -> Online:
        """A new state that remembers nothing."""

    @abstractmethod
    def offline(self, shots: Sequence[Shot], wanted: range, max_age: float) -> Iterable[Painted]:
        """A result for each wanted frame. Nothing is recalled from over `max_age` seconds away."""

    def stream(self, canvas: Canvas) -> "ClipStream":
        return ClipStream(self, canvas, 1)

    def look_ahead(
        self, canvas: Canvas, frames: Iterable[tuple[Image, float]], count: int | None
    ) -> Iterator[View]:
        if count is not None and count >= self.longest_clip:
            log.warning("This engine looks at most %d frames ahead.", self.longest_clip - 1)
        stream = ClipStream(self, canvas, min((count or 0) + 1, self.longest_clip))
        shots = (stream.shot(image, time) for image, time in frames)
        if count is None:
            length = max(_CONTEXT, min(_SEGMENT, _SEGMENT_PIXELS // canvas.hole.size))
            yield from self._in_segments(shots, length, canvas.max_lead)
        else:
            while clip := list(islice(shots, stream.clip_length)):
                yield from stream.views(clip)

    def fill(self, excerpt: Excerpt) -> Iterator[View]:
        size = self.working_size(*excerpt.masks[0].shape[::-1])
        pairs = zip(excerpt.frames, excerpt.masks, strict=True)
        return self._views(
            [Shot.of(image, mask, size) for image, mask in pairs], excerpt.wanted, excerpt.max_age
        )

    def _in_segments(self, shots: Iterator[Shot], length: int, max_age: float) -> Iterator[View]:
        held: list[Shot] = []
        done = 0
        for shot in shots:
            if len(held) == done + length + _CONTEXT:
                yield from self._views(held, range(done, done + length), max_age)
                held, done = held[-2 * _CONTEXT :], _CONTEXT
            held.append(shot)
        yield from self._views(held, range(done, len(held)), max_age)

    def _views(self, shots: Sequence[Shot], wanted: range, max_age: float) -> Iterator[View]:
        chosen = shots[wanted.start : wanted.stop]
        if not any(shot.hole.any() for shot in chosen):
            return (shot.view(Painted(shot.picture)) for shot in chosen)
        return map(Shot.view, chosen, self.offline(shots, wanted, max_age))


@dataclass(eq=False)
class ClipStream:
    """Fills a canvas clip by clip. It starts afresh after a long gap, or if time goes back."""

    engine: NetworkEngine
    canvas: Canvas
    clip_length: int
    _online: Online | None = None
    _time: float = 0

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        return self.views([self.shot(canvas, time)])[0]

    def shot(self, image: Image, time: float) -> Shot:
        hole = self.canvas.hole
        return Shot.of(image, hole, self.engine.working_size(*hole.shape[::-1]), time)

    def views(self, clip: Sequence[Shot]) -> list[View]:
        if self._online is None or not 0 < clip[0].time - self._time <= self.canvas.max_age:
            self._online = self.engine.online(self.clip_length, self.canvas.max_age)
        self._time = clip[-1].time
        return list(map(Shot.view, clip, self._online.advance(clip)))
