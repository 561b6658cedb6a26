"""Drawing another frame into the present view, as a mesh over its depth map.

Fragments do not overwrite each other. They add up, weighted by how well their position is known
and by nearness, so that several frames vote on a colour and near things cover far ones.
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
from outframe.engines.recall.geometry.rays import Lens, dot, moved, project

_RUN = 12
_PATIENCE = 30  # frames for which a cell far off the canvas is kept, in case of a turn back

Cells = NDArray[np.int16]  # (n, 2): the row and column of each cell's top-left node


class Votes(NamedTuple):
    """(H, W, 4) sums over the fragments that landed on each pixel."""

    colour: Floats  # weighted red, green and blue, then the weight
    moments: Floats  # weighted squared colour, position variance, nothing, then plain trust
    leader: Floats  # the heaviest fragment's x and y in its frame, that frame's slot, its weight
    slopes: Floats  # how that x and y change across, and then down


class Placing(NamedTuple):
    """How a frame relates to the present one."""

    motion: Floats  # from its camera to the present one, laid out by `rays.columns`
    steps: float  # how many times its moving things have repeated their own motion
    unit: float  # brings its nearness to the scale that all frames share
    gain: float
    slot: int
    age: int


def no_votes(shape: tuple[int, ...]) -> Votes:
    return Votes(*np.zeros((4, *shape[:2], 4), np.float32))


@inline
def _vertex(
    lens: Lens, motion: Floats, depth: Floats, i: int, j: int, steps: float, corner: tuple[int, int]
) -> Vector:
    """A node's (x, y) on the canvas, its nearness there, and the variance of that position."""
    ray, state = load_pixel(lens.rays, i, j), load_pixel(depth, i, j)
    own_x, own_y = lane(state, 2), lane(state, 3)
    drifted = ray
    if own_x != 0:
        drifted = ray + (ray - sample_pixel(lens.rays, i - own_y, j - own_x)) * steps
    point = moved(motion, drifted, lane(state, 0))
    x, y, distance = project(lens, point)
    travel = load_pixel(motion, 3, 0)
    sideways = (dot(travel, travel) - dot(travel, point) ** 2 / distance**2) / distance**2
    step = load_pixel(lens.rays, i, j + (1 if j == 0 else -1)) - ray
    parallax = 4 * sideways / dot(step, step)
    variance = parallax * (1 / lane(state, 1) + 0.001 * lane(state, 0) ** 2)
    variance += 0.03 * abs(steps) + 0.2
    return pixel(
        2 * x + 0.5 + corner[0], 2 * y + 0.5 + corner[1], lane(state, 0) / distance, variance
    )


@inline
def _is_gone(lens: Lens, motion: Floats, depth: Floats, i: int, j: int) -> bool:
    x = project(lens, moved(motion, load_pixel(lens.rays, i, j), depth[i, j, 0]))[0]
    return bool(x != x and depth[i, j, 2] == 0)


@kernel
def draw(
    votes: Votes,
    clearance: Floats,
    corner: tuple[int, int],
    lens: Lens,
    colour: Floats,
    depth: Floats,
    cells: Cells,
    placing: Placing,
) -> tuple[Cells, int]:
    """Add one frame's cells to `votes`, but for those that land where `clearance` is above 0.

    `corner` is where the frame's own grid starts on the canvas.

    Returns:
        The cells still worth keeping, and the number of pixels that they touched.
    """
    motion, steps, unit, gain, slot, age = placing
    kept = np.empty_like(cells)
    count = touched = 0
    last_row = last_column = resume = -9
    height, width = clearance.shape
    top_right = bottom_right = pixel(0, 0, 0, 0)
    gone = False
    for n in range(len(cells)):
        i, j = int(cells[n, 0]), int(cells[n, 1])
        # Most cells of an old frame are far off the canvas, so try the ends of a run first.
        if n % _RUN == 0:
            end = min(n + _RUN, len(cells)) - 1
            gone = _is_gone(lens, motion, depth, i, j) and _is_gone(
                lens, motion, depth, cells[end, 0], cells[end, 1]
            )
        if gone:
            kept[count, 0], kept[count, 1] = i, j
            count += age < _PATIENCE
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
        x, y = lane(centre, 0), lane(centre, 1)
        inside = 0 <= x < width and 0 <= y < height
        if inside and clearance[int(y), int(x)] > 0:
            # Back in plain view, where a newer frame has it. If well inside, so are the next few.
            resume = j + min(int(clearance[int(y), int(x)]) // 5, 8)
            continue
        if x == x or age < _PATIENCE:
            kept[count, 0], kept[count, 1] = i, j
            count += 1
        if not (-8 < x < width + 8 and -8 < y < height + 8):
            continue

        across = (top_right - top_left + bottom_right - bottom_left) * 0.25
        down = (bottom_left - top_left + bottom_right - top_right) * 0.25
        area = lane(across, 0) * lane(down, 1) - lane(across, 1) * lane(down, 0)
        stretch = lane(across * across + down * down, 0) + lane(across * across + down * down, 1)
        if not (area > 0.05 and stretch < 200):
            continue
        # An enlarged cell is blurred, and a sheared one spans a gap between two surfaces.
        variance = lane(centre, 3) + 0.1 * max(stretch - 2, 0.0) + 0.3 * (stretch - 2 * area)
        speed = abs(depth[i, j, 2]) + abs(depth[i, j, 3])
        front = max(lane(centre, 2) * unit, 0.0) + 0.09 + 0.5 * min(speed, 2.0)
        weight = front * np.sqrt(front) / (variance * variance)
        traits = pixel(weight, variance + 0.4 * (speed * steps) ** 2, gain, slot)
        twist = (top_left + bottom_right - top_right - bottom_left) * 0.25
        touched += _cell(
            votes, colour, (centre, across, down, twist), 2 * i + 1.5, 2 * j + 1.5, traits
        )
    return kept[:count], touched


@inline
def _exposed(colour: Vector, gain: float) -> Vector:
    """Opaque `colour` at another exposure. What is close to white was clipped, and stays so."""
    level = colour * colour * 255.0**-2
    level = level * level * (level * level)
    clipped = where_finite(level / (1 - level + level * level))  # floats can pass white
    return colour * (1 + (clipped - 1) * (pixel(1, 1, 1, 0) * (1 - gain)))


@inline
def _cell(
    votes: Votes,
    colour: Floats,
    shape: tuple[Vector, ...],
    row: float,
    column: float,
    traits: Vector,
) -> int:
    """Draw the 2x2 pixels of `colour` around (row, column), and count the pixels that they cover.

    Args:
        shape: Where their centre lands, where a step across and a step down lead from there, and
            how far the corners lie from that parallelogram's.
        traits: Their weight, position variance, gain and slot.
    """
    centre, across, down, twist = shape
    x0, y0, one = lane(centre, 0), lane(centre, 1), np.float32(1)
    ax, ay, bx, by = lane(across, 0), lane(across, 1), lane(down, 0), lane(down, 1)
    slopes = pixel(by, -ay, -bx, ax) / (ax * by - ay * bx)
    # Reaching as far as the corners leaves no cracks between cells.
    reach_u = one + min(
        abs(lane(slopes, 0) * lane(twist, 0) + lane(slopes, 2) * lane(twist, 1)), one
    )
    reach_v = one + min(
        abs(lane(slopes, 1) * lane(twist, 0) + lane(slopes, 3) * lane(twist, 1)), one
    )
    wide, high = abs(ax) * reach_u + abs(bx) * reach_v, abs(ay) * reach_u + abs(by) * reach_v
    height, width = votes.colour.shape[:2]
    weight, variance, gain, touched = lane(traits, 0), lane(traits, 1), lane(traits, 2), 0
    for y in range(int(max(y0 - high + one, 0)), min(int(y0 + high + one), height)):
        for x in range(int(max(x0 - wide + one, 0)), min(int(x0 + wide + one), width)):
            dx, dy = np.float32(x) - x0, np.float32(y) - y0
            u = lane(slopes, 0) * dx + lane(slopes, 2) * dy
            v = lane(slopes, 1) * dx + lane(slopes, 3) * dy
            if (abs(u) > reach_u) | (abs(v) > reach_v):
                continue
            at_x, at_y = np.float32(column) + u, np.float32(row) + v
            sample = sample_pixel(colour, at_y, at_x)
            cover = lane(sample, 3)
            if cover < 0.3:
                continue
            sample, share = sample * (1 / cover), weight * cover
            if abs(gain - 1) > 0.004:
                sample = _exposed(sample, gain)
            accumulate(votes.colour, y, x, sample * share)
            squared = dot(sample, sample) - one
            accumulate(
                votes.moments, y, x, pixel(share * squared, share * variance, 0, cover / variance)
            )
            if share > votes.leader[y, x, 3]:
                store(votes.leader, y, x, pixel(at_x, at_y, lane(traits, 3), share))
                store(votes.slopes, y, x, slopes)
            touched += 1
    return touched
