"""Laying the foreground's sources over the background's."""

from collections.abc import Iterator

import cv2
import numpy as np

from outframe.common.arrays import Mask
from outframe.common.grids import dilated
from outframe.engines.recall.propagation import chains, weighting
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source
from outframe.motion.flow import STRIDE

_P, _SOURCES = PARAMETERS.foreground, PARAMETERS.sources


def find_foreground(buffer: FrameBuffer, region: HoleRegion) -> list[Source]:
    return [source for way in (-1, 1) for source in _search(buffer, region, way)]


def cover(region: HoleRegion, sources: list[Source], in_front: list[Source]) -> Mask:
    """Weaken `sources` under those `in_front`, and add these. Returns the patches that they win."""
    nothing = np.zeros([side // STRIDE for side in region.hole.shape], np.float32)
    weights = sum((source.weights for source in in_front), nothing)
    for source in sources if in_front else ():
        source.weights[:] /= 1 + weights / _P.half_hiding
    covered: Mask = weights > sum(source.weights for source in sources)
    sources += in_front
    return covered


def _search(buffer: FrameBuffer, region: HoleRegion, direction: int) -> Iterator[Source]:
    """Follow the layer that touches the hole. Which patches are of it shows as they emerge."""
    corner, target = region.corner, buffer.frames[region.number]
    if not ((first := buffer.motion(region.number, direction)) and first.foreground):
        return
    from_mask = region.crop_patches(target.mask_distance)
    hidden, own = from_mask < 1, region.crop_patches(first.foreground.share) > _P.inside
    # A patch on the layer's outline holds background too, and so matches no distant frame.
    followed = ~dilated(~own & ~hidden, 1) & (from_mask < _SOURCES.ring)
    rim, hidden = followed & ~hidden, followed & hidden
    if np.count_nonzero(rim) < _P.fewest_on_rim:
        return
    chain = np.zeros((*hidden.shape, 4), np.float32)
    views, due_age = np.zeros(hidden.shape, np.float32), 1.0
    for age, (number, motion) in enumerate(buffer.walk(region.number, direction), start=1):
        frame, back = buffer.frames[number], buffer.motion(number, -direction)
        if not motion.foreground or abs(frame.time - target.time) > buffer.max_age:
            return
        chains.extend(chain, corner, motion.foreground.field, followed)
        if age < due_age or not (back and back.foreground):
            continue
        due_age = age * (1 + _P.age_growth) + 1
        maps = frame.mask_distance, back.foreground.share
        distance, share = (chains.at_end(chain, corner, hidden, it, buffer.size) for it in maps)
        views += (distance > _P.clear) & (share < 1 - _P.inside)  # it is background there
        if not (wanted := hidden & (views < _P.enough_views)).any():
            return
        useful = wanted & (distance > 0) & (share > _P.inside)
        if np.count_nonzero(useful) < _P.fewest_new:
            continue

        active = rim | (hidden & dilated(useful, _SOURCES.ring_patches))
        misfits = chains.realign(chain, corner, target.pyramid, frame.pyramid, active)
        active &= dilated(wanted, 1) | rim
        distance, share = (chains.at_end(chain, corner, active, it, buffer.size) for it in maps)
        halo = _SOURCES.moving_halo if frame.mask_differs(target) else _SOURCES.fixed_halo
        # Blending takes only gradients, so the layer's outline must come with it.
        share = cv2.dilate(share, np.ones((3, 3), np.uint8))
        distance *= share > 0.5
        weights, shadow_free = weighting.weigh(chain, misfits, distance, halo, _P.ageing * age)
        weights *= _P.weight * share**3
        weights *= weights > _P.least_weight
        views += (distance > 0) & hidden
        yield Source(frame.pixels, frame.colour, chain.copy(), weights, shadow_free, age, direction)
