"""Filling one frame's hole: the steps from finding its sources to writing its view."""

from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask
from outframe.common.grids import downsample
from outframe.common.simd import WEIGHT
from outframe.engines.recall.propagation import blending, chains, synthesis
from outframe.engines.recall.propagation.confidence import (
    PropagationFeatures,
    confidence,
    local_contrast,
)
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source, find_sources
from outframe.engines.recall.propagation.upsampling import write_hole
from outframe.engines.recall.propagation.voting import vote
from outframe.engines.recall.propagation.weighting import where_rigid
from outframe.motion.flow import STRIDE
from outframe.view import Origin, View


class WarpedSources(NamedTuple):
    """What other frames show of a hole. The arrays are (H, W) over its region."""

    region: HoleRegion
    sources: list[Source]
    sums: blending.SourceSums
    support: Floats  # the sum of the sources' weights
    ages: Array  # of the best source, in frames; 0 where a pixel is not recalled
    colour_variance: Floats


class EarlierFill(NamedTuple):
    """A frame that was filled before, and the way to it from the latest one."""

    pixels: Image  # at full size
    colour: Floats  # (H, W, 4) RGBA
    chain: Floats  # (h, w, 4) over the whole of the latest frame

    @classmethod
    def of(cls, buffer: FrameBuffer, filled: Image) -> "EarlierFill":
        colour = buffer.shrink(filled, np.zeros(filled.shape[:2], bool))
        rows, columns = (side // STRIDE for side in buffer.shape)
        return cls(filled, colour, np.zeros((rows, columns, 4), np.float32))


class FilledFrame(NamedTuple):
    view: View
    region: HoleRegion
    smooth: Mask  # (H, W) over the region: what nothing showed, and so has no texture
    features: PropagationFeatures  # (H, W) over the region

    def recalled_features(self) -> PropagationFeatures:
        """(n,): those of the view's recalled pixels, row by row."""
        rows, columns = np.nonzero(self.view.origin[self.region.full_box] == Origin.RECALLED)
        at = rows // self.region.factor, columns // self.region.factor
        return PropagationFeatures(*(feature[at] for feature in self.features))


def carried(fill: EarlierFill | None, back: Floats | None) -> EarlierFill | None:
    """An earlier fill as seen from the next frame, whose flow field to the latest is `back`."""
    if fill is None or back is None:
        return None
    chain = back.copy()
    chains.extend(chain, (0, 0), fill.chain, np.ones(chain.shape[:2], bool))
    return fill._replace(chain=chain)


def warp_sources(buffer: FrameBuffer, number: int) -> WarpedSources:
    """The work that owes nothing to how other frames were filled, and so can run side by side."""
    region = HoleRegion.of(buffer, number)
    sources = find_sources(buffer, region)
    exposures = [blending.match_exposure(region, source) for source in sources]
    if sources:
        vote(region, sources, exposures, mask_moves=buffer.mask_moves(number))
    sums = blending.SourceSums.empty(region)
    for source, exposure in zip(sources, exposures, strict=True):
        sums.add(region, source, exposure)
    support = sums.colour[..., WEIGHT].copy()
    is_recalled = support > PARAMETERS.synthesis.weight
    ages = sums.statistics[..., blending.BEST_AGE].astype(np.uint16) * is_recalled
    return WarpedSources(region, sources, sums, support, ages, blending.colour_variance(sums))


def composite(
    buffer: FrameBuffer, warped: WarpedSources, key: EarlierFill | None, last: EarlierFill | None
) -> FilledFrame:
    """Fill a frame, using up `warped`.

    The `key` frame's texture stands in where the sources show nothing. The `last` frame is mixed in
    everywhere, against flicker.
    """
    region, sources, sums, support, ages, colour_variance = warped
    weight = sums.colour[..., WEIGHT]  # not a copy: it grows with each `add`

    def add(fill: EarlierFill, weights: Floats) -> None:
        chain = region.crop_patches(fill.chain)
        weights = where_rigid(weights, chain, region.patches)
        source = Source(fill.pixels, fill.colour, chain, weights, np.ones_like(weights), age=0)
        sums.add(region, source, blending.match_exposure(region, source))
        sources.append(source)

    if key is not None:
        add(key, synthesis.key_frame_weights(region, support))
    smooth = region.hole & (weight < synthesis.SMOOTH_UNDER)
    strength = np.minimum(weight / (support + synthesis.SMOOTH_UNDER), 1)
    if last is not None:
        add(last, downsample(weight, STRIDE) * PARAMETERS.blending.last_frame_weight)

    picture = blending.blend(region, sums, strength, shadows=buffer.mask_moves(region.number))
    features = PropagationFeatures(colour_variance, local_contrast(picture), support)
    chances = np.where(ages > 0, confidence(features), np.float32(PARAMETERS.invented_confidence))
    frame = buffer.frames[region.number]
    view = View.of_seen(frame.pixels.copy())
    shares = strength / (weight + 1e-20)
    write_hole(view, frame.mask, region, picture, ages, chances, sources, shares)
    return FilledFrame(view, region, smooth, features)
