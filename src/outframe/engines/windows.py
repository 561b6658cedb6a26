"""A stream that gathers frames into overlapping windows, for an engine to fill region by region."""

import math
from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from outframe.common.arrays import Image
from outframe.common.boxes import Box, paste
from outframe.common.parallel import parallel_map
from outframe.engines.base import Engine, Window, clean_image
from outframe.engines.budget import frames_within
from outframe.engines.fading import CrossFade
from outframe.engines.regions import regions_around
from outframe.engines.streams import Fill, Input, Picture, Result

_ENGINE_BYTES = 25  # of working data for each pixel of a region, up to...
_ENGINE_PIXELS = 200_000  # ...this many, past which engines shrink it
_SHORTEST, _LONGEST = 12, 150  # frames in a window
_CONTEXT = 30  # the most frames at each end of a window that are only copied from
_FADE = 6  # the most frames over which one window gives way to the next


def context_for(frame_bytes: int) -> int:
    """The frames to hold before the first that has a hole."""
    return max(1, min(_CONTEXT, frames_within(1 / 5, frame_bytes)))


def without_grain(image: Image, box: Box, fills: list[Fill]) -> Image:
    """`image`, which covers `box`, after the fills have been pasted on, less any fresh grain."""
    for place, view in fills:
        paste(clean_image(view), place, image, box)
    return image


class Windows:
    """Fills the frames whose numbers are `wanted`. Those around them are only copied from."""

    delay = _LONGEST

    def __init__(
        self,
        engine: Engine,
        frame_bytes: int,
        wanted: range,
        plates: Mapping[int, Image],
        max_age: float = math.inf,
        first_fill: Picture | None = None,
    ) -> None:
        self._engine, self._frame_bytes, self._wanted = engine, frame_bytes, wanted
        self._plates, self._max_age, self._first_fill = plates, max_age, first_fill
        self._held: list[Input] = []
        self._done = 0  # of those, the first so many are only context
        self._overlap: list[list[Fill]] = []  # what the last window made of the next after them

    def push(self, frame: Input) -> Iterator[Result]:
        held, done = self._held, self._done
        held.append(frame)
        if frame.number < self._wanted.start:
            self._done += 1
        elif len(held) == done + 1 and not frame.hole.mask.size:
            self._held = held[-context_for(self._frame_bytes) :]
            self._done = len(self._held)
            yield Result(frame, [])
        elif self._is_full():
            context = min(_CONTEXT, (len(held) - done) // 4)
            if frame.number >= self._wanted.stop + context // 2:  # spares a window for a few frames
                yield from self.flush()
                return
            stop, overlap = len(held) - context, []
            ready = stop - min(_FADE, context)
            for index, result in enumerate(self._fill(stop), start=done):
                if index < ready:
                    yield result
                else:
                    overlap.append(result.fills)
            self._held, self._done, self._overlap = held[ready - context :], context, overlap

    def flush(self) -> Iterator[Result]:
        yield from self._fill(sum(frame.number < self._wanted.stop for frame in self._held))
        self._held, self._done, self._overlap = [], 0, []

    def _is_full(self) -> bool:
        waiting = self._held[self._done :]
        if len(waiting) < _SHORTEST:
            return False
        areas = [math.prod(box.shape) for box in self._regions(waiting)]
        pixel_bytes = waiting[0].sample().nbytes + 2  # with two masks
        each = sum(area * pixel_bytes + min(area, _ENGINE_PIXELS) * _ENGINE_BYTES for area in areas)
        return len(self._held) >= min(_LONGEST, frames_within(1, self._frame_bytes + each) + 1)

    def _regions(self, frames: list[Input]) -> list[Box]:
        cells = np.any([frame.hole.cells for frame in frames], axis=0)
        if self._engine.local:
            return regions_around(cells, frames[0].hole.size)
        return [frames[0].box] if cells.any() else []

    def _fill(self, stop: int) -> Iterator[Result]:
        """The results of the held frames, from the first that is not done up to `stop`."""
        if not (frames := self._held[self._done : stop]):
            return
        boxes, fade = self._regions(frames), CrossFade(self._overlap, len(self._overlap))
        regions = [self._engine.fill(self._window(box, stop)) for box in boxes]
        for frame, *views in zip(frames, *regions, strict=False):
            is_plate, fills = frame.number in self._plates, []
            for box, view in zip(boxes, views, strict=True):
                mask = frame.hole.within(box)
                if is_plate:
                    view.mark_invented(mask, confidence=0.5)
                if mask.any():
                    fills.append(Fill(box, view))
            fade([] if is_plate else fills)
            yield Result(frame, fills)

    def _window(self, box: Box, stop: int) -> Window:
        images = list(parallel_map(lambda frame: frame.picture.crop(box), self._held))
        cut = {hole: hole.within(box) for hole in {frame.hole for frame in self._held}}
        masks = [cut[frame.hole] for frame in self._held]
        numbers, nothing = [frame.number for frame in self._held], np.zeros(box.shape, bool)
        opening = first_fill = None
        if self._overlap and self._overlap[0]:
            opening = without_grain(images[self._done].copy(), box, self._overlap[0])
        elif self._first_fill:
            first_fill = self._first_fill.crop(box)
        for index, number in enumerate(numbers):
            if number in self._plates:
                plate = self._plate(number, box, images[0])
                images[index] = np.where(masks[index][..., None], plate, images[index])
                masks[index] = nothing

        # The nearest plate beyond each end joins the window, as if it were the next frame.
        before = sorted(number for number in self._plates if number < numbers[0])[-1:]
        after = sorted(number for number in self._plates if number > numbers[-1])[:1]
        first, last = ([self._plate(n, box, images[0]) for n in ns] for ns in (before, after))
        times = [frame.time for frame in self._held]
        return Window(
            frames=first + images + last,
            masks=[nothing] * len(first) + masks + [nothing] * len(last),
            times=times[: len(first)] + times + times[-1:] * len(last),
            frame_size=self._held[0].hole.size,
            wanted=range(self._done + len(first), stop + len(first)),
            plates={i for i, n in enumerate(before + numbers + after) if n in self._plates},
            opening=opening,
            first_fill=first_fill,
            first_number=max(numbers[0] - len(first), 0),
            max_age=self._max_age,
        )

    def _plate(self, number: int, box: Box, like: Image) -> Image:
        """With the frames' channels. One that has no alpha is opaque."""
        plate = self._plates[number][box.slices()]
        if plate.shape[2] < like.shape[2]:
            return cv2.cvtColor(plate, cv2.COLOR_RGB2RGBA)
        return plate[..., : like.shape[2]].copy()
