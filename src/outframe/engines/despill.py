"""Taking the blurred edge of an object off the subject that it passes in front of.

A matte ends where its object still shows faintly. Replacing that fringe would cost the subject its
own detail, so only the object's tint is subtracted, as a keyer removes a screen's spill.
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import dilated

_TINT_SIGMA = 1.5  # px: the object's colour is taken from just inside its edge
_ORDER_SIGMA = 4.0  # px, over which it is judged whether the subject goes on behind the object
_IN_FRONT = 0.3, 0.6  # of the subject's filled matte there: from surely not, to surely so
_LEAST_TINT = 0.015  # squared and summed over RGB, with white at 1: a fainter one is lost in noise
_LEAST_COVER = 0.15  # of the pixels next to the object, in the mean; with less its edge is sharp


def spill(error: Floats, level: Floats, core: Mask, fringe: Mask) -> Floats:
    """(n, 3): what the object adds to the colour of each pixel of `fringe`.

    Args:
        error: (H, W, 3): the frame less its fill, with white at 1.
        level: (H, W): the subject's matte, filled in behind the object.
        core: (H, W): where the object is.
        fringe: (H, W): the subject's pixels that it may reach.
    """
    tint = _spread(error, core, _TINT_SIGMA)[fringe]
    covered, whole = (error[fringe] * tint).sum(1), (tint * tint).sum(1) + _LEAST_TINT
    in_front = np.interp(
        _spread(level[..., None], core, _ORDER_SIGMA)[fringe, 0], _IN_FRONT, (0, 1)
    )
    nearest = in_front * dilated(core, 1)[fringe]
    is_blurred = nearest @ covered > _LEAST_COVER * (nearest @ whole)
    return np.asarray(tint * (np.clip(covered / whole, 0, 1) * in_front * is_blurred)[:, None])


def _spread(values: Floats, known: Mask, sigma: float) -> Floats:
    sums = np.dstack([np.where(known[..., None], values, 0), known])
    sums = cv2.GaussianBlur(sums, (0, 0), sigma)
    return np.asarray(sums[..., :-1] / (sums[..., -1:] + 1e-6))
