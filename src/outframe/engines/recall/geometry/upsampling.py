"""The full-size view: the blended picture, with fine detail from each pixel's best source.

The detail is that keyframe less its own working copy: the finest band of a Laplacian pyramid
(Burt and Adelson, 1983, "The Laplacian Pyramid as a Compact Image Code").
"""

import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Floats, Image, Mask, white_level
from outframe.common.jit import kernel
from outframe.common.parallel import parallel_for
from outframe.common.simd import (
    lane,
    load_pixel,
    sample_cubic,
    sample_pixel,
    store_colour,
    where_finite,
)
from outframe.engines.recall.geometry.confidence import CONFIDENCE
from outframe.engines.recall.geometry.grid import ALPHA, WorkingGrid
from outframe.engines.recall.geometry.keyframes import SlotPictures
from outframe.engines.recall.geometry.rays import X, Y
from outframe.engines.recall.geometry.splatting import (
    SLOT,
    X_ACROSS,
    X_DOWN,
    Y_ACROSS,
    Y_DOWN,
    SplatBuffers,
)
from outframe.view import Origin, View

_RECALLED, _INVENTED = int(Origin.RECALLED), int(Origin.INVENTED)


def full_size_view(
    grid: WorkingGrid,
    image: Image,
    rated: Floats,
    sharpness: Floats,
    splats: SplatBuffers,
    pictures: list[SlotPictures],
) -> View:
    """Fill the hole of `image` in place, from `confidence.rate` and the blend's sharpness.

    `pictures` are the camera's own, and then its neighbours'.
    """
    shape = grid.hole.shape
    view = View(
        image, np.zeros(shape, np.uint8), np.zeros(shape, np.uint16), np.empty(shape, np.float32)
    )
    for each in pictures:
        tall = each._replace(colours=_stacked(each.colours), pixels=_stacked(each.pixels))
        layout = grid.hole, grid.factor, grid.border
        parallel_for(
            _fill_rows,
            shape[0],
            *layout,
            rated,
            sharpness,
            splats,
            tall,
            white_level(image),
            *view.planes,
        )
    return view


def _stacked(pictures: Image) -> Image:
    return pictures.reshape(-1, *pictures.shape[2:])


@kernel
def _fill_rows(
    start: int,
    stop: int,
    hole: Mask,
    factor: int,
    border: int,
    rated: Floats,
    sharpness: Floats,
    splats: SplatBuffers,
    pictures: SlotPictures,
    white: float,
    image: Image,
    origin: NDArray[np.uint8],
    age: NDArray[np.uint16],
    confidence: Floats,
) -> None:
    """Write the pixels that come from `pictures`, which hold their keyframes one below another.

    The camera's own also stand for what is seen or invented.
    """
    colours, pixels, gains, ages, source_factor, source_white, first_slot = pictures
    rows, full_rows = len(colours) // len(gains), len(pixels) // len(gains)
    scale, sharp_scale = white / 255, white / source_white
    for y in range(start, stop):
        grid_y = (y + 0.5) / factor - 0.5 + border
        i = int(grid_y + 0.5)
        for x in range(hole.shape[1]):
            if not hole[y, x]:
                confidence[y, x] = 1
                continue
            grid_x = (x + 0.5) / factor - 0.5 + border
            j = int(grid_x + 0.5)
            slot = (int(splats.best_source[i, j, SLOT]) if sharpness[i, j] > 0 else 0) - first_slot
            if not 0 <= slot < len(gains):
                continue
            sample = sample_pixel(rated, grid_y, grid_x)
            confidence[y, x] = lane(sample, CONFIDENCE)
            colour = sample * scale
            origin[y, x] = _INVENTED
            if sharpness[i, j] > 0:
                best, slope = (
                    load_pixel(splats.best_source, i, j),
                    load_pixel(splats.jacobian, i, j),
                )
                dx, dy = grid_x - j, grid_y - i
                source_x = lane(best, X) + lane(slope, X_ACROSS) * dx + lane(slope, X_DOWN) * dy
                source_y = lane(best, Y) + lane(slope, Y_ACROSS) * dx + lane(slope, Y_DOWN) * dy
                row = min(max(source_y, 0.0), rows - 1.0) + slot * rows
                soft = sample_pixel(colours, row, source_x)
                # The limits keep the bicubic taps inside the keyframe.
                full_x = min(
                    max((source_x + 0.5) * source_factor - 0.5, 1.0), pixels.shape[1] - 4.0
                )
                full_y = min(max((source_y + 0.5) * source_factor - 0.5, 1.0), full_rows - 3.0)
                sharp = sample_cubic(pixels, full_y + slot * full_rows, full_x)
                detail = sharp * sharp_scale - soft * (scale / lane(soft, ALPHA))
                colour = colour + where_finite(detail) * (gains[slot] * sharpness[i, j])
                origin[y, x], age[y, x] = _RECALLED, ages[slot]
            store_colour(image, y, x, colour, white)
