"""Recall by geometry: track the camera, and draw what left the view where it now lies."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile

import numpy as np

from outframe.arrays import Doubles, Floats, Image
from outframe.engines.base import Canvas
from outframe.engines.recall.finish import finish
from outframe.engines.recall.fusion import fuse
from outframe.engines.recall.layout import plan
from outframe.engines.recall.memory import Keyframe, Memory
from outframe.engines.recall.odometer import Odometer
from outframe.jit import meanwhile
from outframe.motion.rays import Lens
from outframe.view import View

_LEAST_TRAVEL = 0.004  # in a frame, as a share of the scene's typical distance


class LiveRecall:
    """Fills one fixed hole in a stream of frames, from earlier frames alone."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._layout = plan(canvas.hole)
        self._odometer = Odometer(self._layout, canvas)
        self._memory: Memory | None = None

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        layout, odometer = self._layout, self._odometer
        memory = self._memory = self._memory or Memory(layout, canvas.dtype, self._canvas)
        clearing = meanwhile(memory.clear_votes)
        colour, lens = layout.shrink(canvas), odometer.lens
        sighting = odometer.sight(colour, time, pose)
        memory.follow(sighting)
        slot = memory.free_slot()

        # Drawing needs only the motion; the new frame's depth is for the frames after it.
        def remember() -> Keyframe:
            return memory.store(slot, sighting, canvas, colour, odometer.settle(sighting))

        clearing()
        keyframe = meanwhile(remember)
        votes = memory.draw(lens, sighting)
        view = finish(layout, canvas, fuse(layout, colour, votes), votes, memory)
        memory.admit(keyframe())
        return view


def look_ahead(
    canvas: Canvas, frames: Iterable[tuple[Image, float]], count: int | None
) -> Iterator[View | tuple[Image, float]]:
    """Fill each frame from earlier ones, and from up to `count` later ones.

    With no limit, a shot's frames come back unfilled for as long as the camera is not travelling
    along its axis. Propagation does better on those, and geometry on the rest.
    """
    layout = plan(canvas.hole)
    odometer, memory = Odometer(layout, canvas), None
    waiting: deque[tuple[Image, Floats, Lens]] = deque()

    travelling = False

    def draw_next(memory: Memory) -> View | tuple[Image, float]:
        nonlocal travelling
        (image, colour, lens), keyframe = waiting.popleft(), memory.upcoming.popleft()
        memory.follow(keyframe.sighting)
        travelling = (travelling and bool(keyframe.sighting.link)) or _travels(memory.upcoming)
        if count is None and not travelling:
            memory.admit(keyframe)
            return image, keyframe.sighting.time
        memory.clear_votes()
        votes = memory.draw(lens, keyframe.sighting)
        memory.draw_upcoming(lens, keyframe, votes)
        view = finish(layout, image, fuse(layout, colour, votes), votes, memory)
        memory.admit(keyframe)
        return view

    for image, time in frames:
        memory = memory or Memory(layout, image.dtype, canvas, count)
        colour, lens = layout.shrink(image), odometer.lens
        sighting = odometer.sight(colour, time, None)
        track = odometer.settle(sighting)
        memory.upcoming.append(memory.store(memory.free_slot(), sighting, image, colour, track))
        waiting.append((image, colour, lens))
        if len(waiting) > memory.reach:
            yield draw_next(memory)
    while memory and waiting:
        yield draw_next(memory)


def _travels(upcoming: Iterable[Keyframe]) -> bool:
    links = takewhile(bool, (key.sighting.link for key in upcoming))
    onward = [link.motion[2, 3] for link in links if link]
    return len(onward) > 0 and abs(float(np.median(onward))) > _LEAST_TRAVEL
