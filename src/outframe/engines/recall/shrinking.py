"""Small float copies of frames, on which motion is worked out."""

import numpy as np

from outframe.common.arrays import Floats, Image, Mask, white_level
from outframe.common.grids import touched_blocks
from outframe.common.jit import kernel
from outframe.common.parallel import parallel_bands
from outframe.common.simd import lane, load_pixel, pixel, store, total

_BAND_PIXELS = 500_000  # fewer are summed sooner than another thread takes them up


def seen_blocks(hole: Mask, factor: int) -> Mask:
    """True for each `factor` x `factor` block that is whole, and has no part in the hole."""
    return ~touched_blocks(hole, factor, beyond=True)


def shrink(image: Image, seen: Mask, factor: int, left: int = 0, top: int = 0) -> Floats:
    """The means of the `factor` x `factor` blocks from pixel (left, top) on.

    Returns:
        (H, W, 4), where `seen` is (H, W): RGB from 0 to 255, and an alpha of 1. All four are 0
        where a block is not `seen`, or not finite.
    """
    small, scale = np.zeros((*seen.shape, 4), np.float32), 255 / (white_level(image) * factor**2)
    lines, bands = image.reshape(len(image), -1), max(1, seen.size * factor**2 // _BAND_PIXELS)
    parallel_bands(_shrink, len(seen), bands, lines, seen, left, top, factor, scale, small)
    return small


@kernel
def _shrink(
    start: int,
    stop: int,
    lines: Image,
    seen: Mask,
    left: int,
    top: int,
    factor: int,
    scale: float,
    small: Floats,
) -> None:
    first, last = max(left, 0), min(left + seen.shape[1] * factor, lines.shape[1] // 3)
    sums = np.empty((1, 3 * (last - first) + 1), np.float32)  # of a row of blocks, down each column
    for i in range(start, stop):
        sums[:] = 0
        for y in range(max(top + i * factor, 0), min(top + (i + 1) * factor, len(lines))):
            line = lines[y, 3 * first : 3 * last]
            for n in range(len(line)):
                sums[0, n] += line[n]
        for j in range(seen.shape[1]):
            if seen[i, j]:
                colour = pixel(0, 0, 0, 0)
                for x in range(left + j * factor, left + (j + 1) * factor):
                    colour = colour + load_pixel(sums, 0, 3 * (x - first))
                colour = pixel(lane(colour, 0), lane(colour, 1), lane(colour, 2), 0)
                if np.isfinite(total(colour)):
                    store(small, i, j, colour * scale + pixel(0, 0, 0, 1))
