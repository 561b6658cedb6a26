"""Live recall: track the camera, remember what leaves the view, and draw it where it now lies."""

from outframe.arrays import Doubles, Image, Mask
from outframe.cameras import Camera
from outframe.engines.recall.finish import finish
from outframe.engines.recall.fusion import fuse
from outframe.engines.recall.layout import plan
from outframe.engines.recall.memory import Memory
from outframe.engines.recall.odometer import Odometer
from outframe.jit import meanwhile
from outframe.view import View


class LiveRecall:
    """Fills one fixed hole in a stream of frames, from earlier frames alone."""

    def __init__(self, camera: Camera, hole: Mask, *, max_age: float, calibrated: bool) -> None:
        self._layout = plan(hole)
        self._camera, self._max_age, self._calibrated = camera, max_age, calibrated
        self.reset()

    def reset(self) -> None:
        self._odometer = Odometer(self._layout, self._camera, self._max_age, self._calibrated)
        self._memory: Memory | None = None

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        layout = self._layout
        memory = self._memory = self._memory or Memory(layout, canvas.dtype)
        colour = layout.shrink(canvas)
        sighting = self._odometer.sight(colour, time, pose)
        lens = self._odometer.lens
        # Drawing needs only the motion; the new frame's depth is for the frames after it.
        settle = meanwhile(self._odometer.settle, sighting)
        memory.follow(sighting, before=time - self._max_age)
        votes = memory.draw(lens, sighting.number, time)
        view = finish(layout, canvas, fuse(layout, colour, votes), votes, memory)
        memory.add(sighting, view.image, colour, settle())
        return view
