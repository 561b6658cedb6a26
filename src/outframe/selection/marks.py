"""What each prompt points at, and how prompts add up to objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.selection.prompts import Prompt, is_positive

_SAME = 0.7  # the share of the smaller of two masks inside the other, for them to be one object
_CORE = 0.6  # of a mask's greatest depth: deeper than this, a click means the object itself


@dataclass(frozen=True, eq=False)
class Mark:
    """A prompt, and the regions that the model finds under it.

    Attributes:
        place: The prompt's centre, as shares of the picture's width and height.
        regions: Logits over the picture: the whole object, then its parts, the likeliest first.
    """

    prompt: Prompt
    place: tuple[float, float]
    regions: tuple[Floats, ...]

    @property
    def positive(self) -> bool:
        return is_positive(self.prompt)

    def mask(self, shape: tuple[int, ...], region: int = 0) -> Mask:
        return cv2.resize(self.regions[region], shape[::-1]) > 0

    def pixel(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """Its row and column."""
        x, y = self.place
        return min(int(y * shape[0]), shape[0] - 1), min(int(x * shape[1]), shape[1] - 1)


class Subject:
    """One object, which takes from the marks in each frame those that concern it."""

    def __init__(self, first: Mark) -> None:
        self.first = first
        self.marks = {first}  # all that it has taken

    def begin(self, marks: Sequence[Mark], shape: tuple[int, ...]) -> Mask:
        """Its mask in the frame of its first mark."""
        return self.amend(self.first.mask(shape), marks)

    def amend(self, mask: Mask, marks: Sequence[Mark]) -> Mask:
        """`mask` as the marks of its frame correct it; the same array if they change nothing."""
        number = self.first.prompt.object
        marks = [mark for mark in marks if mark.prompt.object in (None, number)]
        for mark in (mark for mark in marks if mark.positive):
            piece, is_covered = mark.mask(mask.shape), mask[mark.pixel(mask.shape)]
            if mark in self.marks:  # on a second visit, it must not undo later corrections
                if not is_covered and _overlap(piece, mask) < 0.9:
                    mask = mask | piece
            elif mark.prompt.object is not None or _overlap(piece, mask) > _SAME:
                self.marks.add(mark)
                if not is_covered or (piece & ~mask).sum() > 0.02 * piece.sum():
                    mask = mask | piece
        wanted = [mark.pixel(mask.shape) for mark in marks if mark.positive and mark in self.marks]
        for mark in marks:
            if not mark.positive and mask[mark.pixel(mask.shape)]:
                self.marks.add(mark)
                mask = _without(mask, mark, wanted)
        return mask


def objects_in(marks: Iterable[Mark], shape: tuple[int, ...]) -> list[tuple[Mark, Mask]]:
    """The objects that the marks of one frame select, each with its first mark."""
    left, found = list(marks), []
    while first := next((mark for mark in left if mark.positive), None):
        subject = Subject(first)
        found.append((first, subject.begin(left, shape)))
        left = [mark for mark in left if not mark.positive or mark not in subject.marks]
    return found


def _overlap(one: Mask, other: Mask) -> float:
    smaller = min(int(one.sum()), int(other.sum()))
    return int((one & other).sum()) / max(smaller, 1)


def _without(mask: Mask, mark: Mark, wanted: list[tuple[int, int]]) -> Mask:
    """`mask` less what a negative click points at: another object, a part, or all of it."""
    regions = [mark.mask(mask.shape, index) for index in range(len(mark.regions))]
    if not wanted and np.count_nonzero(mask & regions[0]) > 0.8 * np.count_nonzero(mask):
        depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
        if depth[mark.pixel(mask.shape)] > _CORE * depth.max():
            return np.zeros_like(mask)
        wanted = [divmod(int(depth.argmax()), mask.shape[1])]
    harmless = (region for region in regions if not any(region[pixel] for pixel in wanted))
    region = next(harmless, min(regions, key=np.count_nonzero))
    # Two outlines of one thing never quite agree, which would leave a rim of it selected.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(mask.shape) // 250 * 2 + 3,) * 2)
    rest = mask & ~region
    solid = cv2.morphologyEx(rest.view(np.uint8), cv2.MORPH_OPEN, disc)
    near = cv2.dilate(region.view(np.uint8), disc)
    kept: Mask = rest & ((solid > 0) | (near == 0))
    return kept
