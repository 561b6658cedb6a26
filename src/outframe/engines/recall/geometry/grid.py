"""The small grid on which a canvas's motion is worked out."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from outframe.cameras import Camera
from outframe.common.arrays import Array, Floats, Image, Mask
from outframe.common.grids import dilated, padded_crop
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import NODE_PX, LensTable, tabulate
from outframe.engines.recall.shrinking import seen_blocks, shrink

_P = PARAMETERS.grid
ALPHA = 3  # of a working picture: 1 where seen, and 0 elsewhere


@dataclass(frozen=True)
class WorkingGrid:
    """A working pixel is the mean of `factor` x `factor` canvas pixels.

    The working canvas starts `border` of them before the real one, and the window is the box
    within it that holds everything seen.
    """

    factor: int
    border: int
    hole: Mask  # on the canvas
    seen: Mask  # on the working canvas: nothing in the block is hidden
    wanted: Mask  # the working hole, and a seam of seen pixels along it
    window: tuple[slice, slice]

    @property
    def corner(self) -> tuple[int, int]:
        """The window's (left, top) on the working canvas."""
        return self.window[1].start, self.window[0].start

    @cached_property
    def mask_distance(self) -> Floats:
        """(H, W): each working pixel's chessboard distance from the nearest wanted one."""
        return cv2.distanceTransform((~self.wanted).view(np.uint8), cv2.DIST_C, 3)

    @cached_property
    def outward(self) -> Floats:
        """(H, W): each working pixel's distance past the seen part's edge; negative inside."""
        inside, outside = (
            cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3)
            for part in (self.seen, ~self.seen)
        )
        return outside - inside

    @cached_property
    def seam(self) -> Array:
        """(n, 2): the row and column of each seen pixel that is wanted."""
        return np.ascontiguousarray(np.argwhere(self.seen & self.wanted))

    @cached_property
    def sampled(self) -> Mask:
        """(H, W): the working pixels that the canvas's hole is interpolated from."""
        ends = (self.border + -(-side // self.factor) for side in self.hole.shape)
        hidden, canvas = np.zeros_like(self.seen), tuple(slice(self.border, end) for end in ends)
        hidden[canvas] = ~self.seen[canvas]
        return dilated(hidden, 1)

    @cached_property
    def rim(self) -> tuple[Array, Array]:
        """Flat indices in the full-size window: hidden pixels near seen ones, and the nearest."""
        hidden = padded_crop(self.hole.view(np.uint8), *self.window_start, self.window_size)
        distance, labels = cv2.distanceTransformWithLabels(
            hidden, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        rim = np.flatnonzero((distance > 0) & (distance <= self.factor + _P.rim))
        return rim, np.flatnonzero(hidden == 0)[labels.ravel()[rim].astype(int) - 1]

    @property
    def window_start(self) -> tuple[int, int]:
        """The window's (left, top) on the real canvas, where it may be negative."""
        left, top = self.corner
        return self.factor * (left - self.border), self.factor * (top - self.border)

    @property
    def window_size(self) -> tuple[int, ...]:
        """Its height and width on the real canvas."""
        return tuple(side * self.factor for side in self.seen[self.window].shape)

    def with_hole(self, hole: Mask) -> "WorkingGrid":
        """The same grid and window, for a frame of which more is hidden."""
        seen, wanted = _seen_and_wanted(hole, self.factor, self.seen.shape)
        return replace(self, hole=hole, seen=seen, wanted=wanted)

    def lens(self, camera: Camera) -> LensTable:
        """The canvas's camera, tabulated for the window's nodes."""
        spacing = NODE_PX * self.factor
        first_node = np.array(self.window_start) + self.factor - 0.5
        corner, size = np.array(self.corner), np.array(self.seen.shape[::-1])
        rows, columns = self.seen[self.window].shape
        return tabulate(
            lambda rays: (camera.project(rays) - first_node) / spacing,
            lambda nodes: camera.unproject(nodes * spacing + first_node),
            (rows // 2, columns // 2),
            (*(-corner / 2), *((size - corner) / 2)),
        )

    def shrink(self, canvas: Image) -> Floats:
        """The window as RGBA from 0 to 255, with all four 0 where unseen."""
        seen = np.ascontiguousarray(self.seen[self.window])
        return shrink(canvas, seen, self.factor, *self.window_start)


def plan_grid(hole: Mask) -> WorkingGrid:
    """The grid for a canvas. Its sides are multiples of 8, so that they halve three times."""
    factor = max(1, round(np.sqrt(np.count_nonzero(~hole) / _P.seen_pixels)))
    blocks = [-(-side // factor) for side in hole.shape]
    shape = [max(-(-(count + 2 * _P.border) // 8) * 8, _P.min_side) for count in blocks]
    seen, wanted = _seen_and_wanted(hole, factor, tuple(shape))
    left, top, width, height = cv2.boundingRect(seen.view(np.uint8))
    box = _span(top, height, shape[0]), _span(left, width, shape[1])
    return WorkingGrid(factor, _P.border, hole, seen, wanted, box)


def _seen_and_wanted(hole: Mask, factor: int, shape: tuple[int, ...]) -> tuple[Mask, Mask]:
    seen, blocks = np.zeros(shape, bool), seen_blocks(hole, factor)
    seen[_P.border :, _P.border :][: blocks.shape[0], : blocks.shape[1]] = blocks
    return seen, dilated(~seen, _P.seam)


def _span(start: int, length: int, limit: int) -> slice:
    """A slice around this run with a small margin, whose length is a multiple of 8."""
    size = min(max(-(-(length + _P.window_margin) // 8) * 8, _P.min_side), limit)
    first = min(max(start - (size - length) // 2, 0), limit - size)
    return slice(first, first + size)
