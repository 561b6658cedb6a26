"""Settling between sources: outvoting shadows, and dropping what would hardly show."""

import numpy as np

from outframe.common.arrays import Floats
from outframe.engines.recall.propagation import blending
from outframe.engines.recall.propagation.region import Site, Source

_TOLERANCE = 6000  # squared difference in colour at which a source keeps a quarter of its weight
# In `Source.chain`'s third channel: three pixels clear of the mask, so that all of a patch is seen.
_WHOLE_IF_STILL, _WHOLE_IF_MOVING = 0.02, 0.002


def settle(site: Site, sources: list[Source], exposures: list[Floats], *, vote: bool) -> None:
    """Adjust the sources' weights. In a vote, those far from their masks have most say."""
    rows, columns = site.patches.T
    aloof, weights = np.array([each.chain[rows, columns, 2:] for each in sources]).transpose(
        2, 0, 1
    )
    if vote:
        colours = np.array(
            [
                blending.probe(source.colour, source.chain, site.corner, site.patches, exposure)
                for source, exposure in zip(sources, exposures, strict=True)
            ]
        )
        mean = np.einsum("kn,knc->nc", np.sqrt(weights) * (aloof + 1e-3), colours)
        errors = colours - mean / (mean[:, 3:] + 1e-20)
        voted = weights / (1 + np.einsum("knc,knc->kn", errors, errors) / _TOLERANCE) ** 2
        weights = voted * weights.sum(0) / (voted.sum(0) + 1e-20)
    whole = aloof > (_WHOLE_IF_MOVING if vote else _WHOLE_IF_STILL)
    weights *= weights > 0.2 * np.max(weights * whole, axis=0)
    for source, row in zip(sources, weights, strict=True):
        source.chain[..., 3] = 0
        source.chain[rows, columns, 3] = row
