"""Frames at working size, with the flow between them."""

import zlib
from collections.abc import Set
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image, Mask
from outframe.common.grids import downsample, touched_blocks
from outframe.common.parallel import submit
from outframe.engines.recall.propagation import completion
from outframe.engines.recall.shrinking import seen_blocks, shrink
from outframe.motion import flow

_WORKING_PIXELS = 150_000
_WORKING_SIDE = 600  # of the whole frame's shorter side


class Still(NamedTuple):
    """One picture to copy from."""

    pixels: Image  # at full size
    mask: Mask
    time: float
    colour: Floats  # RGBA at working size, 0 where hidden
    levels: list[Floats]
    hole: Mask  # the working pixels that have any part in its mask
    clearance: Floats  # over the patches: working pixels to the nearest hidden one
    outline: int  # a checksum of that

    def differs_from(self, other: "Still") -> bool:
        """Whether its mask does. A mask that moves follows a thing, which may cast a shadow."""
        return self.outline != other.outline


class Pair(NamedTuple):
    """The flow between a frame and the next."""

    forward: completion.Flow
    backward: completion.Flow


class Fields(NamedTuple):
    """The completed flow from a frame to the next and back, and then the camera's share alone."""

    forward: Floats
    backward: Floats
    plane_forward: Floats
    plane_backward: Floats


class Reel:
    """Holds stills of one `shape` by frame number, cut from frames of `frame_size` (w, h).

    `plates` are the numbers of a user's clean pictures. Frames over `max_age` seconds apart do
    not serve each other.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        frame_size: tuple[int, int],
        plates: Set[int] = frozenset(),
        max_age: float = np.inf,
    ) -> None:
        height, width = shape
        by_area, by_frame = (
            np.sqrt(height * width / _WORKING_PIXELS),
            min(frame_size) / _WORKING_SIDE,
        )
        self.factor = max(1, round(min(max(by_area, by_frame), min(height, width) / 8)))
        self.size = height // self.factor, width // self.factor
        self.shape = tuple(max(-(-side // (8 * self.factor)) * 8, 24) for side in (height, width))
        self.plates, self.max_age = plates, max_age
        self.stills: dict[int, Still] = {}
        self.fields: dict[int, Fields] = {}  # by the earlier frame

    def _padded(self, blocks: Mask) -> Mask:
        return np.pad(
            blocks, [(0, want - have) for want, have in zip(self.shape, blocks.shape, strict=True)]
        )

    def shrink(self, image: Image, mask: Mask) -> Floats:
        return shrink(image, self._padded(seen_blocks(mask, self.factor)), self.factor)

    def still(self, image: Image, mask: Mask, time: float) -> Still:
        colour = self.shrink(image, mask)
        hole = self._padded(touched_blocks(mask, self.factor))
        distance = cv2.distanceTransform((~hole).view(np.uint8), cv2.DIST_L2, 3)
        clearance = downsample(np.minimum(distance, 99), flow.STRIDE)
        return Still(
            image,
            mask,
            time,
            colour,
            flow.levelled_pyramid(colour)[0],
            hole,
            clearance,
            zlib.crc32(clearance.data),
        )

    def mask_moves(self, frame: int) -> bool:
        neighbours = (self.stills.get(frame + step) for step in (-1, 1))
        return any(still and still.differs_from(self.stills[frame]) for still in neighbours)

    def step(self, index: int, direction: int, *, plane: bool = False) -> Floats | None:
        """The field from a frame to the next one in `direction`; None at an end or a cut."""
        fields = self.fields.get(min(index, index + direction))
        return None if fields is None else fields[2 * plane + (direction < 0)]

    def measure(self, earlier: int) -> Pair | None:
        """The flow from a frame to the next; None at a cut."""
        one, other = self.stills[earlier], self.stills[earlier + 1]
        matching = submit(flow.match, one.levels, other.levels, reach=3)
        back, there = flow.match(other.levels, one.levels, reach=3), matching()
        if _is_cut(one, other, there, back):
            return None
        splitting = submit(completion.split, back, there)
        return Pair(completion.split(there, back), splitting())

    def complete(self, earlier: int, pair: Pair) -> Fields:
        one, other = (
            downsample(flow.unpadded(self.stills[n].levels[0]), flow.STRIDE)
            for n in (earlier, earlier + 1)
        )
        completing = submit(completion.complete, pair.forward, one)
        backward, forward = completion.complete(pair.backward, other), completing()
        return Fields(
            completion.reconciled(forward, backward),
            completion.reconciled(backward, forward),
            pair.forward.camera,
            pair.backward.camera,
        )


def _is_cut(one: Still, other: Still, there: flow.Matches, back: flow.Matches) -> bool:
    textured = min(np.count_nonzero(matches.contrast > 60) for matches in (there, back))
    agreement = max(there.agreement, back.agreement)
    if textured > 30 and agreement > 0.45:
        return False
    small = [downsample(still.colour, 8) for still in (one, other)]
    both = np.minimum(small[0][..., 3], small[1][..., 3]) > 0.99
    change = np.abs(small[0] - small[1])[both, :3].mean() if both.any() else 0.0
    return bool(change > 25 or (textured > 30 and agreement < 0.2 and change > 4))
