"""A second layer of motion: the subject or near thing beside a hole, which moves on its own.

Completed flow forgets a subject that stays hidden for long, and the background shows through it. A
rigid model does not (Wang and Adelson, "Representing Moving Images with Layers", 1994).
"""

from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Floats
from outframe.engines.recall.propagation.completion import CERTAINTY, FB_ERROR, SPEED, MeasuredFlow
from outframe.engines.recall.propagation.homography import homography_flow
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.motion.flow import DX, DY

_P = PARAMETERS.foreground


class Foreground(NamedTuple):
    field: Floats  # its flow field, everywhere. `FB_ERROR` is how far the layer is from rigid
    share: Floats  # (h, w): from 0 where a patch moves with the background, to 1 with this layer


def foreground(measured: MeasuredFlow, field: Floats, mask_distance: Floats) -> Foreground | None:
    """From a frame's measured and completed flow. None if nothing near the hole moves apart."""
    is_apart = (field[..., SPEED] > _P.least_speed) & (mask_distance > _P.clear) & ~measured.hidden
    weights = np.minimum(measured.residual[..., CERTAINTY], _P.most_certainty) * is_apart
    weights *= np.exp(mask_distance / -_P.reach)
    if weights.sum() < _P.least_support:
        return None
    rigid = np.zeros_like(field)
    rigid[..., :FB_ERROR] = homography_flow(field[..., :FB_ERROR], weights)
    error = field - rigid
    misses, speeds = error[..., DX] ** 2 + error[..., DY] ** 2, field[..., SPEED] ** 2
    share = speeds / (speeds + misses + _P.noise)
    bending = np.average(np.sqrt(misses).clip(0, _P.most_bending), weights=weights * share)
    rigid[..., FB_ERROR] = _P.error_per_bending * bending
    return Foreground(rigid, share)
