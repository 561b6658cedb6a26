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
    accumulate,
    cubic_weights,
    lane,
    load_pixel,
    pixel,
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
    white = white_level(view.image)
    detail = np.zeros((*hole.shape, 4), np.float32)
    for source in sources if factor > 1 else ():
        _add_detail(detail, hole, factor, region.corner, source, shares, white / 255)
    planes = view.image, view.origin, view.age, view.confidence
    _write(hole, factor, region.corner, picture, detail, ages, confidence, white, *planes)


@kernel
def _add_detail(
    detail: Floats,
    hole: Mask,
    factor: int,
    corner: Corner,
    source: Source,
    shares: Floats,
    scale: float,
) -> None:
    pixels, colour, chain, weights = source.pixels, source.colour, source.chain, source.weights
    lines = np.empty((factor + 3, factor, 4), np.float32)
    # Each tap reads four values, and so runs into the pixel after an RGB one.
    last_y, last_x = pixels.shape[0] - factor - 1, pixels.shape[1] - factor - 2
    for row in range(weights.shape[0]):
        for column in range(weights.shape[1]):
            for spot in range(STRIDE * STRIDE if weights[row, column] > 0 else 0):
                i, j = row * STRIDE + spot // STRIDE, column * STRIDE + spot % STRIDE
                share = weights[row, column] * shares[i, j]
                if share < _LEAST_SHARE:
                    continue
                shift = at_pixel(chain, i, j)
                to_y, to_x = i + corner[1] + lane(shift, DY), j + corner[0] + lane(shift, DX)
                is_inside = 1 <= to_y * factor < last_y and 1 <= to_x * factor < last_x
                if is_inside and _is_seen_around(colour, round(to_y), round(to_x)):
                    down = _filter_across(lines, pixels, to_y * factor, to_x * factor)
                    _add_block(detail, hole, i, j, lines, down, colour, to_y, to_x, scale, share)


@inline
def _filter_across(lines: Floats, pixels: Image, y: float, x: float) -> Vector:
    """The first half of sampling a block bicubically. Returns the weights for the second.

    All of its pixels have one shift, so they share their weights and most of their taps.
    """
    side = lines.shape[1]
    top, left, across = int(y) - 1, int(x) - 1, cubic_weights(x - int(x))
    for row in range(side + 3):
        for column in range(side):
            line = pixel(0, 0, 0, 0)
            for tap in range(4):
                line = line + load_pixel(pixels, top + row, left + column + tap) * lane(across, tap)
            store(lines, row, column, line)
    return cubic_weights(y - int(y))


@inline
def _add_block(
    detail: Floats,
    hole: Mask,
    i: int,
    j: int,
    lines: Floats,
    down: Vector,
    colour: Floats,
    to_y: float,
    to_x: float,
    scale: float,
    share: float,
) -> None:
    """Add what working pixel (i, j) lost, given where it lies in a source's `colour`."""
    side = lines.shape[1]
    for row in range(min(side, hole.shape[0] - i * side)):
        for column in range(min(side, hole.shape[1] - j * side)):
            sharp = pixel(0, 0, 0, 0)
            for tap in range(4):
                sharp = sharp + load_pixel(lines, row + tap, column) * lane(down, tap)
            y, x = to_y + (row + 0.5) / side - 0.5, to_x + (column + 0.5) / side - 0.5
            lost = sharp - sample_pixel(colour, y, x) * scale
            accumulate(detail, i * side + row, j * side + column, where_finite(lost) * share)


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
    white: float,
    image: Image,
    origin: NDArray[np.uint8],
    age: NDArray[np.uint16],
    confidence: Floats,
) -> None:
    left, top, scale = corner[0] * factor, corner[1] * factor, white / 255
    for y in range(hole.shape[0]):
        for x in range(hole.shape[1]):
            if hole[y, x]:
                i, j, row, column = y // factor, x // factor, top + y, left + x
                colour = sample_pixel(picture, (y + 0.5) / factor - 0.5, (x + 0.5) / factor - 0.5)
                store_colour(image, row, column, colour * scale + load_pixel(detail, y, x), white)
                origin[row, column] = _RECALLED if ages[i, j] else _INVENTED
                age[row, column], confidence[row, column] = ages[i, j], confidences[i, j]
