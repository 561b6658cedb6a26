"""The full-size view: the blended picture, with fine detail from each pixel's best source.

The detail is that keyframe less its own working copy: the finest band of a Laplacian pyramid
(Burt and Adelson, 1983, "The Laplacian Pyramid as a Compact Image Code").
"""

import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Floats, Image, Mask, white_level
from outframe.common.jit import inline, kernel, unsigned
from outframe.common.parallel import parallel_for
from outframe.common.simd import (
    CATMULL_ROM,
    Vector,
    as_lines,
    bilinear,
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
from outframe.engines.recall.geometry.confidence import CONFIDENCE
from outframe.engines.recall.geometry.grid import ALPHA, WorkingGrid
from outframe.engines.recall.geometry.keyframes import SlotPictures
from outframe.engines.recall.geometry.parameters import PARAMETERS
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

_P = PARAMETERS.blending
_SEEN, _RECALLED, _INVENTED = int(Origin.SEEN), int(Origin.RECALLED), int(Origin.INVENTED)
_SPARE = 1e-3  # of the corner before, which stands in for one that the keyframe did not see
_AHEAD = 8  # blocks: how early memory is asked for
_PHASE_BITS = 6
_PHASES = 1 << _PHASE_BITS  # positions from one pixel to the next
_WEIGHTS = (np.vander(np.arange(_PHASES) / _PHASES, 4) @ np.array(CATMULL_ROM)).astype(np.float32)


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
    view = View(image, *(np.empty(shape, dtype) for dtype in (np.uint8, np.uint16, np.float32)))
    planes = as_lines(image), *view.planes[1:]
    for each in pictures:
        colours = each.colours.reshape(-1, *each.colours.shape[2:])
        tall = each._replace(colours=colours, pixels=as_lines(each.pixels))
        layout = grid.hole, grid.seen, grid.factor, grid.border
        drawn = rated, sharpness, splats.best_source, splats.jacobian, tall
        rows = -(-shape[0] // grid.factor)
        parallel_for(_fill_rows, rows, *layout, *drawn, white_level(image), *planes, uneven=True)
    return view


@kernel
def _fill_rows(
    start: int,
    stop: int,
    hole: Mask,
    seen: Mask,
    factor: int,
    border: int,
    rated: Floats,
    sharpness: Floats,
    best_source: Floats,
    jacobian: Floats,
    pictures: SlotPictures,
    white: float,
    lines: Image,
    origin: NDArray[np.uint8],
    age: NDArray[np.uint16],
    confidence: Floats,
) -> None:
    """Write the blocks that come from `pictures`, which hold their keyframes one below another.

    A block is one working pixel. The camera's own pictures also stand for what is seen or invented.
    """
    colours, pixels, gains, ages, source_factor, source_white, first_slot = pictures
    rows, full_rows = len(colours) // len(gains), len(pixels) // len(gains)
    to_white, half = pixel(white / 255, white / 255, white / 255, 1), 0.5 - 0.5 / factor
    step = np.float32(1 / max(factor - 1, 1))
    corners, sharp = np.zeros((1, 4, 4), np.float32), np.zeros((factor, factor, 4), np.float32)
    for i in range(start + border, stop + border):
        top = (i - border) * factor
        if first_slot == 0:
            band = slice(top, top + factor)
            origin[band], age[band], confidence[band] = _SEEN, 0, 1
        for j in range(border, border + (hole.shape[1] + factor - 1) // factor):
            recalled, left = sharpness[i, j] > 0, (j - border) * factor
            slot = (int(best_source[i, j, SLOT]) if recalled else 0) - first_slot
            if seen[i, j] or not 0 <= slot < len(gains):
                continue
            source, slope = load_pixel(best_source, i, j), load_pixel(jacobian, i, j)
            across = pixel(lane(slope, X_ACROSS), lane(slope, Y_ACROSS), 0, 0)
            down = pixel(lane(slope, X_DOWN), lane(slope, Y_DOWN), 0, 0)
            squares = across * across + down * down
            detailed = recalled and max(lane(squares, X), lane(squares, Y)) < _P.max_shrinking**2
            middle, detail = load_pixel(rated, i, j), pixel(1, 1, 1, 0) * sharpness[i, j]
            detail = detail * gains[slot]

            # What is left without the keyframe's working copy is smooth: the corners tell it.
            soft = pixel(0, 0, 0, 0)
            for n in range(4 if factor > 1 else 1):
                right, below = 2 * (n & 1) - 1, (n & 2) - 1
                rest = bilinear(rated, i, j, below, right, half, half) - middle
                if detailed:
                    at = source + (across * right + down * below) * half
                    row = min(max(lane(at, Y), 0.0), rows - 1.0) + slot * rows
                    soft = sample_pixel(colours, row, lane(at, X)) + soft * _SPARE
                    rest = rest - soft * detail / lane(soft, ALPHA)
                store(corners, 0, n, rest * to_white)
            if detailed:
                first = (source - (across + down) * half + 0.5) * source_factor - 0.5
                zoom = source_factor / factor
                later = first + across * (_AHEAD * source_factor)
                line = int(lane(later, Y)) + slot * full_rows
                for v in range(-1, source_factor + 2):
                    prefetch(pixels, line + v, 3 * int(lane(later, X)))
                prefetch(colours, int(lane(source, Y)) + slot * rows + 2, int(lane(source, X)))
                _resample(pixels, slot, full_rows, first, across * zoom, down * zoom, sharp)

            middle, detail = middle * to_white, detail * (white / source_white)
            kind, frames = (_RECALLED if recalled else _INVENTED), ages[slot] * recalled
            for v in range(min(factor, hole.shape[0] - top)):
                y, lower = unsigned(top + v), step * np.float32(v)
                prefetch(lines, y, 3 * (left + _AHEAD * factor))
                near, far = load_pixel(corners, 0, 0), load_pixel(corners, 0, 1)
                near = near + (load_pixel(corners, 0, 2) - near) * lower
                far = far + (load_pixel(corners, 0, 3) - far) * lower
                pace = (far - near) * step
                for u in range(min(factor, hole.shape[1] - left)):
                    x = unsigned(left + u)
                    rest, near = near, near + pace
                    if hole[y, x]:
                        if detailed:
                            rest = rest + load_pixel(sharp, v, u) * detail
                        colour = middle + where_finite(rest)
                        store_colour(lines, y, 3 * (left + u), colour)
                        confidence[y, x] = lane(colour, CONFIDENCE)
                        origin[y, x], age[y, x] = kind, frames


@inline
def _resample(
    pixels: Image, slot: int, rows: int, first: Vector, across: Vector, down: Vector, block: Floats
) -> None:
    """Fill `block` with bicubic samples of a keyframe, from the position `first` on.

    Latency limits this loop. So weights are looked up, and nothing else is done in it.
    """
    last_x = _PHASES * (pixels.shape[1] // 3 - 5)  # a load runs on past the taps
    first, across, down = first * _PHASES + 0.5, across * _PHASES, down * _PHASES
    for v in range(len(block)):
        at = first + down * v - across
        for u in range(len(block)):
            at = at + across
            # The limits keep the taps inside the keyframe.
            x = min(max(int(lane(at, X)), _PHASES), last_x)
            y = min(max(int(lane(at, Y)), _PHASES), _PHASES * (rows - 3))
            top, left = (y >> _PHASE_BITS) - 1 + slot * rows, 3 * ((x >> _PHASE_BITS) - 1)
            along = load_pixel(_WEIGHTS, x & (_PHASES - 1), 0)
            between = load_pixel(_WEIGHTS, y & (_PHASES - 1), 0)
            columns = load_quad(pixels, top, left) * lane(between, 0)
            for i in range(1, 4):
                columns = columns + load_quad(pixels, top + i, left) * lane(between, i)
            store(block, v, u, mix(from_rgb(columns), along))
