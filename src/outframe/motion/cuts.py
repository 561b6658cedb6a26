"""Telling a cut between two shots from motion within one: across a cut, patches find no match."""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.grids import downsample, positions, remap
from outframe.common.simd import ALPHA
from outframe.motion import flow
from outframe.motion.parameters import FLOW


class CutParameters(NamedTuple):
    """A change is the mean absolute difference of blurred pictures, in levels from 0 to 255."""

    fewest_textured: int = 30  # patches; of no more, the agreement says little
    good_agreement: float = 0.45  # the share of them that matched, above which it is one shot
    poor_agreement: float = 0.2  # under which it is two...
    small_change: float = 4.0  # ...unless the change is no more than this, as with noise or water
    large_change: float = 25.0  # a cut, short of good agreement
    block: int = 8  # pixels a side that are averaged, so that small motion is no change
    # For thumbnails.
    thumbnail_change: float = 6.0  # under which they are not matched, to save time...
    thumbnail_blur: int = 4  # ...after a blur of so many pixels a side
    search_reach: int = 5  # pixels at the coarsest level, searched in full for fast motion
    fb_error: float = 1.0  # pixels of forward-backward error, within which a match is consistent
    least_consistent: float = 0.05  # the share of patches; a cut has fewer, by chance


_P = CutParameters()


def is_cut(one: Floats, other: Floats, there: flow.Matches, back: flow.Matches) -> bool:
    """Whether two frames are unrelated. A flash or a whip pan may count: it spoils copying too.

    Args:
        one: (H, W, 4) RGBA with white at 255 and an alpha of 1; all 0 where hidden.
        there: The matches from `one` to `other`, and `back` the reverse.
    """
    counts = (np.count_nonzero(matches.contrast > FLOW.textured) for matches in (there, back))
    textured, agreement = min(counts) > _P.fewest_textured, max(there.agreement, back.agreement)
    if textured and agreement > _P.good_agreement:
        return False
    first, second = downsample(one, _P.block), downsample(other, _P.block)
    both = np.minimum(first[..., ALPHA], second[..., ALPHA]) > 0.99  # all of the block is seen
    change = np.abs(first - second)[both, :ALPHA].mean() if both.any() else 0.0
    unmatched = textured and agreement < _P.poor_agreement
    return bool(change > (_P.small_change if unmatched else _P.large_change))


def is_hard_cut(one: Array, other: Array) -> bool:
    """`is_cut` for two 8-bit grey thumbnails, less what a flash, a fade or fast motion explains."""
    window = _P.thumbnail_blur, _P.thumbnail_blur
    if cv2.absdiff(cv2.blur(one, window), cv2.blur(other, window)).mean() < _P.thumbnail_change:
        return False
    first, second = (cv2.merge([g, g, g, np.ones_like(g)]) for g in _equalised(one, other))
    pyramids = [flow.levelled_pyramid(colour)[0] for colour in (first, second)]
    there, back = (flow.match(*pair, reach=_P.search_reach) for pair in (pyramids, pyramids[::-1]))
    if not is_cut(first, second, there, back):
        return False
    # Fast motion blurs and bends patches, but some of its flow still passes this check.
    ends = positions(there.flow.shape) + there.flow / flow.STRIDE
    fb_errors = np.linalg.norm(there.flow + remap(back.flow, ends), axis=2)
    return bool(np.mean(fb_errors < _P.fb_error) < _P.least_consistent)


def _equalised(*greys: Array) -> list[Floats]:
    """Two pictures with one flat histogram. What is clipped in either is clipped in both."""
    counts = [np.bincount(grey.ravel(), minlength=256) for grey in greys]
    ranks = [np.cumsum(count) - count / 2 for count in counts]  # of the middle pixel of each level
    clipped = int(counts[1].max() > counts[0].max())
    levels = (np.searchsorted(np.cumsum(counts[clipped]), rank).clip(0, 255) for rank in ranks)
    tables = ((ranks[clipped][level] * 255 / greys[0].size).astype(np.float32) for level in levels)
    return [cv2.LUT(grey, table) for grey, table in zip(greys, tables, strict=True)]
