"""The part of one frame that propagation works in, and what it is filled from."""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask
from outframe.common.grids import touched_blocks
from outframe.engines.recall.propagation import chains
from outframe.engines.recall.propagation.frames import Reel
from outframe.motion import flow

RING = 14  # working pixels around a hole, in which other frames are aligned with it


class Site(NamedTuple):
    """The box of a frame, at working size, that holds its hole and the ring around it."""

    frame: int
    box: tuple[slice, slice]
    hole: Mask
    colour: Floats
    patches: Array  # (n, 2): the row and column of each that has a pixel in or beside the hole

    @property
    def corner(self) -> chains.Corner:
        return self.box[1].start, self.box[0].start

    def over_patches(self, values: Floats) -> Floats:
        """A copy of this box's part of a whole frame's patches."""
        rows, columns = (slice(s.start // flow.STRIDE, s.stop // flow.STRIDE) for s in self.box)
        return values[rows, columns].copy()


class Source(NamedTuple):
    pixels: Image  # at full size
    colour: Floats  # at working size
    chain: (
        Floats  # over the patches: dx and dy to it, how far from its mask (0 to 1), and its weight
    )
    age: int  # how many frames away it is; 0 if its pixels did not come from the camera


def site_of(reel: Reel, frame: int) -> Site:
    still = reel.stills[frame]
    left, top, width, height = cv2.boundingRect(still.hole.view(np.uint8))
    rows, columns = (
        slice(max(start - RING, 0) // 8 * 8, min((start + length + RING + 7) // 8 * 8, side))
        for start, length, side in zip((top, left), (height, width), reel.shape, strict=True)
    )
    hole = still.hole[rows, columns].copy()
    with_rim = cv2.dilate(hole.view(np.uint8), np.ones((3, 3))).view(bool)
    patches = np.ascontiguousarray(np.argwhere(touched_blocks(with_rim, flow.STRIDE)))
    return Site(frame, (rows, columns), hole, still.colour[rows, columns].copy(), patches)
