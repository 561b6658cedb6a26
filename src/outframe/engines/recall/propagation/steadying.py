"""Against flicker, each frame's draft is averaged with its neighbours', along the flow.

Drafts are made from source frames alone, so nothing compounds from frame to frame.
"""

from collections.abc import Mapping
from itertools import islice

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import upsample
from outframe.common.jit import kernel
from outframe.common.simd import ALPHA, WEIGHT, accumulate, lane, load_pixel
from outframe.engines.recall.propagation import chains
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.lighting import match_gain
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.warping import warp_line
from outframe.engines.recall.propagation.weighting import where_rigid
from outframe.motion.flow import STRIDE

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
            _add(
                sums,
                region.hole,
                region.corner,
                drafts[number],
                gain,
                chain,
                upsample(weights, STRIDE, own.shape),
            )
    return cv2.divide(sums, cv2.merge([cv2.extractChannel(sums, WEIGHT)] * 4))


@kernel
def _add(
    sums: Floats,
    hole: Mask,
    corner: chains.Corner,
    draft: Floats,
    gain: Floats,
    chain: Floats,
    weights: Floats,
) -> None:
    height, width = hole.shape
    line, columns = np.empty((1, width, 4), np.float32), np.empty(width, np.int64)
    for y in range(height):
        count = 0
        for x in range(width):
            columns[count] = x
            count += hole[y, x]
        warp_line(draft, chain, corner, y, columns, count, line, 0)
        for n in range(count):
            sample = load_pixel(line, 0, columns[n])
            if lane(sample, ALPHA) > 0.99:
                share = weights[y, columns[n]] / lane(sample, ALPHA)
                accumulate(sums, y, columns[n], sample * load_pixel(gain, 0, 0) * share)
