"""From a hole filled at working size to the frame at full size.

The filled picture is upsampled, and each source adds the detail that it lost in being shrunk: the
finest band of a Laplacian pyramid (Burt and Adelson, "The Laplacian Pyramid as a Compact Image
Code", 1983).
"""

import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Array, Floats, Image, Mask, white_level
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    ALPHA,
    Vector,
    as_lines,
    cubic_weights,
    from_rgb,
    lane,
    load_pixel,
    load_quad,
    mix,
    pixel,
    prefetch,
    sample_pixel,
    store,
    store_colour,
    where_finite,
)
from outframe.engines.recall.propagation.chains import Corner, at_pixel
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source
from outframe.motion.flow import DX, DY, STRIDE
from outframe.view import Origin, View

_RECALLED, _INVENTED = int(Origin.RECALLED), int(Origin.INVENTED)
_LEAST_SHARE = PARAMETERS.least_detail_share
# Detail is copied in blocks of so many full-size pixels a side. All of a block's pixels have one
# shift, so they share their weights and most of their taps. A patch holds whole blocks.
_SIDE = STRIDE


def write_hole(
    view: View,
    mask: Mask,
    region: HoleRegion,
    picture: Floats,
    ages: Array,
    confidence: Floats,
    sources: list[Source],
    shares: Floats,
) -> None:
    """Fill a full-size view under its mask.

    Args:
        picture: (H, W, 4): the region's RGB.
        ages: (H, W), in frames; 0 marks what is invented.
        confidence: (H, W).
        shares: (H, W): the share of a pixel that a source has for each unit of its weight.
    """
    hole, factor = np.ascontiguousarray(mask[region.full_box]), region.factor
    scale = white_level(view.image) / 255
    detail = np.zeros((len(shares) * factor, shares.shape[1] * factor, 4), np.float32)
    for source in sources if factor > 1 else ():
        lines = as_lines(source.pixels)
        warp = source.colour, source.chain, source.weights
        _add_detail(detail, factor, region.corner, lines, *warp, shares, scale)
    planes = as_lines(view.image), view.origin, view.age, view.confidence
    _write(hole, factor, region.corner, picture, detail, ages, confidence, scale, *planes)


@kernel
def _add_detail(
    detail: Floats,
    factor: int,
    corner: Corner,
    lines: Image,
    colour: Floats,
    chain: Floats,
    weights: Floats,
    shares: Floats,
    scale: float,
) -> None:
    sharp, soft = np.empty((_SIDE + 3, _SIDE, 4), np.float32), np.empty((4, _SIDE, 4), np.float32)
    # A load runs on past the taps, and so into the line after.
    last_y, last_x, step = len(lines) - _SIDE - 2, lines.shape[1] // 3 - _SIDE - 1, 1 / factor
    for row in range(weights.shape[0]):
        for column in range(weights.shape[1]):
            for spot in range(factor * factor if weights[row, column] > 0 else 0):
                top = (row * factor + spot // factor) * _SIDE
                left = (column * factor + spot % factor) * _SIDE
                y, x = (top + _SIDE / 2) * step - 0.5, (left + _SIDE / 2) * step - 0.5
                share = weights[row, column] * shares[int(y + 0.5), int(x + 0.5)]
                if share < _LEAST_SHARE:
                    continue
                shift = at_pixel(chain, y, x)
                down, across = corner[1] + lane(shift, DY), corner[0] + lane(shift, DX)
                to_y, to_x = top + down * factor, left + across * factor
                is_inside = 1 <= to_y < last_y and 1 <= to_x < last_x
                if is_inside and _is_seen_around(colour, round(y + down), round(x + across)):
                    for n in range(_SIDE):
                        prefetch(colour, int(y + down) + STRIDE + n, int(x + across))
                        prefetch(lines, int(to_y) + STRIDE * factor + n + 2, 3 * int(to_x))
                    _resample(sharp, lines, to_y, to_x)
                    _interpolate(
                        soft, colour, (to_y + 0.5) * step - 0.5, (to_x + 0.5) * step - 0.5, step
                    )
                    for n in range(_SIDE):
                        lost = where_finite(load_quad(sharp, n, 0) - load_quad(soft, n, 0) * scale)
                        store(
                            detail, top + n, left, load_quad(detail, top + n, left) + lost * share
                        )


@inline
def _resample(block: Floats, lines: Image, y: float, x: float) -> None:
    """Bicubic samples from (y, x) on: across, into three spare rows as well, and then down."""
    top, left = int(y) - 1, 3 * (int(x) - 1)
    across, down = cubic_weights(x - int(x)), cubic_weights(y - int(y))
    for row in range(_SIDE + 3):
        line = load_quad(lines, top + row, left) * lane(across, 0)
        for tap in range(1, 4):
            line = line + load_quad(lines, top + row, left + 3 * tap) * lane(across, tap)
        store(block, row, 0, line)
    for row in range(_SIDE):
        line = load_quad(block, row, 0) * lane(down, 0)
        for tap in range(1, 4):
            line = line + load_quad(block, row + tap, 0) * lane(down, tap)
        store(block, row, 0, from_rgb(line))


@inline
def _interpolate(block: Floats, colour: Floats, y: float, x: float, step: float) -> None:
    """Bilinear samples from (y, x) on, a `step` of at most a half apart: they span one quad."""
    left = min(int(x), colour.shape[1] - 4)
    for row in range(_SIDE):
        at = min(y + row * step, len(colour) - 1.001)
        upper = load_quad(colour, int(at), left)
        line = upper + (load_quad(colour, int(at) + 1, left) - upper) * (at - int(at))
        for column in range(_SIDE):
            store(block, row, column, mix(line, _tent(min(x + column * step - left, 3))))


@inline
def _tent(at: float) -> Vector:
    """The weights of a quad's pixels, for linear interpolation."""
    return pixel(max(1 - at, 0), max(1 - abs(at - 1), 0), max(1 - abs(at - 2), 0), max(at - 2, 0))


@inline
def _is_seen_around(colour: Floats, i: int, j: int) -> bool:
    """Whether the 5x5 working pixels around (i, j) were seen, judging by nine of them."""
    for y in range(i - 2, i + 3, 2):
        for x in range(j - 2, j + 3, 2):
            row, column = min(max(y, 0), colour.shape[0] - 1), min(max(x, 0), colour.shape[1] - 1)
            if colour[row, column, ALPHA] == 0:
                return False
    return True


@kernel
def _write(
    hole: Mask,
    factor: int,
    corner: Corner,
    picture: Floats,
    detail: Floats,
    ages: Array,
    confidences: Floats,
    scale: float,
    lines: Image,
    origin: NDArray[np.uint8],
    age: NDArray[np.uint16],
    confidence: Floats,
) -> None:
    left, top = corner[0] * factor, corner[1] * factor
    for y in range(hole.shape[0]):
        for x in range(hole.shape[1]):
            if hole[y, x]:
                i, j, row, column = y // factor, x // factor, top + y, left + x
                colour = sample_pixel(picture, (y + 0.5) / factor - 0.5, (x + 0.5) / factor - 0.5)
                store_colour(lines, row, 3 * column, colour * scale + load_pixel(detail, y, x))
                origin[row, column] = _RECALLED if ages[i, j] else _INVENTED
                age[row, column], confidence[row, column] = ages[i, j], confidences[i, j]
