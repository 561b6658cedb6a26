"""Any lens as two lookup tables, so that one set of kernels serves them all.

Geometry lives on nodes: node (i, j) is the centre of the 2x2 block (i, j) of working pixels.
Rays are unit vectors with x right, y down and z forward. They and other 3-vectors are `simd`
pixels whose last lane is 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Doubles, Floats
from outframe.common.grids import downsample, positions
from outframe.common.jit import inline
from outframe.common.simd import Vector, lane, load_pixel, pixel, sample_pixel, total
from outframe.engines.recall.geometry.parameters import PARAMETERS

X, Y, Z = 0, 1, 2  # of a vector, or of a position
TRANSLATION = 3  # its row in a motion that is laid out by `as_columns`
NODE_PX = 2  # working pixels from one node to the next

_P = PARAMETERS.grid


class LensTable(NamedTuple):
    """The ray of each node, and the node position of each ray."""

    rays: Floats  # (h, w, 4); NaN where the lens has none
    table: Floats  # (side, side, 4): node position (x, y) over the stereographic plane
    corner: tuple[float, float]  # of the table, in that plane
    density: tuple[float, float]  # table cells for each unit of that plane

    def halved(self) -> "LensTable":
        """The same lens, over the centres of the 2x2 blocks of nodes."""
        return self._replace(
            rays=downsample(self.rays, 2), table=self.table * np.float32(0.5) - np.float32(0.25)
        )


def tabulate(
    project: Callable[[Doubles], Doubles],
    unproject: Callable[[Doubles], Doubles],
    shape: tuple[int, int],
    extent: tuple[float, float, float, float],
) -> LensTable:
    """Tabulate a lens given in node units: rays for `shape` nodes, and positions over `extent`.

    `extent` is (left, top, right, bottom).
    """
    rays = np.zeros((*shape, 4), np.float32)
    rays[..., :3] = unproject(positions(shape).astype(np.float64))

    left, top, right, bottom = extent
    xs, ys = np.linspace(left, right, _P.table_probes), np.linspace(top, bottom, _P.table_probes)
    probes = unproject(np.dstack(np.meshgrid(xs, ys)))
    plane = (probes[..., :Z] / np.maximum(1 + probes[..., Z:], _P.table_min_divisor)).reshape(-1, 2)
    low, high = np.nanmin(plane, axis=0), np.nanmax(plane, axis=0)
    spare = _P.table_overscan * (high - low) + 1e-6
    low, high = low - spare, high + spare
    u, v = np.meshgrid(*np.linspace(low, high, _P.table_side).T)
    table = np.zeros((_P.table_side, _P.table_side, 4), np.float32)
    table[..., :2] = project(np.dstack([2 * u, 2 * v, 1 - u * u - v * v]))
    table[[0, -1]] = table[:, [0, -1]] = np.nan  # lookups clamp, so all beyond is NaN too
    return LensTable(
        rays, table, tuple(low.tolist()), tuple(((_P.table_side - 1) / (high - low)).tolist())
    )


@inline
def dot(a: Vector, b: Vector) -> float:
    return total(a * b)  # type: ignore[no-any-return]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    a1 = pixel(lane(a, Y), lane(a, Z), lane(a, X), 0)
    a2 = pixel(lane(a, Z), lane(a, X), lane(a, Y), 0)
    b1 = pixel(lane(b, Y), lane(b, Z), lane(b, X), 0)
    b2 = pixel(lane(b, Z), lane(b, X), lane(b, Y), 0)
    return a1 * b2 - a2 * b1


@inline
def transform(motion: Floats, ray: Vector, inverse_depth: float) -> Vector:
    """R @ ray + inverse_depth * t: the moved point, over its old depth. See `as_columns`."""
    rotated = load_pixel(motion, X, 0) * lane(ray, X) + load_pixel(motion, Y, 0) * lane(ray, Y)
    rotated = rotated + load_pixel(motion, Z, 0) * lane(ray, Z)
    return rotated + load_pixel(motion, TRANSLATION, 0) * inverse_depth


def as_columns(motion: Array) -> Floats:
    """A 4x4 rigid motion as kernels take it: the columns of [R t], each a 3-vector."""
    laid_out = np.zeros((4, 4), np.float32)
    laid_out[:, :3] = motion[:3].T
    return laid_out


@inline
def project(lens: LensTable, point: Vector) -> tuple[float, float, float]:
    """The node position (x, y) of a point, NaN if far outside the picture, and its distance."""
    distance = np.sqrt(dot(point, point))
    flat = point / (distance + lane(point, Z))
    x = (lane(flat, X) - lens.corner[X]) * lens.density[X]
    y = (lane(flat, Y) - lens.corner[Y]) * lens.density[Y]
    position = sample_pixel(lens.table, y, x)
    return lane(position, X), lane(position, Y), distance


@inline
def ray_and_axes(rays: Floats, y: float, x: float) -> tuple[Vector, Vector, Vector]:
    """The ray at a node position, and the gradients of x and y with respect to that ray."""
    ray = sample_pixel(rays, y, x)
    row, column = int(min(max(0.0, y), rays.shape[0] - 2)), int(min(max(0.0, x), rays.shape[1] - 2))
    corner = load_pixel(rays, row, column)
    across = load_pixel(rays, row, column + 1) - corner
    down = load_pixel(rays, row + 1, column) - corner
    along_x, along_y = cross(down, ray), cross(ray, across)
    volume = dot(along_x, across)
    return ray, along_x / volume, along_y / volume
