"""Weighing sources against each other: outvoting shadows, and dropping what would hardly show."""

import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.jit import kernel
from outframe.common.simd import ALPHA, lane, load_pixel, pixel, store
from outframe.engines.recall.propagation.blending import sample_linear
from outframe.engines.recall.propagation.chains import Corner, destination
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source

_P = PARAMETERS.voting


def vote(
    region: HoleRegion, sources: list[Source], gains: list[Floats], *, mask_moves: bool
) -> None:
    """Adjust the sources' weights in place.

    Under a moving mask, a source loses weight to the others as its colour strays from their mean,
    in which those that are far from their masks have most say.
    """
    rows, columns = region.patches.T
    weights = np.array([source.weights[rows, columns] for source in sources])
    shadow_free = np.array([source.shadow_free[rows, columns] for source in sources])
    if mask_moves:
        colours = np.array(
            [
                _colours(s.colour, s.chain, s.weights, region.corner, region.patches, gain)
                for s, gain in zip(sources, gains, strict=True)
            ]
        )
        sums = np.einsum("kn,knc->nc", np.sqrt(weights) * (shadow_free + _P.least_say), colours)
        errors = colours - sums / (sums[:, ALPHA, None] + 1e-20)
        voted = weights / (1 + np.einsum("knc,knc->kn", errors, errors) / _P.colour_scale) ** 2
        weights = voted * weights.sum(0) / (voted.sum(0) + 1e-20)
    whole = shadow_free > (_P.whole_if_moving if mask_moves else _P.whole_if_fixed)
    weights *= weights > _P.least_share * np.max(weights * whole, axis=0)
    for source, row in zip(sources, weights, strict=True):
        source.weights[:] = 0
        source.weights[rows, columns] = row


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
