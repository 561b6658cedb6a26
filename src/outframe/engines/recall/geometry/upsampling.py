"""The full-size view: the working picture, with fine detail from each pixel's leading source."""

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
from outframe.engines.recall.geometry.blending import Fused
from outframe.engines.recall.geometry.grid import Layout
from outframe.engines.recall.geometry.keyframes import Memory
from outframe.engines.recall.geometry.splatting import Votes
from outframe.view import Origin, View

_RECALLED, _INVENTED = int(Origin.RECALLED), int(Origin.INVENTED)


def finish(layout: Layout, canvas: Image, fused: Fused, votes: Votes, memory: Memory) -> View:
    """Fill the hole of `canvas` in place, and describe the result."""
    shape = layout.hole.shape
    view = View(
        canvas, np.zeros(shape, np.uint8), np.zeros(shape, np.uint16), np.empty(shape, np.float32)
    )
    parallel_for(
        _finish,
        shape[0],
        layout.hole,
        layout.factor,
        layout.border,
        fused,
        votes,
        memory.colours.reshape(-1, *memory.colours.shape[2:]),
        memory.pixels.reshape(-1, *memory.pixels.shape[2:]),
        memory.gains,
        memory.ages,
        white_level(canvas),
        view.image,
        view.origin,
        view.age,
        view.confidence,
    )
    return view


@kernel
def _finish(
    start: int,
    stop: int,
    hole: Mask,
    factor: int,
    border: int,
    fused: Fused,
    votes: Votes,
    colours: Floats,
    pixels: Image,
    gains: Floats,
    ages: NDArray[np.uint16],
    white: float,
    image: Image,
    origin: NDArray[np.uint8],
    age: NDArray[np.uint16],
    confidence: Floats,
) -> None:
    rows, full_rows = len(colours) // len(gains), len(pixels) // len(gains)
    scale = white / 255
    for y in range(start, stop):
        at_y = (y + 0.5) / factor - 0.5 + border
        i = int(at_y + 0.5)
        for x in range(hole.shape[1]):
            if not hole[y, x]:
                confidence[y, x] = 1
                continue
            at_x = (x + 0.5) / factor - 0.5 + border
            j = int(at_x + 0.5)
            colour = sample_pixel(fused.picture, at_y, at_x)
            confidence[y, x] = lane(colour, 3)
            colour = colour * scale
            origin[y, x] = _INVENTED
            if fused.sharpness[i, j] > 0:
                leader, slopes = load_pixel(votes.leader, i, j), load_pixel(votes.slopes, i, j)
                slot = int(lane(leader, 2))
                source_x = (
                    lane(leader, 0) + lane(slopes, 0) * (at_x - j) + lane(slopes, 2) * (at_y - i)
                )
                source_y = (
                    lane(leader, 1) + lane(slopes, 1) * (at_x - j) + lane(slopes, 3) * (at_y - i)
                )
                soft = sample_pixel(
                    colours, min(max(source_y, 0.0), rows - 1.0) + slot * rows, source_x
                )
                full_x = min(max((source_x + 0.5) * factor - 0.5, 1.0), pixels.shape[1] - 4.0)
                full_y = min(max((source_y + 0.5) * factor - 0.5, 1.0), full_rows - 3.0)
                detail = sample_cubic(pixels, full_y + slot * full_rows, full_x) - soft * (
                    scale / lane(soft, 3)
                )
                colour = colour + where_finite(detail) * (gains[slot] * fused.sharpness[i, j])
                origin[y, x], age[y, x] = _RECALLED, ages[slot]
            store_colour(image, y, x, colour, white)
