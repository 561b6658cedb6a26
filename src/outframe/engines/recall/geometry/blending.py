"""From the votes of past frames to one working picture, and how far to trust each pixel of it."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import downsample
from outframe.common.jit import inline, kernel
from outframe.common.simd import (
    Vector,
    accumulate,
    lane,
    load_pixel,
    pixel,
    sample_pixel,
    store,
    total,
)
from outframe.engines.recall.geometry.grid import Layout
from outframe.engines.recall.geometry.splatting import Votes
from outframe.fill.isophotes import continue_edges
from outframe.fill.pyramid import push_pull

_CELL = 4  # the seam and the contrast are measured in cells of this many pixels a side
_SEEN_WEIGHT = 32  # of a seen pixel, in `push_pull`
_SURE_VARIANCE = 80  # a position less certain than this is blurred
_VAGUE_VARIANCE = 700  # beyond this, ever more so
_LOST_VARIANCE = 3000  # and beyond this it only tints a guess, and counts as invented


class Fused(NamedTuple):
    picture: Floats  # (H, W, 4): RGB from 0 to 255, then confidence
    sharpness: Floats  # (H, W): the share of the leading vote's fine detail to keep; 0 = invented


def fuse(layout: Layout, colour: Floats, votes: Votes) -> Fused:
    present = np.zeros_like(votes.colour)
    present[layout.window] = colour
    seam = _seam(votes.colour, present)
    sharpness = np.zeros(present.shape[:2], np.float32)
    doubts = np.zeros_like(present)
    _weigh(votes, seam, present, sharpness, doubts)
    picture = push_pull(present, partial(continue_edges, reach=8), continue_edges)
    _rate(doubts, _contrasts(picture), layout.wanted, picture)
    return Fused(picture, sharpness)


def _seam(recalled: Floats, present: Floats) -> Floats:
    """By coarse cell, the colour that memory lacks at the hole's edge, and its squared error."""
    errors, misfits = _seam_errors(recalled, present)
    errors[..., 3] += 0.0003  # far from the edge, the correction fades to nothing
    seam = push_pull(errors * 8)
    misfits = cv2.GaussianBlur(misfits, (0, 0), 2)
    seam[..., 3] = misfits[..., 0] / (misfits[..., 1] + 0.03)
    return seam


def _contrasts(picture: Floats) -> Floats:
    """By coarse cell, the variance of grey near by (channel 0) and further around (1)."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY)
    mean, square = downsample(grey, _CELL), downsample(grey * grey, _CELL)
    near, far = (
        np.maximum(cv2.blur(square, size) - cv2.blur(mean, size) ** 2, 0)
        for size in ((2, 2), (11, 11))
    )
    return np.dstack([near, far, near, far])


@kernel
def _rate(doubts: Floats, contrasts: Floats, wanted: Mask, picture: Floats) -> None:
    """Write confidence into the picture's last channel: the chance of an error under 10% of white.

    The odds of a larger error were fitted to real and rendered footage by maximum likelihood.
    """
    for y in range(picture.shape[0]):
        for x in range(picture.shape[1]):
            if not wanted[y, x]:
                continue
            contrast = _coarse_sample(contrasts, y, x)
            near, far = lane(contrast, 0), lane(contrast, 1)
            variance, dissent, misfit = doubts[y, x, 0], doubts[y, x, 1], doubts[y, x, 2]
            if variance > 0:
                slip = variance / (variance + 230)
                odds = 1e-3 + slip * (0.1 + 4.3e-3 * near + 3.2e-4 * far)
                picture[y, x, 3] = 1 / (1 + odds + 7.3e-4 * dissent + 1.7e-4 * misfit)
            else:  # halved, so that no threshold above 0.5 lets a guess through
                picture[y, x, 3] = 0.5 / (1.22 + 1.6e-3 * near + 3.5e-4 * far)


@inline
def _coarse_sample(cells: Floats, y: int, x: int) -> Vector:
    return sample_pixel(cells, (y + 0.5) / _CELL - 0.5, (x + 0.5) / _CELL - 0.5)


@kernel
def _seam_errors(recalled: Floats, present: Floats) -> tuple[Floats, Floats]:
    """Weighted sums, by coarse cell, of what memory gets wrong where the truth is in view."""
    height, width = present.shape[:2]
    errors = np.zeros((height // _CELL, width // _CELL, 4), np.float32)
    misfits = np.zeros((*errors.shape[:2], 2), np.float32)
    for y in range(height):
        for x in range(width):
            if recalled[y, x, 3] > 0 and present[y, x, 3] > 0:
                error = load_pixel(present, y, x) - load_pixel(recalled, y, x) / recalled[y, x, 3]
                weight = 1 / (_CELL**2 * (1 + total(error * error) / 6000))
                i, j = y // _CELL, x // _CELL
                accumulate(errors, i, j, (error + pixel(0, 0, 0, 1)) * weight)
                misfits[i, j, 0] += weight * total(error * error)
                misfits[i, j, 1] += weight
    return errors, misfits


@kernel
def _weigh(votes: Votes, seam: Floats, evidence: Floats, sharpness: Floats, doubts: Floats) -> None:
    """Turn `evidence` from the present frame alone into weighted colours for `push_pull`."""
    for y in range(evidence.shape[0]):
        for x in range(evidence.shape[1]):
            weight = votes.colour[y, x, 3]
            if evidence[y, x, 3] > 0:
                store(evidence, y, x, load_pixel(evidence, y, x) * _SEEN_WEIGHT)
            if weight > 0:
                colour = load_pixel(votes.colour, y, x) / weight
                moments = load_pixel(votes.moments, y, x) / weight
                dissent = max(lane(moments, 0) - total(colour * colour) + 1, 0.0)
                variance = lane(moments, 1) * 0.5 + 0.5 / votes.moments[y, x, 3] + 0.0003 * dissent
                error = _coarse_sample(seam, y, x)
                colour = colour + error * pixel(1, 1, 1, 0)
                variance *= 1 + 0.0003 * lane(error, 3)
                trust = _SURE_VARIANCE / variance / (1 + variance / _VAGUE_VARIANCE)
                if evidence[y, x, 3] == 0:
                    store(evidence, y, x, colour * trust)
                if variance < _LOST_VARIANCE:
                    store(doubts, y, x, pixel(variance, dissent, lane(error, 3), 1))
                    sharpness[y, x] = trust / (trust + 0.5)
