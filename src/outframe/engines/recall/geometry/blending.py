"""From the splat buffers to one picture on the working grid, with the uncertainty of each pixel.

The colour error that the splats show just inside the seen part is corrected outward. Push-pull
(Gortler et al., 1996, "The Lumigraph") then blurs each pixel by about the uncertainty of its
position, and fills what nothing landed on.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.jit import inline, kernel
from outframe.common.parallel import parallel_for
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
from outframe.engines.recall.geometry.grid import ALPHA, WorkingGrid
from outframe.engines.recall.geometry.intrusions import CONTRADICTED, ENTERING
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import X, Y
from outframe.engines.recall.geometry.splatting import (
    KNOWN_INVERSE_DEPTH,
    OBJECT_SPEED,
    PRECISION_SUM,
    SECONDS,
    SQUARED_COLOUR,
    VARIANCE,
    WEIGHT,
    SplatBuffers,
    exposed,
)
from outframe.fill.isophotes import continue_edges
from outframe.fill.pyramid import push_pull

_P = PARAMETERS.blending

# The channels of `Blend.uncertainty`: in px^2; in squared colour, summed over RGB; and 0 or 1.
POSITION_VARIANCE, COLOUR_VARIANCE, GUESSED = range(3)
BEST_INVERSE_DEPTH = 3  # and its `KNOWN_INVERSE_DEPTH`, which so outlives the splats
_GAIN = 2  # joins the intrusions' signs
_MISFIT = 3  # the seam has an RGB correction, and then its mean square
_SQUARES, _WEIGHTS = 0, 1  # the two sums for that mean


class Blend(NamedTuple):
    picture: Floats  # (H, W, 4): opaque RGBA from 0 to 255
    sharpness: Floats  # (H, W): the share of the best source's fine detail to keep; 0 if invented
    uncertainty: Floats  # (H, W, 4): only `GUESSED` is set where invented
    signs: Floats  # by cell: those of `Intrusions`


def blend(
    grid: WorkingGrid,
    colour: Floats,
    splats: SplatBuffers,
    seam: Floats,
    gains: Floats,
    signs: Floats,
) -> Blend:
    """Merge the splats with the present frame, whose `colour` is from `WorkingGrid.shrink`.

    `seam` is from `seam_of`, `gains` from `Shading`, and `signs` from `Intrusions`.
    """
    evidence, uncertainty = np.empty_like(splats.colour), np.empty_like(splats.colour)
    sharpness, edge = np.zeros(grid.seen.shape, np.float32), signs.copy()
    edge[..., _GAIN] = gains
    inputs = splats, colour, grid.corner, seam, edge
    parallel_for(_weigh, len(evidence), *inputs, evidence, sharpness, uncertainty)
    picture = push_pull(evidence, partial(continue_edges, reach=_P.edge_reach), continue_edges)
    return Blend(picture, sharpness, uncertainty, signs)


@inline
def sample_cells(cells: Floats, y: int, x: int) -> Vector:
    """Interpolate an array over cells at a pixel of the working grid."""
    return sample_pixel(cells, (y + 0.5) / _P.cell - 0.5, (x + 0.5) / _P.cell - 0.5)


def seam_of(grid: WorkingGrid, present: Floats, splats: SplatBuffers) -> Floats:
    """By cell, the colour that the splats lack at the hole's edge, and its mean square."""
    errors, misfits = _seam_errors(splats.colour, present, grid.corner, grid.seam)
    errors[..., WEIGHT] += _P.seam_fade
    misfits = cv2.GaussianBlur(misfits, (0, 0), _P.misfit_blur)
    seam = push_pull(errors * _P.seam_weight).copy()  # the correction's alpha is not wanted
    seam[..., _MISFIT] = misfits[..., _SQUARES] / (misfits[..., _WEIGHTS] + _P.misfit_fade)
    return seam


@kernel
def _seam_errors(
    splatted: Floats, present: Floats, corner: tuple[int, int], seam: Array
) -> tuple[Floats, Floats]:
    """Weighted sums, by cell, of what the splats get wrong where the truth is in view."""
    errors = np.zeros((splatted.shape[0] // _P.cell, splatted.shape[1] // _P.cell, 4), np.float32)
    misfits = np.zeros((*errors.shape[:2], 2), np.float32)
    for n in range(len(seam)):
        y, x = seam[n, 0], seam[n, 1]
        row, column = y - corner[Y], x - corner[X]
        if splatted[y, x, WEIGHT] > 0 and present[row, column, ALPHA] > 0:
            recalled = load_pixel(splatted, y, x) / splatted[y, x, WEIGHT]
            error = load_pixel(present, row, column) - recalled
            weight = 1 / (_P.cell**2 * (1 + total(error * error) / _P.seam_tolerance))
            i, j = y // _P.cell, x // _P.cell
            accumulate(errors, i, j, (error + pixel(0, 0, 0, 1)) * weight)
            misfits[i, j, _SQUARES] += weight * total(error * error)
            misfits[i, j, _WEIGHTS] += weight
    return errors, misfits


@kernel
def _weigh(
    start: int,
    stop: int,
    splats: SplatBuffers,
    present: Floats,
    corner: tuple[int, int],
    seam: Floats,
    edge: Floats,
    evidence: Floats,
    sharpness: Floats,
    uncertainty: Floats,
) -> None:
    """Write the `evidence` for `push_pull`, and the other two arrays."""
    for y in range(start, stop):
        for x in range(evidence.shape[1]):
            row, column = y - corner[Y], x - corner[X]
            in_window = 0 <= row < present.shape[0] and 0 <= column < present.shape[1]
            seen = in_window and present[row, column, ALPHA] > 0
            weighted, known = pixel(0, 0, 0, 0), pixel(0, 0, not seen, 0)
            if splats.colour[y, x, WEIGHT] > 0:
                colour, trust, variances = _recalled(splats, seam, edge, y, x)
                weighted = colour * trust
                if lane(variances, POSITION_VARIANCE) > 0:
                    known, sharpness[y, x] = variances, trust / (trust + _P.half_sharpness)
            if seen:
                weighted = load_pixel(present, row, column) * _P.seen_weight
            store(evidence, y, x, weighted)
            store(uncertainty, y, x, known)


@inline
def _recalled(
    splats: SplatBuffers, seam: Floats, edge: Floats, y: int, x: int
) -> tuple[Vector, float, Vector]:
    """A pixel's colour, its weight, and its uncertainty, which is 0 if it only tints a guess."""
    weight = splats.colour[y, x, WEIGHT]
    colour, moments = (
        load_pixel(splats.colour, y, x) / weight,
        load_pixel(splats.moments, y, x) / weight,
    )
    spread = max(lane(moments, SQUARED_COLOUR) - total(colour * colour) + 1, 0.0)
    variance = (
        lane(moments, VARIANCE) * _P.mean_share
        + _P.fused_share / splats.moments[y, x, PRECISION_SUM]
        + _P.colour_variance * spread
    )
    error, signs = sample_cells(seam, y, x), sample_cells(edge, y, x)
    variance *= 1 + _P.misfit_penalty * lane(error, _MISFIT)
    trust = _P.sure_variance / variance / (1 + variance / _P.vague_variance)
    correction, uncertainty = (
        error * pixel(1, 1, 1, 0),
        pixel(variance, spread, 0, splats.best_point[y, x, KNOWN_INVERSE_DEPTH]),
    )
    if lane(moments, SECONDS) < _P.live_age:  # where it is displaced, the seam's error is no tint
        tint = correction * max(1 - lane(signs, CONTRADICTED) / _P.refuted, 0.0)
        return colour + tint, max(trust, _P.live_trust), uncertainty
    against = lane(signs, CONTRADICTED)
    if splats.best_point[y, x, OBJECT_SPEED] < _P.min_speed:
        against = max(against, lane(signs, ENTERING))
    if against > _P.doubted:
        trust *= np.exp(_P.doubt_steepness * (_P.doubted - against))
    if variance > _P.lost_variance or against > _P.refuted:
        uncertainty = pixel(0, 0, 0, 0)
    return exposed(colour + correction, lane(signs, _GAIN)), trust, uncertainty
