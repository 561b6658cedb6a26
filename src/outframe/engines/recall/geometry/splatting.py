"""Forward-warping a keyframe into the present view, as a mesh over its depth map.

Splats do not overwrite each other. They add up, weighted by how well their position is known and
by inverse depth, so that several frames agree on a colour and near things cover far ones. Compare
Niklaus and Liu, 2020, "Softmax Splatting for Video Frame Interpolation".
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
from outframe.common.parallel import parallel_for, parallel_map
from outframe.common.simd import (
    Vector,
    accumulate,
    lane,
    load_pixel,
    pixel,
    sample_pixel,
    store,
    where_finite,
)
from outframe.engines.recall.geometry.depth_map import (
    INVERSE_DEPTH,
    OBJECT_X,
    OBJECT_Y,
    PRECISION,
    is_ranged,
    object_speed,
)
from outframe.engines.recall.geometry.grid import ALPHA, WorkingGrid
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import (
    NODE_PX,
    TRANSLATION,
    LensTable,
    X,
    Y,
    dot,
    project,
    transform,
)

_P = PARAMETERS.splatting

Cells = NDArray[np.int16]  # (n, 2): the top-left node of each square between four nodes
_ROW, _COLUMN = 0, 1
_as_index: Any = np.intp  # `int` would keep 16 bits, for which helpers are compiled once more

# The channels of the splat buffers. Variances are of a splat's position, in px^2.
WEIGHT = 3  # `colour` is the sum of weighted RGB, and then of the weights
SQUARED_COLOUR, VARIANCE, SECONDS, PRECISION_SUM = range(4)  # `moments`: the last is not weighted
SLOT, BEST_WEIGHT = 2, 3  # `best_source` starts with the X and Y in that keyframe's window, in px
X_ACROSS, Y_ACROSS, X_DOWN, Y_DOWN = range(4)  # `jacobian`
KNOWN_INVERSE_DEPTH, OBJECT_SPEED = 0, 1  # `best_point`; the first is NaN unless `is_ranged`

_VERTEX_INVERSE_DEPTH, _VERTEX_VARIANCE = 2, 3  # a vertex starts with its X and Y on the grid
# The parts of a shape. `_POINT` is what `best_point` gets where the shape weighs most.
_CENTRE, _JACOBIAN, _REACH, _TRAITS, _POINT = range(5)
_SOURCE_X, _SOURCE_Y = 2, 3  # of its centre, after the X and Y on the grid
_WIDE, _HIGH = 2, 3  # of its reach on the grid, after the X and Y of that in the keyframe
_CELL_WEIGHT, _CELL_VARIANCE, _CELL_SECONDS = range(3)  # its traits


class SplatBuffers(NamedTuple):
    """What landed on each pixel of the working grid. Each is (H, W, 4)."""

    colour: Floats
    moments: Floats
    best_source: Floats  # where the heaviest splat came from
    jacobian: Floats  # how that position changes from one pixel to the next
    best_point: Floats  # what that splat shows, from the present camera

    @classmethod
    def empty(cls, grid: WorkingGrid) -> "SplatBuffers":
        return cls(*np.zeros((len(cls._fields), *grid.seen.shape, 4), np.float32))

    def clear(self) -> None:
        for buffer in self.colour, self.moments, self.best_source:
            buffer.fill(0)


class SplatSource(NamedTuple):
    """A keyframe, and how it relates to the present frame. See `Keyframe`."""

    cells: Cells
    lens: LensTable  # its rays, and the present camera's projection
    colour: Floats
    depth: Floats
    motion: Floats  # laid out by `as_columns`
    object_steps: float
    unit: float
    gain: float
    slot: int
    age: int  # in frames
    seconds: float  # the same; 0 for what another camera sees now
    measured: bool
    doubt: float = 0.0  # px^2 added to the variances, for a `motion` that is only roughly known


class Footprints(NamedTuple):
    """Where a keyframe's cells land."""

    shapes: Floats  # (n, 5, 4), of those that land on the canvas
    rows: Cells  # (n, 2): the first row of the grid that each may touch, and the one past its last
    kept: Cells  # the cells still worth keeping
    area: float  # px that they cover


def project_cells(grid: WorkingGrid, source: SplatSource) -> Footprints:
    """Those that land well inside the seen part are dropped."""
    return Footprints(*_project(grid.mask_distance, grid.corner, source))


def splat(splats: SplatBuffers, grid: WorkingGrid, sources: list[SplatSource]) -> list[Footprints]:
    """Add keyframes to `splats`. Each pixel takes them in order, however the rows are shared."""

    def project_share(first: int) -> list[Footprints]:
        return [project_cells(grid, source) for source in sources[first :: _P.shares]]

    def draw_rows(start: int, stop: int) -> None:
        for source, (shapes, rows, _, _) in zip(sources, footprints, strict=True):
            _draw_rows(start, stop, shapes, rows, source.colour, source.gain, source.slot, *splats)

    shares = list(parallel_map(project_share, range(_P.shares)))
    footprints = [shares[n % _P.shares][n // _P.shares] for n in range(len(sources))]
    parallel_for(draw_rows, len(grid.seen))
    return footprints


@kernel
def _project(
    mask_distance: Floats, corner: tuple[int, int], source: SplatSource
) -> tuple[Floats, Cells, Cells, float]:
    cells, lens, _, depth, motion, steps, unit, _, _, age, seconds, measured, doubt = source
    shapes, rows = np.empty((len(cells), 5, 4), np.float32), np.empty_like(cells)
    kept = np.empty_like(cells)
    count, drawn, covered = 0, 0, 0.0
    last_row = last_column = resume = end = -9
    height, width = mask_distance.shape
    margin = _P.canvas_margin
    top_right = bottom_right = pixel(0, 0, 0, 0)
    gone = False
    for n in range(len(cells)):
        i, j = _as_index(cells[n, _ROW]), _as_index(cells[n, _COLUMN])
        # Most cells of an old frame are far off the canvas, so try the ends of a run first.
        if n > end:
            end = _run_end(cells, n)
            gone = _is_gone(lens, motion, depth, i, j) and _is_gone(
                lens, motion, depth, _as_index(cells[end, _ROW]), _as_index(cells[end, _COLUMN])
            )
        if gone:
            kept[count, _ROW], kept[count, _COLUMN] = i, j
            count += age < _P.patience
            continue
        if i == last_row and j < resume:
            continue
        if i == last_row and j == last_column + 1:
            top_left, bottom_left = top_right, bottom_right
        else:
            top_left = _vertex(lens, motion, depth, i, j, steps, corner)
            bottom_left = _vertex(lens, motion, depth, i + 1, j, steps, corner)
        top_right = _vertex(lens, motion, depth, i, j + 1, steps, corner)
        bottom_right = _vertex(lens, motion, depth, i + 1, j + 1, steps, corner)
        last_row, last_column, resume = i, j, 0
        centre = (top_left + top_right + bottom_left + bottom_right) * 0.25
        x, y = lane(centre, X), lane(centre, Y)
        inside = 0 <= x < width and 0 <= y < height
        if inside and mask_distance[int(y), int(x)] > 0:
            # Back in plain view, where a newer frame has it. If well inside, so are the next few.
            resume = j + min(int(mask_distance[int(y), int(x)]) // _P.skip_spacing, _P.max_skip)
            continue
        if x == x or age < _P.patience:
            kept[count, _ROW], kept[count, _COLUMN] = i, j
            count += 1
        if not (-margin < x < width + margin and -margin < y < height + margin):
            continue

        # Where a step of one px leads. A cell that only moved has an area of 1 and a stretch of 2.
        across = (top_right - top_left + bottom_right - bottom_left) * 0.25
        down = (bottom_left - top_left + bottom_right - top_right) * 0.25
        area = lane(across, X) * lane(down, Y) - lane(across, Y) * lane(down, X)
        squares = across * across + down * down
        stretch = lane(squares, X) + lane(squares, Y)
        if not (area > _P.min_area and stretch < _P.max_stretch):
            continue
        distortion = _P.zoom_variance * max(stretch - 2, 0.0)
        distortion += _P.shear_variance * (stretch - 2 * area)
        variance = lane(centre, _VERTEX_VARIANCE) + distortion + doubt
        node = load_pixel(depth, i, j)
        speed = object_speed(node)
        inverse_depth = lane(centre, _VERTEX_INVERSE_DEPTH) * unit
        priority = max(inverse_depth, 0.0) + _P.far_priority
        priority += _P.object_priority * min(speed, _P.max_object_speed)
        weight = priority * np.sqrt(priority) / (variance * variance)
        if seconds == 0:
            weight = _P.live_priority * priority * priority / (distortion + _P.base_variance) ** 2
        variance += _P.object_variance * (speed * steps) ** 2
        known = inverse_depth if doubt == 0 and is_ranged(node, measured) else np.nan
        twist = (top_left + bottom_right - top_right - bottom_left) * 0.25
        jacobian, reach = _outline(across, down, twist, area)
        store(shapes, drawn, _CENTRE, pixel(x, y, NODE_PX * j + 1.5, NODE_PX * i + 1.5))
        store(shapes, drawn, _JACOBIAN, jacobian)
        store(shapes, drawn, _REACH, reach)
        store(shapes, drawn, _TRAITS, pixel(weight, variance, seconds, 0))
        store(shapes, drawn, _POINT, pixel(known, speed, 0, 0))
        rows[drawn, 0] = max(y - lane(reach, _HIGH) + 1, 0)
        rows[drawn, 1] = max(y + lane(reach, _HIGH) + 1, 0)
        drawn += 1
        covered += NODE_PX * NODE_PX * area * inside
    return shapes[:drawn], rows[:drawn], kept[:count], covered


@inline
def _outline(across: Vector, down: Vector, twist: Vector, area: float) -> tuple[Vector, Vector]:
    """A shape's `_JACOBIAN` and `_REACH`.

    Args:
        across, down: Where a step of one px leads.
        twist: How far the corners lie from that parallelogram's.
    """
    ax, ay, bx, by = lane(across, X), lane(across, Y), lane(down, X), lane(down, Y)
    jacobian, one = pixel(by, -ay, -bx, ax) / area, np.float32(1)
    # Reaching as far as the corners leaves no cracks between cells.
    twist_u = lane(jacobian, X_ACROSS) * lane(twist, X) + lane(jacobian, X_DOWN) * lane(twist, Y)
    twist_v = lane(jacobian, Y_ACROSS) * lane(twist, X) + lane(jacobian, Y_DOWN) * lane(twist, Y)
    u, v = one + min(abs(twist_u), one), one + min(abs(twist_v), one)
    return jacobian, pixel(u, v, abs(ax) * u + abs(bx) * v, abs(ay) * u + abs(by) * v)


@inline
def _run_end(cells: Cells, start: int) -> int:
    """The last of a few cells that lie side by side."""
    end, most = start, min(start + _P.run, len(cells)) - 1
    while end < most and 0 < cells[end + 1, _COLUMN] - cells[end, _COLUMN] <= _P.run_gap:
        end += 1
    return end


@inline
def _vertex(
    lens: LensTable,
    motion: Floats,
    depth: Floats,
    i: int,
    j: int,
    object_steps: float,
    corner: tuple[int, int],
) -> Vector:
    """Where a node lands on the grid, its inverse depth there, and that position's variance."""
    ray, node = load_pixel(lens.rays, i, j), load_pixel(depth, i, j)
    object_x, object_y = lane(node, OBJECT_X), lane(node, OBJECT_Y)
    inverse_depth, moved_on = lane(node, INVERSE_DEPTH), ray
    if object_x != 0:
        moved_on = ray + (ray - sample_pixel(lens.rays, i - object_y, j - object_x)) * object_steps
    point = transform(motion, moved_on, inverse_depth)
    x, y, distance = project(lens, point)

    # An error in inverse depth moves the point by the part of the translation across its ray.
    shift = load_pixel(motion, TRANSLATION, 0)
    sideways = (dot(shift, shift) - dot(shift, point) ** 2 / distance**2) / distance**2
    node_angle = load_pixel(lens.rays, i, j + (1 if j == 0 else -1)) - ray
    parallax = NODE_PX * NODE_PX * sideways / dot(node_angle, node_angle)
    variance = parallax * (1 / lane(node, PRECISION) + _P.depth_floor * inverse_depth**2)
    variance += _P.age_variance * abs(object_steps) + _P.base_variance
    grid_x, grid_y = NODE_PX * x + 0.5 + corner[X], NODE_PX * y + 0.5 + corner[Y]
    return pixel(grid_x, grid_y, inverse_depth / distance, variance)


@inline
def _is_gone(lens: LensTable, motion: Floats, depth: Floats, i: int, j: int) -> bool:
    """Whether a still node lands far off the canvas."""
    point = transform(motion, load_pixel(lens.rays, i, j), depth[i, j, INVERSE_DEPTH])
    x = project(lens, point)[X]
    return bool(x != x and depth[i, j, OBJECT_X] == 0)


@inline
def exposed(colour: Vector, gain: float) -> Vector:
    """Opaque `colour` at another exposure. What is close to white was clipped, and stays so."""
    squared = colour * colour * 255.0**-2
    eighth = squared * squared * (squared * squared)
    clipped = where_finite(eighth / (1 - eighth + eighth * eighth))  # floats can pass white
    return colour * (1 + (clipped - 1) * (pixel(1, 1, 1, 0) * (1 - gain)))


@kernel
def _draw_rows(
    start: int,
    stop: int,
    shapes: Floats,
    rows: Cells,
    colour: Floats,
    gain: float,
    slot: int,
    colours: Floats,
    moments: Floats,
    best_source: Floats,
    jacobians: Floats,
    best_point: Floats,
) -> None:
    """Draw a keyframe's `Footprints` on some rows of the `SplatBuffers`."""
    one, width = np.float32(1), colours.shape[1]
    for n in range(len(rows)):
        top, bottom = max(int(rows[n, 0]), start), min(int(rows[n, 1]), stop)
        if top >= bottom:
            continue
        centre, jacobian = load_pixel(shapes, n, _CENTRE), load_pixel(shapes, n, _JACOBIAN)
        reach, traits = load_pixel(shapes, n, _REACH), load_pixel(shapes, n, _TRAITS)
        x0, y0, wide = lane(centre, X), lane(centre, Y), lane(reach, _WIDE)
        weight, variance = lane(traits, _CELL_WEIGHT), lane(traits, _CELL_VARIANCE)
        for y in range(top, bottom):
            for x in range(int(max(x0 - wide + one, 0)), min(int(x0 + wide + one), width)):
                dx, dy = np.float32(x) - x0, np.float32(y) - y0
                u = lane(jacobian, X_ACROSS) * dx + lane(jacobian, X_DOWN) * dy
                v = lane(jacobian, Y_ACROSS) * dx + lane(jacobian, Y_DOWN) * dy
                if (abs(u) > lane(reach, X)) | (abs(v) > lane(reach, Y)):
                    continue
                source_x, source_y = lane(centre, _SOURCE_X) + u, lane(centre, _SOURCE_Y) + v
                sample = sample_pixel(colour, source_y, source_x)
                cover = lane(sample, ALPHA)
                if cover < _P.min_cover:
                    continue
                sample, share = sample * (one / cover), weight * cover
                if abs(gain - 1) > _P.min_gain_change:
                    sample = exposed(sample, gain)
                accumulate(colours, y, x, sample * share)
                squared = dot(sample, sample) - one  # less its alpha
                sums = pixel(
                    share * squared,
                    share * variance,
                    share * lane(traits, _CELL_SECONDS),
                    cover / variance,
                )
                accumulate(moments, y, x, sums)
                if share > best_source[y, x, BEST_WEIGHT]:
                    store(best_source, y, x, pixel(source_x, source_y, slot, share))
                    store(jacobians, y, x, jacobian)
                    store(best_point, y, x, load_pixel(shapes, n, _POINT))
