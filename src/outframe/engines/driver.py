"""Running any engine over a video of any length.

A long video is cut, at fixed frames, into parts. Each is a stream of its own, which reads its own
context on both sides, and fills a few frames of the next part too, over which it fades out. All
that parts share is the fill of the video's first frame, which any of them can make again. So the
frames are the same whoever fills which part, in whatever order.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, groupby, islice
from typing import NamedTuple

from outframe.common.arrays import Image
from outframe.common.parallel import MOST_AHEAD, parallel_map
from outframe.engines.base import Canvas, Engine
from outframe.engines.budget import frames_within
from outframe.engines.fading import CrossFade
from outframe.engines.formats import AnyFormat
from outframe.engines.streams import Input, Picture, Pixels, Result, Stream, run
from outframe.engines.windows import Windows, context_for, without_grain

_REMOVAL_PART = 504  # frames: six of the longest windows, less their overlaps
_WIDENING_PART = 2400  # longer, as each must first see a stretch to remember
_WIDENING_LEAD, _WIDENING_TRAIL = 60, 48
_FADE = 18  # longer than a window's, as invented texture differs from part to part
_VIEW_BYTES = 8  # roughly, for each pixel that waits to be faded
_ALL = range(sys.maxsize)


class PartPlan(NamedTuple):
    """Where a video is cut. All four are numbers of frames."""

    length: int  # from one part's start to the next's
    lead: int  # read before a part
    fade: int  # filled after it
    trail: int  # read after those

    def count_in(self, frames: int) -> int:
        """The number of parts in a video."""
        return -(-frames // self.length)

    def filled(self, part: int) -> range:
        return range(part * self.length, (part + 1) * self.length + self.fade)

    def read(self, part: int) -> range:
        filled = self.filled(part)
        return range(max(filled.start - self.lead, 0), filled.stop + self.trail)


@dataclass
class Driver:
    """`stream_for` makes a stream from the numbers of the frames that are wanted, and, for later
    parts, the video's first frame as it was filled.
    """

    stream_for: Callable[[range, Picture | None], Stream]
    plan: PartPlan | None = None  # None where the frames are to be a live camera's, never cut
    finish: Callable[[Result], Result] = lambda result: result  # in each part, before the fades
    most_finishing: int = MOST_AHEAD  # frames, which are still held while the next window fills
    _first_fill: Picture | None = None

    def open(self) -> Stream:
        """One stream for a whole video, however long."""
        return self.stream_for(_ALL, None)

    def results(self, frames: Iterable[Input]) -> Iterator[Result]:
        """One for each frame. The frames are numbered from 0."""
        if self.plan is None:
            yield from run(self.open(), frames)
            return
        fade = CrossFade()
        for part in self.parts(frames):
            for frame, fills in islice(part, self.plan.length):
                yield Result(frame, fade(fills))
            fade = CrossFade([result.fills for result in part], self.plan.fade)

    def parts(
        self, frames: Iterable[Input], first_part: int = 0, beginning: Iterable[Input] = ()
    ) -> Iterator[Iterator[Result]]:
        """The results of each part, not yet faded. Use them up before asking for the next part.

        `frames` begin with the first that `first_part` reads, and are read once. A later part also
        needs the video's `beginning`, from frame 0, of which it reads a window at most.
        """
        assert self.plan
        plan, remaining, shared = self.plan, iter(frames), deque[Input]()

        def read(part: int) -> Iterator[Input]:
            again = (shared.popleft() for _ in range(len(shared)))
            for frame in islice(chain(again, remaining), len(plan.read(part))):
                if frame.number in plan.read(part + 1):
                    shared.append(frame)
                yield frame

        if first_part and self._first_fill is None:
            next(next(self.parts(beginning)), None)
        for part in count(first_part):
            wanted = plan.filled(part)
            stream = self.stream_for(wanted, self._first_fill if part else None)
            results = self._finished(map(self._noted, run(stream, read(part))))
            yield islice((it for it in results if it.frame.number in wanted), len(wanted))
            if not shared or shared[-1].number < plan.filled(part + 1).start:
                return

    def _finished(self, results: Iterable[Result]) -> Iterator[Result]:
        """Side by side, but with no delay for frames that had nothing to fill."""
        for is_filled, each in groupby(results, lambda result: bool(result.fills)):
            if is_filled:
                yield from parallel_map(self.finish, each, self.most_finishing)
            else:
                yield from map(self.finish, each)

    def _noted(self, result: Result) -> Result:
        if result.frame.number == 0:
            self._first_fill = Pixels(
                without_grain(result.frame.image(), result.frame.box, result.fills)
            )
        return result


def removal(engine: Engine, frame_bytes: int, plates: Mapping[int, Image]) -> Driver:
    """For any holes. `plates` are clean pictures, by frame number."""
    context = context_for(frame_bytes)
    fade = min(_FADE, max(3, context))
    return Driver(
        lambda wanted, first: Windows(
            AnyFormat(engine), frame_bytes, wanted, plates, first_fill=first
        ),
        PartPlan(_REMOVAL_PART, context, fade, fade),
        most_finishing=min(MOST_AHEAD, max(2, frames_within(1 / 16, frame_bytes))),
    )


def widening(engine: Engine, canvas: Canvas, lookahead: int | None) -> Driver:
    """For a canvas's fixed hole. A `lookahead` of None sets no limit."""

    def open_stream(_: range, first_fill: Picture | None) -> Stream:
        return _WithWindows(AnyFormat(engine), canvas, lookahead, first_fill)

    if lookahead is not None:
        return Driver(open_stream)
    room = max(2, frames_within(1, _VIEW_BYTES * canvas.hole.size))
    lead, trail = min(_WIDENING_LEAD, 2 * room), min(_WIDENING_TRAIL, 2 * room)
    return Driver(open_stream, PartPlan(_WIDENING_PART, lead, min(_FADE, room), trail))


class _WithWindows:
    """An engine's own stream, with each run of frames that it leaves unfilled done in windows."""

    def __init__(
        self, engine: Engine, canvas: Canvas, lookahead: int | None, first_fill: Picture | None
    ) -> None:
        self._engine, self._canvas, self._lookahead = engine, canvas, lookahead
        self._own = engine.stream(canvas, lookahead)
        self._first_fill = first_fill
        self._windows: Windows | None = None

    @property
    def delay(self) -> int:
        return (self._own.delay if self._own else 0) + Windows.delay * (self._lookahead is None)

    def push(self, frame: Input) -> Iterator[Result]:
        return self._completed(self._own.push(frame) if self._own else [Result(frame, [])])

    def flush(self) -> Iterator[Result]:
        yield from self._completed(self._own.flush() if self._own else ())
        yield from self._end_run()

    def _completed(self, results: Iterable[Result]) -> Iterator[Result]:
        for frame, fills in results:
            if fills:
                yield from self._end_run()
                yield Result(frame, fills)
                continue
            if self._windows is None:
                frame_bytes = frame.sample().nbytes * self._canvas.hole.size
                self._windows = Windows(
                    self._engine, frame_bytes, _ALL, {}, self._canvas.max_lead, self._first_fill
                )
            yield from self._windows.push(frame)

    def _end_run(self) -> Iterable[Result]:
        windows, self._windows = self._windows, None
        return windows.flush() if windows else ()
