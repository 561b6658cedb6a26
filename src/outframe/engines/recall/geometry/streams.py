"""The steps of geometry, put together for a live camera and for looking ahead."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile

import numpy as np

from outframe.common.arrays import Floats
from outframe.common.parallel import submit
from outframe.engines.base import Canvas
from outframe.engines.recall.geometry.blending import fuse
from outframe.engines.recall.geometry.grid import plan
from outframe.engines.recall.geometry.keyframes import USEFUL_AHEAD, Keyframe, Memory
from outframe.engines.recall.geometry.odometry import Odometer
from outframe.engines.recall.geometry.rays import Lens
from outframe.engines.recall.geometry.upsampling import finish
from outframe.engines.streams import Input, Result, Stream

_LEAST_TRAVEL = 0.004  # in a frame, as a share of the scene's typical distance


def geometry_stream(canvas: Canvas, lookahead: int | None) -> Stream:
    return _Live(canvas) if lookahead == 0 else _LookAhead(canvas, lookahead)


class _Live:
    """Fills each frame at once, from earlier ones."""

    delay = 0

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._layout = plan(canvas.hole)
        self._odometer = Odometer(self._layout, canvas)
        self._memory: Memory | None = None

    def push(self, frame: Input) -> list[Result]:
        layout, odometer, image = self._layout, self._odometer, frame.image()
        memory = self._memory = self._memory or Memory(layout, image.dtype, self._canvas)
        clearing = submit(memory.clear_votes)
        colour, lens = layout.shrink(image), odometer.lens
        sighting = odometer.sight(colour, frame.time, frame.pose)
        memory.follow(sighting)
        slot = memory.free_slot()

        # Drawing needs only the motion; the new frame's depth is for the frames after it.
        def remember() -> Keyframe:
            return memory.store(slot, sighting, image, colour, odometer.settle(sighting))

        clearing()
        keyframe = submit(remember)
        votes = memory.draw(lens, sighting)
        view = finish(layout, image, fuse(layout, colour, votes), votes, memory)
        memory.admit(keyframe())
        return [Result.of_view(frame, view)]

    def flush(self) -> list[Result]:
        return []


class _LookAhead:
    """Fills each frame from earlier ones, and from up to `count` later ones.

    With no limit, a shot's frames are left unfilled for as long as the camera is not travelling
    along its axis. Propagation does better on those, and geometry on the rest.
    """

    def __init__(self, canvas: Canvas, count: int | None) -> None:
        self._canvas, self._count = canvas, count
        self.delay = USEFUL_AHEAD if count is None else count
        self._layout = plan(canvas.hole)
        self._odometer = Odometer(self._layout, canvas)
        self._memory: Memory | None = None
        self._waiting: deque[tuple[Input, Floats, Lens]] = deque()
        self._travelling = False

    def push(self, frame: Input) -> Iterator[Result]:
        layout, odometer, image = self._layout, self._odometer, frame.image()
        memory = self._memory or Memory(layout, image.dtype, self._canvas, self._count)
        self._memory = memory
        colour, lens = layout.shrink(image), odometer.lens
        sighting = odometer.sight(colour, frame.time, frame.pose)
        track = odometer.settle(sighting)
        memory.upcoming.append(memory.store(memory.free_slot(), sighting, image, colour, track))
        self._waiting.append((frame, colour, lens))
        if len(self._waiting) > memory.reach:
            yield self._draw_next(memory)

    def flush(self) -> Iterator[Result]:
        while self._memory and self._waiting:
            yield self._draw_next(self._memory)

    def _draw_next(self, memory: Memory) -> Result:
        (frame, colour, lens), keyframe = self._waiting.popleft(), memory.upcoming.popleft()
        layout, sighting, result = self._layout, keyframe.sighting, Result(frame, [])
        memory.follow(sighting)
        self._travelling = (self._travelling and bool(sighting.link)) or _travels(memory.upcoming)
        if self._travelling or self._count is not None:
            memory.clear_votes()
            votes = memory.draw(lens, sighting)
            memory.draw_upcoming(lens, keyframe, votes)
            view = finish(layout, frame.image(), fuse(layout, colour, votes), votes, memory)
            result = Result.of_view(frame, view)
        memory.admit(keyframe)
        return result


def _travels(upcoming: Iterable[Keyframe]) -> bool:
    links = takewhile(bool, (key.sighting.link for key in upcoming))
    onward = [link.motion[2, 3] for link in links if link]
    return len(onward) > 0 and abs(float(np.median(onward))) > _LEAST_TRAVEL
