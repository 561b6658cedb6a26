"""Boxes and masks."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from outframe.common.arrays import Array, Mask
from outframe.common.boxes import Box


def padded(box: Box, across: float, down: float, size: tuple[int, int]) -> Box:
    """`box` with more on each side, cut to a frame of `size`."""
    x, y = round(across), round(down)
    left, top = max(box.left - x, 0), max(box.top - y, 0)
    return Box(left, top, min(box.right + x, size[0]), min(box.bottom + y, size[1]))


def scaled(box: Box, across: float, down: float) -> Box:
    left, top = math.floor(box.left * across), math.floor(box.top * down)
    return Box(left, top, math.ceil(box.right * across), math.ceil(box.bottom * down))


def moved(box: Box, across: int, down: int) -> Box:
    return Box(box.left + across, box.top + down, box.right + across, box.bottom + down)


def gaps(one: Box, other: Box) -> tuple[int, int]:
    """The room between two boxes, across and down. Negative where they overlap."""
    across = max(one.left, other.left) - min(one.right, other.right)
    return across, max(one.top, other.top) - min(one.bottom, other.bottom)


def share_inside(box: Box, other: Box) -> float:
    across, down = gaps(box, other)
    return max(-across, 0) * max(-down, 0) / math.prod(box.shape)


def bounds(mask: Mask) -> Box:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(left, top, left + width, top + height)


def painted(boxes: Iterable[Box], shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], bool)
    for box in boxes:
        mask[padded(box, 0, 0, (shape[1], shape[0])).slices()] = True
    return mask


def disc(radius: float) -> Array:
    reach = math.floor(radius)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    return np.asarray(x * x + y * y <= radius * radius, np.uint8)


def distance_to(mask: Mask) -> Array:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def dilated(mask: Mask, radius: float) -> Mask:
    return np.asarray(distance_to(mask) <= radius)


def eroded(mask: Mask, radius: float) -> Mask:
    return ~dilated(~mask, radius)


def components(mask: Mask) -> tuple[Array, list[Box]]:
    """A label for each connected part, from 1 on; and the box of each label."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels, [Box(x, y, x + w, y + h) for x, y, w, h, _ in stats.tolist()]


def touching(mask: Mask, seeds: Mask) -> Mask:
    """The connected parts of `mask` that hold a seed."""
    labels, boxes = components(mask)
    is_kept = np.zeros(len(boxes), bool)
    is_kept[labels[mask & seeds]] = True
    return np.asarray(is_kept[labels])


def border_of(shape: tuple[int, ...]) -> Mask:
    border = np.ones(shape[:2], bool)
    border[1:-1, 1:-1] = False
    return border


def nearest(mask: Mask, to: Mask) -> tuple[Array, Array]:
    """The rows and columns of the pixel of `mask` that is nearest to each pixel of `to`."""
    _, labels = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    rows, columns = np.nonzero(mask)  # in the order of the labels, which count from 1
    index = labels[to].astype(np.intp) - 1
    return rows[index], columns[index]
