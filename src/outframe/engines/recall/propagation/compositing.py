"""Filling one frame's hole: the steps from finding its sources to writing its view."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.grids import dilated, touched_blocks
from outframe.common.simd import ALPHA, WEIGHT
from outframe.engines.recall.propagation import blending, lighting
from outframe.engines.recall.propagation.confidence import (
    PropagationFeatures,
    confidence,
)
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.layers import cover, find_foreground
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.sources import Source, find_key_frames, find_sources
from outframe.engines.recall.propagation.steadying import steadied
from outframe.engines.recall.propagation.upsampling import write_hole
from outframe.engines.recall.propagation.voting import vote
from outframe.motion.flow import STRIDE
from outframe.view import Origin, View

_P = PARAMETERS.synthesis


class Draft(NamedTuple):
    """A frame filled at working size, on its own. The (H, W) arrays cover its hole's region."""

    region: HoleRegion
    picture: Floats  # (H, W, 4) RGBA
    offered: Floats  # RGBA of the whole frame, for its neighbours; 0 where they are not to use it
    sources: list[Source]
    in_front: Mask  # (h, w): the patches that are of the foreground layer
    shares: Floats  # (H, W): the share of a pixel that a source has for each unit of its weight
    support: Floats  # (H, W): the sum of the weights of the sources that the camera saw
    ages: Array  # (H, W): of the best source, in frames; 0 where a pixel is not recalled
    colour_variance: Floats  # (H, W)
    smooth: Mask  # (H, W): what nothing showed, and so has no texture
    grain_left: Floats  # (H, W): the share of one source's grain variance that outlasts averaging


class FilledFrame(NamedTuple):
    view: View
    draft: Draft
    features: PropagationFeatures  # (H, W) over the region

    def recalled_features(self) -> PropagationFeatures:
        """(n,): those of the view's recalled pixels, row by row."""
        region = self.draft.region
        rows, columns = np.nonzero(self.view.origin[region.full_box] == Origin.RECALLED)
        at = rows // region.factor, columns // region.factor
        return PropagationFeatures(*(feature[at] for feature in self.features))


def draft(buffer: FrameBuffer, number: int, *, foreground: bool = True) -> Draft:
    """It owes nothing to how other frames are filled, so drafts can be made side by side."""
    region, mask_moves = HoleRegion.of(buffer, number), buffer.mask_moves(number)
    sources = find_sources(buffer, region)
    in_front = cover(region, sources, find_foreground(buffer, region) if foreground else [])
    gains = [lighting.match_gain(region, it.colour, it.chain, it.weights) for it in sources]
    if sources:
        vote(region, sources, gains, mask_moves=mask_moves)
    sums = blending.SourceSums.empty(region)
    for source, gain in zip(sources, gains, strict=True):
        sums.add(region, source, gain)
    support, colour_variance = sums.colour[..., WEIGHT].copy(), blending.colour_variance(sums)
    ages = sums.statistics[..., blending.BEST_AGE].astype(np.uint16) * (support > _P.weight)

    lacking = region.hole & (support < _P.carried_under * _P.weight)
    if buffer.key_frames and lacking.any():
        wanted = touched_blocks(dilated(lacking, _P.carried_margin), STRIDE)
        for key in find_key_frames(buffer, region, wanted):
            sums.add(region, key, lighting.match_gain(region, key.colour, key.chain, key.weights))
            sources.append(key)
    weight, faint = sums.colour[..., WEIGHT], _P.smooth_under * _P.weight
    strength = np.minimum((2 * weight - support) / (support + faint), 1)
    shares = strength / (weight + 1e-20)

    if not mask_moves:  # or the masked object's own shadow would darken the fill
        lighting.relight(region, sums)
    picture = blending.blend(region, sums, strength, shadows=mask_moves)
    picture[..., ALPHA] = 1
    # What lies around a moving mask may be its shadow, and reaches other frames only by the vote.
    offered = buffer.frames[number].colour * np.float32(not mask_moves)
    np.copyto(offered[region.box], picture, where=region.hole[..., None])
    smooth = region.hole & (weight < faint / 2)
    grain_left = sums.statistics[..., blending.SQUARED_WEIGHT] * shares * shares
    return Draft(
        region,
        picture,
        offered,
        sources,
        in_front,
        shares,
        support,
        ages,
        colour_variance,
        smooth,
        grain_left,
    )


def finish(buffer: FrameBuffer, number: int, drafts: Mapping[int, Draft]) -> FilledFrame:
    """The full-size view of a frame, from its draft and those of any neighbours."""
    own, frame = drafts[number], buffer.frames[number]
    offered = {n: each.offered for n, each in drafts.items()}
    picture = steadied(buffer, own.region, own.picture, own.in_front, offered)
    features = PropagationFeatures.of(
        buffer, own.region, picture, own.picture, own.colour_variance, own.support
    )
    guess = np.float32(PARAMETERS.invented_confidence)
    chances = np.where(own.ages > 0, confidence(features), guess)
    view = View.of_seen(frame.pixels.copy())
    write_hole(view, frame.mask, own.region, picture, own.ages, chances, own.sources, own.shares)
    return FilledFrame(view, own, features)
