"""Where in a frame the work is: masks cut to their box, and the regions around them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from outframe.common.arrays import Array, Mask
from outframe.common.boxes import Box, paste
from outframe.common.grids import touched_blocks

_CELL = 16
_LEAST_MARGIN = 80  # pixels around a hole, to track motion in and copy from


def default_growth(width: int, height: int) -> int:
    """Enough for a slightly tight mask and the soft edge of what it covers."""
    return 3 + round(min(width, height) / 360)


@dataclass(frozen=True, eq=False)
class Hole:
    """A frame's mask, held only where it is set."""

    size: tuple[int, int]  # the frame's width and height
    box: Box
    mask: Mask  # of the box
    cells: Mask  # the coarse cells of the frame that it touches

    @classmethod
    def of(cls, mask: Mask, grow: int | None) -> "Hole":
        height, width = mask.shape
        grow = min(default_growth(width, height) if grow is None else grow, width + height)
        cells = np.zeros((-(-height // _CELL), -(-width // _CELL)), bool)
        left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
        if not across:
            return cls((width, height), Box(0, 0, 0, 0), np.zeros((0, 0), bool), cells)
        right, bottom = min(left + across + grow, width), min(top + down + grow, height)
        box = Box(
            max(left - grow, 0) // _CELL * _CELL, max(top - grow, 0) // _CELL * _CELL, right, bottom
        )
        part = mask[box.slices()].copy()
        if grow:
            distance = cv2.distanceTransform((~part).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
            part = distance < grow + 0.5
        cells[box.slices((_CELL, _CELL))] = touched_blocks(part, _CELL)
        return cls((width, height), box, part, cells)

    @cached_property
    def is_everything(self) -> bool:
        return self.mask.shape[::-1] == self.size and bool(self.mask.all())

    def within(self, box: Box) -> Mask:
        """The mask of any box of the frame."""
        mask = np.zeros(box.shape, bool)
        paste(self.mask, self.box, mask, box)
        return mask


def regions_around(
    cells: Mask, size: tuple[int, int], least_margin: int = _LEAST_MARGIN
) -> list[Box]:
    """Boxes that do not overlap, and that hold the marked cells with room around them."""
    width, height = size
    covered = np.zeros(cells.shape, np.uint8)
    for left, top, across, down in _components(cells.view(np.uint8)):
        margin = max(least_margin, min(size) // 8, min(across, down) * _CELL // 3) // _CELL
        covered[
            max(top - margin, 0) : top + down + margin,
            max(left - margin, 0) : left + across + margin,
        ] = 1
    while True:  # merging boxes makes larger ones, which may reach others
        boxes, before = _components(covered), covered.copy()
        for left, top, across, down in boxes:
            covered[top : top + down, left : left + across] = 1
        if np.array_equal(before, covered):
            return [
                Box(x * _CELL, y * _CELL, min((x + w) * _CELL, width), min((y + h) * _CELL, height))
                for x, y, w, h in boxes
            ]


def _components(cells: Array) -> list[list[int]]:
    return [row[:4] for row in cv2.connectedComponentsWithStats(cells)[2][1:].tolist()]
