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
    accumulate,
    lane,
    load_pixel,
    sample_cubic,
    sample_pixel,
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
    for row, column in zip(*np.nonzero(weights)):  # noqa: B905
        for spot in range(STRIDE * STRIDE):
            i, j = row * STRIDE + spot // STRIDE, column * STRIDE + spot % STRIDE
            share = weights[row, column] * shares[i, j]
            if share < _LEAST_SHARE:
                continue
            shift = at_pixel(chain, i, j)
            to_x, to_y = corner[0] + lane(shift, DX), corner[1] + lane(shift, DY)
            if not _is_seen_around(colour, round(i + to_y), round(j + to_x)):
                continue
            for y in range(i * factor, min((i + 1) * factor, hole.shape[0])):
                for x in range(j * factor, min((j + 1) * factor, hole.shape[1])):
                    if hole[y, x]:
                        at_y = (y + 0.5) / factor - 0.5 + to_y
                        at_x = (x + 0.5) / factor - 0.5 + to_x
                        # Each tap reads four values, and so runs into the pixel after an RGB one.
                        full_y = min(max(y + to_y * factor, 1.0), pixels.shape[0] - 3.0)
                        full_x = min(max(x + to_x * factor, 1.0), pixels.shape[1] - 4.0)
                        sharp = sample_cubic(pixels, full_y, full_x)
                        lost = sharp - sample_pixel(colour, at_y, at_x) * scale
                        accumulate(detail, y, x, where_finite(lost) * share)


@inline
def _is_seen_around(colour: Floats, i: int, j: int) -> bool:
    """Whether the 5x5 working pixels around (i, j) were seen, judging by nine of them."""
    if not (0 <= i < colour.shape[0] and 0 <= j < colour.shape[1]):
        return False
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
