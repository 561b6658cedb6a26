"""The part of one frame that propagation works in."""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.grids import dilated, touched_blocks
from outframe.engines.recall.propagation.chains import Corner
from outframe.engines.recall.propagation.frames import BLOCK, FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.motion.flow import STRIDE


class HoleRegion(NamedTuple):
    """The box of a working frame that holds its hole and the ring around it."""

    number: int  # the frame's
    factor: int  # full-size pixels to a working pixel
    box: tuple[slice, slice]  # rows and columns
    hole: Mask  # (H, W) over the box
    colour: Floats  # (H, W, 4) RGBA over the box, all 0 where hidden
    patches: Array  # (n, 2): the row and column of each that has a pixel in or beside the hole

    @classmethod
    def of(cls, buffer: FrameBuffer, number: int) -> "HoleRegion":
        frame, ring = buffer.frames[number], PARAMETERS.sources.ring

        def widened(start: int, length: int, side: int) -> slice:
            first, last = max(start - ring, 0) // BLOCK, (start + length + ring - 1) // BLOCK
            return slice(first * BLOCK, min((last + 1) * BLOCK, side))

        left, top, width, height = cv2.boundingRect(frame.hole.view(np.uint8))
        box = widened(top, height, buffer.shape[0]), widened(left, width, buffer.shape[1])
        hole = frame.hole[box].copy()
        patches = np.ascontiguousarray(np.argwhere(touched_blocks(dilated(hole, 1), STRIDE)))
        return cls(number, buffer.factor, box, hole, frame.colour[box].copy(), patches)

    @property
    def corner(self) -> Corner:
        return self.box[1].start, self.box[0].start

    @property
    def full_box(self) -> tuple[slice, ...]:
        """The box at full size, where it may overhang the picture."""
        return tuple(slice(s.start * self.factor, s.stop * self.factor) for s in self.box)

    def crop_patches(self, values: Floats) -> Floats:
        """A copy of this box's part of values over a whole frame's patches."""
        rows, columns = (slice(s.start // STRIDE, s.stop // STRIDE) for s in self.box)
        return values[rows, columns].copy()
