"""Following one object in one direction: the model on key frames, and flow between them."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from outframe.common.arrays import Image, Mask
from outframe.media import Box
from outframe.selection.carrying import carry
from outframe.selection.sam import Appearance, Embedding, Proposal, Sam

_LONGEST_STRIDE = 6  # frames; an object that shows for less than this can be missed
_RECENT = 2  # key frames that are remembered, besides the one with the prompt
_CONTEXT = 1.8  # the side of the window that the model sees, over the object's
_DOUBTFUL = -2  # the logit down to which a pixel is taken: a missed hand shows, a margin does not
_SURE = 0.6  # the rating at which an object that was lost counts as found


@dataclass(frozen=True)
class _Key:
    """A frame that the model saw. Where the object is absent, the rest is as last seen."""

    index: int
    mask: Mask
    present: bool
    recent: tuple[Appearance, ...]  # newest first
    centre: tuple[float, float]
    velocity: tuple[float, float]  # pixels a frame, forward in time
    reach: float  # the side of the next window


class Tracker:
    """Starts from a mask in frame `index`; `picture` gives any frame of the shot."""

    def __init__(self, sam: Sam, picture: Callable[[int], Image], index: int, mask: Mask) -> None:
        self._sam = sam
        self._picture = lru_cache(_LONGEST_STRIDE + 2)(picture)
        self._whole = Box(0, 0, *mask.shape[::-1])
        self._stride = 2
        centre, reach = self._extent(mask)
        self._key = _Key(index, mask, True, (), centre, (0, 0), reach)
        self._start = self._key
        self._close = self._anchor(self._window(centre, reach))
        self._wide: Appearance | None = None

    def advance(self, goal: int) -> Iterator[tuple[int, Mask]]:
        """Yield the number and mask of each further frame, up to and with `goal`."""
        while (start := self._key).index != goal:
            step = max(min(goal - start.index, self._stride), -self._stride)
            end = self._key = self._segment(start.index + step, start)
            was_easy = yield from self._between(start, end)
            yield end.index, end.mask
            self._stride = min(self._stride + 2, _LONGEST_STRIDE) if was_easy else 2

    def _between(self, start: _Key, end: _Key) -> Generator[tuple[int, Mask], None, bool]:
        """Yield the frames between two keys, and return whether no further key was needed."""
        step = 1 if end.index > start.index else -1
        inner = range(start.index + step, end.index, step)
        if not inner or not (start.present or end.present):
            yield from ((index, start.mask) for index in inner)
            return True
        pictures = [self._picture(index) for index in (start.index, *inner, end.index)]
        if masks := carry(pictures, start.mask, end.mask):
            yield from zip(inner, masks, strict=True)
            return True
        middle = self._segment(inner[len(inner) // 2], start if start.present else end, end)
        yield from self._between(start, middle)
        yield middle.index, middle.mask
        yield from self._between(middle, end)
        return False

    def _segment(self, index: int, last: _Key, beyond: _Key | None = None) -> _Key:
        """Find the object in a frame, from the key before it and perhaps one after."""
        recent, velocity = last.recent, last.velocity
        if beyond and beyond.present and beyond is not last:
            recent, velocity = (*recent[:1], beyond.recent[0]), _velocity(last, beyond)
        x, y = np.add(last.centre, np.multiply(velocity, index - last.index))
        window = self._window((x, y), last.reach)
        embedding, best, mask = self._look(index, window, self._close, recent)
        if not last.present and best.quality < _SURE:
            mask[:] = False
        if window != self._whole and (not mask.any() or self._is_cut_off(mask, window)):
            hint = mask if mask.any() else self._search(index)
            if hint.any():
                centre, reach = self._extent(hint)
                window = self._window(centre, max(reach, last.reach) * (1.3 if mask.any() else 1))
                embedding, best, found = self._look(index, window, self._close, recent)
                mask = found if mask.any() or best.quality >= _SURE else mask
        if not mask.any():
            return _Key(index, mask, False, last.recent, last.centre, (0, 0), last.reach)
        memory = self._sam.memorise(embedding, best)
        centre, reach = self._extent(mask)
        # The window shrinks slowly, so that it still holds an object that was partly hidden.
        reach = max(reach, last.reach * 0.97 ** abs(index - last.index))
        key = _Key(index, mask, True, (memory, *last.recent)[:_RECENT], centre, (0, 0), reach)
        return replace(key, velocity=_velocity(last, key)) if last.present else key

    def _search(self, index: int) -> Mask:
        """Where in the whole frame the object may be."""
        self._wide = self._wide or self._anchor(self._whole)
        return self._look(index, self._whole, self._wide, ())[2]

    def _look(
        self, index: int, window: Box, anchor: Appearance, recent: tuple[Appearance, ...]
    ) -> tuple[Embedding, Proposal, Mask]:
        embedding = self._embed(index, window)
        best = self._sam.recall(embedding, anchor, recent)
        mask = np.zeros_like(self._start.mask)
        if best.present and best.logits.max() > 0:
            part = mask[window.slices()]
            part[:] = cv2.resize(best.logits, part.shape[::-1]) > _DOUBTFUL
        return embedding, best, mask

    def _anchor(self, window: Box) -> Appearance:
        embedding = self._embed(self._start.index, window)
        return self._sam.memorise_mask(embedding, self._start.mask[window.slices()])

    def _embed(self, index: int, window: Box) -> Embedding:
        return self._sam.embed(self._picture(index)[window.slices()], self._sam.tracking_side)

    def _extent(self, mask: Mask) -> tuple[tuple[float, float], float]:
        """The centre of a mask, and the side of a window for it."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        reach = max(_CONTEXT * max(width, height), 0.4 * min(mask.shape))
        return (x + width / 2, y + height / 2), reach

    def _window(self, centre: tuple[float, float], reach: float) -> Box:
        """A square, moved into the frame and cut to it."""
        frame = np.array(self._whole[2:])
        size = np.minimum(int(np.ceil(reach)), frame)
        corner = np.clip(np.rint(centre - size / 2), 0, frame - size).astype(int)
        return Box(*corner.tolist(), *(corner + size).tolist())

    def _is_cut_off(self, mask: Mask, window: Box) -> bool:
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        sides = zip((x, y, x + width, y + height), window, self._whole, strict=True)
        return any(side == edge != border for side, edge, border in sides)


def _velocity(one: _Key, other: _Key) -> tuple[float, float]:
    x, y = np.subtract(other.centre, one.centre) / (other.index - one.index)
    return x, y
