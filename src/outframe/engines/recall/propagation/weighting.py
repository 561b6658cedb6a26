"""How far to trust one source at each patch, judging by its chain alone."""

import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.simd import lane
from outframe.engines.recall.propagation import chains
from outframe.engines.recall.propagation.completion import FB_ERROR, SPEED
from outframe.engines.recall.propagation.parameters import PARAMETERS

_P = PARAMETERS.weighting


@inline
def clear_of(mask_distance: float, halo: float) -> float:
    """From 0 at a mask, through a half at `halo` pixels from it, to 1 far away."""
    return mask_distance**2 / (mask_distance**2 + halo**2)


@inline
def clear_of_shadow(mask_distance: float, halo: float) -> float:
    """Likewise, but over the greater distance at which the masked object's shadow may lie."""
    return clear_of(mask_distance, _P.shadow_reach * halo) ** 2


@kernel
def weigh(
    chain: Floats, misfits: Floats, mask_distance: Floats, halo: float, age: float
) -> tuple[Floats, Floats]:
    """A source's `weights` and `shadow_free`, both 0 where the (h, w) `mask_distance` is.

    The weight falls with age, forward-backward error, and the misfit around the hole.
    """
    weights, shadow_free = np.zeros_like(misfits), np.zeros_like(misfits)
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            if mask_distance[i, j] > 0:
                area, _ = chains.distortion(chain, i, j)
                breadth = min(max(area - _P.sliver_area, _P.least_area) / _P.area_ramp, 1)
                trust = clear_of(mask_distance[i, j], halo) * breadth**2
                trust /= (
                    _P.base_variance
                    + _P.variance_per_frame * age
                    + _P.variance_per_fb_error * chain[i, j, FB_ERROR] ** 2
                    + _P.variance_per_misfit * misfits[i, j]
                )
                shadow_free[i, j] = clear_of_shadow(mask_distance[i, j], halo)
                weights[i, j] = trust**2
    return weights, shadow_free


@kernel
def on_one_layer(
    chain: Floats, corner: chains.Corner, active: Mask, speeds: Floats, back: Floats, age: int
) -> Floats:
    """(h, w): from 1, down to 0 for a chain that starts on the background and ends on a subject.

    `speeds` is (h, w), the `SPEED` of its first step. `back` is the flow field back from its end.
    """
    trust = np.ones_like(speeds)
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            if active[i, j]:
                y, x = chains.destination(chain, corner, i, j)
                last_speed = lane(chains.at_pixel(back, y, x), SPEED)
                jump = max(last_speed - speeds[i, j] - _P.free_speed_gain, 0)
                trust[i, j] = 1 / (1 + (jump * age / _P.jump_distance) ** 2) ** 2
    return trust


@kernel
def where_rigid(weights: Floats, chain: Floats, patches: Array) -> Floats:
    """The (h, w) weights at those (n, 2) `patches` whose shape the chain keeps; 0 elsewhere."""
    kept = np.zeros_like(weights)
    for n in range(len(patches)):
        i, j = patches[n, 0], patches[n, 1]
        _, strain = chains.distortion(chain, i, j)
        kept[i, j] = weights[i, j] * min(max(_P.strain_intercept - _P.strain_slope * strain, 0), 1)
    return kept
