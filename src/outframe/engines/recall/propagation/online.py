"""Propagation on a stream, which holds only the last few seconds."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from outframe.engines.base import Canvas
from outframe.engines.budget import frames_within
from outframe.engines.recall.ageing import CHANGE_RATE
from outframe.engines.recall.propagation.compositing import Draft, draft, finish
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.particles import ParticleTracker, deposit
from outframe.engines.streams import Input, Result

_P = PARAMETERS.frames
_WORKING_BYTES = 30  # for each working pixel of a frame


class OnlinePropagation:
    """Fills one fixed hole in a region of frames of `frame_size`. What none shows stays smooth."""

    def __init__(self, canvas: Canvas, frame_size: tuple[int, int], lookahead: int) -> None:
        self.delay = lookahead
        self._hole, self._max_age = canvas.hole, canvas.max_age
        self._buffer = FrameBuffer(canvas.hole.shape, frame_size, max_age=canvas.max_lead)
        self._waiting: deque[Input] = deque()
        self._drafts: dict[int, Draft] = {}
        self._lose_track()

    def push(self, frame: Input) -> Iterator[Result]:
        buffer, before = self._buffer, frame.number - 1
        hole = frame.hole.within(frame.box) if frame.masked else self._hole
        buffer.frames[frame.number] = buffer.prepare(frame.image(), hole, frame.time)
        follows = (
            before in buffer.frames and 0 < frame.time - buffer.frames[before].time <= self._max_age
        )
        if follows and (pair := buffer.measure(before)):
            for tracker, flow in zip(self._trackers, pair, strict=True):
                deposit(tracker.visit(flow), flow.residual)
            buffer.flows[before] = buffer.complete(before, pair)
        else:
            self._lose_track()
        self._waiting.append(frame)
        if len(self._waiting) > self.delay:
            yield self._fill_next()

    def flush(self) -> Iterator[Result]:
        while self._waiting:
            yield self._fill_next()

    def _lose_track(self) -> None:
        self._trackers = ParticleTracker(against=False), ParticleTracker(against=True)

    def _fill_next(self) -> Result:
        buffer, frame = self._buffer, self._waiting.popleft()
        self._forget_before(frame)
        self._drafts[frame.number] = draft(buffer, frame.number)
        self._drafts.pop(frame.number - PARAMETERS.steadying.reach - 1, None)
        view = finish(buffer, frame.number, self._drafts).view
        times = [held.time for held in buffer.frames.values()]
        seconds = view.age * np.float32(abs(times[-1] - times[0]) / max(len(times) - 1, 1))
        view.confidence[:] /= 1 + CHANGE_RATE * seconds * view.confidence  # adds to the odds
        return Result.of_view(frame, view)

    def _forget_before(self, frame: Input) -> None:
        buffer = self._buffer
        working_bytes = self._hole.size * _WORKING_BYTES // buffer.factor**2
        frame_bytes = buffer.frames[frame.number].pixels.nbytes + working_bytes
        affordable = frames_within(_P.memory_share, frame_bytes)
        most = min(_P.most_past, max(affordable, _P.fewest_past))
        for number, held in list(buffer.frames.items()):
            if frame.number - number <= most and abs(frame.time - held.time) <= self._max_age:
                break
            del buffer.frames[number]
            buffer.flows.pop(number, None)
