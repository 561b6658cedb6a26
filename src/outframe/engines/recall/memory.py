"""The past frames that live recall draws from, in a store of fixed size."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from outframe.arrays import Doubles, Floats, Image
from outframe.engines.recall.layout import Layout
from outframe.engines.recall.odometer import Sighting
from outframe.fill import mesh
from outframe.grids import window
from outframe.motion.depth import unknown_depth
from outframe.motion.rays import Lens, columns
from outframe.motion.tracking import Track

_MOST_FRAMES, _FEWEST_FRAMES = 24, 6
_BUDGET_BYTES = 400_000_000


@dataclass
class Keyframe:
    slot: int
    number: int
    time: float
    interval: float  # the time over which the own motion in `depth` was measured
    depth: Floats
    cells: mesh.Cells  # those that no newer frame has seen again
    motion: Doubles  # from its camera to the present one, in the unit of `depth`
    unit: float = 1.0  # the present unit of length over its own
    use: int = 0  # pixels that it last drew


class Memory:
    """Keyframes, with their pixels stacked by slot so that one kernel can read from them all."""

    def __init__(self, layout: Layout, dtype: np.dtype[np.generic]) -> None:
        self._layout = layout
        seen = layout.seen[layout.window]
        self._all_cells = np.argwhere(
            cv2.dilate(seen.view(np.uint8), np.ones((3, 3)))[1:-2:2, 1:-2:2]
        ).astype(np.int16)
        height, width = (side * layout.factor for side in seen.shape)
        slots = int(
            np.clip(
                _BUDGET_BYTES // (height * width * 3 * dtype.itemsize), _FEWEST_FRAMES, _MOST_FRAMES
            )
        )
        self.keyframes: list[Keyframe] = []
        self.colours = np.zeros((slots, *seen.shape, 4), np.float32)
        self.pixels = np.zeros((slots, height, width, 3), dtype)
        self.gains = np.ones(slots, np.float32)  # present exposure over each slot's
        self.ages = np.zeros(slots, np.uint16)

    def follow(self, sighting: Sighting, before: float) -> None:
        """Move with the camera to a new frame, forgetting what was seen `before` that time."""
        link = sighting.link
        if link is None:
            self.keyframes = []
            return
        if link.restarted:  # only the last frame's place is still known, and not its depth
            last = self.keyframes[-1]
            self.keyframes = [replace(last, depth=unknown_depth(last.depth.shape))]
        self.keyframes = [key for key in self.keyframes if key.time >= before and len(key.cells)]
        for key in self.keyframes:
            self.gains[key.slot] *= sighting.gain
            step = link.motion.copy()
            step[:3, 3] *= key.unit
            key.motion = step @ key.motion

    def draw(self, lens: Lens, number: int, time: float) -> mesh.Votes:
        layout = self._layout
        votes = mesh.no_votes(layout.seen.shape)
        for key in self.keyframes:
            self.ages[key.slot] = age = min(number - key.number, np.iinfo(np.uint16).max)
            steps = (time - key.time) / key.interval
            key.cells, key.use = mesh.draw(
                votes,
                layout.wanted,
                layout.corner,
                lens,
                columns(key.motion),
                self.colours[key.slot],
                key.depth,
                key.cells,
                key.slot,
                age,
                steps,
                key.unit,
                float(self.gains[key.slot]),
            )
        return votes

    def add(self, sighting: Sighting, filled: Image, colour: Floats, track: Track) -> None:
        """Remember a frame, at the cost of the least used one if there is no room."""
        for key in self.keyframes:
            key.unit *= track.rescale
        if len(self.keyframes) == len(self.colours):
            self.keyframes.pop(int(np.argmin([key.use for key in self.keyframes[:-1]])))
        slot = min(set(range(len(self.colours))) - {key.slot for key in self.keyframes})
        self.keyframes.append(
            Keyframe(
                slot,
                sighting.number,
                sighting.time,
                sighting.interval,
                track.depth,
                self._all_cells,
                np.eye(4),
            )
        )
        self.colours[slot], self.gains[slot] = colour, 1
        window(filled, *self._layout.window_start, self.pixels.shape[1:], self.pixels[slot])
