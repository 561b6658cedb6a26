"""Cutting a stream of frames into overlapping windows, and joining what an engine makes of them."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

import cv2
import numpy as np

from outframe.arrays import Image, Mask
from outframe.engines.base import Engine, Excerpt
from outframe.engines.fills import Fill, covered, fade_in
from outframe.engines.formats import adapted
from outframe.engines.fringe import REACH, growth_past_fringe
from outframe.engines.parts import Cuts, Span
from outframe.engines.regions import Hole, default_growth, regions_around
from outframe.errors import InputError
from outframe.media.frame import Box
from outframe.validation import size_of
from outframe.view import View

_BUDGET_BYTES = 800_000_000
_ENGINE_BYTES = 25  # of working data for each pixel of a region, up to...
_ENGINE_PIXELS = 200_000  # ...this many, past which engines shrink it
_SHORTEST, _LONGEST = 12, 150  # frames in a window
_CONTEXT = 30  # the most frames at each end of a window that are only copied from
_FADE = 6  # frames over which one window gives way to the next
_PART = 504  # frames: six of the longest windows, less their overlaps
_PART_FADE = 18  # longer than a window's, as invented texture differs from part to part
_UNCUT = Span(0, 0, sys.maxsize, sys.maxsize)


class Picture(Protocol):
    @property
    def taken(self) -> float:
        """Its time in seconds."""

    def crop(self, box: Box) -> Image:
        """The RGB or RGBA of a box, which the caller will not modify."""


P = TypeVar("P", bound=Picture)


@dataclass(frozen=True, eq=False)
class Whole:
    """A picture that is RGB or RGBA already."""

    image: Image
    taken: float = 0

    def crop(self, box: Box) -> Image:
        return np.ascontiguousarray(self.image[box.slices()])

    def with_fills(self, fills: list[Fill]) -> View:
        view = View.of_seen(self.image.copy())
        for box, part in fills:
            for target, source in zip(view.planes, part.planes, strict=True):
                target[box.slices()] = source
        return view


@dataclass(eq=False)
class _Entry(Generic[P]):
    number: int
    picture: P
    hole: Hole
    early: list[Fill] | None = None  # what the window before made of it


@dataclass(frozen=True)
class Windows:
    """How to fill a stream. `plates` are clean pictures, by frame number."""

    engine: Engine
    frame_bytes: int
    grow: int | None
    plates: Mapping[int, Image]
    max_age: float = math.inf
    mattes: bool = False  # whether the masks follow an object, frame by frame

    @property
    def cuts(self) -> Cuts:
        overlap = min(_PART_FADE, max(3, self._context))
        return Cuts(_PART, self._context, overlap, overlap)

    @property
    def _context(self) -> int:
        return max(1, min(_CONTEXT, _BUDGET_BYTES // (5 * self.frame_bytes)))

    def fill(self, pairs: Iterable[tuple[P, Mask]]) -> Iterator[tuple[P, list[Fill]]]:
        """Fill a stream as one part, however long. A mask given again must be unmodified."""
        return self._part(self._entries(pairs, 0), _UNCUT)

    def parts(
        self, pairs: Iterable[tuple[P, Mask]], first_part: int = 0
    ) -> Iterator[Iterator[tuple[P, list[Fill]]]]:
        """Fill a stream part by part, as `Cuts.parts` describes."""
        entries = self._entries(pairs, self.cuts.span(first_part).first)
        return self.cuts.parts(entries, self._part, replace, first_part)

    def _part(self, entries: Iterator[_Entry[P]], span: Span) -> Iterator[tuple[P, list[Fill]]]:
        window: list[_Entry[P]] = []
        done = 0  # entries at the window's start that are only context
        for entry in entries:
            window.append(entry)
            if entry.number < span.start:
                done += 1
            elif len(window) == done + 1 and not entry.hole.mask.size:
                yield entry.picture, []
                window = window[-self._context :]
                done = len(window)
            elif self._is_full(window, done):
                context = min(_CONTEXT, (len(window) - done) // 4)
                if entry.number >= span.stop + context // 2:  # spares a window for a few frames
                    break
                stop = len(window) - context
                ready = stop - min(_FADE, context)
                for index, fills in enumerate(self._fill(window, range(done, stop)), start=done):
                    if index < ready:
                        yield window[index].picture, fills
                    window[index].early = fills if index >= ready else None
                window, done = window[ready - context :], context
        stop = sum(entry.number < span.stop for entry in window)
        for index, fills in enumerate(self._fill(window, range(done, stop)), start=done):
            yield window[index].picture, fills

    def _entries(self, pairs: Iterable[tuple[P, Mask]], first: int) -> Iterator[_Entry[P]]:
        previous = None
        for number, (picture, mask) in enumerate(pairs, start=first):
            if previous is None:
                self._check_plates(mask, picture.crop(Box(0, 0, 1, 1)))
            if self.grow is None and self.mattes:
                hole, previous = Hole.of(mask, _growth(picture, mask)), mask
            elif mask is not previous:
                hole, previous = Hole.of(mask, self.grow), mask
            if hole.is_everything and not mask.all():
                raise InputError(
                    f"Once grown, the mask of frame {number} hides every pixel. Grow it by less."
                )
            yield _Entry(number, picture, hole)
        if previous is not None and (last := max(self.plates, default=0)) > number:
            raise InputError(
                f"There is a reference for frame {last}, but the last frame is {number}. "
                "Count them from 0."
            )

    def _check_plates(self, mask: Mask, sample: Image) -> None:
        for number, plate in self.plates.items():
            if (plate.shape[:2], plate.dtype) != (mask.shape, sample.dtype):
                raise InputError(
                    f"The reference for frame {number} is {size_of(plate)} {plate.dtype}, but the "
                    f"frames are {size_of(mask)} {sample.dtype}. Give it at their size and type."
                )

    def _is_full(self, window: list[_Entry[P]], done: int) -> bool:
        if len(window) - done < _SHORTEST:
            return False
        areas = [(b.right - b.left) * (b.bottom - b.top) for b in self._regions(window[done:])]
        pixel_bytes = window[0].picture.crop(Box(0, 0, 1, 1)).nbytes + 2  # with two masks
        each = sum(area * pixel_bytes + min(area, _ENGINE_PIXELS) * _ENGINE_BYTES for area in areas)
        return len(window) >= min(_LONGEST, _BUDGET_BYTES / (self.frame_bytes + each))

    def _regions(self, entries: list[_Entry[P]]) -> list[Box]:
        size, cells = entries[0].hole.size, np.any([entry.hole.cells for entry in entries], axis=0)
        return (
            regions_around(cells, size)
            if self.engine.local
            else [Box(0, 0, *size)] * int(cells.any())
        )

    def _fill(self, window: list[_Entry[P]], wanted: range) -> Iterator[list[Fill]]:
        if not wanted:
            return
        boxes = self._regions(window[wanted.start : wanted.stop])
        engine = adapted(self.engine, window[0].picture.crop(Box(0, 0, 1, 1)))
        streams = [iter(engine.fill(self._excerpt(window, wanted, box))) for box in boxes]
        fade = sum(entry.early is not None for entry in window[wanted.start :])
        for position, index in enumerate(wanted):
            entry, fills = window[index], []
            for box, stream in zip(boxes, streams, strict=True):
                view, mask = next(stream), entry.hole.within(box)
                if entry.number in self.plates:
                    view.mark_invented(mask, confidence=0.5)
                if mask.any():
                    fills.append(Fill(box, view))
            if entry.early and entry.number not in self.plates:
                fade_in(entry.early, fills, (position + 1) / (fade + 1))
            yield fills

    def _plate(self, number: int, box: Box, like: Image) -> Image:
        """With the frames' channels. One that has no alpha is opaque."""
        plate = self.plates[number][box.slices()]
        if plate.shape[2] < like.shape[2]:
            return cv2.cvtColor(plate, cv2.COLOR_RGB2RGBA)
        return plate[..., : like.shape[2]].copy()

    def _excerpt(self, window: list[_Entry[P]], wanted: range, box: Box) -> Excerpt:
        frames = [entry.picture.crop(box) for entry in window]
        masks = [entry.hole.within(box) for entry in window]
        numbers, nothing = [entry.number for entry in window], np.zeros_like(masks[0])
        for index, number in enumerate(numbers):
            if number in self.plates:
                plate = self._plate(number, box, frames[0])
                frames[index] = np.where(masks[index][..., None], plate, frames[index])
                masks[index] = nothing

        # The nearest plate beyond each end joins the window, as if it were the next frame.
        before = sorted(number for number in self.plates if number < numbers[0])[-1:]
        after = sorted(number for number in self.plates if number > numbers[-1])[:1]
        first, last = ([self._plate(n, box, frames[0]) for n in ns] for ns in (before, after))
        opener = window[wanted.start]
        return Excerpt(
            frames=first + frames + last,
            masks=[nothing] * len(first) + masks + [nothing] * len(last),
            times=[0] * len(first) + [entry.picture.taken for entry in window] + [0] * len(last),
            frame_size=opener.hole.size,
            wanted=range(wanted.start + len(first), wanted.stop + len(first)),
            plates={
                i for i, number in enumerate(before + numbers + after) if number in self.plates
            },
            opening=covered(opener.picture.crop(box), box, opener.early) if opener.early else None,
            max_age=self.max_age,
        )


def _growth(picture: Picture, matte: Mask) -> int:
    height, width = matte.shape
    usual = default_growth(width, height)
    left, top, across, down = cv2.boundingRect(matte.view(np.uint8))
    if matte[top : top + down, left : left + across].all():  # nothing, or a plain box
        return usual
    room = REACH * usual
    right, bottom = min(left + across + room, width), min(top + down + room, height)
    box = Box(max(left - room, 0), max(top - room, 0), right, bottom)
    return growth_past_fringe(picture.crop(box), matte[box.slices()], usual)
