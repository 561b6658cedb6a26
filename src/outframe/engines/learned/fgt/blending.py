"""Turning propagated gradients back into pixels."""

import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import connected_to
from outframe.common.jit import kernel
from outframe.engines.learned.resizing import WHITE
from outframe.fill.poisson import solve
from outframe.networks.regions import bounds


def with_enclosed(unreached: Mask, spared: Mask) -> Mask:
    """Add each island that the unreached pixels enclose, unless it holds a spared pixel."""
    padded = np.pad(~unreached, 1, constant_values=True)
    seeds = np.pad(spared, 1, constant_values=True)
    return unreached | ~connected_to(padded, seeds, 4)[1:-1, 1:-1]


def integrate(
    picture: Floats, hole: Mask, gradients: Floats, unreached: Mask, tolerance: float
) -> tuple[Floats, Mask]:
    """The picture blended in the least-squares sense, and what remains of its hole, in black.

    `tolerance` is the root mean square error to stop at, in grey levels.
    """
    left, top, right, bottom = bounds(hole)
    box = np.s_[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1]
    inside, usable = np.ascontiguousarray(hole[box]), ~unreached[box]
    # Each pixel of the hole asks for its four differences, so those within it count twice.
    asking = np.pad(inside, ((0, 1), (0, 1))).astype(np.float32)
    across = usable * (asking[:-1, :-1] + asking[:-1, 1:])
    down = usable * (asking[:-1, :-1] + asking[1:, :-1])
    values, steps_across, steps_down = np.zeros((3, *inside.shape, 4), np.float32)
    values[..., :3] = np.where(inside[..., None], WHITE / 2, picture[box])
    steps_across[..., :3], steps_down[..., :3] = gradients[box][..., :3], gradients[box][..., 3:]
    anchors = np.where(inside & _tied_to_rim(inside, across, down), 0, np.inf).astype(np.float32)
    solved = solve(values, anchors, across, down, steps_across, steps_down, tolerance)

    blended, remaining = picture.copy(), np.zeros_like(hole)
    remaining[box] = _remaining(inside, usable)
    np.copyto(blended[box], solved[..., :3].clip(0, WHITE), where=inside[..., None])
    blended[remaining] = 0
    return blended, remaining


def _tied_to_rim(inside: Mask, across: Floats, down: Floats) -> Mask:
    """The pixels that equations link to a seen one. The rest would make the system singular."""
    links, seeds = np.zeros((2, 2 * inside.shape[0], 2 * inside.shape[1]), bool)
    links[::2, ::2], links[::2, 1::2], links[1::2, ::2] = True, across > 0, down > 0
    seeds[::2, ::2] = ~inside
    return connected_to(links, seeds, 4)[::2, ::2]


@kernel
def _remaining(hole: Mask, usable: Mask) -> Mask:
    """What neither a sweep from the top left nor one from the bottom right reaches."""
    height, width = hole.shape
    onward, back = ~hole, ~hole
    for y in range(height):
        for x in range(width):
            above = y > 0 and onward[y - 1, x] and usable[y - 1, x]
            onward[y, x] |= above or (x > 0 and onward[y, x - 1] and usable[y, x - 1])
    for y in range(height - 1, -1, -1):
        for x in range(width - 1, -1, -1):
            beside = (y + 1 < height and back[y + 1, x]) or (x + 1 < width and back[y, x + 1])
            back[y, x] |= usable[y, x] and beside
    return ~(onward | back)
