"""Weighing sources against each other, and dropping those that would hardly show."""

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.jit import kernel
from outframe.common.simd import ALPHA, lane, load_pixel, pixel, prefetch, store, total
from outframe.engines.recall.propagation.chains import Corner, destination
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source
from outframe.engines.recall.propagation.warping import sample_linear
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
    places = np.ravel_multi_index(tuple(region.patches.T), sources[0].weights.shape)
    weights = np.array([source.weights.take(places) for source in sources])
    shadow_free = np.array([source.shadow_free.take(places) for source in sources])
    fits = _rim_factors(region, sources, gains, places)
    # A source that shares the object's shadow fits the rim too, so that then counts for less.
    judged = weights * (np.sqrt(fits) if mask_moves else fits)
    later = np.array([source.direction > 0 for source in sources])
    later_share = judged[later].sum(0) / (judged.sum(0) + 1e-30)
    judged /= np.sqrt(np.where(later[:, None], later_share, 1 - later_share) + _P.least_side)
    if mask_moves:
        colours = np.zeros((*weights.shape, 4), np.float32)
        for s, gain, own in zip(sources, gains, colours, strict=True):
            _colours(s.colour, s.chain, s.weights, region.corner, region.patches, gain, own)
        says = np.sqrt(judged) * (shadow_free + _P.least_say)
        judged /= (1 + _strays(colours, says) / _P.colour_scale) ** 2
    weights = judged * (weights.sum(0) / (judged.sum(0) + 1e-30))
    whole = shadow_free > (_P.whole_if_moving if mask_moves else _P.whole_if_fixed)
    weights *= weights > _P.least_share * np.max(weights * whole, axis=0)
    for source, row in zip(sources, weights, strict=True):
        source.weights[:] = 0
        source.weights.put(places, row)


def _rim_factors(
    region: HoleRegion, sources: list[Source], gains: list[Floats], places: Array
) -> Floats:
    """(k, n): from how much of what is seen near each patch a source shows, and how well."""
    errors, near, cover = measures = np.empty((3, len(sources), len(places)), np.float32)
    windows = _P.error_window, _P.error_window, _P.cover_window
    for k, (s, gain) in enumerate(zip(sources, gains, strict=True)):
        squares, seen = _rim_errors(
            s.colour, s.chain, s.weights, region.corner, region.colour, gain
        )
        for measure, sums, side in zip(measures, (squares, seen, seen), windows, strict=True):
            measure[k] = cv2.blur(sums, (side, side)).take(places)
    error = (errors + _P.prior_error * _P.prior_cover) / (near + _P.prior_cover)
    return np.asarray(np.sqrt(cover + _P.least_cover) / (error + _P.least_error))


@kernel
def _rim_errors(
    colour: Floats, chain: Floats, weights: Floats, corner: Corner, target: Floats, gain: Floats
) -> Floats:
    """(2, h, w): a source's squared error on the seen part of each patch, and that part's size."""
    sums = np.zeros((2, *weights.shape), np.float32)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            for spot in range(4 if weights[i, j] > 0 else 0):
                y, x = i * STRIDE + 2 * (spot // 2), j * STRIDE + 2 * (spot % 2)
                if target[y, x, ALPHA] > 0:
                    to_y, to_x = y + corner[1] + chain[i, j, DY], x + corner[0] + chain[i, j, DX]
                    sample = sample_linear(colour, to_y, to_x)
                    if lane(sample, ALPHA) > 0.99:
                        error = sample * load_pixel(gain, 0, 0) - load_pixel(target, y, x)
                        sums[0, i, j] += total(error * error) / 12
                        sums[1, i, j] += 1 / 4
    return sums


@kernel
def _colours(
    colour: Floats,
    chain: Floats,
    weights: Floats,
    corner: Corner,
    patches: Array,
    gain: Floats,
    colours: Floats,
) -> None:
    """Write the (n, 4) opaque `colours` of those patches that are seen in a source."""
    for n in range(len(patches)):
        i, j = patches[n, 0], patches[n, 1]
        (y, x), sums = destination(chain, corner, i, j), pixel(0, 0, 0, 0)
        for spot in range(4 if weights[i, j] > 0 else 0):
            prefetch(colour, int(y) + STRIDE + spot - 1, int(x))
            sums = sums + sample_linear(colour, y + 2 * (spot // 2) - 1, x + 2 * (spot % 2) - 1)
        if lane(sums, ALPHA) > _P.least_seen:
            store(colours, n, 0, sums / lane(sums, ALPHA) * load_pixel(gain, 0, 0))


@kernel
def _strays(colours: Floats, says: Floats) -> Floats:
    """(k, n): how far each source's colour is from the mean of all, squared."""
    strays = np.empty_like(says)
    for n in range(says.shape[1]):
        sums = pixel(0, 0, 0, 0)
        for k in range(len(says)):
            sums = sums + load_pixel(colours, k, n) * says[k, n]
        for k in range(len(says)):
            error = load_pixel(colours, k, n) - sums / (lane(sums, ALPHA) + 1e-20)
            strays[k, n] = total(error * error)
    return strays
