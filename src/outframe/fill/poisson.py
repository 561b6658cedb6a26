"""Screened Poisson problems on a grid, four channels at once.

The problem is that of Bhat et al., "Fourier Analysis of the 2D Screened Poisson Equation for
Gradient Domain Problems" (2008), with weights that vary. It is solved by conjugate gradients,
preconditioned by a multigrid V-cycle, so time follows the number of cells.

The cells are red and black, as on a chessboard, and each row is held as two lines: its red cells,
and its black ones. A cell's neighbours all have the other colour, so four cells of a line are
updated as one quad. All levels lie in one array, with rows of zeros between them.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.jit import inline, kernel, unsigned
from outframe.common.simd import (
    Vector,
    accumulate,
    by_pixel,
    lane,
    load_pixel,
    load_quad,
    pixel,
    pixel_at,
    pixel_sum,
    repeated,
    store,
    total,
    where_finite,
)

_MOST_STEPS = 40  # bounds the time, should the tolerance be out of reach
_COARSE_DATA = 0.8  # of the data weights that a coarser cell sums: less, so that it corrects more
_FIRST_ROW, _HEIGHT, _WIDTH = range(3)  # of a level
_TOP = 2  # the finest level's first row. Those of all levels are even
# A cell's smoothness weights to the right and below; its data weight, to which `_coarsen` adds all
# four smoothness weights; and 1 / that sum, which is 0 for a fixed cell.
_ACROSS, _DOWN, _DATA, _INVERSE = range(4)
# Of a quad: the places of its first cell, of the same in the row's other line, and of that cell's
# right neighbour. Then those of the coarser cells that hold its first two.
_AT, _BESIDE, _RIGHT, _COARSE = range(4)
_RESIDUAL, _CORRECTION, _DIRECTION = range(3)  # held by place
_RESPONSE, _CHANGE = range(2)  # held only for the finest level's listed quads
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
    problem = values, data_weights, across, down, gradients_across, gradients_down
    return _solve(*problem, _levels(*data_weights.shape), tolerance)


@kernel
def _solve(
    values: Floats,
    data_weights: Floats,
    across: Floats,
    down: Floats,
    gradients_across: Floats,
    gradients_down: Floats,
    levels: Array,
    tolerance: float,
) -> Floats:
    pitch = (values.shape[1] + 7) // 8 * 4 + 2
    size = 2 * (levels[-1, _FIRST_ROW] + 2) * pitch
    cells, vectors = np.zeros((4, size), np.float32), np.zeros((3, size, 4), np.float32)
    _assemble(
        values, data_weights, across, down, gradients_across, gradients_down, pitch, cells, vectors
    )
    quads, starts = np.empty((size // 4, 5), np.int64), np.empty(2 * len(levels) + 1, np.int64)
    enough = _coarsen(cells, pitch, levels, quads, starts) * tolerance * tolerance
    field, spare = values.copy(), np.zeros((2, 4 * starts[2], 4), np.float32)
    _conjugate_gradients(cells, pitch, quads, starts, vectors, spare, enough, field)
    return field


@inline
def _place(y: int, x: int, pitch: int) -> int:
    """Where a cell is held, in lines that are `pitch` long."""
    return (2 * y + ((x + y) & 1)) * pitch + (x >> 1) + 1


@inline
def _assemble(
    values: Floats,
    data_weights: Floats,
    across: Floats,
    down: Floats,
    gradients_across: Floats,
    gradients_down: Floats,
    pitch: int,
    cells: Floats,
    vectors: Floats,
) -> None:
    """Add the weights and the residual of the finest level."""
    height, width = data_weights.shape
    for y in range(height):
        for x in range(width):
            free, here = data_weights[y, x] < np.inf, unsigned(_place(y + _TOP, x, pitch))
            if free:
                cells[_DATA, here] += data_weights[y, x]
            for axis in range(2):
                i, j = y + axis, x + 1 - axis
                if i == height or j == width or not (free or data_weights[i, j] < np.inf):
                    continue
                smoothness = down[y, x] if axis else across[y, x]
                there = unsigned(_place(i + _TOP, j, pitch))
                excess = load_pixel(values, i, j) - load_pixel(values, y, x)
                if gradients_across.size:
                    excess = excess - (
                        load_pixel(gradients_down, y, x)
                        if axis
                        else load_pixel(gradients_across, y, x)
                    )
                if free:
                    accumulate(vectors, _RESIDUAL, here, excess * smoothness)
                if data_weights[i, j] < np.inf:
                    accumulate(vectors, _RESIDUAL, there, excess * -smoothness)
                    if free:
                        cells[axis, here] = smoothness
                    else:
                        cells[_DATA, there] += smoothness
                else:
                    cells[_DATA, here] += smoothness


@lru_cache(64)
def _levels(height: int, width: int) -> Array:
    """(n, 3): the place of each level, from the finest down to a single cell."""
    levels, row = [(_TOP, height, width)], _TOP
    while height > 1 or width > 1:
        row, height, width = row + height // 2 * 2 + 2, (height + 1) // 2, (width + 1) // 2
        levels.append((row, height, width))
    return np.array(levels, np.int64)


@inline
def _coarsen(cells: Floats, pitch: int, levels: Array, quads: Array, starts: Array) -> int:
    """From the finest level's weights, fill in the rest. Returns how many of its cells are free.

    Each quad that has a free cell is listed in `quads`, by level and then by colour. `starts` gets
    the first of each of those groups.
    """
    found, count = 0, 0
    for group in range(2 * len(levels)):
        level, colour, starts[group] = group >> 1, group & 1, found
        first, coarse = (
            levels[level, _FIRST_ROW],
            levels[min(level + 1, len(levels) - 1), _FIRST_ROW],
        )
        for y in range(levels[level, _HEIGHT]):
            odd = (y + colour) & 1
            for x in range(odd, levels[level, _WIDTH], 8):
                at = _place(first + y, x, pitch)
                beside = at + (1 - 2 * colour) * pitch
                across, down = load_pixel(cells, _ACROSS, at), load_pixel(cells, _DOWN, at)
                data, left = (
                    load_pixel(cells, _DATA, at),
                    load_pixel(cells, _ACROSS, beside + odd - 1),
                )
                sums = data + across + down + left + load_pixel(cells, _DOWN, beside - 2 * pitch)
                if total(sums) == 0:
                    continue
                store(cells, _DATA, at, sums)
                store(cells, _INVERSE, at, where_finite(1 / sums))
                for n in range(4 if level == 0 else 0):
                    count += lane(sums, n) > 0
                quads[found, _AT], quads[found, _BESIDE], quads[found, _RIGHT] = (
                    at,
                    beside,
                    beside + odd,
                )
                for n in range(2):
                    quads[found, _COARSE + n] = _place(coarse + (y >> 1), (x >> 1) + n, pitch)
                if level + 1 < len(levels):  # cells twice as far apart are held half as firmly
                    _add_to_coarse(cells, _ACROSS, quads, found, across * (odd / 2))
                    _add_to_coarse(cells, _DOWN, quads, found, down * ((y & 1) / 2))
                    _add_to_coarse(cells, _DATA, quads, found, data * _COARSE_DATA)
                found += 1
    starts[-1] = found
    return count


@inline
def _coarse(quads: Array, n: int, cell: int) -> Any:
    """The place of the coarser cell that holds one of a quad's. Those alternate in colour."""
    return unsigned(quads[n, _COARSE + (cell & 1)] + (cell >> 1))


@inline
def _add_to_coarse(cells: Floats, kind: int, quads: Array, n: int, weights: Vector) -> None:
    for cell in range(4):
        cells[kind, _coarse(quads, n, cell)] += lane(weights, cell)


@inline
def _weights(cells: Floats, kind: int, at: int) -> Vector:
    return by_pixel(load_pixel(cells, kind, at))


@inline
def _neighbours(
    cells: Floats, pitch: int, quads: Array, n: int, vectors: Floats, kind: int
) -> Vector:
    """The weighted sum of each cell's four neighbours."""
    at, above, right = quads[n, _AT], quads[n, _BESIDE] - 2 * pitch, quads[n, _RIGHT]
    sums = load_quad(vectors, kind, right - 1) * _weights(cells, _ACROSS, right - 1)
    sums = sums + load_quad(vectors, kind, right) * _weights(cells, _ACROSS, at)
    sums = sums + load_quad(vectors, kind, above) * _weights(cells, _DOWN, above)
    return sums + load_quad(vectors, kind, above + 4 * pitch) * _weights(cells, _DOWN, at)


@inline
def _cycle(cells: Floats, pitch: int, quads: Array, starts: Array, vectors: Floats) -> None:
    """One symmetric V-cycle of red-black Gauss-Seidel: the correction, from the residual."""
    last = len(starts) // 2 - 1
    for n in range(starts[2], starts[-1]):
        store(vectors, _RESIDUAL, quads[n, _AT], repeated(pixel(0, 0, 0, 0)))
    for visit in range(2 * last + 1):
        descending = visit <= last
        level = visit if descending else 2 * last - visit
        # Down: red, black, then what is left on red. Up: correct red, black, red.
        for stage in range(3 - (level == last)):
            group = 2 * level + (stage & 1)
            for n in range(starts[group], starts[group + 1]):
                at = quads[n, _AT]
                if stage == 0 and not descending:
                    for cell in range(4):
                        coarse = load_pixel(vectors, _CORRECTION, _coarse(quads, n, cell))
                        accumulate(vectors, _CORRECTION, at + cell, coarse)
                    continue
                pull = repeated(pixel(0, 0, 0, 0))
                if stage > 0:
                    pull = _neighbours(cells, pitch, quads, n, vectors, _CORRECTION)
                if stage == 2 and descending:
                    for cell in range(4):
                        accumulate(
                            vectors, _RESIDUAL, _coarse(quads, n, cell), pixel_at(pull, cell)
                        )
                else:
                    pull = pull + load_quad(vectors, _RESIDUAL, at)
                    store(vectors, _CORRECTION, at, pull * _weights(cells, _INVERSE, at))


@inline
def _conjugate_gradients(
    cells: Floats,
    pitch: int,
    quads: Array,
    starts: Array,
    vectors: Floats,
    spare: Floats,
    enough: float,
    field: Floats,
) -> None:
    """Improve `field` in place, until the squared corrections sum to no more than `enough`."""
    count, previous, nothing = starts[2], pixel(1, 1, 1, 1), repeated(pixel(0, 0, 0, 0))
    for _ in range(_MOST_STEPS):
        _cycle(cells, pitch, quads, starts, vectors)
        energies = sizes = curvatures = nothing
        for n in range(count):
            correction = load_quad(vectors, _CORRECTION, quads[n, _AT])
            energies = energies + correction * load_quad(vectors, _RESIDUAL, quads[n, _AT])
            sizes = sizes + correction * correction
        if not total(sizes) > enough:
            break
        energy = pixel_sum(energies)
        keep, previous = repeated(energy / previous), energy + 1e-30
        for n in range(count):
            at = quads[n, _AT]
            kept = load_quad(vectors, _DIRECTION, at) * keep
            store(vectors, _DIRECTION, at, load_quad(vectors, _CORRECTION, at) + kept)
        for n in range(count):
            here = load_quad(vectors, _DIRECTION, quads[n, _AT])
            pull = _neighbours(cells, pitch, quads, n, vectors, _DIRECTION)
            response = here * _weights(cells, _DATA, quads[n, _AT]) - pull
            store(spare, _RESPONSE, 4 * n, response)
            curvatures = curvatures + here * response
        step = repeated(energy / (pixel_sum(curvatures) + 1e-30))
        for n in range(count):
            at, met = quads[n, _AT], load_quad(spare, _RESPONSE, 4 * n) * step
            store(vectors, _RESIDUAL, at, load_quad(vectors, _RESIDUAL, at) - met)
            moved = load_quad(vectors, _DIRECTION, at) * step
            store(spare, _CHANGE, 4 * n, load_quad(spare, _CHANGE, 4 * n) + moved)
    for n in range(count):
        line, place = divmod(quads[n, _AT], pitch)
        left = 2 * (place - 1) + quads[n, _RIGHT] - quads[n, _BESIDE]
        for cell in range(min((field.shape[1] - left + 1) >> 1, 4)):
            change = load_pixel(spare, _CHANGE, 4 * n + cell)
            accumulate(field, (line >> 1) - _TOP, left + 2 * cell, change)
