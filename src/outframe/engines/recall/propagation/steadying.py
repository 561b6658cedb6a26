"""Against flicker, each frame's draft is averaged with its neighbours', along the flow.

Drafts are made from source frames alone, so nothing compounds from frame to frame.
"""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.jit import kernel
from outframe.common.simd import ALPHA, WEIGHT, accumulate, lane, load_pixel
from outframe.engines.recall.propagation import chains
from outframe.engines.recall.propagation.blending import sample_seen
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.lighting import match_gain
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.weighting import where_rigid
from outframe.motion.flow import DX, DY

_P = PARAMETERS.steadying


def steadied(
    buffer: FrameBuffer,
    region: HoleRegion,
    own: Floats,
    in_front: Mask,
    drafts: Mapping[int, Floats],
) -> Floats:
    """(H, W, 4) RGBA of the region, like its `own` draft. The others are whole frames.

    The (h, w) patches `in_front` follow the foreground.
    """
    sums = own.copy()
    for way in (-1, 1):
        chain = np.zeros((*in_front.shape, 4), np.float32)
        for step, (number, motion) in enumerate(islice(buffer.walk(region.number, way), _P.reach)):
            if number not in drafts:
                break
            front = motion.foreground.field if motion.foreground else motion.flow
            chains.extend(chain, region.corner, motion.flow, ~in_front)
            chains.extend(chain, region.corner, front, in_front)
            weights = np.full(in_front.shape, _P.decay**step, np.float32)
            weights = where_rigid(weights, chain, region.patches)
            gain = match_gain(region, buffer.frames[number].colour, chain, weights)
            chain_and_weight = np.dstack([chain[..., :WEIGHT], weights])
            _add(sums, region.hole, region.corner, drafts[number], gain, chain_and_weight)
    return np.asarray(sums / sums[..., WEIGHT, None])


@kernel
def _add(
    sums: Floats, hole: Mask, corner: chains.Corner, draft: Floats, gain: Floats, steps: Floats
) -> None:
    """`steps` is (h, w, 4): a chain's `DX` and `DY`, and a `WEIGHT`."""
    for y in range(hole.shape[0]):
        for x in range(hole.shape[1]):
            if hole[y, x]:
                step = chains.at_pixel(steps, y, x)
                to_y, to_x = y + corner[1] + lane(step, DY), x + corner[0] + lane(step, DX)
                sample = sample_seen(draft, to_y, to_x)
                if lane(sample, ALPHA) > 0.99:
                    opaque = sample / lane(sample, ALPHA) * load_pixel(gain, 0, 0)
                    accumulate(sums, y, x, opaque * lane(step, WEIGHT))
