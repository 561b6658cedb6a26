"""Telling a cut between two shots from motion within one."""

import numpy as np

from outframe.common.arrays import Floats
from outframe.common.grids import downsample
from outframe.motion import flow


def is_cut(one: Floats, other: Floats, there: flow.Matches, back: flow.Matches) -> bool:
    textured = min(np.count_nonzero(matches.contrast > 60) for matches in (there, back))
    agreement = max(there.agreement, back.agreement)
    if textured > 30 and agreement > 0.45:
        return False
    small = [downsample(colour, 8) for colour in (one, other)]
    both = np.minimum(small[0][..., 3], small[1][..., 3]) > 0.99
    change = np.abs(small[0] - small[1])[both, :3].mean() if both.any() else 0.0
    return bool(change > 25 or (textured > 30 and agreement < 0.2 and change > 4))
