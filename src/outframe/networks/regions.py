"""Running convolutions only where their result is wanted."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from torch import Tensor

from outframe.common.arrays import Mask
from outframe.common.boxes import Box

__all__ = ["Box", "bounds", "boxes_over", "only_in"]


def boxes_over(mask: Mask) -> list[Box]:
    """A few boxes that cover a mask. A border round a picture gets four strips."""
    height, width = mask.shape
    left, top, right, bottom = seen = bounds(~mask)
    within = np.zeros_like(mask)
    within[seen.slices()] = mask[seen.slices()]
    strips = [Box(0, 0, width, top), Box(0, bottom, width, height), Box(0, top, left, bottom)]
    strips += [Box(right, top, width, bottom), bounds(within)]
    choices = [[box for box in boxes if _area(box)] for boxes in ([bounds(mask)], strips)]
    return min(choices, key=lambda boxes: sum(_area(box, margin=8) for box in boxes))


def only_in(
    boxes: Sequence[Box] | None,
    layers: Callable[[Tensor], Tensor],
    maps: Tensor,
    *,
    scale: int,
    reach: int,
    margin: int = 0,
) -> Tensor:
    """`layers(maps)` in the boxes, and zero elsewhere. Without boxes, everywhere.

    Args:
        layers: They keep the size of a map, or enlarge it by a whole factor.
        scale: Pixels of the picture to one cell of `maps`.
        reach: How many cells away the layers read.
        margin: How many cells round the boxes are wanted too.
    """
    if not boxes:
        return layers(maps)
    height, width = maps.shape[2:]
    result = None
    for box in boxes:
        left, top = (max(edge // scale - margin, 0) for edge in box[:2])
        right, bottom = (-(-edge // scale) + margin for edge in box[2:])
        x, y = max(left - reach, 0), max(top - reach, 0)
        crop = maps[..., y : bottom + reach, x : right + reach]
        piece = layers(crop)
        k = piece.shape[2] // crop.shape[2]
        if result is None:
            shape = len(maps), k * height, k * width, piece.shape[1]
            result = piece.new_zeros(shape).permute(0, 3, 1, 2)
        wanted = piece[..., k * (top - y) : k * (bottom - y), k * (left - x) : k * (right - x)]
        result[..., k * top : k * bottom, k * left : k * right] = wanted
    assert result is not None
    return result


def bounds(mask: Mask) -> Box:
    """The smallest box that holds a mask."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(left, top, left + width, top + height)


def _area(box: Box, margin: int = 0) -> int:
    return (box.right - box.left + 2 * margin) * (box.bottom - box.top + 2 * margin)
