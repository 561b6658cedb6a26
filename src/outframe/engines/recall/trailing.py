"""Propagation on a stream, which holds only the last few seconds."""

from collections import deque
from collections.abc import Iterable, Iterator

from outframe.arrays import Image
from outframe.engines.base import Canvas
from outframe.engines.recall.compositing import as_source, carried, composite, gather
from outframe.engines.recall.reel import Reel
from outframe.engines.recall.site import Source
from outframe.motion.completion import Follower
from outframe.view import View

_MOST_PAST, _FEWEST = 120, 6
_BUDGET_BYTES = 400_000_000  # for the past frames
_WORKING_BYTES = 30  # for each working pixel of a frame


class Trail:
    """Fills one fixed hole in a region of frames of `frame_size`. What none shows stays smooth."""

    def __init__(self, canvas: Canvas, frame_size: tuple[int, int]) -> None:
        self._hole, self._max_age = canvas.hole, canvas.max_age
        self._reel = Reel(canvas.hole.shape, frame_size, max_age=canvas.max_lead)
        self._times: deque[float] = deque()  # of the frames that are held
        self._taken = self._drawn = 0
        self._last: Source | None = None
        self._lose_track()

    def step(self, image: Image, time: float) -> View:
        self._take(image, time)
        return self._draw_next()

    def look_ahead(self, frames: Iterable[tuple[Image, float]], count: int) -> Iterator[View]:
        for image, time in frames:
            self._take(image, time)
            if self._taken - self._drawn > count:
                yield self._draw_next()
        while self._drawn < self._taken:
            yield self._draw_next()

    def _affordable(self, image: Image) -> int:
        each = image.nbytes + self._hole.size * _WORKING_BYTES // self._reel.factor**2
        return max(_BUDGET_BYTES // each, _FEWEST)

    def _lose_track(self) -> None:
        self._followers = Follower(against=False), Follower(against=True)

    def _take(self, image: Image, time: float) -> None:
        reel, frame = self._reel, self._taken
        reel.stills[frame] = reel.still(image, self._hole, time)
        follows = self._times and 0 < time - self._times[-1] <= self._max_age
        if follows and (pair := reel.measure(frame - 1)):
            for follower, flow in zip(self._followers, pair, strict=True):
                follower.visit(flow)
            reel.fields[frame - 1] = reel.complete(frame - 1, pair)
        else:
            self._lose_track()
        self._times.append(time)
        self._taken += 1

    def _draw_next(self) -> View:
        reel, times, frame = self._reel, self._times, self._drawn
        waiting = self._taken - frame
        most = min(_MOST_PAST, self._affordable(reel.stills[frame].pixels)) + waiting
        while len(times) > most or abs(times[-waiting] - times[0]) > self._max_age:
            oldest = self._taken - len(times)
            del reel.stills[oldest]
            reel.fields.pop(oldest, None)
            times.popleft()
        last = carried(self._last, reel.step(frame, -1))
        view = composite(reel, gather(reel, frame), None, last)[0]
        self._last, self._drawn = as_source(reel, view.image.copy()), frame + 1
        return view
