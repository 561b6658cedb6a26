"""The keyframe store: the frames that geometry draws from, each with its pose and depth map.

Every frame becomes a keyframe, and keeps only the cells that no frame nearer the present has seen.
When the store is full, the one that drew the fewest pixels goes.
"""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Doubles, Floats, Image, white_level
from outframe.common.grids import padded_crop
from outframe.engines.base import Canvas
from outframe.engines.budget import frames_within
from outframe.engines.recall.geometry.dead_reckoning import Location, scaled
from outframe.engines.recall.geometry.depth_map import unknown_depth
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.object_motion import speed_ratio
from outframe.engines.recall.geometry.odometry import TrackedFrame
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import LensTable, as_columns
from outframe.engines.recall.geometry.splatting import (
    Cells,
    SplatBuffers,
    SplatSource,
    project_cells,
    splat,
)
from outframe.engines.recall.geometry.tracking import ReferenceFrame

_P = PARAMETERS.keyframes


class SlotPictures(NamedTuple):
    """Keyframes' pixels, stacked by slot so that one kernel can read from them all."""

    colours: Floats  # the working grid's window, in RGBA
    pixels: Image  # the same at full size
    gains: Floats  # the present exposure over each one's
    ages: NDArray[np.uint16]  # in frames, either way
    factor: int  # the grid's
    white: float  # of `pixels`
    first_slot: int = 0  # the number by which the splats know the first of these


@dataclass(eq=False)
class Keyframe:
    slot: int
    frame: TrackedFrame
    depth: Floats
    step: Doubles  # the motion from the frame before, as refined at full size
    rescale: float  # the scene unit of `depth` over that of the frame before
    ground: Doubles | None  # its plane
    measured: bool  # whether a sensor gave its depth
    location: Location
    cells: Cells  # those that no frame nearer the present has seen
    motion: Doubles = field(default_factory=lambda: np.eye(4))  # to the present camera
    unit: float = 1.0  # the present scene unit over its own
    gain: float = 1.0  # the present exposure over its own
    object_steps: float = 0.0  # how many times its objects have repeated their flow since
    object_speed: float = 1.0  # their speed now, over their speed then
    drawn: float = 0  # pixels that it last drew

    def source(
        self, lens: LensTable, pictures: SlotPictures, age: int, seconds: float
    ) -> SplatSource:
        """What draws it, at an `age` in frames and in `seconds`."""
        colour, motion = pictures.colours[self.slot], as_columns(self.motion)
        numbers = float(self.object_steps), float(self.unit), float(self.gain)  # compiled once
        arrays = self.cells, lens, colour, self.depth, motion
        return SplatSource(*arrays, *numbers, self.slot, age, float(seconds), self.measured)


class KeyframeStore:
    """Keyframes and their pictures.

    For each frame: `follow` the camera to it, `draw_past`, and `admit` it. `store` it before that.
    A frame's grid may hide more than the store's.
    """

    def __init__(
        self, grid: WorkingGrid, dtype: np.dtype[np.generic], canvas: Canvas, ahead: int | None = 0
    ) -> None:
        self._grid, self._max_age, self._max_lead = grid, canvas.max_age, canvas.max_lead
        seen = grid.seen[grid.window]
        near_seen = cv2.dilate(seen.view(np.uint8), np.ones((3, 3)))
        self._all_cells = np.argwhere(near_seen[1:-2:2, 1:-2:2]).astype(np.int16, order="C")
        height, width = grid.window_size
        frame_bytes = height * width * 3 * dtype.itemsize
        affordable = max(frames_within(_P.budget_share, frame_bytes), _P.min_past)
        self.max_upcoming = min(_P.max_ahead, affordable) if ahead is None else ahead
        slots = min(_P.max_past, affordable) + self.max_upcoming + 1
        self.past: list[Keyframe] = []
        self._followed = np.eye(4)  # the last motion, as it was known when drawing
        self.upcoming: deque[Keyframe] = deque()
        colours = np.zeros((slots, *seen.shape, 4), np.float32)
        pixels = np.zeros((slots, height, width, 3), dtype)
        gains, ages = np.ones(slots, np.float32), np.zeros(slots, np.uint16)
        self.pictures = SlotPictures(colours, pixels, gains, ages, grid.factor, white_level(pixels))
        self._slots = set(range(slots))

    def free_slot(self) -> int:
        return min(self._slots - {key.slot for key in (*self.past, *self.upcoming)})

    def store(self, slot: int, grid: WorkingGrid, image: Image, colour: Floats) -> None:
        """Copy a frame into a slot, before it is filled."""
        pixels = self.pictures.pixels[slot]
        self.pictures.colours[slot], self.pictures.gains[slot] = colour, 1
        padded_crop(image, *grid.window_start, pixels.shape, pixels)
        # Interpolation reaches a little past the seen pixels.
        rim, nearest = grid.rim
        whole = pixels.view(f"V{pixels.strides[1]}")  # far faster than channel by channel
        whole.put(rim, whole.take(nearest))

    def keyframe(
        self, slot: int, frame: TrackedFrame, mapped: ReferenceFrame, location: Location
    ) -> Keyframe:
        step = np.eye(4) if mapped.motion is None else mapped.motion
        return Keyframe(
            slot,
            replace(frame, levels=[]),
            mapped.depth,
            step,
            mapped.rescale,
            mapped.ground,
            mapped.metres is not None,
            location,
            self._all_cells,
        )

    def admit(self, present: Keyframe) -> None:
        """Make the present frame a past one, and correct the others by its refined motion."""
        if self.past:
            last = self.past[-1]
            intervals = present.frame.interval / last.frame.interval
            speedup = speed_ratio(last.depth, present.depth, intervals)
            correction = present.step @ np.linalg.inv(self._followed)
            for key in self.past:
                key.motion = scaled(correction, key.unit) @ key.motion
                key.unit *= present.rescale
                key.object_speed *= speedup
        if len(self.past) + self.max_upcoming + 1 == len(self._slots):
            self.past.pop(int(np.argmin([key.drawn for key in self.past[:-1]])))
        self.past.append(replace(present, cells=self._all_cells))

    def follow(self, now: TrackedFrame) -> None:
        """Move with the camera to a new frame, and forget what no longer holds."""
        if now.relative is None:
            self.past = []
            return
        if now.relative.restarted:  # only the last frame's pose is still known, and not its depth
            last = self.past[-1]
            self.past = [replace(last, depth=unknown_depth(last.depth.shape))]
        self._followed = now.relative.motion
        oldest = now.time - self._max_age
        self.past = [key for key in self.past if key.frame.time >= oldest and len(key.cells)]
        for key in self.past:
            key.gain *= now.gain
            key.object_steps += key.object_speed * now.interval / key.frame.interval
            key.motion = scaled(now.relative.motion, key.unit) @ key.motion

    def draw_past(
        self, grid: WorkingGrid, lens: LensTable, now: TrackedFrame, splats: SplatBuffers
    ) -> None:
        """Add the past frames to `splats`."""
        footprints = splat(splats, grid, [self._source(key, lens, now) for key in self.past])
        for key, each in zip(self.past, footprints, strict=True):
            key.cells, key.drawn = each.kept, each.area

    def draw_upcoming(self, lens: LensTable, present: Keyframe, splats: SplatBuffers) -> None:
        """Add the later frames to `splats`, as far as tracking holds."""
        grid, now, nearer = self._grid, present.frame, replace(present, unit=1 / present.rescale)
        sources = []
        for key in self.upcoming:
            relative, lead = key.frame.relative, key.frame.time - now.time
            if (
                relative is None
                or lead > self._max_lead
                or (relative.restarted and now.relative and not now.relative.restarted)
            ):
                break
            back = scaled(np.linalg.inv(key.step), 1 / key.rescale)
            if key.cells is self._all_cells:  # keep only what the frame before it did not see
                one_back = replace(key, motion=back, object_steps=-1.0)
                key.cells = project_cells(grid, self._source(one_back, lens, now)).kept
            nearer = replace(
                key,
                motion=scaled(nearer.motion, 1 / key.rescale) @ back,
                unit=nearer.unit / key.rescale,
                gain=nearer.gain / key.frame.gain,
                object_steps=-lead / key.frame.interval,
            )
            sources.append(self._source(nearer, lens, now))
        splat(splats, grid, sources)

    def _source(self, key: Keyframe, lens: LensTable, now: TrackedFrame) -> SplatSource:
        age = min(abs(now.number - key.frame.number), np.iinfo(np.uint16).max)
        self.pictures.ages[key.slot], self.pictures.gains[key.slot] = age, key.gain
        return key.source(lens, self.pictures, age, abs(now.time - key.frame.time))
