"""Moving between grids of different fineness. Cell centres lie at whole numbers."""

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask


def positions(shape: tuple[int, ...]) -> Floats:
    """(h, w, 2): the (x, y) of every cell of a grid."""
    grid = np.empty((*shape[:2], 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(shape[1]), np.arange(shape[0])[:, None]
    return grid


def upsample(values: Array, factor: int, shape: tuple[int, ...]) -> Array:
    """Interpolate onto a grid `factor` times as fine, and cut or extend that to `shape`."""
    fine = cv2.resize(values, None, fx=factor, fy=factor)
    return padded_crop(fine, 0, 0, shape)


def downsample(values: Array, factor: int) -> Array:
    """The mean of each `factor` x `factor` block."""
    size = values.shape[1] // factor, values.shape[0] // factor
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA)


def padded_crop(
    values: Array, left: int, top: int, shape: tuple[int, ...], out: Array | None = None
) -> Array:
    """A copy of the part with this corner and shape; edge values stand for what lies beyond."""
    right, bottom = left + shape[1], top + shape[0]
    inside = values[max(top, 0) : bottom, max(left, 0) : right]
    below, after = max(bottom - values.shape[0], 0), max(right - values.shape[1], 0)
    return cv2.copyMakeBorder(
        inside, max(-top, 0), below, max(-left, 0), after, cv2.BORDER_REPLICATE, out
    )


def remap(values: Floats, where: Floats) -> Floats:
    """Bilinear samples at (h, w, 2) positions, which are clamped to the grid."""
    return cv2.remap(values, where, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def touched_blocks(mask: Mask, factor: int, *, beyond: bool = False) -> Mask:
    """Whether each `factor` x `factor` block holds a True; `beyond` stands past the edge."""
    block = np.ones((factor, factor))
    spread = cv2.dilate(mask.view(np.uint8), block, anchor=(0, 0), borderValue=int(beyond))
    return np.greater(spread[::factor, ::factor], 0)


def connected_to(mask: Mask, seeds: Mask, connectivity: int = 8) -> Mask:
    """The connected parts of `mask` that hold a seed."""
    count, found = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    labels = np.asarray(found, np.int32)
    seeded = np.zeros(count, bool)
    seeded[labels[seeds & mask]] = True
    return seeded.take(labels)


def dilated(mask: Mask, radius: int) -> Mask:
    """`mask`, grown by `radius` cells along both axes."""
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)).view(bool)
