"""Edge-aware smoothing of uncertain values, by Gaussian belief propagation.

It is exact along each row and column, as these have no loops (Pearl, "Probabilistic Reasoning in
Intelligent Systems", 1988).
"""

import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import WEIGHT, Vector, accumulate, lane, load_pixel, pixel, store


@inline
def _message(belief: Vector, smoothness: float) -> Vector:
    """What a cell tells its neighbour: the same values, with less precision."""
    return belief * (smoothness / (smoothness + lane(belief, WEIGHT)))


@kernel
def spread(beliefs: Floats, across: Floats, down: Floats) -> Floats:
    """Share evidence along every row, and then along every column.

    Args:
        beliefs: (h, w, 4): three values times their precision, then that precision.
        across: (h, w) positive precision with which each cell equals the one to its right.
        down: (h, w) likewise for the one below.

    Returns:
        The beliefs after sharing, in the same form.
    """
    height, width = beliefs.shape[:2]
    rowwise, result = beliefs.copy(), np.empty_like(beliefs)
    for y in range(height):
        rightward = leftward = pixel(0, 0, 0, 0)
        for x in range(width - 1):
            back = width - 1 - x
            rightward = _message(rightward + load_pixel(beliefs, y, x), across[y, x])
            leftward = _message(leftward + load_pixel(beliefs, y, back), across[y, back - 1])
            accumulate(rowwise, y, x + 1, rightward)
            accumulate(rowwise, y, back - 1, leftward)
    for x in range(width):
        store(result, 0, x, load_pixel(rowwise, 0, x))
    for y in range(1, height):
        for x in range(width):
            from_above = _message(load_pixel(result, y - 1, x), down[y - 1, x])
            store(result, y, x, load_pixel(rowwise, y, x) + from_above)
    upward = np.zeros((1, width, 4), np.float32)
    for y in range(height - 1, 0, -1):
        for x in range(width):
            from_below = _message(
                load_pixel(upward, 0, x) + load_pixel(rowwise, y, x), down[y - 1, x]
            )
            store(upward, 0, x, from_below)
            accumulate(result, y - 1, x, from_below)
    return result
