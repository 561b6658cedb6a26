"""Texture for what no frame shows: synthesised once, on a key frame, and carried on from there."""

import numpy as np

from outframe.common.arrays import Floats, Image, Mask, as_type, white_level
from outframe.common.grids import dilated, touched_blocks
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.fill.texture import synthesise
from outframe.motion.flow import STRIDE

_P = PARAMETERS.synthesis
SMOOTH_UNDER = _P.smooth_under * _P.weight


def key_frame_weights(region: HoleRegion, support: Floats) -> Floats:
    """(h, w): the key frame's weights, given the (H, W) sum of the sources'."""
    lacking = region.hole & (support < _P.carried_under * _P.weight)
    return touched_blocks(dilated(lacking, _P.carried_margin), STRIDE) * np.float32(_P.weight)


def needs_texture(smooth: Mask) -> bool:
    """Whether so much was left smooth that the frame is to be a key frame."""
    return bool(np.count_nonzero(~dilated(~smooth, _P.sliver_radius)) > _P.most_smooth)


def add_texture(image: Image, mask: Mask, region: HoleRegion, smooth: Mask) -> None:
    """Synthesise, in place, the part of a full-size `mask` that is `smooth` in the region."""
    wide = dilated(smooth, 1).repeat(region.factor, 0).repeat(region.factor, 1)
    hole = np.zeros_like(mask)
    part = hole[region.full_box]
    part[:] = wide[: part.shape[0], : part.shape[1]]
    hole &= mask
    white = white_level(image)
    picture = np.nan_to_num(image * np.float32(255 / white), posinf=255, neginf=0)
    image[hole] = as_type(synthesise(picture, hole)[hole] * (white / 255), image.dtype)
