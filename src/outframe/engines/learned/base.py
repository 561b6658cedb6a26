"""What the networks' engines share: cutting a video into the clips that a network takes."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch

from outframe.engines.base import Canvas, Window
from outframe.engines.learned.resizing import Painted, Resized
from outframe.engines.streams import Input, Result
from outframe.view import View

log = logging.getLogger(__name__)


class Online(Protocol):
    """The state of one video that arrives clip by clip."""

    def advance(self, clip: Sequence[Resized]) -> Iterable[Painted]:
        """A result for each frame of the next clip."""


class NetworkEngine(ABC):
    local = False
    device: torch.device
    longest_clip: int  # in frames, however far ahead the engine may read

    @abstractmethod
    def working_size(self, width: int, height: int) -> tuple[int, int]:
        """The width and height at which frames of this size are filled."""

    @abstractmethod
    def online(self, clip_length: int, max_age: float) -> Online:
        """A new state that remembers nothing."""

    @abstractmethod
    def offline(self, shots: Sequence[Resized], wanted: range, max_age: float) -> Iterable[Painted]:
        """A result for each wanted frame. Nothing is recalled from over `max_age` seconds away."""

    def stream(self, canvas: Canvas, lookahead: int | None) -> "ClipStream | None":
        if lookahead is None:
            return None
        if lookahead >= self.longest_clip:
            log.warning("This engine looks at most %d frames ahead.", self.longest_clip - 1)
        return ClipStream(self, canvas, min(lookahead, self.longest_clip - 1))

    def fill(self, window: Window) -> Iterator[View]:
        size = self.working_size(*window.masks[0].shape[::-1])
        frames = zip(window.frames, window.masks, window.times, strict=True)
        shots = [Resized.of(image, mask, size, time, self.device) for image, mask, time in frames]
        chosen = shots[window.wanted.start : window.wanted.stop]
        if not any(shot.hole.any() for shot in chosen):
            return (shot.view(Painted(shot.pixels)) for shot in chosen)
        return map(Resized.view, chosen, self.offline(shots, window.wanted, window.max_age))


@dataclass(eq=False)
class ClipStream:
    """Fills a canvas clip by clip. It starts afresh after a long gap, or if time goes back."""

    engine: NetworkEngine
    canvas: Canvas
    delay: int
    _waiting: list[Input] = field(default_factory=list)
    _online: Online | None = None
    _time: float = 0

    def push(self, frame: Input) -> list[Result]:
        self._waiting.append(frame)
        return self.flush() if len(self._waiting) > self.delay else []

    def flush(self) -> list[Result]:
        frames, self._waiting, hole = self._waiting, [], self.canvas.hole
        if not frames:
            return []
        if self._online is None or not 0 < frames[0].time - self._time <= self.canvas.max_age:
            self._online = self.engine.online(self.delay + 1, self.canvas.max_age)
        self._time, size = frames[-1].time, self.engine.working_size(*hole.shape[::-1])
        clip = [Resized.of(it.image(), hole, size, it.time, self.engine.device) for it in frames]
        return list(
            map(Result.of_view, frames, map(Resized.view, clip, self._online.advance(clip)))
        )
