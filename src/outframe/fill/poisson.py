"""Screened Poisson problems on a grid, four channels at once.

Conjugate gradients, preconditioned by a multigrid V-cycle. Time follows the number of cells.
"""

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.simd import Vector, accumulate, load_pixel, pixel, store, total

_MOST_STEPS = 40
_ACROSS, _DOWN, _ANCHOR, _INVERSE = range(4)  # a cell's links, own weight, and 1 / their sum


def blend(
    image: Floats,
    hole: Mask,
    across: Floats | None = None,
    down: Floats | None = None,
    *,
    tolerance: float = 0.02,
) -> Floats:
    """Fill a hole so that its differences best match those given, and it meets its surroundings.

    Args:
        image: (H, W, C) with C up to 4. Its hole is not read.
        across: (H, W, C), the wanted image[y, x + 1] - image[y, x]. None gives a Laplace fill.
        down: Likewise for image[y + 1, x] - image[y, x].
        tolerance: The root mean square error to stop at, in the image's unit.
    """
    result = image.astype(np.float32)
    left, top, width, height = cv2.boundingRect(hole.astype(np.uint8))
    box = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    inside, channels = hole[box], image.shape[2]
    evidence, steps_across, steps_down = np.zeros((3, *inside.shape, 4), np.float32)
    evidence[..., :channels] = np.where(inside[..., None], 0, image[box])
    if across is not None and down is not None:
        steps_across[..., :channels], steps_down[..., :channels] = across[box], down[box]
    anchors = np.where(inside, 0, np.inf).astype(np.float32)
    links = np.ones(inside.shape, np.float32)
    solved = solve(evidence, anchors, links, links, steps_across, steps_down, tolerance)
    result[box][inside] = solved[inside][:, :channels]
    return result


@kernel
def solve(
    values: Floats,
    anchors: Floats,
    across: Floats,
    down: Floats,
    steps_across: Floats | None,
    steps_down: Floats | None,
    tolerance: float,
) -> Floats:
    """The (h, w, 4) field u with the least sum of

        anchors * (u - values)^2
        + across * (u[y, x + 1] - u[y, x] - steps_across)^2
        + down * (u[y + 1, x] - u[y, x] - steps_down)^2.

    The weights are (h, w). An infinite anchor fixes its cell, which then costs almost no time.
    `values` is also the first guess, so it must be finite.
    """
    height, width = anchors.shape
    levels = _levels(height, width)
    cells = np.zeros((levels[-1, 0] + 2, width + 3, 4), np.float32)
    residual, correction = np.zeros_like(cells), np.zeros_like(cells)
    for y in range(height):
        for x in range(width):
            free = np.isfinite(anchors[y, x])
            cells[y + 1, x + 1, _ANCHOR] += anchors[y, x] if free else 0
            for axis in range(2):
                i, j = y + axis, x + 1 - axis
                if i == height or j == width or not (free or np.isfinite(anchors[i, j])):
                    continue
                link = down[y, x] if axis else across[y, x]
                excess = load_pixel(values, i, j) - load_pixel(values, y, x)
                if steps_across is not None and steps_down is not None:
                    excess = excess - (
                        load_pixel(steps_down, y, x) if axis else load_pixel(steps_across, y, x)
                    )
                if free:
                    accumulate(residual, y + 1, x + 1, excess * link)
                if np.isfinite(anchors[i, j]):
                    accumulate(residual, i + 1, j + 1, excess * -link)
                    if free:
                        cells[y + 1, x + 1, axis] = link
                    else:
                        cells[i + 1, j + 1, _ANCHOR] += link
                else:
                    cells[y + 1, x + 1, _ANCHOR] += link
    _coarsen(cells, levels)
    return _conjugate_gradients(cells, levels, values.copy(), residual, correction, tolerance)


@kernel
def _levels(height: int, width: int) -> Array:
    """(first row, height, width) of each level, as stacked in one array with zeros between."""
    levels = np.zeros((32, 3), np.int64)
    count, row = 0, 1
    while True:
        levels[count, 0], levels[count, 1], levels[count, 2] = row, height, width
        count, row = count + 1, row + height + 1
        if height == 1 and width == 1:
            return levels[:count]
        height, width = (height + 1) // 2, (width + 1) // 2


@kernel
def _coarsen(cells: Floats, levels: Array) -> None:
    for level in range(len(levels)):
        first, height, width = levels[level, 0], levels[level, 1], levels[level, 2]
        for y in range(first, first + height):
            for x in range(1, width + 1):
                across, down, anchor = (
                    cells[y, x, _ACROSS],
                    cells[y, x, _DOWN],
                    cells[y, x, _ANCHOR],
                )
                weight = anchor + across + down + cells[y, x - 1, _ACROSS] + cells[y - 1, x, _DOWN]
                cells[y, x, _INVERSE] = 1 / weight if weight > 1e-12 else 0
                if level + 1 < len(levels):  # links twice as long are half as stiff
                    coarse = pixel(
                        across * (1 - x % 2) / 2, down * ((y - first) % 2) / 2, 0.8 * anchor, 0
                    )
                    accumulate(cells, levels[level + 1, 0] + (y - first) // 2, (x + 1) // 2, coarse)


@inline
def _neighbours(cells: Floats, field: Floats, y: int, x: int) -> Vector:
    left = load_pixel(field, y, x - 1) * cells[y, x - 1, _ACROSS]
    right = load_pixel(field, y, x + 1) * cells[y, x, _ACROSS]
    above = load_pixel(field, y - 1, x) * cells[y - 1, x, _DOWN]
    return left + right + above + load_pixel(field, y + 1, x) * cells[y, x, _DOWN]


@kernel
def _cycle(cells: Floats, levels: Array, residual: Floats, correction: Floats) -> None:
    """One symmetric V-cycle of red-black Gauss-Seidel, from the finest level's residual."""
    last = len(levels) - 1
    residual[levels[0, 1] + 1 :] = 0
    for visit in range(2 * last + 1):
        descending = visit <= last
        level = visit if descending else 2 * last - visit
        first, height, width = levels[level, 0], levels[level, 1], levels[level, 2]
        below = levels[min(level + 1, last), 0]
        for stage in range(3):
            for y in range(first, first + height):
                coarse_y = below + (y - first) // 2
                # Down: red, black, then what is left on red. Up: correct red, black, red.
                for x in range(1 + (y + stage) % 2, width + 1, 2):
                    inverse = cells[y, x, _INVERSE]
                    if inverse == 0:
                        continue
                    if stage == 0 and descending:
                        store(correction, y, x, load_pixel(residual, y, x) * inverse)
                    elif stage == 0:
                        accumulate(correction, y, x, load_pixel(correction, coarse_y, (x + 1) // 2))
                    elif stage == 1 or not descending:
                        pull = load_pixel(residual, y, x) + _neighbours(cells, correction, y, x)
                        store(correction, y, x, pull * inverse)
                    elif level < last:
                        accumulate(
                            residual, coarse_y, (x + 1) // 2, _neighbours(cells, correction, y, x)
                        )


@kernel
def _conjugate_gradients(
    cells: Floats,
    levels: Array,
    field: Floats,
    residual: Floats,
    correction: Floats,
    tolerance: float,
) -> Floats:
    height, width = field.shape[:2]
    direction = np.zeros((height + 2, width + 2, 4), np.float32)
    response = np.zeros_like(direction)
    previous = pixel(1, 1, 1, 1)
    for _ in range(_MOST_STEPS):
        _cycle(cells, levels, residual, correction)
        energy, size, count = pixel(0, 0, 0, 0), pixel(0, 0, 0, 0), 0
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                if cells[y, x, _INVERSE] > 0:
                    change = load_pixel(correction, y, x)
                    energy, size = (
                        energy + change * load_pixel(residual, y, x),
                        size + change * change,
                    )
                    count += 1
        if not total(size) > count * tolerance**2:
            break
        keep, previous = energy / previous, energy + 1e-30
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                store(
                    direction,
                    y,
                    x,
                    load_pixel(correction, y, x) + load_pixel(direction, y, x) * keep,
                )
        curvature = pixel(1e-30, 1e-30, 1e-30, 1e-30)
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                if cells[y, x, _INVERSE] > 0:
                    here = load_pixel(direction, y, x)
                    pushed = here / cells[y, x, _INVERSE] - _neighbours(cells, direction, y, x)
                    store(response, y, x, pushed)
                    curvature = curvature + here * pushed
        step = energy / curvature
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                if cells[y, x, _INVERSE] > 0:
                    accumulate(field, y - 1, x - 1, load_pixel(direction, y, x) * step)
                    accumulate(residual, y, x, load_pixel(response, y, x) * step * -1)
    return field
