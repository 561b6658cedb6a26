"""Finding what each ray hits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Doubles, Floats
from outframe.common.jit import inline, kernel
from outframe.scenes.plan import SIGHT, STOREY, STOREYS, TOWN
from outframe.scenes.solids import CENTRE, HIGH, INVERSE_RADII, LOW, TEXTURE, Vector
from outframe.scenes.textures import LEAVES

# What a ray meets if not a solid. BLIND is for pixels that have no ray.
FLOOR, SKY, BLIND = -1, -2, -3
CURVED = 3  # the face of a solid that is not one of its box's, which are 0, 1 and 2 by axis

_CELLS = 64  # along each side of the town; a power of two, so that a bit mask wraps it
_CELL = TOWN / _CELLS
_CEILING = STOREY * STOREYS + 2


class Things(NamedTuple):
    solids: Doubles
    bounds: Doubles  # (things, 6) low and high corners
    starts: Array  # thing i is solids[starts[i]:starts[i + 1]]


class Grid(NamedTuple):
    members: Array  # the things that touch ground cell i are members[starts[i]:starts[i + 1]]
    starts: Array


def pack_things(things: Sequence[Doubles]) -> Things:
    solids = np.concatenate([np.empty((0, TEXTURE + 1)), *things])
    starts = np.cumsum([0, *map(len, things)])
    low = np.minimum.reduceat(solids[:, LOW : LOW + 3], starts[:-1])
    high = np.maximum.reduceat(solids[:, HIGH : HIGH + 3], starts[:-1])
    return Things(solids, np.hstack([low, high]), starts)


def join_things(first: Things, second: Things) -> Things:
    return Things(
        np.vstack([first.solids, second.solids]),
        np.vstack([first.bounds, second.bounds]),
        np.concatenate([first.starts, first.starts[-1] + second.starts[1:]]),
    )


def index_things(things: Things) -> Grid:
    cells: list[list[int]] = [[] for _ in range(_CELLS**2)]
    for thing, (x0, _, z0, x1, _, z1) in enumerate((things.bounds // _CELL).astype(int).tolist()):
        for z in range(z0, z1 + 1):
            for x in range(x0, x1 + 1):
                cells[z * _CELLS + x].append(thing)
    members = np.array([thing for cell in cells for thing in cell])
    return Grid(members, np.cumsum([0, *map(len, cells)]))


@inline
def _through_box(rows: Doubles, row: int, eye: Vector, inverse: Vector) -> tuple[float, float, int]:
    """The ranges at which a ray enters and leaves a box, and the axis of the face it enters."""
    enter, leave, face = 0.0, np.inf, 0
    for axis in range(3):
        a = (rows[row, LOW + axis] - eye[axis]) * inverse[axis]
        b = (rows[row, HIGH + axis] - eye[axis]) * inverse[axis]
        near, far = (a, b) if a < b else (b, a)
        face = axis if near > enter else face
        enter = near if near > enter else enter
        leave = far if far < leave else leave
    return enter, leave, face


@inline
def _is_gap(x: float, y: float, z: float) -> bool:
    """Whether a point of a tree's crown, measured from its clump's centre, has no leaf."""
    total = 0.0
    for phase in (2.3 * x + 1.1 * y, 2.9 * y - 1.3 * z, 2.1 * z - 1.7 * x, 3.1 * (x - y + z)):
        total += abs(phase - np.floor(phase) - 0.5)
    return total < 0.92


@inline
def _hit_solid(
    solids: Doubles, row: int, eye: Vector, ray: Vector, inverse: Vector, limit: float
) -> tuple[float, int]:
    """The range and face at which a ray hits a solid; `limit` or more if it does not."""
    enter, leave, face = _through_box(solids, row, eye, inverse)
    if enter > leave or enter >= limit:
        return limit, 0
    a, b, c = 0.0, 0.0, -1.0
    for axis in range(3):
        start = (eye[axis] - solids[row, CENTRE + axis]) * solids[row, INVERSE_RADII + axis]
        step = ray[axis] * solids[row, INVERSE_RADII + axis]
        a, b, c = a + step * step, b + start * step, c + start * start
    if a > 0:
        if b * b <= a * c:
            return limit, 0
        root = math.sqrt(b * b - a * c)
        near, far = (-b - root) / a, (root - b) / a
        if near > leave or far < enter:
            return limit, 0
        if near > enter:
            enter, face = near, CURVED
    if solids[row, TEXTURE] == LEAVES and solids[row, INVERSE_RADII + 1] > 0.8:
        x = eye[0] + enter * ray[0] - solids[row, CENTRE]
        y = eye[1] + enter * ray[1] - solids[row, CENTRE + 1]
        z = eye[2] + enter * ray[2] - solids[row, CENTRE + 2]
        if _is_gap(x, y, z):
            return limit, 0
    return (enter if enter > 0 else limit), face


@kernel
def trace(
    start: int,
    stop: int,
    rays: Floats,
    eye: Vector,
    things: Things,
    grid: Grid,
    ranges: Floats,
    surfaces: Array,
) -> None:
    """Write each ray's range, and its surface: 4 x (solid, FLOOR, SKY or BLIND) + face.

    Rays walk from cell to cell of the grid, which repeats. Its last cell is not on the ground:
    it holds the things that move, and every ray visits it first.
    """
    solids, bounds, firsts = things
    members, starts = grid
    for index in range(start, stop):
        # The offset keeps a ray that lies along an axis from dividing by zero.
        ray = (rays[index, 0] + 1e-20, rays[index, 1] + 1e-20, rays[index, 2] + 1e-20)
        if math.isnan(ray[0]):
            ranges[index], surfaces[index] = np.nan, 4 * BLIND
            continue
        inverse = (1 / ray[0], 1 / ray[1], 1 / ray[2])
        if ray[1] > 1e-9:
            best, surface = -eye[1] * inverse[1], 4 * FLOOR + 1
            reach = SIGHT
        else:
            best, surface = np.inf, 4 * SKY
            reach = min(SIGHT, (_CEILING + eye[1]) * abs(inverse[1]))
        column, row = int(eye[0] / _CELL), int(eye[2] / _CELL)
        next_column = ((column + (ray[0] > 0)) * _CELL - eye[0]) * inverse[0]
        next_row = ((row + (ray[2] > 0)) * _CELL - eye[2]) * inverse[2]
        cell, local, travelled = _CELLS**2, eye, 0.0
        while travelled < best and travelled < reach:
            if cell < 0:
                cell = (row & _CELLS - 1) * _CELLS + (column & _CELLS - 1)
                local = (
                    eye[0] - (column & -_CELLS) * _CELL,
                    eye[1],
                    eye[2] - (row & -_CELLS) * _CELL,
                )
                if next_column < next_row:
                    travelled = next_column
                    column += 1 if ray[0] > 0 else -1
                    next_column += _CELL * abs(inverse[0])
                else:
                    travelled = next_row
                    row += 1 if ray[2] > 0 else -1
                    next_row += _CELL * abs(inverse[2])
            for member in range(starts[cell], starts[cell + 1]):
                thing = members[member]
                enter, leave, _ = _through_box(bounds, thing, local, inverse)
                if enter > leave or enter >= best:
                    continue
                for solid in range(firsts[thing], firsts[thing + 1]):
                    distance, face = _hit_solid(solids, solid, local, ray, inverse, best)
                    if distance < best:
                        best, surface = distance, 4 * solid + face
            cell = -1
        ranges[index], surfaces[index] = best, surface
