"""The part of one frame that propagation works in."""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.grids import dilated, touched_blocks
from outframe.common.simd import ALPHA
from outframe.engines.recall.propagation.chains import Corner
from outframe.engines.recall.propagation.frames import BLOCK, FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.motion.flow import STRIDE

_CORNERS = np.argwhere(np.ones((2, 2))) * (STRIDE - 1)


class HoleRegion(NamedTuple):
    """The box of a working frame that holds its hole and the ring around it."""

    number: int  # the frame's
    factor: int  # full-size pixels to a working pixel
    box: tuple[slice, slice]  # rows and columns
    hole: Mask  # (H, W) over the box
    colour: Floats  # (H, W, 4) RGBA over the box, all 0 where hidden
    patches: Array  # (n, 2): the row and column of each that has a pixel in or beside the hole
    rim: Array  # (m, 2): the row and column of each pixel at a corner of those, if it is seen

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
        colour = frame.colour[box].copy()
        corners = (patches[:, None] * STRIDE + _CORNERS).reshape(-1, 2)
        rim = corners[colour[corners[:, 0], corners[:, 1], ALPHA] > 0]
        return cls(number, buffer.factor, box, hole, colour, patches, rim)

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
