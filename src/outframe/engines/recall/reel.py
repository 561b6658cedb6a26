"""An excerpt at working size, with the flow between its frames."""

from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from outframe.arrays import Floats, Image, Mask
from outframe.engines.base import Excerpt
from outframe.engines.recall.shrinking import seen_blocks, shrink
from outframe.grids import reduced, touched_blocks
from outframe.jit import in_order
from outframe.motion import completion, flow

_CLEAN_FRAMES = 4
_WORKING_PIXELS = 150_000
_WORKING_SIDE = 600  # of the whole frame's shorter side


class Still(NamedTuple):
    """One picture to copy from."""

    pixels: Image  # at full size
    colour: Floats  # RGBA at working size, 0 where hidden
    levels: list[Floats]
    boost: float
    hole: Mask  # the working pixels that have any part in its mask
    clearance: Floats  # over the patches: working pixels to the nearest hidden one

    def differs_from(self, other: "Still") -> bool:
        """Whether its mask does. A mask that moves follows a thing, which may cast a shadow."""
        return not np.array_equal(self.clearance, other.clearance)


class Reel:
    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt
        height, width = excerpt.masks[0].shape
        by_area, by_frame = (
            np.sqrt(height * width / _WORKING_PIXELS),
            min(excerpt.frame_size) / _WORKING_SIDE,
        )
        self.factor = max(1, round(min(max(by_area, by_frame), min(height, width) / 8)))
        self.size = height // self.factor, width // self.factor
        self.shape = tuple(max(-(-side // (8 * self.factor)) * 8, 24) for side in (height, width))

        # A frame without a hole shows everything, so few are needed around those with one.
        masked = [mask.any() for mask in excerpt.masks]
        spans = (
            masked[max(n - _CLEAN_FRAMES, 0) : n + _CLEAN_FRAMES + 1] for n in range(len(self))
        )
        needed = [n for n, span in enumerate(spans) if any(span)]
        prepared = in_order(self._still, needed)
        self.stills = dict(zip(needed, prepared, strict=True))
        pairs = [n for n in needed if n + 1 in self.stills]
        measured = dict(zip(pairs, in_order(self._measure, pairs), strict=True))
        linked = {n: flows for n, flows in measured.items() if flows}
        for _, run in groupby(enumerate(linked), key=lambda item: item[1] - item[0]):
            shot = [linked[n] for _, n in run]
            completion.follow_into_holes([forward for forward, _ in shot])
            completion.follow_into_holes([backward for _, backward in shot[::-1]])
        completed = in_order(lambda n: self._complete(n, *linked[n]), linked)
        self._fields = dict(zip(linked, completed, strict=True))

    def __len__(self) -> int:
        return len(self.excerpt.frames)

    def _padded(self, blocks: Mask) -> Mask:
        return np.pad(
            blocks, [(0, want - have) for want, have in zip(self.shape, blocks.shape, strict=True)]
        )

    def shrink(self, image: Image, mask: Mask) -> Floats:
        return shrink(image, self._padded(seen_blocks(mask, self.factor)), self.factor)

    def _still(self, frame: int) -> Still:
        image, mask = self.excerpt.frames[frame], self.excerpt.masks[frame]
        colour = self.shrink(image, mask)
        hole = self._padded(touched_blocks(mask, self.factor))
        distance = cv2.distanceTransform((~hole).view(np.uint8), cv2.DIST_L2, 3)
        clearance = reduced(np.minimum(distance, 99), flow.STRIDE)
        return Still(image, colour, *flow.levelled_pyramid(colour), hole, clearance)

    def mask_moves(self, frame: int) -> bool:
        neighbours = (self.stills.get(frame + step) for step in (-1, 1))
        return any(still and still.differs_from(self.stills[frame]) for still in neighbours)

    def step(self, index: int, direction: int) -> Floats | None:
        """The field from a frame to the next one in `direction`; None at an end or a cut."""
        pair = self._fields.get(min(index, index + direction))
        return None if pair is None else pair[direction < 0]

    def _measure(self, earlier: int) -> tuple[completion.Flow, completion.Flow] | None:
        one, other = self.stills[earlier], self.stills[earlier + 1]
        there = flow.match(one.levels, other.levels, reach=3)
        back = flow.match(other.levels, one.levels, reach=3)
        if _is_cut(one, other, there, back):
            return None
        return completion.split(there, back), completion.split(back, there)

    def _complete(self, earlier: int, *flows: completion.Flow) -> tuple[Floats, Floats]:
        greys = (flow.unpadded(self.stills[n].levels[0]) for n in (earlier, earlier + 1))
        forward, backward = (
            completion.complete(measured, reduced(grey, flow.STRIDE))
            for measured, grey in zip(flows, greys, strict=True)
        )
        completion.note_round_trips(forward, backward)
        completion.note_round_trips(backward, forward)
        return forward, backward


def _is_cut(one: Still, other: Still, there: flow.Matches, back: flow.Matches) -> bool:
    textured = min(np.count_nonzero(matches.contrast > 60) for matches in (there, back))
    agreement = max(there.agreement, back.agreement)
    if textured > 30 and agreement > 0.45:
        return False
    small = [reduced(still.colour, 8) for still in (one, other)]
    both = np.minimum(small[0][..., 3], small[1][..., 3]) > 0.99
    change = np.abs(small[0] - small[1])[both, :3].mean() if both.any() else 0.0
    return bool(change > 25 or (textured > 30 and agreement < 0.2 and change > 4))
