"""The chance that a filled pixel is right: that its error is under 10% of white.

That chance is 1 / (1 + odds), and the odds are a weighted sum of terms. A displaced pixel is wrong
only where the picture has contrast, so those two multiply. `benchmarks/fit_confidence.py` fits
the weights through the same two functions that the kernel calls.
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import downsample, upsample
from outframe.common.jit import inline, kernel
from outframe.common.simd import lane, load_pixel, store
from outframe.engines.recall.geometry.blending import (
    COLOUR_VARIANCE,
    POSITION_VARIANCE,
    SEAM_MISFIT,
    Blend,
    sample_cells,
)
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.parameters import PARAMETERS, InventedOdds, RecalledOdds

_P, _CELL = PARAMETERS.confidence, PARAMETERS.blending.cell
CONFIDENCE = 3  # a rated picture has RGB from 0 to 255, and then this
_NEAR, _FAR = 0, 1


class ErrorCues(NamedTuple):
    """What the odds depend on: numbers in a kernel, or else arrays of them."""

    position_variance: float  # this and the next two are `Blend.uncertainty`
    colour_variance: float
    seam_misfit: float
    near_contrast: float  # the variance of grey levels near by
    far_contrast: float  # and further around


@inline
def recalled_odds(weights: RecalledOdds, cues: ErrorCues) -> float:
    displaced = cues.position_variance / (cues.position_variance + _P.half_displaced)
    if_displaced = (
        weights.displaced
        + weights.near_contrast * cues.near_contrast
        + weights.far_contrast * cues.far_contrast
    )
    return (
        weights.base
        + displaced * if_displaced
        + weights.colour_variance * cues.colour_variance
        + weights.seam_misfit * cues.seam_misfit
    )


@inline
def invented_odds(weights: InventedOdds, cues: ErrorCues) -> float:
    return (
        weights.base
        + weights.near_contrast * cues.near_contrast
        + weights.far_contrast * cues.far_contrast
    )


def rate(grid: WorkingGrid, blend: Blend) -> Floats:
    """(H, W, 4): the blend's colours and their confidence. Only the grid's wanted part is set."""
    return _rate(blend, _contrasts(blend.picture), grid.wanted)


def error_cues(blend: Blend) -> Floats:
    """(H, W, 5): the `ErrorCues` of each pixel of the working grid, for fitting."""
    contrasts = upsample(_contrasts(blend.picture), _CELL, blend.sharpness.shape)
    uncertainty = blend.uncertainty[..., [POSITION_VARIANCE, COLOUR_VARIANCE, SEAM_MISFIT]]
    return np.dstack([uncertainty, contrasts[..., [_NEAR, _FAR]]])


def _contrasts(picture: Floats) -> Floats:
    """By cell, the near and the far contrast, repeated to make four channels."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY)
    mean, square = downsample(grey, _CELL), downsample(grey * grey, _CELL)
    near, far = (
        np.maximum(cv2.blur(square, (size, size)) - cv2.blur(mean, (size, size)) ** 2, 0)
        for size in (_P.near_size, _P.far_size)
    )
    return np.asarray(cv2.merge([near, far, near, far]))


@kernel
def _rate(blend: Blend, contrasts: Floats, wanted: Mask) -> Floats:
    picture, _, uncertainty = blend
    rated = np.empty_like(picture)
    for y in range(picture.shape[0]):
        for x in range(picture.shape[1]):
            if not wanted[y, x]:
                continue
            contrast = sample_cells(contrasts, y, x)
            cues = ErrorCues(
                uncertainty[y, x, POSITION_VARIANCE],
                uncertainty[y, x, COLOUR_VARIANCE],
                uncertainty[y, x, SEAM_MISFIT],
                lane(contrast, _NEAR),
                lane(contrast, _FAR),
            )
            store(rated, y, x, load_pixel(picture, y, x))
            if cues.position_variance > 0:
                rated[y, x, CONFIDENCE] = 1 / (1 + recalled_odds(_P.recalled, cues))
            else:
                rated[y, x, CONFIDENCE] = _P.invented_share / (1 + invented_odds(_P.invented, cues))
    return rated
