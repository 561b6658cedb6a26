"""Sampling an RGBA picture, which is all 0 where hidden, at the far end of a chain."""

from outframe.common.arrays import Array, Floats
from outframe.common.jit import inline
from outframe.common.simd import (
    ALPHA,
    Vector,
    lane,
    load_pixel,
    pixel,
    prefetch,
    sample_cubic,
    sample_pixel,
    store,
)
from outframe.engines.recall.propagation.chains import Corner, at_pixel
from outframe.motion.flow import DX, DY

_ROWS_AHEAD = 5  # of what is fetched, so that it has come when its line is warped


@inline
def sample_linear(colour: Floats, y: float, x: float) -> Vector:
    """The bilinear sample; all 0 outside the picture."""
    inside = -0.5 < x < colour.shape[1] - 0.5 and -0.5 < y < colour.shape[0] - 0.5
    return sample_pixel(colour, y, x) * inside


@inline
def _sample_seen(colour: Floats, y: float, x: float) -> Vector:
    """Cubic where all its taps are seen, and linear beside a hole or an edge."""
    if 1 <= x < colour.shape[1] - 2 and 1 <= y < colour.shape[0] - 2:
        sample = sample_cubic(colour, y, x)
        if abs(lane(sample, ALPHA) - 1) < 1e-3:
            return sample
    return sample_linear(colour, y, x)


@inline
def warp_line(
    colour: Floats,
    chain: Floats,
    corner: Corner,
    y: int,
    columns: Array,
    count: int,
    lines: Floats,
    row: int,
) -> None:
    """Warp the first `count` of the `columns` in line `y` of a region, into `lines[row]`.

    Latency limits it, which two short loops hide better than one long one.
    """
    for n in range(count):
        x = columns[n]
        store(lines, row, x, at_pixel(chain, y, x) + pixel(x + corner[0], y + corner[1], 0, 0))
    for n in range(count):
        at = load_pixel(lines, row, columns[n])
        prefetch(colour, int(lane(at, DY)) + _ROWS_AHEAD, int(lane(at, DX)))
        store(lines, row, columns[n], _sample_seen(colour, lane(at, DY), lane(at, DX)))
