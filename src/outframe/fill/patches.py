"""Covering a hole with patches from elsewhere in the picture, at one scale.

A search on a grid of overlapping 8x8 patches (Barnes et al., "PatchMatch: A Randomized
Correspondence Algorithm for Structural Image Editing", 2009). It runs from the rim inward, so that
each patch continues what is already decided. It compares texture energy as well as colour (Newson
et al., "Video Inpainting of Complex Scenes", 2014), without which flat patches would win.
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    PATCH,
    WEIGHT,
    accumulate,
    lane,
    load_patch,
    load_pixel,
    pixel,
    store,
    total,
    where_known,
)
from outframe.fill.parameters import PATCHES as _P

_STRIDE = 4  # patch (i, j) is centred on the _STRIDE x _STRIDE block (i, j)
_OVERHANG = (PATCH - _STRIDE) // 2
_WINDOW = np.outer(*np.array([_P.taper] * 2, np.float32))
# Brightness, and two differences of colour.
_OPPONENT = np.array([[0.3, 0.59, 0.11], [0.7, -0.59, -0.11], [-0.3, -0.59, 0.89]], np.float32)
_DY, _DX = 0, 1  # of a patch's offset to its source
# Candidates: the offsets of the nearest coarser patches, of those around, and 3x3 about the best.
_INHERITED, _NEIGHBOURS, _NUDGES = 4, 8, 9


class Scale(NamedTuple):
    """The picture at one size."""

    picture: Floats  # (h, w, 4): RGB and texture energy; in the hole, a smooth estimate of both
    hole: Mask
    sources: Mask


class _Planes(NamedTuple):
    """What the search compares, padded so that patch (i, j) starts at _STRIDE * (i, j)."""

    decided: Floats  # brightness, NaN until decided, inside a further border one patch wide
    coarser: Floats  # (3, h, w) the coarser scale's result, upsampled, in opponent colours
    means: Floats  # (h, w, 4) weighted means of the patch that starts here
    pull: Floats  # for each patch (i, j), the weight of a pixel of `coarser`
    usable: Mask  # whether the patch that starts here may be copied


def whole_patches(sources: Mask) -> Mask:
    """Where a patch that lies wholly in `sources` starts."""
    square = np.ones((PATCH, PATCH), np.uint8)
    return cv2.erode(sources.view(np.uint8), square, None, (0, 0), 1, cv2.BORDER_CONSTANT, (0,)) > 0


def cover(
    scale: Scale, coarser: Floats, inherited: Array | None, effort: int
) -> tuple[Floats, Array]:
    """Choose a source for every patch that touches the hole. `scale` must hold a whole patch.

    Args:
        scale: The picture.
        coarser: (h, w, 3) the result so far, without this scale's detail.
        inherited: The offsets from the scale of half this size.
        effort: How many random sources each patch tries.

    Returns:
        (h, w, 4) RGB times its weight, and that weight, which is positive in the hole and a
        little past it; and each patch's (dy, dx) to its source.
    """
    height, width = scale.hole.shape
    rows, columns = -(-height // _STRIDE), -(-width // _STRIDE)
    border = (_OVERHANG, PATCH, _OVERHANG, PATCH)
    picture = cv2.copyMakeBorder(scale.picture, *border, cv2.BORDER_REFLECT)
    hole, sources = (
        cv2.copyMakeBorder(mask.view(np.uint8), *border, cv2.BORDER_CONSTANT, value=(0,))
        for mask in (scale.hole, scale.sources)
    )
    soft = cv2.copyMakeBorder(cv2.transform(coarser, _OPPONENT), *border, cv2.BORDER_REFLECT)
    brightness = cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY)
    decided = np.full_like(brightness, np.nan)
    inner = np.s_[_OVERHANG:-PATCH, _OVERHANG:-PATCH]
    np.copyto(decided[inner], brightness[inner], where=~scale.hole)
    weights = np.diag(np.sqrt([_P.guide / 3] * 3 + [_P.energy]))
    means = cv2.transform(cv2.blur(picture, (PATCH, PATCH), anchor=(0, 0)), weights)
    decided = cv2.copyMakeBorder(decided, *(PATCH, PATCH) * 2, cv2.BORDER_CONSTANT, None, np.nan)

    corners = np.s_[: rows * _STRIDE : _STRIDE, : columns * _STRIDE : _STRIDE]
    cells = np.argwhere(~whole_patches(hole == 0)[corners])
    undecided = np.isnan(decided[PATCH:-PATCH, PATCH:-PATCH])
    inward = cv2.distanceTransform(undecided.view(np.uint8), cv2.DIST_L2, 3)
    depth = cv2.blur(inward, (PATCH, PATCH), anchor=(0, 0))[corners]
    cells = cells[np.argsort(depth[tuple(cells.T)], kind="stable")]
    pull = _P.coarser * (1 + (np.minimum(depth, _P.farthest) / _P.far) ** 2)
    planes = _Planes(decided, np.stack(cv2.split(soft)), means, pull, whole_patches(sources > 0))
    offsets = np.zeros((rows, columns, 2), np.int32)  # (0, 0) is never usable: it means none
    parents = np.zeros((1, 1, 2), np.int32) if inherited is None else inherited
    _search(planes, cells, parents, np.flatnonzero(planes.usable), effort, offsets)
    sums = np.zeros_like(picture)
    _paste(picture, cells, offsets, _WINDOW, sums)
    return sums[inner], offsets


@inline
def _cost(planes: _Planes, top: int, left: int, y: int, x: int, limit: float) -> float:
    """How badly the patch at (y, x) fits at (top, left). Past `limit`, the sum is cut short."""
    apart = load_pixel(planes.means, y, x) - load_pixel(planes.means, top, left)
    cost = total(apart * apart)
    if cost < limit:
        cost += _misfit(planes.decided, top + PATCH, left + PATCH, y + PATCH, x + PATCH)
    for channel in range(3):
        if cost < limit:
            plane = planes.coarser[channel]
            error = load_patch(plane, y, x) - load_patch(plane, top, left)
            cost += planes.pull[top // _STRIDE, left // _STRIDE] * total(error * error)
    for around in range(9):
        if cost < limit and around != 4:
            down, across = around // 3 * PATCH, around % 3 * PATCH
            misfit = _misfit(planes.decided, top + down, left + across, y + down, x + across)
            cost += _P.context * misfit
    return float(cost)


@inline
def _misfit(decided: Floats, top: int, left: int, y: int, x: int) -> float:
    """The squared difference of two patches, scaled to all that is decided of the first."""
    target = load_patch(decided, top, left)
    error = load_patch(decided, y, x) - target
    shared = total(where_known(error, 1.0)) + 1e-3
    error = where_known(error, error)
    squares = total(error * error) - _P.mean_ignored * total(error) ** 2 / shared
    return float(squares * total(where_known(target, 1.0)) / shared)


@inline
def _offset_at(offsets: Array, i: int, j: int) -> tuple[int, int]:
    i, j = min(max(i, 0), offsets.shape[0] - 1), min(max(j, 0), offsets.shape[1] - 1)
    return int(offsets[i, j, _DY]), int(offsets[i, j, _DX])


@kernel
def _search(
    planes: _Planes, cells: Array, parents: Array, starts: Array, effort: int, offsets: Array
) -> None:
    """Set the `offsets` of the (n, 2) `cells` in turn. `starts` are flat indices of sources."""
    height, width = planes.usable.shape
    neighbours = _INHERITED + _NEIGHBOURS
    borrowed = neighbours + _P.borrowed
    anywhere = borrowed + _P.anywhere
    state = 1  # of a linear congruential generator, so that the result is always the same
    for n in range(len(cells)):
        i, j = cells[n, 0], cells[n, 1]
        top, left = i * _STRIDE, j * _STRIDE
        least, best_y, best_x = np.inf, starts[0] // width - top, starts[0] % width - left
        for option in range(anywhere + effort + _NUDGES):
            state = state * 6364136223846793005 + 1442695040888963407
            first, second = (state >> 44) & 0xFFFFF, (state >> 24) & 0xFFFFF  # 20 random bits each
            factor = 1.0
            if option < _INHERITED:
                dy, dx = _offset_at(
                    parents, (i - 1 + option // 2 * 2) >> 1, (j - 1 + option % 2 * 2) >> 1
                )
                dy, dx = 2 * dy, 2 * dx
            elif option < neighbours:
                around = (option - _INHERITED + 5) % 9
                dy, dx = _offset_at(offsets, i - 1 + around // 3, j - 1 + around % 3)
                factor = _P.coherent
            elif option < borrowed:
                other = first * n >> 20
                dy, dx = _offset_at(offsets, cells[other, 0], cells[other, 1])
            elif option < anywhere:
                y, x = divmod(starts[first * len(starts) >> 20], width)
                dy, dx = y - top, x - left
            elif option < anywhere + effort:
                reach = _P.least_reach << (option >> 1 & 3)
                dy = (first * (2 * reach + 1) >> 20) - reach
                dx = (second * (2 * reach + 1) >> 20) - reach
                dy, dx = (dy + best_y, dx + best_x) if option & 1 else (2 * dy, 2 * dx)
            else:
                around = option - anywhere - effort
                dy, dx = best_y - 1 + around // 3, best_x - 1 + around % 3
            y, x = top + dy, left + dx
            if 0 <= y < height and 0 <= x < width and planes.usable[y, x]:
                factor *= 1 + _P.distance * (abs(dy) + abs(dx))
                cost = factor * _cost(planes, top, left, y, x, least / factor)
                if cost < least:
                    least, best_y, best_x = cost, dy, dx
        offsets[i, j, _DY], offsets[i, j, _DX] = best_y, best_x
        top, left = top + PATCH, left + PATCH
        held = load_patch(planes.decided, top, left)
        copied = load_patch(planes.decided, top + best_y, left + best_x)
        store(planes.decided, top, left, copied + where_known(held, held - copied))


@kernel
def _paste(picture: Floats, cells: Array, offsets: Array, window: Floats, sums: Floats) -> None:
    """Add each patch to `sums`, tinted to meet those that are already there."""
    colour_only, one = pixel(1, 1, 1, 0), pixel(0, 0, 0, 1)
    for n in range(len(cells)):
        i, j = cells[n, 0], cells[n, 1]
        top, left, dy, dx = i * _STRIDE, j * _STRIDE, offsets[i, j, _DY], offsets[i, j, _DX]
        step = one * _P.tint_prior
        for y in range(top, top + PATCH):
            for x in range(left, left + PATCH):
                held, copied = load_pixel(sums, y, x), load_pixel(picture, y + dy, x + dx)
                difference = held - copied * colour_only * lane(held, WEIGHT)
                step = step + difference * window[y - top, x - left]
        tint = step * colour_only * (_P.tint / lane(step, WEIGHT)) + one
        for y in range(top, top + PATCH):
            for x in range(left, left + PATCH):
                copied = load_pixel(picture, y + dy, x + dx) * colour_only + tint
                accumulate(sums, y, x, copied * window[y - top, x - left])
