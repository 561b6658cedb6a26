"""Merging several warped pictures into a hole, in the gradient domain.

Layers are (H, W, K, 4) over the hole's box: RGB, then a weight that is 0 where one has nothing.
"""

import numpy as np

from outframe.arrays import Array, Floats, Mask
from outframe.fill.poisson import solve
from outframe.jit import inline, kernel
from outframe.motion.chains import Corner, at_pixel
from outframe.motion.flow import STRIDE
from outframe.simd import (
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


@inline
def _opaque(colour: Vector) -> Vector:
    return colour * pixel(1, 1, 1, 0) + pixel(0, 0, 0, 1)


@inline
def _sample(colour: Floats, y: float, x: float) -> Vector:
    """Cubic where all its taps are seen, and linear beside a hole or an edge."""
    if 1 <= x < colour.shape[1] - 2 and 1 <= y < colour.shape[0] - 2:
        sample = sample_cubic(colour, y, x)
        if abs(lane(sample, 3) - 1) < 1e-3:
            return sample
    inside = -0.5 < x < colour.shape[1] - 0.5 and -0.5 < y < colour.shape[0] - 0.5
    return sample_pixel(colour, y, x) * inside


@kernel
def pull(
    colour: Floats,
    chain: Floats,
    corner: Corner,
    target: Floats,
    wanted: Mask,
    layers: Floats,
    k: int,
) -> None:
    """Make layer `k` from an RGBA picture, along a chain whose last channel is its weight.

    `wanted` is the hole and a rim of seen pixels, on which the layer is matched to the exposure
    of `target`.
    """
    live = np.zeros(chain.shape[:2], np.bool_)
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            if chain[i, j, 3] > 0:
                live[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2] = True
    offset = pixel(0, 0, 0, 20)
    for y in range(wanted.shape[0]):
        row = layers[y]
        for x in range(wanted.shape[1]):
            if not (wanted[y, x] and live[y // STRIDE, x // STRIDE]):
                continue
            link = at_pixel(chain, y, x)
            if lane(link, 3) <= 0:
                continue
            sample = _sample(colour, y + corner[1] + lane(link, 1), x + corner[0] + lane(link, 0))
            cover = lane(sample, 3)
            if cover > 0.5:
                sample = sample / cover
                store(row, x, k, sample * pixel(1, 1, 1, lane(link, 3) * cover * cover))
                if target[y, x, 3] > 0:
                    error = load_pixel(target, y, x) - sample
                    offset = offset + _opaque(error) / (1 + total(error * error) / 1000)
    offset = offset * pixel(1, 1, 1, 0) / lane(offset, 3)
    for y in range(wanted.shape[0]):
        row = layers[y]
        for x in range(wanted.shape[1]):
            if wanted[y, x] and live[y // STRIDE, x // STRIDE] and row[x, k, 3] > 0:
                accumulate(row, x, k, offset)


@kernel
def share_out(
    layers: Floats, says: Floats, wanted: Mask, tolerance: float
) -> tuple[Floats, Floats, Array]:
    """Turn weights into shares, outvoting layers that disagree. Weak ones sum to less than 1.

    `says` is (K, h, w) over the patches: each layer's weight in that vote. `tolerance` is the
    squared difference in colour at which a layer keeps a quarter of its weight.

    Returns:
        For each pixel: the sum of its shares, its layers' variance in colour, and its top layer.
    """
    trust, dissent = np.zeros(wanted.shape, np.float32), np.zeros(wanted.shape, np.float32)
    leader = np.zeros(wanted.shape, np.uint8)
    for y in range(wanted.shape[0]):
        row = layers[y]
        for x in range(wanted.shape[1]):
            if not wanted[y, x]:
                continue
            mean, support = pixel(0, 0, 0, 0), np.float32(0)
            for k in range(row.shape[1]):
                weight = row[x, k, 3]
                if weight > 1e-6:
                    support += weight
                    row[x, k, 3] = weight**2
                    say = says[k, y // STRIDE, x // STRIDE] + 1e-3 * weight
                    mean = mean + _opaque(load_pixel(row, x, k)) * say
                else:
                    row[x, k, 3] = 0
            if support == 0:
                continue
            votes, weights, mean = np.float32(0), np.float32(0), mean / lane(mean, 3)
            for k in range(row.shape[1]):
                if row[x, k, 3] > 0:
                    error = _opaque(load_pixel(row, x, k)) - mean
                    dissent[y, x] += total(error * error) * row[x, k, 3]
                    weights += row[x, k, 3]
                    row[x, k, 3] /= (1 + total(error * error) / tolerance) ** 2
                    votes += row[x, k, 3]
                    if row[x, k, 3] > row[x, leader[y, x], 3]:
                        leader[y, x] = k
            dissent[y, x] /= weights
            trust[y, x] = support / (support + 0.0027)
            for k in range(row.shape[1]):
                row[x, k, 3] *= trust[y, x] / votes
    return trust, dissent, leader


@kernel
def lean_on(layers: Floats, k: int, share: float) -> None:
    """Give layer `k`, where it has anything, this part of the others' shares."""
    for row in layers:
        for x in range(len(row)):
            if row[x, k, 3] > 0:
                part, others = share * min(row[x, k, 3], 1), 0.0
                row[x, k, 3] = 0
                for other in range(row.shape[1]):
                    others += row[x, other, 3]
                    row[x, other, 3] *= 1 - part
                row[x, k, 3] = part * others


def merge(target: Floats, layers: Floats, *, shadows: bool) -> Floats:
    """`target` filled where its alpha is 0. Where the shares sum below 1, so does the detail.

    With `shadows`, a rim that is darker than the layers is kept from bleeding in.
    """
    values, anchors, links, steps = _equations(target, target[..., 3] == 0, layers, shadows)
    return solve(values, anchors, links[0], links[1], steps[0], steps[1], 0.3)


@kernel
def _equations(
    target: Floats, hole: Mask, layers: Floats, shadows: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    height, width, count = layers.shape[:3]
    values, steps = target.copy(), np.zeros((2, height, width, 4), np.float32)
    anchors = np.full((height, width), np.inf, np.float32)
    links = np.ones((2, height, width), np.float32)
    flat, rgb = layers.reshape(height * width, count, 4), pixel(1, 1, 1, 0)
    for y in range(height):
        for x in range(width):
            here = y * width + x
            if hole[y, x]:
                mean = pixel(0, 0, 0, 0)
                for k in range(count):
                    mean = mean + _opaque(load_pixel(flat, here, k)) * flat[here, k, 3]
                store(values, y, x, mean * rgb / (lane(mean, 3) + 1e-20))
                anchors[y, x] = 0.0015 * lane(mean, 3) ** 2 + 1e-9
            for axis in range(2):
                i, j = y + axis, x + 1 - axis
                if i == height or j == width or not (hole[y, x] or hole[i, j]):
                    continue
                there, step, shares = i * width + j, pixel(0, 0, 0, 1e-9), pixel(0, 0, 0, 0)
                for k in range(count):
                    one, other = load_pixel(flat, here, k), load_pixel(flat, there, k)
                    step = step + _opaque(other - one) * min(lane(one, 3), lane(other, 3))
                    shares = shares + pixel(lane(one, 3), lane(other, 3), 0, 0)
                trust = min(lane(shares, 0), lane(shares, 1))
                store(steps[axis], y, x, step * rgb * (trust / lane(step, 3)))
                if not (hole[y, x] and hole[i, j]):
                    rim_y, rim_x = (i, j) if hole[y, x] else (y, x)
                    links[axis, y, x] = _grip(
                        load_pixel(target, rim_y, rim_x), flat, rim_y * width + rim_x, shadows
                    )
    return values * np.array([1, 1, 1, 0], np.float32), anchors, links, steps


@inline
def _grip(seen: Vector, layers: Floats, at: int, shadows: bool) -> float:
    """How firmly to join a rim pixel: one unlike the layers is a shadow or a halo."""
    miss = pixel(0, 0, 0, 0)
    for k in range(layers.shape[1]):
        miss = miss + (_opaque(load_pixel(layers, at, k)) - seen) * layers[at, k, 3]
    darker = shadows and min(lane(miss, 0), lane(miss, 1), lane(miss, 2)) > 0
    doubt = 1 + total(miss * miss) / 5000
    # The floor keeps a hole that has no other anchor from floating free.
    return float(max(1 / (doubt**6 if darker else doubt), 1e-4))
