"""The matte of a mark over a still scene, from the colours that its surroundings lack."""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.overlays.geometry import border_of, dilated, disc, touching
from outframe.overlays.samples import Samples

_BIN = 12  # levels a side, in a histogram of colours
_ODDS = 5.0  # by which a colour must be commoner in the mark's box than around it
_RARE = 1e-3  # the share of the surroundings that every colour is taken to have
_MARGIN = 0.3  # heights of the mark, beyond which the surroundings begin
_EMBLEM = 1.5  # heights before and after its words, where an emblem may be


def distinct_part(samples: Samples) -> Mask:
    """The back-projection of a ratio of histograms. See Swain and Ballard, "Color Indexing"."""
    bins = tuple(np.moveaxis((samples.median // _BIN).astype(np.intp), 2, 0))
    reach = round(_EMBLEM * samples.height) if samples.lines else 0
    row = cv2.dilate(samples.zone.view(np.uint8), np.ones((1, 2 * reach + 1), np.uint8)) > 0
    around = ~dilated(row, _MARGIN * samples.height * bool(samples.lines))
    if not around.any():
        return samples.zone

    def shares(where: Mask) -> Floats:
        counts = np.zeros((255 // _BIN + 3,) * 3, np.float32)  # with room to blur into
        np.add.at(counts, tuple(it[where] for it in bins), 1 / where.sum())
        for axis in range(3):
            counts = counts + (np.roll(counts, 1, axis) + np.roll(counts, -1, axis)) / 2
        return np.asarray(counts[bins])

    distinct = (shares(row) > _ODDS * (shares(around) + _RARE)) & ~around & ~samples.bare
    solid = cv2.morphologyEx(distinct.view(np.uint8), cv2.MORPH_OPEN, disc(1)) > 0
    strokes = touching(distinct, solid & row)
    return np.asarray(strokes & (samples.zone | ~touching(strokes, border_of(samples.shape))))
