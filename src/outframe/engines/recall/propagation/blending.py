"""Merging the warped sources into a hole, in the gradient domain.

See Pérez et al., "Poisson Image Editing" (2003). Since only differences are merged, a step in a
source's weight from one patch to the next leaves no seam.
"""

from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    ALPHA,
    WEIGHT,
    Vector,
    accumulate,
    lane,
    load_pixel,
    pixel,
    store,
    total,
)
from outframe.engines.recall.propagation.chains import Corner
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source
from outframe.engines.recall.propagation.warping import warp_line
from outframe.fill.poisson import solve
from outframe.motion.flow import STRIDE

_P = PARAMETERS.blending
# Of `SourceSums.statistics`: the weighted squared colour, the best source's weight and age, and
# the squared weights of the camera's own frames.
_SQUARES, _BEST_WEIGHT, BEST_AGE, SQUARED_WEIGHT = range(4)


class SourceSums(NamedTuple):
    """Each is (H, W, 4) over a hole's region. The first three are weighted RGB, and `WEIGHT`."""

    colour: Floats
    across: Floats  # the difference to the pixel on the right
    down: Floats  # and to the one below
    statistics: Floats

    @classmethod
    def empty(cls, region: HoleRegion) -> "SourceSums":
        return cls(*np.zeros((4, *region.colour.shape), np.float32))

    def add(self, region: HoleRegion, source: Source, gain: Floats) -> None:
        """Warp a source into the region, wherever it has a weight."""
        _add(self, source.colour, source.chain, source.weights, region.corner, gain, source.age)


def blend(region: HoleRegion, sums: SourceSums, strength: Floats, *, shadows: bool) -> Floats:
    """(H, W, 4): the region's RGB with its hole filled, and a channel of zeros.

    `strength` is (H, W), from 0 for a smooth fill to 1 for all of the sources' detail. With
    `shadows`, a rim that is darker than the sources is kept from bleeding in.
    """
    values, data_weights, smoothness, gradients = _equations(region.colour, sums, strength, shadows)
    return solve(
        values, data_weights, smoothness[0], smoothness[1], gradients[0], gradients[1], _P.tolerance
    )


@inline
def _opaque(colour: Vector) -> Vector:
    return colour * pixel(1, 1, 1, 0) + pixel(0, 0, 0, 1)


@kernel
def _add(
    sums: SourceSums,
    colour: Floats,
    chain: Floats,
    weights: Floats,
    corner: Corner,
    gain: Floats,
    age: int,
) -> None:
    height, width = sums.colour.shape[:2]
    # A row of patches, with a further row and column for differences: RGB, and how well seen.
    band, columns = np.zeros((STRIDE + 1, width + 1, 4), np.float32), np.empty(width, np.int64)
    for i in range(chain.shape[0]):
        top, count = i * STRIDE, _columns_of(weights, i, columns)
        for row in range(STRIDE + 1):
            warp_line(colour, chain, corner, top + row, columns, count, band, row)
            for n in range(count):
                sample = load_pixel(band, row, columns[n])
                alpha = lane(sample, ALPHA)
                if alpha > _P.least_alpha and top + row < height:
                    sample = sample / alpha * load_pixel(gain, 0, 0) * pixel(1, 1, 1, alpha**4)
                else:
                    sample = pixel(0, 0, 0, 0)
                store(band, row, columns[n], sample)
        for j in range(chain.shape[1]):
            weight = weights[i, j]
            for row in range(STRIDE if weight > 0 else 0):
                for x in range(j * STRIDE, (j + 1) * STRIDE):
                    y, here = top + row, load_pixel(band, row, x)
                    share = weight * lane(here, ALPHA)
                    accumulate(sums.colour, y, x, _opaque(here) * share)
                    right, below = load_pixel(band, row, x + 1), load_pixel(band, row + 1, x)
                    right_share = min(share, weight * lane(right, ALPHA))
                    accumulate(sums.across, y, x, _opaque(right - here) * right_share)
                    below_share = min(share, weight * lane(below, ALPHA))
                    accumulate(sums.down, y, x, _opaque(below - here) * below_share)
                    squares = pixel(total(here * here * pixel(1, 1, 1, 0)), 0, 0, share * (age > 0))
                    accumulate(sums.statistics, y, x, squares * share)
                    if share > sums.statistics[y, x, _BEST_WEIGHT]:
                        sums.statistics[y, x, _BEST_WEIGHT] = share
                        sums.statistics[y, x, BEST_AGE] = age


@inline
def _columns_of(weights: Floats, i: int, columns: Array) -> int:
    """List those of row i's patches that have weight, and the one after each. Returns how many."""
    count = 0
    for j in range(weights.shape[1]):
        if weights[i, j] > 0:
            follows = j > 0 and weights[i, j - 1] > 0
            for x in range(j * STRIDE + follows, min((j + 1) * STRIDE + 1, len(columns))):
                columns[count] = x
                count += 1
    return count


@kernel
def colour_variance(sums: SourceSums) -> Floats:
    """(H, W): the variance of the sources' colours, summed over RGB."""
    height, width = sums.colour.shape[:2]
    variance = np.zeros((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            weight = sums.colour[y, x, WEIGHT]
            if weight > 0:
                mean = load_pixel(sums.colour, y, x) / weight  # whose last channel is 1
                mean_square = sums.statistics[y, x, _SQUARES] / weight
                variance[y, x] = max(mean_square + 1 - total(mean * mean), 0)
    return variance


@kernel
def _equations(
    target: Floats, sums: SourceSums, strength: Floats, shadows: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    """For `solve`: values, data weights, and smoothness weights and gradients (across, down)."""
    height, width = strength.shape
    values, gradients = np.empty_like(target), np.zeros((2, height, width, 4), np.float32)
    data_weights = np.full((height, width), np.inf, np.float32)
    smoothness, rgb = np.ones((2, height, width), np.float32), pixel(1, 1, 1, 0)
    for y in range(height):
        for x in range(width):
            hidden = target[y, x, ALPHA] == 0
            mean = load_pixel(sums.colour if hidden else target, y, x)
            store(values, y, x, mean * rgb / (lane(mean, WEIGHT) + 1e-20))
            if hidden:
                data_weights[y, x] = _P.data_weight * strength[y, x] ** 2 + 1e-9
            for axis in range(2):
                i, j = y + axis, x + 1 - axis
                if i == height or j == width or not (hidden or target[i, j, ALPHA] == 0):
                    continue
                step = load_pixel(sums.down if axis else sums.across, y, x)
                trust = min(strength[y, x], strength[i, j])
                store(gradients[axis], y, x, step * rgb * (trust / (lane(step, WEIGHT) + 1e-20)))
                if hidden != (target[i, j, ALPHA] == 0):
                    rim_y, rim_x = (i, j) if hidden else (y, x)
                    mean = load_pixel(sums.colour, rim_y, rim_x)
                    miss = mean / (lane(mean, WEIGHT) + 1e-20) - load_pixel(target, rim_y, rim_x)
                    miss = miss * rgb * strength[rim_y, rim_x]
                    smoothness[axis, y, x] = _rim_weight(miss, shadows)
    return values, data_weights, smoothness, gradients


@inline
def _rim_weight(miss: Vector, shadows: bool) -> float:
    """How firmly to join a rim pixel that the sources exceed by `miss`: it may be a shadow."""
    red, green, blue = lane(miss, 0), lane(miss, 1), lane(miss, 2)
    darker = shadows and min(red, green, blue) > 0
    doubt = 1 + total(miss * miss) / _P.rim_scale
    return float(max(1 / (doubt**6 if darker else doubt), _P.least_rim_weight))
