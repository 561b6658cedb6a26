"""Screened Poisson problems on a grid, four channels at once.

The problem is that of Bhat et al., "Fourier Analysis of the 2D Screened Poisson Equation for
Gradient Domain Problems" (2008), with weights that vary. It is solved by conjugate gradients,
preconditioned by a multigrid V-cycle, so time follows the number of cells.
"""

from functools import lru_cache

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.simd import Vector, accumulate, load_pixel, pixel, store, total

_MOST_STEPS = 40  # bounds the time, should the tolerance be out of reach
_COARSE_DATA = 0.8  # of the data weights that a coarser cell sums: less, so that it corrects more
# A cell's smoothness weights to the right and below, its data weight, and 1 / the sum of all five.
_ACROSS, _DOWN, _DATA, _INVERSE = range(4)
# A level's place in the one array that holds them all, with rows of zeros between.
_FIRST_ROW, _HEIGHT, _WIDTH = range(3)
_NO_GRADIENTS = np.empty((0, 0, 4), np.float32)  # None would be compiled separately


def blend(
    image: Floats,
    hole: Mask,
    across: Floats | None = None,
    down: Floats | None = None,
    *,
    tolerance: float = 0.02,
) -> Floats:
    """Fill a hole so that its differences best match those given, and it meets its surroundings.

    See Pérez et al., "Poisson Image Editing" (2003).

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
    values, gradients_across, gradients_down = np.zeros((3, *inside.shape, 4), np.float32)
    values[..., :channels] = np.where(inside[..., None], 0, image[box])
    if across is not None and down is not None:
        gradients_across[..., :channels], gradients_down[..., :channels] = across[box], down[box]
    data_weights = np.where(inside, 0, np.inf).astype(np.float32)
    smoothness = np.ones(inside.shape, np.float32)
    solved = solve(
        values, data_weights, smoothness, smoothness, gradients_across, gradients_down, tolerance
    )
    result[box][inside] = solved[inside][:, :channels]
    return result


def solve(
    values: Floats,
    data_weights: Floats,
    across: Floats,
    down: Floats,
    gradients_across: Floats | None,
    gradients_down: Floats | None,
    tolerance: float,
) -> Floats:
    """The (h, w, 4) field u with the least sum of

        data_weights * (u - values)^2
        + across * (u[y, x + 1] - u[y, x] - gradients_across)^2
        + down * (u[y + 1, x] - u[y, x] - gradients_down)^2.

    Args:
        values: (h, w, 4). It is also the first guess, so it must be finite.
        data_weights: (h, w). An infinite one fixes its cell, which then costs almost no time.
        across: (h, w) smoothness weights, each between a cell and the one to its right.
        down: Likewise with the one below.
        gradients_across: (h, w, 4) wanted differences. If either is None, both are 0.
        tolerance: The root mean square error to stop at, in the values' unit.
    """
    if gradients_across is None or gradients_down is None:
        gradients_across = gradients_down = _NO_GRADIENTS
    height, width = data_weights.shape
    levels, field = _levels(height, width), values.copy()
    cells, residual = np.zeros((2, levels[-1, _FIRST_ROW] + 2, width + 3, 4), np.float32)
    _assemble(values, data_weights, across, down, gradients_across, gradients_down, cells, residual)
    _conjugate_gradients(cells, levels, field, residual, tolerance)
    return field


@kernel
def _assemble(
    values: Floats,
    data_weights: Floats,
    across: Floats,
    down: Floats,
    gradients_across: Floats,
    gradients_down: Floats,
    cells: Floats,
    residual: Floats,
) -> None:
    """Add the weights and the residual of the finest level."""
    height, width = data_weights.shape
    for y in range(height):
        for x in range(width):
            free = np.isfinite(data_weights[y, x])
            cells[y + 1, x + 1, _DATA] += data_weights[y, x] if free else 0
            for axis in range(2):
                i, j = y + axis, x + 1 - axis
                if i == height or j == width or not (free or np.isfinite(data_weights[i, j])):
                    continue
                smoothness = down[y, x] if axis else across[y, x]
                excess = load_pixel(values, i, j) - load_pixel(values, y, x)
                if gradients_across.size:
                    excess = excess - (
                        load_pixel(gradients_down, y, x)
                        if axis
                        else load_pixel(gradients_across, y, x)
                    )
                if free:
                    accumulate(residual, y + 1, x + 1, excess * smoothness)
                if np.isfinite(data_weights[i, j]):
                    accumulate(residual, i + 1, j + 1, excess * -smoothness)
                    if free:
                        cells[y + 1, x + 1, axis] = smoothness
                    else:
                        cells[i + 1, j + 1, _DATA] += smoothness
                else:
                    cells[y + 1, x + 1, _DATA] += smoothness


@lru_cache(64)
def _levels(height: int, width: int) -> Array:
    """(n, 3): the place of each level, from the finest down to a single cell."""
    levels, row = [(1, height, width)], 1
    while height > 1 or width > 1:
        row, height, width = row + height + 1, (height + 1) // 2, (width + 1) // 2
        levels.append((row, height, width))
    return np.array(levels, np.int64)


@inline
def _coarsen(cells: Floats, levels: Array) -> None:
    """From the finest level's weights, fill in those of the others, and every `_INVERSE`."""
    for level in range(len(levels)):
        first, height, width = levels[level]
        for y in range(first, first + height):
            for x in range(1, width + 1):
                across, down, data = cells[y, x, _ACROSS], cells[y, x, _DOWN], cells[y, x, _DATA]
                weight = data + across + down + cells[y, x - 1, _ACROSS] + cells[y - 1, x, _DOWN]
                cells[y, x, _INVERSE] = 1 / weight if weight > 1e-12 else 0
                if level + 1 < len(levels):  # cells twice as far apart are held half as firmly
                    coarse = pixel(
                        across * (1 - x % 2) / 2,
                        down * ((y - first) % 2) / 2,
                        _COARSE_DATA * data,
                        0,
                    )
                    coarse_y = levels[level + 1, _FIRST_ROW] + (y - first) // 2
                    accumulate(cells, coarse_y, (x + 1) // 2, coarse)


@inline
def _neighbours(cells: Floats, field: Floats, y: int, x: int) -> Vector:
    left = load_pixel(field, y, x - 1) * cells[y, x - 1, _ACROSS]
    right = load_pixel(field, y, x + 1) * cells[y, x, _ACROSS]
    above = load_pixel(field, y - 1, x) * cells[y - 1, x, _DOWN]
    return left + right + above + load_pixel(field, y + 1, x) * cells[y, x, _DOWN]


@inline
def _cycle(cells: Floats, levels: Array, residual: Floats, correction: Floats) -> None:
    """One symmetric V-cycle of red-black Gauss-Seidel, from the finest level's residual."""
    last = len(levels) - 1
    residual[levels[0, _HEIGHT] + 1 :] = 0
    for visit in range(2 * last + 1):
        descending = visit <= last
        level = visit if descending else 2 * last - visit
        first, height, width = levels[level]
        below = levels[min(level + 1, last), _FIRST_ROW]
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
    cells: Floats, levels: Array, field: Floats, residual: Floats, tolerance: float
) -> None:
    """Improve `field` in place."""
    _coarsen(cells, levels)
    height, width = field.shape[:2]
    correction = np.zeros(cells.shape, np.float32)
    direction = np.zeros((height + 2, width + 2, 4), np.float32)
    response = np.zeros(direction.shape, np.float32)
    previous = pixel(1, 1, 1, 1)
    for _ in range(_MOST_STEPS):
        _cycle(cells, levels, residual, correction)
        energy, size, count = pixel(0, 0, 0, 0), pixel(0, 0, 0, 0), 0
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                if cells[y, x, _INVERSE] > 0:
                    change = load_pixel(correction, y, x)
                    energy = energy + change * load_pixel(residual, y, x)
                    size = size + change * change
                    count += 1
        if not total(size) > count * tolerance**2:
            break
        keep, previous = energy / previous, energy + 1e-30
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                turned = load_pixel(correction, y, x) + load_pixel(direction, y, x) * keep
                store(direction, y, x, turned)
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
