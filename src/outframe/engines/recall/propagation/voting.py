"""Weighing sources against each other, and dropping those that would hardly show."""

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.jit import kernel
from outframe.common.simd import ALPHA, lane, load_pixel, pixel, store, total
from outframe.engines.recall.propagation.blending import sample_linear
from outframe.engines.recall.propagation.chains import Corner, destination
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source
from outframe.motion.flow import DX, DY, STRIDE

_P = PARAMETERS.voting


def vote(
    region: HoleRegion, sources: list[Source], gains: list[Floats], *, mask_moves: bool
) -> None:
    """Share out the sources' weight anew, in place.

    A source gains if it fits the hole's rim, and if it is on the weaker side in time. Under a
    moving mask, a source loses weight to the others as its colour strays from their mean,
    in which those that are far from their masks have most say.
    """
    rows, columns = region.patches.T
    weights = np.array([source.weights[rows, columns] for source in sources])
    shadow_free = np.array([source.shadow_free[rows, columns] for source in sources])
    fits = np.array([_rim_factor(region, *each) for each in zip(sources, gains, strict=True)])
    # A source that shares the object's shadow fits the rim too, so that then counts for less.
    judged = weights * (np.sqrt(fits) if mask_moves else fits)
    later = np.array([source.direction > 0 for source in sources])
    later_share = judged[later].sum(0) / (judged.sum(0) + 1e-30)
    judged /= np.sqrt(np.where(later[:, None], later_share, 1 - later_share) + _P.least_side)
    if mask_moves:
        colours = np.array(
            [
                _colours(s.colour, s.chain, s.weights, region.corner, region.patches, gain)
                for s, gain in zip(sources, gains, strict=True)
            ]
        )
        sums = np.einsum("kn,knc->nc", np.sqrt(judged) * (shadow_free + _P.least_say), colours)
        errors = colours - sums / (sums[:, ALPHA, None] + 1e-20)
        judged /= (1 + np.einsum("knc,knc->kn", errors, errors) / _P.colour_scale) ** 2
    weights = judged * (weights.sum(0) / (judged.sum(0) + 1e-30))
    whole = shadow_free > (_P.whole_if_moving if mask_moves else _P.whole_if_fixed)
    weights *= weights > _P.least_share * np.max(weights * whole, axis=0)
    for source, row in zip(sources, weights, strict=True):
        source.weights[:] = 0
        source.weights[rows, columns] = row


def _rim_factor(region: HoleRegion, source: Source, gain: Floats) -> Floats:
    """(n,): for each patch, from how much of what is seen nearby the source shows, and how well."""
    sums = _rim_errors(
        source.colour, source.chain, source.weights, region.corner, region.colour, gain
    )
    rows, columns = region.patches.T
    errors, near = cv2.blur(sums, (_P.error_window,) * 2)[rows, columns].T
    cover = cv2.blur(sums, (_P.cover_window,) * 2)[rows, columns, 1]
    error = (errors + _P.prior_error * _P.prior_cover) / (near + _P.prior_cover)
    return np.asarray(np.sqrt(cover + _P.least_cover) / (error + _P.least_error))


@kernel
def _rim_errors(
    colour: Floats, chain: Floats, weights: Floats, corner: Corner, target: Floats, gain: Floats
) -> Floats:
    """(h, w, 2): a source's squared error on the seen part of each patch, and that part's size."""
    sums = np.zeros((*weights.shape, 2), np.float32)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            for spot in range(4 if weights[i, j] > 0 else 0):
                y, x = i * STRIDE + 2 * (spot // 2), j * STRIDE + 2 * (spot % 2)
                if target[y, x, ALPHA] > 0:
                    to_y, to_x = y + corner[1] + chain[i, j, DY], x + corner[0] + chain[i, j, DX]
                    sample = sample_linear(colour, to_y, to_x)
                    if lane(sample, ALPHA) > 0.99:
                        error = sample * load_pixel(gain, 0, 0) - load_pixel(target, y, x)
                        sums[i, j, 0] += total(error * error) / 12
                        sums[i, j, 1] += 1 / 4
    return sums


@kernel
def _colours(
    colour: Floats, chain: Floats, weights: Floats, corner: Corner, patches: Array, gain: Floats
) -> Floats:
    """(n, 4): the opaque colour of each patch in a source; all 0 if none of it is seen."""
    colours = np.zeros((1, len(patches), 4), np.float32)
    for n in range(len(patches)):
        i, j = patches[n, 0], patches[n, 1]
        (y, x), sums = destination(chain, corner, i, j), pixel(0, 0, 0, 0)
        for spot in range(4 if weights[i, j] > 0 else 0):
            sums = sums + sample_linear(colour, y + 2 * (spot // 2) - 1, x + 2 * (spot % 2) - 1)
        if lane(sums, ALPHA) > _P.least_seen:
            store(colours, 0, n, sums / lane(sums, ALPHA) * load_pixel(gain, 0, 0))
    return colours.reshape(-1, 4)
