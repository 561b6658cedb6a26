"""Carrying a mask along the flow, through the frames between two that were segmented."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask
from outframe.common.grids import positions, remap
from outframe.motion.dis import dis_flow

_SIDE = 176  # pixels along the longer side of the region in which flow is measured
_MISSED = 0.02  # the share of a mask that carrying the other end's mask to it may miss
_NEAR = np.ones((5, 5), np.uint8)


def carry(pictures: Sequence[Image], first: Mask, last: Mask) -> list[Mask] | None:
    """Masks for all pictures but the first and the last, whose masks are given.

    None if the flow fails to bring either mask to the other, as when a limb swings fast or the
    object comes out from behind something.
    """
    if not (first.any() and last.any()):
        return None
    views, size = _views(first, last, len(pictures))
    crops = [_seen(picture, view, size) for picture, view in zip(pictures, views, strict=True)]
    start = _seen(first.astype(np.float32), views[0], size)
    end = _seen(last.astype(np.float32), views[-1], size)
    forward = _along(crops, start, end)
    backward = forward and _along(crops[::-1], end, start)
    if not (forward and backward):
        return None
    masks = []
    for one, other, view in zip(forward, backward[::-1], views[1:-1], strict=True):
        either = cv2.warpAffine(np.maximum(one, other), view, first.shape[::-1])
        masks.append(either > 0.5)
    return masks


def warp(values: Floats, flow: Floats) -> Floats:
    """What lies at the end of each pixel's flow."""
    return remap(values, positions(flow.shape) + flow)


def _views(first: Mask, last: Mask, count: int) -> tuple[list[Array], tuple[int, int]]:
    """Transforms from a small region to each frame, and its size. It travels with the object."""
    boxes = np.array([cv2.boundingRect(mask.view(np.uint8)) for mask in (first, last)], float)
    extent = boxes[:, 2:].max(axis=0)
    extent += 0.3 * extent.max() + 16
    scale = max(extent.max() / _SIDE, 1)
    ends = boxes[:, :2] + boxes[:, 2:] / 2 - extent / 2
    corners = np.linspace(ends[0], ends[1], count)
    width, height = np.ceil(extent / scale).astype(int).tolist()
    return [np.array([[scale, 0, x], [0, scale, y]]) for x, y in corners], (width, height)


def _seen(values: Array, view: Array, size: tuple[int, int]) -> Array:
    over = min(round(view[0, 0]), 4)  # samples a pixel, against aliasing
    finer = view @ [[1 / over, 0, 0.5 / over - 0.5], [0, 1 / over, 0.5 / over - 0.5], [0, 0, 1]]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = (size[0] * over, size[1] * over)
    warped = cv2.warpAffine(values, finer, large, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(warped, size, interpolation=cv2.INTER_AREA)


def _along(crops: Sequence[Image], start: Floats, end: Floats) -> list[Floats] | None:
    """`start` in each later crop but the last, provided that it arrives there covering `end`."""
    carried = [start]
    for earlier, later in pairwise(crops):
        carried.append(warp(carried[-1], dis_flow(later, earlier)))
    wanted = end > 0.5
    missed = wanted & (cv2.dilate(carried[-1], _NEAR) <= 0.5)
    return carried[1:-1] if missed.sum() < _MISSED * wanted.sum() else None
