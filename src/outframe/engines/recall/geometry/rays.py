"""Any lens as two lookup tables, so that one set of kernels serves them all.

Geometry lives on nodes: node (i, j) is the centre of the 2x2 block (i, j) of pixels. Rays and
other 3-vectors are `simd` pixels whose last lane is 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Doubles, Floats
from outframe.common.grids import downsample, positions
from outframe.common.jit import inline
from outframe.common.simd import Vector, lane, load_pixel, pixel, sample_pixel, total

_TABLE_SIDE = 192
_OVERSCAN = 0.08  # of the table's span, so that cells astride the picture's edge still project


class Lens(NamedTuple):
    """The ray of each node, and the node position of each ray."""

    rays: Floats  # (h, w, 4); NaN where the lens has none
    table: Floats  # (side, side, 4): node position (x, y) over the stereographic plane
    corner: tuple[float, float]  # of the table, in that plane
    density: tuple[float, float]  # table cells for each unit of that plane

    def halved(self) -> "Lens":
        """The same lens, over the centres of the 2x2 blocks of nodes."""
        return self._replace(
            rays=downsample(self.rays, 2), table=self.table * np.float32(0.5) - np.float32(0.25)
        )


def tabulate(
    project: Callable[[Doubles], Doubles],
    unproject: Callable[[Doubles], Doubles],
    shape: tuple[int, int],
    extent: tuple[float, float, float, float],
) -> Lens:
    """Tabulate a lens given in node units: rays for `shape` nodes, and positions over `extent`.

    `extent` is (left, top, right, bottom).
    """
    rays = np.zeros((*shape, 4), np.float32)
    rays[..., :3] = unproject(positions(shape).astype(np.float64))

    left, top, right, bottom = extent
    spread = unproject(
        np.dstack(np.meshgrid(np.linspace(left, right, 33), np.linspace(top, bottom, 33)))
    )
    plane = (spread[..., :2] / np.maximum(1 + spread[..., 2:], 0.2)).reshape(-1, 2)
    low, high = np.nanmin(plane, axis=0), np.nanmax(plane, axis=0)
    spare = _OVERSCAN * (high - low) + 1e-6
    low, high = low - spare, high + spare
    u, v = np.meshgrid(*np.linspace(low, high, _TABLE_SIDE).T)
    table = np.zeros((_TABLE_SIDE, _TABLE_SIDE, 4), np.float32)
    table[..., :2] = project(np.dstack([2 * u, 2 * v, 1 - u * u - v * v]))
    table[[0, -1]] = table[:, [0, -1]] = np.nan  # lookups clamp, so all beyond is NaN too
    return Lens(
        rays, table, tuple(low.tolist()), tuple(((_TABLE_SIDE - 1) / (high - low)).tolist())
    )


@inline
def dot(a: Vector, b: Vector) -> float:
    return total(a * b)  # type: ignore[no-any-return]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    a1, a2 = (
        pixel(lane(a, 1), lane(a, 2), lane(a, 0), 0),
        pixel(lane(a, 2), lane(a, 0), lane(a, 1), 0),
    )
    b1, b2 = (
        pixel(lane(b, 1), lane(b, 2), lane(b, 0), 0),
        pixel(lane(b, 2), lane(b, 0), lane(b, 1), 0),
    )
    return a1 * b2 - a2 * b1


@inline
def moved(motion: Floats, ray: Vector, nearness: float) -> Vector:
    """R @ ray + nearness * t, for a motion laid out by `columns`."""
    turned = load_pixel(motion, 0, 0) * lane(ray, 0) + load_pixel(motion, 1, 0) * lane(ray, 1)
    return turned + load_pixel(motion, 2, 0) * lane(ray, 2) + load_pixel(motion, 3, 0) * nearness


def columns(motion: Array) -> Floats:
    """A 4x4 rigid motion as kernels take it: the columns of [R t], each a 3-vector."""
    laid_out = np.zeros((4, 4), np.float32)
    laid_out[:, :3] = motion[:3].T
    return laid_out


@inline
def project(lens: Lens, point: Vector) -> tuple[float, float, float]:
    """The node position (x, y) of a point, NaN if far outside the picture, and its distance."""
    distance = np.sqrt(dot(point, point))
    flat = point / (distance + lane(point, 2))
    x = (lane(flat, 0) - lens.corner[0]) * lens.density[0]
    y = (lane(flat, 1) - lens.corner[1]) * lens.density[1]
    position = sample_pixel(lens.table, y, x)
    return lane(position, 0), lane(position, 1), distance


@inline
def ray_and_axes(rays: Floats, y: float, x: float) -> tuple[Vector, Vector, Vector]:
    """The ray at a node position, and the gradients of x and y with respect to that ray."""
    ray = sample_pixel(rays, y, x)
    row, column = int(min(max(0.0, y), rays.shape[0] - 2)), int(min(max(0.0, x), rays.shape[1] - 2))
    corner = load_pixel(rays, row, column)
    across, down = (
        load_pixel(rays, row, column + 1) - corner,
        load_pixel(rays, row + 1, column) - corner,
    )
    along_x, along_y = cross(down, ray), cross(ray, across)
    volume = dot(along_x, across)
    return ray, along_x / volume, along_y / volume
