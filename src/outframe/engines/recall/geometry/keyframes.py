"""The frames that geometric recall draws from, in a store of fixed size."""

from collections import deque
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from outframe.common.arrays import Array, Doubles, Floats, Image
from outframe.common.grids import padded_crop
from outframe.engines.base import Canvas
from outframe.engines.budget import frames_within
from outframe.engines.recall.geometry import splatting
from outframe.engines.recall.geometry.depth import pace, unknown_depth
from outframe.engines.recall.geometry.grid import Layout
from outframe.engines.recall.geometry.odometry import Sighting
from outframe.engines.recall.geometry.rays import Lens, columns
from outframe.engines.recall.geometry.tracking import Track

_MOST_PAST, _FEWEST = 24, 6
USEFUL_AHEAD = 48  # frames, where the caller sets no number


@dataclass(eq=False)
class Keyframe:
    slot: int
    sighting: Sighting
    depth: Floats
    step: Doubles  # the motion from the frame before, more exact than the sighting's
    rescale: float  # the unit of `depth` over that of the frame before
    cells: splatting.Cells  # those that no frame nearer the present has seen
    motion: Doubles = field(default_factory=lambda: np.eye(4))  # to the present camera
    unit: float = 1.0  # the present unit of length over its own
    gain: float = 1.0  # the present exposure over its own
    steps: float = 0.0  # how many times its moving things have repeated their own motion
    pace: float = 1.0  # their speed now, over their speed then
    use: int = 0  # pixels that it last drew


class Memory:
    """Keyframes, with their pixels stacked by slot so that one kernel can read from them all."""

    def __init__(
        self, layout: Layout, dtype: np.dtype[np.generic], canvas: Canvas, ahead: int | None = 0
    ) -> None:
        self._layout, self._max_age, self._max_lead = layout, canvas.max_age, canvas.max_lead
        seen = layout.seen[layout.window]
        near_seen = cv2.dilate(seen.view(np.uint8), np.ones((3, 3)))
        self._all_cells = np.argwhere(near_seen[1:-2:2, 1:-2:2]).astype(np.int16, order="C")
        height, width = (side * layout.factor for side in seen.shape)
        affordable = max(frames_within(1 / 2, height * width * 3 * dtype.itemsize), _FEWEST)
        # How many frames may be upcoming.
        self.reach = min(USEFUL_AHEAD, affordable) if ahead is None else ahead
        slots = min(_MOST_PAST, affordable) + self.reach + 1
        self._votes = splatting.no_votes(layout.seen.shape)
        self._past: list[Keyframe] = []
        self._followed = np.eye(4)  # the last motion, as it was known when drawing
        self.upcoming: deque[Keyframe] = deque()
        self.colours = np.zeros((slots, *seen.shape, 4), np.float32)
        self.pixels = np.zeros((slots, height, width, 3), dtype)
        self.gains = np.ones(slots, np.float32)
        self.ages = np.zeros(slots, np.uint16)

    def free_slot(self) -> int:
        return min(set(range(len(self.ages))) - {key.slot for key in (*self._past, *self.upcoming)})

    def store(
        self, slot: int, sighting: Sighting, canvas: Image, colour: Floats, track: Track
    ) -> Keyframe:
        """Copy a frame into a slot. Only its seen pixels matter, so it may be being filled."""
        layout, pixels = self._layout, self.pixels[slot]
        self.colours[slot] = colour
        padded_crop(canvas, *layout.window_start, pixels.shape, pixels)
        # Interpolation reaches a little past the seen pixels.
        rim, nearest = layout.rim
        pixels.reshape(-1, 3)[rim] = pixels.reshape(-1, 3)[nearest]
        step = np.eye(4) if track.motion is None else track.motion
        return Keyframe(
            slot, replace(sighting, levels=[]), track.depth, step, track.rescale, self._all_cells
        )

    def admit(self, present: Keyframe) -> None:
        """Make the present frame a past one, at the cost of the least used if there is no room."""
        if self._past:
            last = self._past[-1]
            steps = present.sighting.interval / last.sighting.interval
            change = pace(last.depth, present.depth, steps)
            correction = present.step @ np.linalg.inv(self._followed)
            for key in self._past:
                key.motion = _scaled(correction, key.unit) @ key.motion
                key.unit, key.pace = key.unit * present.rescale, key.pace * change
        if len(self._past) + self.reach + 1 == len(self.ages):
            self._past.pop(int(np.argmin([key.use for key in self._past[:-1]])))
        self._past.append(replace(present, cells=self._all_cells))

    def follow(self, now: Sighting) -> None:
        """Move with the camera to a new frame, and forget what no longer holds."""
        if now.link is None:
            self._past = []
            return
        if now.link.restarted:  # only the last frame's place is still known, and not its depth
            last = self._past[-1]
            self._past = [replace(last, depth=unknown_depth(last.depth.shape))]
        self._followed = now.link.motion
        oldest = now.time - self._max_age
        self._past = [key for key in self._past if key.sighting.time >= oldest and len(key.cells)]
        for key in self._past:
            key.gain *= now.gain
            key.steps += key.pace * now.interval / key.sighting.interval
            key.motion = _scaled(now.link.motion, key.unit) @ key.motion

    def clear_votes(self) -> None:
        for sums in self._votes.colour, self._votes.moments, self._votes.leader:
            sums.fill(0)

    def draw(self, lens: Lens, now: Sighting) -> splatting.Votes:
        """The votes of the past frames, added to any since `clear_votes`."""
        votes = self._votes
        for key in self._past:
            key.cells = self._draw(key, lens, now, votes)
        return votes

    def draw_upcoming(self, lens: Lens, present: Keyframe, votes: splatting.Votes) -> None:
        """Add the votes of the later frames, as far as tracking holds."""
        now, nearer = present.sighting, replace(present, unit=1 / present.rescale)
        for key in self.upcoming:
            link, later = key.sighting.link, key.sighting.time - now.time
            if (
                link is None
                or later > self._max_lead
                or (link.restarted and now.link and not now.link.restarted)
            ):
                return
            step = _scaled(np.linalg.inv(key.step), 1 / key.rescale)
            if key.cells is self._all_cells:  # keep only what the frame before it did not see
                unused = splatting.no_votes(self._layout.seen.shape)
                key.cells = self._draw(replace(key, motion=step, steps=-1.0), lens, now, unused)
            nearer = replace(
                key,
                motion=_scaled(nearer.motion, 1 / key.rescale) @ step,
                unit=nearer.unit / key.rescale,
                gain=nearer.gain / key.sighting.gain,
                steps=-later / key.sighting.interval,
            )
            self._draw(nearer, lens, now, votes)

    def _draw(
        self, key: Keyframe, lens: Lens, now: Sighting, votes: splatting.Votes
    ) -> splatting.Cells:
        age = min(abs(now.number - key.sighting.number), np.iinfo(np.uint16).max)
        self.ages[key.slot], self.gains[key.slot] = age, key.gain
        layout, colour = self._layout, self.colours[key.slot]
        numbers = float(key.steps), float(key.unit), float(key.gain)  # one type, one compile
        placing = splatting.Placing(columns(key.motion), *numbers, key.slot, age)
        cells, key.use = splatting.draw(
            votes, layout.clearance, layout.corner, lens, colour, key.depth, key.cells, placing
        )
        return cells


def _scaled(motion: Array, factor: float) -> Doubles:
    """The same turn, with `factor` times the travel."""
    scaled = motion.copy()
    scaled[:3, 3] *= factor
    return scaled
