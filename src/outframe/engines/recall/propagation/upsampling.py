"""From a hole filled at working size to the frame at full size."""

import cv2
import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Array, Floats, Image, Mask, as_type, white_level
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    accumulate,
    lane,
    load_pixel,
    sample_cubic,
    sample_pixel,
    store_colour,
    where_finite,
)
from outframe.engines.recall.propagation.chains import Corner, at_pixel
from outframe.engines.recall.propagation.region import Site, Source
from outframe.fill.texture import synthesise
from outframe.motion.flow import STRIDE
from outframe.view import Origin, View

_RECALLED, _INVENTED = int(Origin.RECALLED), int(Origin.INVENTED)
_LEAST_SHARE = 0.08


def enlarge(
    view: View,
    mask: Mask,
    factor: int,
    site: Site,
    picture: Floats,
    ages: Array,
    sources: list[Source],
    unit: Floats,
) -> None:
    """Write into the view's hole the working picture, plus the detail that its sources lost in it.

    The picture's last channel is the confidence, and an age of 0 marks what is invented. `unit`
    turns a source's weight into its share of each pixel.
    """
    box = tuple(slice(s.start * factor, s.stop * factor) for s in site.box)
    hole = np.ascontiguousarray(mask[box])
    scale = white_level(view.image) / 255
    detail = np.zeros((*hole.shape, 4), np.float32)
    for source in sources if factor > 1 else ():
        _add_detail(detail, hole, factor, site.corner, source, unit, scale)
    left, top = (at * factor for at in site.corner)
    _write(
        hole,
        factor,
        left,
        top,
        picture,
        detail,
        ages,
        scale,
        white_level(view.image),
        view.image,
        view.origin,
        view.age,
        view.confidence,
    )


@kernel
def _add_detail(
    detail: Floats,
    hole: Mask,
    factor: int,
    corner: Corner,
    source: Source,
    unit: Floats,
    scale: float,
) -> None:
    pixels, colour, chain, _ = source
    for i in range(unit.shape[0]):
        for j in range(unit.shape[1]):
            share = chain[i // STRIDE, j // STRIDE, 3] * unit[i, j]
            if share < _LEAST_SHARE:
                continue
            link = at_pixel(chain, i, j)
            to_x, to_y = corner[0] + lane(link, 0), corner[1] + lane(link, 1)
            if not _clear(colour, int(i + to_y + 0.5), int(j + to_x + 0.5)):
                continue
            for y in range(i * factor, min((i + 1) * factor, hole.shape[0])):
                for x in range(j * factor, min((j + 1) * factor, hole.shape[1])):
                    if hole[y, x]:
                        at_y, at_x = (
                            (y + 0.5) / factor - 0.5 + to_y,
                            (x + 0.5) / factor - 0.5 + to_x,
                        )
                        full_y = min(max(y + to_y * factor, 1.0), pixels.shape[0] - 3.0)
                        full_x = min(max(x + to_x * factor, 1.0), pixels.shape[1] - 4.0)
                        lost = (
                            sample_cubic(pixels, full_y, full_x)
                            - sample_pixel(colour, at_y, at_x) * scale
                        )
                        accumulate(detail, y, x, where_finite(lost) * share)


@inline
def _clear(colour: Floats, i: int, j: int) -> bool:
    """Whether the 5x5 working pixels around (i, j) were seen, judging by nine of them."""
    for y in range(i - 2, i + 3, 2):
        for x in range(j - 2, j + 3, 2):
            if (
                colour[min(max(y, 0), colour.shape[0] - 1), min(max(x, 0), colour.shape[1] - 1), 3]
                == 0
            ):
                return False
    return True


@kernel
def _write(
    hole: Mask,
    factor: int,
    left: int,
    top: int,
    picture: Floats,
    detail: Floats,
    ages: Array,
    scale: float,
    white: float,
    image: Image,
    origin: NDArray[np.uint8],
    age: NDArray[np.uint16],
    confidence: Floats,
) -> None:
    for y in range(hole.shape[0]):
        for x in range(hole.shape[1]):
            if hole[y, x]:
                i, j, row, column = y // factor, x // factor, top + y, left + x
                colour = sample_pixel(picture, (y + 0.5) / factor - 0.5, (x + 0.5) / factor - 0.5)
                store_colour(image, row, column, colour * scale + load_pixel(detail, y, x), white)
                origin[row, column] = _RECALLED if ages[i, j] else _INVENTED
                age[row, column], confidence[row, column] = ages[i, j], picture[i, j, 3]


def synthesise_in(image: Image, mask: Mask, bare: Mask, corner: Corner, factor: int) -> None:
    """Give texture to the part of `mask` under `bare`, a box of working pixels at `corner`."""
    wide = cv2.dilate(bare.view(np.uint8), np.ones((3, 3))).repeat(factor, 0).repeat(factor, 1)
    hole = np.zeros_like(mask)
    part = hole[corner[1] * factor :, corner[0] * factor :][: wide.shape[0], : wide.shape[1]]
    part[:] = wide[: part.shape[0], : part.shape[1]]
    hole &= mask
    white = white_level(image)
    picture = np.nan_to_num(image * np.float32(255 / white), posinf=255, neginf=0)
    image[hole] = as_type(synthesise(picture, hole)[hole] * (white / 255), image.dtype)
