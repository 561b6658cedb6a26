"""Small float copies of frames, on which motion is worked out."""

import numpy as np

from outframe.common.arrays import Floats, Image, Mask, white_level
from outframe.common.grids import touched_blocks
from outframe.common.jit import kernel
from outframe.common.simd import pixel, store, total


def seen_blocks(hole: Mask, factor: int) -> Mask:
    """True for each `factor` x `factor` block that is whole, and has no part in the hole."""
    return ~touched_blocks(hole, factor, beyond=True)


def shrink(image: Image, seen: Mask, factor: int, left: int = 0, top: int = 0) -> Floats:
    """The means of the `factor` x `factor` blocks from pixel (left, top) on.

    Returns:
        (H, W, 4), where `seen` is (H, W): RGB from 0 to 255, and an alpha of 1. All four are 0
        where a block is not `seen`, or not finite.
    """
    return _shrink(image, seen, left, top, factor, 255 / (white_level(image) * factor**2))


@kernel
def _shrink(image: Image, seen: Mask, left: int, top: int, factor: int, scale: float) -> Floats:
    small = np.zeros((*seen.shape, 4), np.float32)
    for i in range(seen.shape[0]):
        for j in range(seen.shape[1]):
            if seen[i, j]:
                colour = pixel(0, 0, 0, 0)
                for y in range(top + i * factor, top + (i + 1) * factor):
                    for x in range(left + j * factor, left + (j + 1) * factor):
                        colour = colour + pixel(image[y, x, 0], image[y, x, 1], image[y, x, 2], 0)
                if np.isfinite(total(colour)):
                    store(small, i, j, colour * scale + pixel(0, 0, 0, 1))
    return small
