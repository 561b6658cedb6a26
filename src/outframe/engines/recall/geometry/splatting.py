"""Forward-warping a keyframe into the present view, as a mesh over its depth map.

Splats do not overwrite each other. They add up, weighted by how well their position is known and
by inverse depth, so that several frames agree on a colour and near things cover far ones. Compare
Niklaus and Liu, 2020, "Softmax Splatting for Video Frame Interpolation".
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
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

# The channels of the splat buffers. Variances are of a splat's position, in px^2.
WEIGHT = 3  # `colour` is the sum of weighted RGB, and then of the weights
SQUARED_COLOUR, VARIANCE, SECONDS, PRECISION_SUM = range(4)  # `moments`: the last is not weighted
SLOT, BEST_WEIGHT = 2, 3  # `best_source` starts with the X and Y in that keyframe's window, in px
X_ACROSS, Y_ACROSS, X_DOWN, Y_DOWN = range(4)  # `jacobian`
KNOWN_INVERSE_DEPTH, OBJECT_SPEED = 0, 1  # `best_point`; the first is NaN unless `is_ranged`

_VERTEX_INVERSE_DEPTH, _VERTEX_VARIANCE = 2, 3  # a vertex starts with its X and Y on the grid
_CELL_WEIGHT, _CELL_VARIANCE, _CELL_SECONDS = range(3)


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


@kernel
def splat(
    splats: SplatBuffers,
    mask_distance: Floats,
    corner: tuple[int, int],
    lens: LensTable,
    source: SplatSource,
    cells: Cells,
) -> tuple[Cells, int]:
    """Add a keyframe's cells to `splats`, but for those that land where `mask_distance` is not 0.

    `corner` is the (left, top) of the keyframe's window on the grid.

    Returns:
        The cells still worth keeping, and the number of pixels that they touched.
    """
    _, depth, motion, steps, unit, _, _, age, seconds, measured, doubt = source
    kept = np.empty_like(cells)
    count = touched = 0
    last_row = last_column = resume = end = -9
    height, width = mask_distance.shape
    margin = _P.canvas_margin
    top_right = bottom_right = pixel(0, 0, 0, 0)
    gone = False
    for n in range(len(cells)):
        i, j = np.intp(cells[n, _ROW]), np.intp(cells[n, _COLUMN])
        # Most cells of an old frame are far off the canvas, so try the ends of a run first.
        if n > end:
            end = _run_end(cells, n)
            gone = _is_gone(lens, motion, depth, i, j) and _is_gone(
                lens, motion, depth, np.intp(cells[end, _ROW]), np.intp(cells[end, _COLUMN])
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
        traits = pixel(weight, variance + _P.object_variance * (speed * steps) ** 2, seconds, 0)
        twist = (top_left + bottom_right - top_right - bottom_left) * 0.25
        row, column = NODE_PX * i + 1.5, NODE_PX * j + 1.5
        point = pixel(
            inverse_depth if doubt == 0 and is_ranged(node, measured) else np.nan, speed, 0, 0
        )
        shape = centre, across, down, twist
        touched += _rasterise(splats, source, shape, row, column, traits, point)
    return kept[:count], touched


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
def exposed(colour: Vector, gain: float | np.float32) -> Vector:
    """Opaque `colour` at another exposure. What is close to white was clipped, and stays so."""
    squared = colour * colour * 255.0**-2
    eighth = squared * squared * (squared * squared)
    clipped = where_finite(eighth / (1 - eighth + eighth * eighth))  # floats can pass white
    return colour * (1 + (clipped - 1) * (pixel(1, 1, 1, 0) * (1 - gain)))


@inline
def _rasterise(
    splats: SplatBuffers,
    source: SplatSource,
    shape: tuple[Vector, ...],
    row: float,
    column: float,
    traits: Vector,
    point: Vector,
) -> int:
    """Draw the 2x2 pixels of `source` around (row, column), and count the pixels that they cover.

    Args:
        shape: Where their centre lands, where a step across and a step down lead from there, and
            how far the corners lie from that parallelogram's.
        traits: Their weight, position variance and age.
        point: What `SplatBuffers.best_point` gets where they weigh most.
    """
    centre, across, down, twist = shape
    x0, y0, one = lane(centre, X), lane(centre, Y), np.float32(1)
    ax, ay, bx, by = lane(across, X), lane(across, Y), lane(down, X), lane(down, Y)
    jacobian = pixel(by, -ay, -bx, ax) / (ax * by - ay * bx)
    # Reaching as far as the corners leaves no cracks between cells.
    twist_u = lane(jacobian, X_ACROSS) * lane(twist, X) + lane(jacobian, X_DOWN) * lane(twist, Y)
    twist_v = lane(jacobian, Y_ACROSS) * lane(twist, X) + lane(jacobian, Y_DOWN) * lane(twist, Y)
    reach_u, reach_v = one + min(abs(twist_u), one), one + min(abs(twist_v), one)
    wide, high = abs(ax) * reach_u + abs(bx) * reach_v, abs(ay) * reach_u + abs(by) * reach_v
    height, width = splats.colour.shape[:2]
    weight, variance = lane(traits, _CELL_WEIGHT), lane(traits, _CELL_VARIANCE)
    colour, gain, slot, touched = source.colour, np.float32(source.gain), source.slot, 0
    for y in range(int(max(y0 - high + one, 0)), min(int(y0 + high + one), height)):
        for x in range(int(max(x0 - wide + one, 0)), min(int(x0 + wide + one), width)):
            dx, dy = np.float32(x) - x0, np.float32(y) - y0
            u = lane(jacobian, X_ACROSS) * dx + lane(jacobian, X_DOWN) * dy
            v = lane(jacobian, Y_ACROSS) * dx + lane(jacobian, Y_DOWN) * dy
            if (abs(u) > reach_u) | (abs(v) > reach_v):
                continue
            source_x, source_y = np.float32(column) + u, np.float32(row) + v
            sample = sample_pixel(colour, source_y, source_x)
            cover = lane(sample, ALPHA)
            if cover < _P.min_cover:
                continue
            sample, share = sample * (1 / cover), weight * cover
            if abs(gain - 1) > _P.min_gain_change:
                sample = exposed(sample, gain)
            accumulate(splats.colour, y, x, sample * share)
            squared = dot(sample, sample) - one  # less its alpha
            moments = pixel(
                share * squared,
                share * variance,
                share * lane(traits, _CELL_SECONDS),
                cover / variance,
            )
            accumulate(splats.moments, y, x, moments)
            if share > splats.best_source[y, x, BEST_WEIGHT]:
                store(splats.best_source, y, x, pixel(source_x, source_y, slot, share))
                store(splats.jacobian, y, x, jacobian)
                store(splats.best_point, y, x, point)
            touched += 1
    return touched
