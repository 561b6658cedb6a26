"""Optical flow that ignores missing pixels.

Coarse-to-fine inverse search over 8x8 patches (Kroeger et al., "Fast Optical Flow using Dense
Inverse Search", 2016). Unlike OpenCV's, it leaves NaN pixels out of every sum, so a hole does not
drag the flow, and it reports how well each patch is pinned down.

Grey levels run from 0 to 255. Flow is (dx, dy) from target to source: target[p] = source[p + flow].
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import remap, upsample
from outframe.common.jit import inline, kernel
from outframe.common.parallel import parallel_bands
from outframe.common.simd import (
    ALPHA,
    PATCH,
    Vector,
    lane,
    load_patch,
    load_pixel,
    pixel,
    sample_patch,
    store,
    total,
    where_known,
)
from outframe.motion.parameters import FLOW as _P

STRIDE = 4  # patch (i, j) is centred on the STRIDE x STRIDE block (i, j)
DX, DY = 0, 1  # the first two channels of any flow
REMATCH_MISFIT, REMATCH_CERTAINTY = 2, 3  # the other two of what `rematch` returns
# The channels of `Matches.information`: the flow's inverse covariance in 1 / px^2, and the relative
# misfit, which is near 0 for a good match and 1 or more for none.
INFO_XX, INFO_XY, INFO_YY, INFO_MISFIT = range(4)
_ERROR = 3  # of a patch's moments: the mean squared error, after the gradients' xx, xy and yy
_PAD = 10  # pixels of NaN around each level, so that no patch needs a bounds check
_CORNER = _PAD - (PATCH - STRIDE) // 2  # where patch (0, 0) starts in a level


class Matches(NamedTuple):
    """One match for each patch."""

    flow: Floats  # (h, w, 2): DX and DY in pixels
    information: Floats  # (h, w, 4): the INFO_ channels
    contrast: Floats  # (h, w): the patch's variance, or 0 if it has too few pixels

    @property
    def agreement(self) -> float:
        """The share of textured patches that found their match; 0 if there are none."""
        misfits = self.information[..., INFO_MISFIT][self.contrast > _P.textured]
        return int(np.count_nonzero(misfits < _P.matched_misfit)) / (
            misfits.size + _P.unmatched_prior
        )


def pyramid(grey: Floats, most: int = 99) -> list[Floats]:
    """Ever halved copies of a grey image, finest first, each inside a border of NaN."""
    levels = [cv2.copyMakeBorder(grey, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_CONSTANT, None, np.nan)]
    while len(levels) < most and min(levels[-1].shape) - 2 * _PAD >= 2 * _P.coarsest_side:
        levels.append(_halve(levels[-1]))
    return levels


def levelled_pyramid(colour: Floats) -> tuple[list[Floats], float]:
    """The grey pyramid of an RGBA picture (all 0 where missing), and the gain that it was given.

    Every picture is brought to one brightness, so that night and day are matched alike.
    """
    grey, cover = cv2.cvtColor(colour, cv2.COLOR_RGBA2GRAY), cv2.extractChannel(colour, ALPHA)
    gain = _P.brightness / (cv2.norm(grey) / (cv2.norm(cover) + 1) + 1e-3)
    with np.errstate(invalid="ignore"):
        return pyramid(grey * np.float32(gain) / cover), gain


def unpadded(level: Floats) -> Floats:
    """The picture in one level of a pyramid."""
    return level[_PAD:-_PAD, _PAD:-_PAD]


def warped(level: Floats, where: Floats) -> Floats:
    """A level's picture at (h, w, 2) positions; NaN beyond it."""
    return remap(level, where + np.float32(_PAD))


def match(
    targets: list[Floats], sources: list[Floats], *, reach: int = 0, bands: int = 1
) -> Matches:
    """Match two pyramids from their coarsest level down to their first.

    At the coarsest, every whole shift of up to `reach` pixels is tried. So many `bands` of
    rows are matched side by side, and pass nothing to each other within a level.
    """
    flow: Floats = np.zeros((1, 1, 2), np.float32)
    for target, source in zip(targets[::-1], sources[::-1], strict=True):
        rows, columns = (-(-side // STRIDE) for side in unpadded(target).shape)
        smooth = cv2.merge([cv2.medianBlur(plane, 3) for plane in cv2.split(2 * flow)])
        guesses = upsample(smooth, 2, (rows, columns))
        blank = np.zeros((rows, columns, 4), np.float32), np.zeros((rows, columns), np.float32)
        matches = Matches(guesses.copy(), *blank)
        parallel_bands(_search, rows, bands, target, source, guesses, reach, matches)
        flow, reach = matches.flow, 0
    return matches


def densify(target: Floats, source: Floats, matches: Matches) -> Floats:
    """(H, W, 2) flow: each pixel follows those of its patches that explain it best."""
    sums = np.zeros((3, *target.shape), np.float32)
    _sum_patches(target, source, matches.flow, sums[0], sums[1], sums[2])
    x, y, weight = (unpadded(plane) for plane in sums)
    return cv2.merge([x / weight, y / weight])


@kernel
def _halve(level: Floats) -> Floats:
    """The next level: a (1, 3, 3, 1) binomial filter over the known pixels."""
    height, width = (level.shape[0] - 2 * _PAD + 1) // 2, (level.shape[1] - 2 * _PAD + 1) // 2
    half = np.full((height + 2 * _PAD, width + 2 * _PAD), np.nan, np.float32)
    sums, weights = np.empty(level.shape[1], np.float32), np.empty(level.shape[1], np.float32)
    one, three, zero = np.float32(1), np.float32(3), np.float32(0)
    for y in range(height):
        top = 2 * y + _PAD - 1
        for x in range(level.shape[1]):
            value, weight = zero, zero
            for tap in range(4):
                sample, share = level[top + tap, x], (one if tap == 0 or tap == 3 else three)
                value += share * sample if sample == sample else zero
                weight += share if sample == sample else zero
            sums[x], weights[x] = value, weight
        for x in range(width):
            at = 2 * x + _PAD
            value = sums[at - 1] + three * (sums[at] + sums[at + 1]) + sums[at + 2]
            weight = weights[at - 1] + three * (weights[at] + weights[at + 1]) + weights[at + 2]
            if weight > _P.least_cover:
                half[y + _PAD, x + _PAD] = value / weight
    return half


@inline
def _misfit(
    template: Vector, source: Floats, y: float, x: float, count: float, lost: float
) -> float:
    """Summed squared difference, less most of its mean; each pixel without a match costs `lost`."""
    difference = sample_patch(source, y, x) - template
    shared = total(where_known(difference, 1.0))
    difference = where_known(difference, difference)
    offset = total(difference)
    squares = total(difference * difference) - _P.mean_ignored * offset * offset / (shared + 1e-3)
    return float(squares + (count - shared) * lost)


@inline
def _refine(
    target: Floats, source: Floats, top: int, left: int, start: Vector, guess: Vector
) -> tuple[Vector, Vector]:
    """Inverse-compositional Gauss-Newton steps from the shift `start`, with `guess` as a prior.

    See Baker and Matthews, "Lucas-Kanade 20 Years On: A Unifying Framework" (2004).

    Returns:
        The shift, and the moments, which are all 0 if too little of the patch has a match.
    """
    across = (load_patch(target, top, left + 1) - load_patch(target, top, left - 1)) * 0.5
    down = (load_patch(target, top + 1, left) - load_patch(target, top - 1, left)) * 0.5
    template = load_patch(target, top, left) + (across + down) * 0.0  # NaN without a gradient
    shift = start
    for _ in range(_P.steps):
        difference = sample_patch(source, top + lane(shift, DY), left + lane(shift, DX)) - template
        shared = total(where_known(difference, 1.0)) + 1e-3
        gx, gy = where_known(difference, across), where_known(difference, down)
        difference = where_known(difference, difference)
        sum_x, sum_y, offset = total(gx), total(gy), total(difference)
        share = _P.mean_ignored / shared
        xx = total(gx * gx) - sum_x * sum_x * share
        xy = total(gx * gy) - sum_x * sum_y * share
        yy = total(gy * gy) - sum_y * sum_y * share
        misfit = (total(difference * difference) - offset * offset * share) / shared
        prior = _P.prior_weight + _P.prior_per_misfit * misfit
        pull_x = total(gx * difference) - sum_x * offset * share + prior * lane(shift - guess, DX)
        pull_y = total(gy * difference) - sum_y * offset * share + prior * lane(shift - guess, DY)
        move = pixel((yy + prior) * pull_x - xy * pull_y, (xx + prior) * pull_y - xy * pull_x, 0, 0)
        move = move / ((xx + prior) * (yy + prior) - xy * xy)
        shift = shift - move
        if _length(move) < _P.converged:
            break
    moments = pixel(xx, xy, yy, misfit) if shared > _P.fewest_shared else pixel(0, 0, 0, 0)
    return (shift if _length(shift - start) < _P.diverged else start), moments


@inline
def _length(shift: Vector) -> float:
    return float(abs(lane(shift, DX)) + abs(lane(shift, DY)))


@inline
def _shift_at(flow: Floats, i: int, j: int) -> Vector:
    j = min(max(j, 0), flow.shape[1] - 1)
    return pixel(flow[i, j, DX], flow[i, j, DY], 0, 0)


@kernel
def _search(
    start: int,
    stop: int,
    target: Floats,
    source: Floats,
    guesses: Floats,
    reach: int,
    matches: Matches,
) -> None:
    """Improve some rows of `matches` in two sweeps, the second from the last patch back."""
    flow = matches.flow
    rows, columns = stop - start, flow.shape[1]
    side = 2 * reach + 1
    for n in range(2 * rows * columns):
        step = 1 if n < rows * columns else -1
        i, j = divmod(n if step > 0 else 2 * rows * columns - 1 - n, columns)
        i += start
        top, left = i * STRIDE + _CORNER, j * STRIDE + _CORNER
        template = load_patch(target, top, left)
        count = total(where_known(template, 1.0))
        if count < _P.fewest_searched:
            continue
        matches.contrast[i, j] = contrast = _contrast(template, count)
        guess, lost = _shift_at(guesses, i, j), _P.noise + _P.unmatched_cost * contrast

        # Its own answer so far, two neighbours', no motion, and then every shift in reach.
        least, best = np.inf, guess
        for option in range(3 if step < 0 else 4 + (side * side if reach else 0)):
            shift = pixel(0, 0, 0, 0)
            if option < 3:
                row = min(max(i - step * (option == 1), start), stop - 1)
                shift = _shift_at(flow, row, j - step * (option == 2))
            elif option > 3:
                shift = pixel((option - 4) % side - reach, (option - 4) // side - reach, 0, 0)
            if option == 0 or _length(shift - best) > _P.distinct_candidate:
                y, x = top + lane(shift, DY), left + lane(shift, DX)
                cost = _misfit(template, source, y, x, count, lost)
                cost += _P.candidate_prior * _P.prior_weight * _length(shift - guess)
                if cost < least:
                    least, best = cost, shift

        best, moments = _refine(target, source, top, left, best, guess)
        flow[i, j, DX], flow[i, j, DY] = lane(best, DX), lane(best, DY)
        store(matches.information, i, j, _information(moments, contrast))


@inline
def _contrast(template: Vector, count: float) -> float:
    centred = where_known(template, template - total(where_known(template, template)) / count)
    return float(total(centred * centred) / count)


@inline
def _information(moments: Vector, contrast: float) -> Vector:
    misfit = lane(moments, _ERROR)
    relative = misfit / (_P.noise + _P.failed_misfit * contrast) if total(moments) else 1
    variance = _P.correlated_pixels * (misfit + _P.noise / 2)
    return moments * pixel(1, 1, 1, 0) / variance + pixel(0, 0, 0, relative)


@inline
def certainty(information: Vector) -> float:
    """One weight for a match, in 1 / px^2: high only if it is good and pinned down both ways."""
    xx, xy, yy = lane(information, INFO_XX), lane(information, INFO_XY), lane(information, INFO_YY)
    sharpness = (xx * yy - xy * xy) / (xx + yy + 1e-6) + _P.edge_certainty * (xx + yy)
    doubt = 1 + _P.misfit_penalty * lane(information, INFO_MISFIT) ** 2
    return float(min(sharpness, _P.most_certainty) / doubt)


@kernel
def certainties(matches: Matches) -> Floats:
    """(h, w): the `certainty` of each match."""
    found = np.empty_like(matches.contrast)
    for i in range(found.shape[0]):
        for j in range(found.shape[1]):
            found[i, j] = certainty(load_pixel(matches.information, i, j))
    return found


@inline
def rematch(
    targets: tuple[Floats, Floats],
    sources: tuple[Floats, Floats],
    corner: tuple[int, int],
    guesses: Floats,
    active: Mask,
    first_row: int,
    first_column: int,
    found: Floats,
) -> None:
    """Correct the (h, w, 4) guesses of a box's `active` patches, on two levels of each pyramid.

    Args:
        corner: The box's (left, top) in pixels.
        found: Covers an even number of its rows and columns, from the first ones on. It gets the
            change in `DX` and `DY`; `REMATCH_MISFIT`, the mean squared error, which is negative
            where there was too little to compare; and `REMATCH_CERTAINTY`.
    """
    for i in range(found.shape[0]):
        for j in range(found.shape[1]):
            store(found, i, j, pixel(0, 0, -1, 0))
    for row in range(first_row, first_row + found.shape[0], 2):
        for column in range(first_column, first_column + found.shape[1], 2):
            rough, tried = pixel(0, 0, 0, 0), False
            for n in range(2):  # patches overlap, so every other one will do
                i, j = row + n, column + n
                if not active[i, j]:
                    continue
                top, left = corner[1] + i * STRIDE + _CORNER, corner[0] + j * STRIDE + _CORNER
                template = load_patch(targets[0], top, left)
                count = total(where_known(template, 1.0))
                if count < _P.fewest_rematched:
                    continue
                guess, contrast = _shift_at(guesses, i, j), _contrast(template, count)
                if not tried:
                    y, x = (corner[1] + row * STRIDE) // 2, (corner[0] + column * STRIDE) // 2
                    half = guess * 0.5
                    rough = _refine(targets[1], sources[1], y + _CORNER, x + _CORNER, half, half)[0]
                    rough, tried = rough * 2 - guess, True
                start, lost = guess, _P.noise + _P.unmatched_cost * contrast
                if _length(rough) > _P.distinct_correction:
                    y0, x0 = top + lane(guess, DY), left + lane(guess, DX)
                    y1, x1 = y0 + lane(rough, DY), x0 + lane(rough, DX)
                    corrected = _misfit(template, sources[0], y1, x1, count, lost)
                    if corrected < _misfit(template, sources[0], y0, x0, count, lost):
                        start = guess + rough
                best, moments = _refine(targets[0], sources[0], top, left, start, start)
                if total(moments):
                    sure = certainty(_information(moments, contrast))
                    match = best - guess + pixel(0, 0, max(lane(moments, _ERROR), 0), sure)
                    store(found, i - first_row, j - first_column, match)


@kernel
def _sum_patches(
    target: Floats, source: Floats, flow: Floats, sum_x: Floats, sum_y: Floats, sum_weight: Floats
) -> None:
    """Add each patch's flow to its pixels, weighted by how well it explains each."""
    for i in range(flow.shape[0]):
        for j in range(flow.shape[1]):
            top, left = i * STRIDE + _CORNER, j * STRIDE + _CORNER
            u, v = flow[i, j, DX], flow[i, j, DY]
            difference = sample_patch(source, top + v, left + u) - load_patch(target, top, left)
            fit = 1.0 / (difference * difference + _P.densify_noise)
            weight = where_known(difference, fit) + _P.densify_floor
            store(sum_x, top, left, load_patch(sum_x, top, left) + weight * u)
            store(sum_y, top, left, load_patch(sum_y, top, left) + weight * v)
            store(sum_weight, top, left, load_patch(sum_weight, top, left) + weight)
