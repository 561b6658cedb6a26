"""The chance that a filled pixel is right: that its error is under 10% of white.

That chance is 1 / (1 + odds). A displaced pixel is wrong only where the picture has contrast, so
those two multiply. `benchmarks/fit_confidence.py` fits the weights through the same two functions
that the kernel calls. The odds that the world has changed are set by hand, as clips are too short
to show them.
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import downsample
from outframe.common.jit import inline, kernel
from outframe.common.parallel import parallel_for
from outframe.common.simd import lane, load_pixel, pixel, store, total
from outframe.engines.recall.ageing import CHANGE_RATE
from outframe.engines.recall.geometry.blending import (
    COLOUR_VARIANCE,
    GUESSED,
    POSITION_VARIANCE,
    Blend,
    sample_cells,
)
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.intrusions import CONTRADICTED, ENTERING
from outframe.engines.recall.geometry.parameters import PARAMETERS, InventedOdds, RecalledOdds
from outframe.engines.recall.geometry.rays import X, Y
from outframe.engines.recall.geometry.splatting import OBJECT_SPEED, SECONDS, WEIGHT, SplatBuffers

_P, _CELL = PARAMETERS.confidence, PARAMETERS.blending.cell
CONFIDENCE = 3  # a rated picture has RGB from 0 to 255, and then this
_NEAR, _FAR = 2, 3  # of `_Evidence.signs`, after the intrusions'


class ErrorCues(NamedTuple):
    """What the odds depend on: numbers in a kernel, or else arrays of them."""

    position_variance: float  # px^2, as a mean over the surroundings
    guessed: float  # the share of those that is invented
    distance: float  # px from the seen part
    contradicted: float  # this and the next are `Intrusions.signs`
    entering: float
    roughness: float  # from 0 to 1: the share of the next pixels that differ visibly
    slip: float  # likewise, of those where an error in depth would put it
    blurred_away: float  # the squared colour that blurring took off the splats
    colour_variance: float  # between its sources
    colour_variance_around: float
    near_contrast: float  # the variance of grey levels near by
    far_contrast: float  # and further around
    seconds: float  # since it was seen
    moving: float  # from 0 to 1, by its speed then


class _Evidence(NamedTuple):
    blend: Blend
    splats: SplatBuffers
    around: Floats  # by cell: the mean of `Blend.uncertainty`
    signs: Floats  # by cell: the intrusions', and the two contrasts
    outward: Floats
    corner: tuple[int, int]


@inline
def recalled_odds(weights: RecalledOdds, cues: ErrorCues) -> float:
    spread = 1 + weights.position_variance * cues.position_variance
    displaced: float = (
        np.sqrt(spread * (1 + weights.guessed * cues.guessed))
        * (1 + weights.distance * cues.distance)
        * (1 + weights.contradicted * cues.contradicted)
    )
    if_displaced = (
        weights.roughness * cues.roughness
        + weights.slip * cues.slip
        + weights.blurred_away * cues.blurred_away
        + weights.colour_variance * cues.colour_variance
        + weights.colour_variance_around * cues.colour_variance_around
        + weights.far_contrast * cues.far_contrast
    )
    changed = (
        CHANGE_RATE * cues.seconds
        + (_P.moving_odds + _P.swerve_rate * cues.seconds) * cues.moving
        + _P.entering_odds * cues.entering * cues.entering
    )
    return (
        weights.base + weights.surprise * cues.contradicted**2 + displaced * if_displaced + changed
    )


@inline
def invented_odds(weights: InventedOdds, cues: ErrorCues) -> float:
    return (
        weights.base
        + weights.near_contrast * cues.near_contrast
        + weights.far_contrast * cues.far_contrast
    )


def rate(grid: WorkingGrid, blend: Blend, splats: SplatBuffers) -> Floats:
    """(H, W, 4): the blend's colours and their confidence. Only the grid's sampled part is set."""
    rated = np.empty_like(blend.picture)
    parallel_for(_rate, len(rated), _evidence(grid, blend, splats), grid.sampled, rated)
    return rated


def error_cues(grid: WorkingGrid, blend: Blend, splats: SplatBuffers) -> Floats:
    """(H, W, n): the `ErrorCues` of each pixel of the working grid, for fitting."""
    cues = np.empty((*grid.seen.shape, len(ErrorCues._fields)), np.float32)
    _list_cues(_evidence(grid, blend, splats), cues)
    return cues


def _evidence(grid: WorkingGrid, blend: Blend, splats: SplatBuffers) -> _Evidence:
    grey, signs = cv2.cvtColor(blend.picture, cv2.COLOR_RGBA2GRAY), blend.signs.copy()
    mean, square = downsample(grey, _CELL), downsample(grey * grey, _CELL)
    for channel, size in (_NEAR, (_P.near_size,) * 2), (_FAR, (_P.far_size,) * 2):
        signs[..., channel] = np.maximum(cv2.blur(square, size) - cv2.blur(mean, size) ** 2, 0)
    around = cv2.blur(downsample(blend.uncertainty, _CELL), (_P.around_size,) * 2)
    return _Evidence(blend, splats, np.maximum(around, 0), signs, grid.outward, grid.corner)


@inline
def _difference(picture: Floats, y: int, x: int, dy: int, dx: int) -> float:
    """The squared colour from a pixel to another."""
    row, column = min(max(y + dy, 0), len(picture) - 1), min(max(x + dx, 0), picture.shape[1] - 1)
    step = load_pixel(picture, row, column) - load_pixel(picture, y, x)
    return float(total(step * step))


@inline
def _visible(a: float, b: float, c: float, d: float) -> float:
    """Roughly the share of four squared colours that would count as an error."""
    squares = pixel(a, b, c, d)
    return float(total(squares / (squares + _P.visible)) / 4)


@inline
def _cues(evidence: _Evidence, y: int, x: int) -> ErrorCues:
    picture, splats, own = evidence.blend.picture, evidence.splats, evidence.blend.uncertainty
    around, signs = sample_cells(evidence.around, y, x), sample_cells(evidence.signs, y, x)
    roughness = slip = blurred_away = seconds = speed = 0.0
    if own[y, x, POSITION_VARIANCE] > 0:
        weight = splats.colour[y, x, WEIGHT]
        seconds, speed = (
            splats.moments[y, x, SECONDS] / weight,
            splats.best_point[y, x, OBJECT_SPEED],
        )
        lost = load_pixel(splats.colour, y, x) / weight - load_pixel(picture, y, x)
        blurred_away = total(lost * lost)
        left, right = _difference(picture, y, x, 0, -1), _difference(picture, y, x, 0, 1)
        above, below = _difference(picture, y, x, -1, 0), _difference(picture, y, x, 1, 0)
        roughness = _visible(left, right, above, below)
        # An error in depth moves a pixel along the way that it came.
        way_x = x - evidence.corner[X] - splats.best_source[y, x, X]
        way_y = y - evidence.corner[Y] - splats.best_source[y, x, Y]
        reach = _P.min_slip + _P.slip_share * np.sqrt(own[y, x, POSITION_VARIANCE])
        reach /= np.sqrt(way_x * way_x + way_y * way_y + 1e-6)
        dy, dx = int(np.rint(way_y * reach)), int(np.rint(way_x * reach))
        ahead, behind = _difference(picture, y, x, dy, dx), _difference(picture, y, x, -dy, -dx)
        slip = _visible(ahead, behind, ahead, behind)
    return ErrorCues(
        np.float64(lane(around, POSITION_VARIANCE)),
        np.float64(lane(around, GUESSED)),
        max(evidence.outward[y, x], 0.0),
        np.float64(lane(signs, CONTRADICTED)),
        lane(signs, ENTERING) if seconds > PARAMETERS.blending.live_age else 0.0,
        roughness,
        slip,
        blurred_away,
        np.float64(own[y, x, COLOUR_VARIANCE]),
        np.float64(lane(around, COLOUR_VARIANCE)),
        np.float64(lane(signs, _NEAR)),
        np.float64(lane(signs, _FAR)),
        seconds,
        speed / (speed + _P.half_moving),
    )


@kernel
def _rate(start: int, stop: int, evidence: _Evidence, sampled: Mask, rated: Floats) -> None:
    picture, uncertainty = evidence.blend.picture, evidence.blend.uncertainty
    for y in range(start, stop):
        for x in range(picture.shape[1]):
            if not sampled[y, x]:
                continue
            cues = _cues(evidence, y, x)
            store(rated, y, x, load_pixel(picture, y, x))
            if uncertainty[y, x, POSITION_VARIANCE] > 0:
                rated[y, x, CONFIDENCE] = 1 / (1 + recalled_odds(_P.recalled, cues))
            else:
                rated[y, x, CONFIDENCE] = _P.invented_share / (1 + invented_odds(_P.invented, cues))


@kernel
def _list_cues(evidence: _Evidence, cues: Floats) -> None:
    for y in range(cues.shape[0]):
        for x in range(cues.shape[1]):
            for n, cue in enumerate(_cues(evidence, y, x)):
                cues[y, x, n] = cue
