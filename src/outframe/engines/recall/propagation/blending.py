"""Merging several warped pictures into a hole, in the gradient domain.

A picture is RGBA, all 0 where hidden. It comes with a chain, (h, w, 4) over the patches of the
hole's box: dx and dy into the picture, and a weight in the last channel. Since only differences
are merged, a step in weight from one patch to the next leaves no seam.
"""

from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    Vector,
    accumulate,
    lane,
    load_pixel,
    pixel,
    sample_cubic,
    sample_pixel,
    store,
    total,
)
from outframe.engines.recall.propagation.chains import Corner, at_pixel, destination
from outframe.fill.poisson import solve
from outframe.motion.flow import STRIDE


class Sums(NamedTuple):
    """(H, W, 4) over the hole's box. The first three hold weighted RGB, and then the weight."""

    colour: Floats
    across: Floats  # the difference to the pixel on the right
    down: Floats
    notes: Floats  # the weighted squared colour, the greatest weight, and its picture's label

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> "Sums":
        return cls(*np.zeros((4, *shape[:2], 4), np.float32))


@inline
def _opaque(colour: Vector) -> Vector:
    return colour * pixel(1, 1, 1, 0) + pixel(0, 0, 0, 1)


@inline
def _linear(colour: Floats, y: float, x: float) -> Vector:
    inside = -0.5 < x < colour.shape[1] - 0.5 and -0.5 < y < colour.shape[0] - 0.5
    return sample_pixel(colour, y, x) * inside


@inline
def _sample(colour: Floats, y: float, x: float) -> Vector:
    """Cubic where all its taps are seen, and linear beside a hole or an edge."""
    if 1 <= x < colour.shape[1] - 2 and 1 <= y < colour.shape[0] - 2:
        sample = sample_cubic(colour, y, x)
        if abs(lane(sample, 3) - 1) < 1e-3:
            return sample
    return _linear(colour, y, x)


@kernel
def exposure(
    colour: Floats, chain: Floats, corner: Corner, target: Floats, patches: Array
) -> Floats:
    """(1, 1, 4): what to add to a picture's colours, to match `target` on the hole's rim."""
    offset = pixel(0, 0, 0, 5)
    for n in range(len(patches)):
        i, j = patches[n, 0], patches[n, 1]
        for spot in range(4 if chain[i, j, 3] > 0 else 0):
            y, x = i * STRIDE + 3 * (spot // 2), j * STRIDE + 3 * (spot % 2)
            if target[y, x, 3] > 0:
                sample = _linear(
                    colour, y + corner[1] + chain[i, j, 1], x + corner[0] + chain[i, j, 0]
                )
                if lane(sample, 3) > 0.5:
                    error = load_pixel(target, y, x) - sample / lane(sample, 3)
                    offset = offset + _opaque(error) / (1 + total(error * error) / 1000)
    result = np.empty((1, 1, 4), np.float32)
    store(result, 0, 0, offset * pixel(1, 1, 1, 0) / lane(offset, 3))
    return result


@kernel
def probe(
    colour: Floats, chain: Floats, corner: Corner, patches: Array, exposure: Floats
) -> Floats:
    """(n, 4): the opaque colour of each patch; all 0 if none of it is seen."""
    probes = np.zeros((1, len(patches), 4), np.float32)
    for n in range(len(patches)):
        i, j = patches[n, 0], patches[n, 1]
        (y, x), mean = destination(chain, corner, i, j), pixel(0, 0, 0, 0)
        for spot in range(4 if chain[i, j, 3] > 0 else 0):
            mean = mean + _linear(colour, y + 2 * (spot // 2) - 1, x + 2 * (spot % 2) - 1)
        if lane(mean, 3) > 0.1:
            store(probes, 0, n, mean / lane(mean, 3) + load_pixel(exposure, 0, 0))
    return probes.reshape(-1, 4)


@kernel
def add(
    sums: Sums, colour: Floats, chain: Floats, corner: Corner, exposure: Floats, label: int
) -> None:
    """Add a picture, wherever its chain has a weight."""
    height, width = sums.colour.shape[:2]
    tile = np.zeros((STRIDE + 1, STRIDE + 1, 4), np.float32)  # RGB, and how much of it is seen
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            weight, top, left = chain[i, j, 3], i * STRIDE, j * STRIDE
            if weight <= 0:
                continue
            follows = j > 0 and chain[i, j - 1, 3] > 0
            for row in range(STRIDE + 1):
                if follows:
                    store(tile, row, 0, load_pixel(tile, row, STRIDE))
                for column in range(follows, STRIDE + 1):
                    y, x = top + row, left + column
                    link = at_pixel(chain, y, x)
                    sample = _sample(
                        colour, y + corner[1] + lane(link, 1), x + corner[0] + lane(link, 0)
                    )
                    cover = lane(sample, 3)
                    sample = sample / (cover + 1e-20) + load_pixel(exposure, 0, 0)
                    seen = cover > 0.5 and y < height and x < width
                    store(tile, row, column, sample * pixel(1, 1, 1, cover**4) * seen)
            for row in range(STRIDE):
                for column in range(STRIDE):
                    y, x, here = top + row, left + column, load_pixel(tile, row, column)
                    share = weight * lane(here, 3)
                    accumulate(sums.colour, y, x, _opaque(here) * share)
                    right, below = (
                        load_pixel(tile, row, column + 1),
                        load_pixel(tile, row + 1, column),
                    )
                    accumulate(
                        sums.across,
                        y,
                        x,
                        _opaque(right - here) * min(share, weight * lane(right, 3)),
                    )
                    accumulate(
                        sums.down, y, x, _opaque(below - here) * min(share, weight * lane(below, 3))
                    )
                    sums.notes[y, x, 0] += share * total(here * here * pixel(1, 1, 1, 0))
                    if share > sums.notes[y, x, 1]:
                        sums.notes[y, x, 1], sums.notes[y, x, 2] = share, label


@kernel
def dissent(sums: Sums) -> Floats:
    """The variance of the pictures' colours at each pixel."""
    height, width = sums.colour.shape[:2]
    variance = np.zeros((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            weight = sums.colour[y, x, 3]
            if weight > 0:
                mean = load_pixel(sums.colour, y, x) / weight
                variance[y, x] = max(sums.notes[y, x, 0] / weight + 1 - total(mean * mean), 0)
    return variance


def merge(target: Floats, sums: Sums, strength: Floats, *, shadows: bool) -> Floats:
    """`target` filled where its alpha is 0, with `strength` (0 to 1) of the pictures' detail.

    With `shadows`, a rim that is darker than the pictures is kept from bleeding in.
    """
    values, anchors, links, steps = _equations(target, sums, strength, shadows)
    return solve(values, anchors, links[0], links[1], steps[0], steps[1], 0.8)


@kernel
def _equations(
    target: Floats, sums: Sums, strength: Floats, shadows: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    height, width = strength.shape
    values, steps = np.empty_like(target), np.zeros((2, height, width, 4), np.float32)
    anchors = np.full((height, width), np.inf, np.float32)
    links, rgb = np.ones((2, height, width), np.float32), pixel(1, 1, 1, 0)
    for y in range(height):
        for x in range(width):
            hidden = target[y, x, 3] == 0
            mean = load_pixel(sums.colour if hidden else target, y, x)
            store(values, y, x, mean * rgb / (lane(mean, 3) + 1e-20))
            if hidden:
                anchors[y, x] = 0.0015 * strength[y, x] ** 2 + 1e-9
            for axis in range(2):
                i, j = y + axis, x + 1 - axis
                if i == height or j == width or not (hidden or target[i, j, 3] == 0):
                    continue
                step = load_pixel(sums.down if axis else sums.across, y, x)
                trust = min(strength[y, x], strength[i, j])
                store(steps[axis], y, x, step * rgb * (trust / (lane(step, 3) + 1e-20)))
                if hidden != (target[i, j, 3] == 0):
                    rim_y, rim_x = (i, j) if hidden else (y, x)
                    mean = load_pixel(sums.colour, rim_y, rim_x)
                    miss = mean / (lane(mean, 3) + 1e-20) - load_pixel(target, rim_y, rim_x)
                    links[axis, y, x] = _grip(miss * rgb * strength[rim_y, rim_x], shadows)
    return values, anchors, links, steps


@inline
def _grip(miss: Vector, shadows: bool) -> float:
    """How firmly to join a rim pixel: one unlike the pictures is a shadow or a halo."""
    darker = shadows and min(lane(miss, 0), lane(miss, 1), lane(miss, 2)) > 0
    doubt = 1 + total(miss * miss) / 5000
    # The floor keeps a hole that has no other anchor from floating free.
    return float(max(1 / (doubt**6 if darker else doubt), 1e-4))
