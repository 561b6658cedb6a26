"""Propagation on a stream, which holds only the last few seconds."""

from collections import deque
from collections.abc import Iterator

from outframe.engines.base import Canvas
from outframe.engines.budget import frames_within
from outframe.engines.recall.propagation.completion import Follower
from outframe.engines.recall.propagation.compositing import as_source, carried, composite, gather
from outframe.engines.recall.propagation.frames import Reel
from outframe.engines.recall.propagation.region import Source
from outframe.engines.streams import Input, Result

_MOST_PAST, _FEWEST = 120, 6
_WORKING_BYTES = 30  # for each working pixel of a frame


class OnlinePropagation:
    """Fills one fixed hole in a region of frames of `frame_size`. What none shows stays smooth."""

    def __init__(self, canvas: Canvas, frame_size: tuple[int, int], lookahead: int) -> None:
        self.delay = lookahead
        self._hole, self._max_age = canvas.hole, canvas.max_age
        self._reel = Reel(canvas.hole.shape, frame_size, max_age=canvas.max_lead)
        self._waiting: deque[Input] = deque()
        self._last: Source | None = None
        self._lose_track()

    def push(self, frame: Input) -> Iterator[Result]:
        reel, before = self._reel, frame.number - 1
        reel.stills[frame.number] = reel.still(frame.image(), self._hole, frame.time)
        follows = (
            before in reel.stills and 0 < frame.time - reel.stills[before].time <= self._max_age
        )
        if follows and (pair := reel.measure(before)):
            for follower, flow in zip(self._followers, pair, strict=True):
                follower.visit(flow)
            reel.fields[before] = reel.complete(before, pair)
        else:
            self._lose_track()
        self._waiting.append(frame)
        if len(self._waiting) > self.delay:
            yield self._fill_next()

    def flush(self) -> Iterator[Result]:
        while self._waiting:
            yield self._fill_next()

    def _lose_track(self) -> None:
        self._followers = Follower(against=False), Follower(against=True)

    def _fill_next(self) -> Result:
        reel, frame = self._reel, self._waiting.popleft()
        self._forget_before(frame)
        last = carried(self._last, reel.step(frame.number, -1))
        view = composite(reel, gather(reel, frame.number), None, last)[0]
        self._last = as_source(reel, view.image.copy())
        return Result.of_view(frame, view)

    def _forget_before(self, frame: Input) -> None:
        reel = self._reel
        working_bytes = self._hole.size * _WORKING_BYTES // reel.factor**2
        affordable = frames_within(1 / 2, reel.stills[frame.number].pixels.nbytes + working_bytes)
        most = min(_MOST_PAST, max(affordable, _FEWEST))
        for number, still in list(reel.stills.items()):
            if frame.number - number <= most and abs(frame.time - still.time) <= self._max_age:
                break
            del reel.stills[number]
            reel.fields.pop(number, None)
