"""Flow for every patch, hidden or plain, from those that could be matched.

The homography's flow extends into a hole exactly. The residual is interpolated by robust,
edge-aware smoothing (Black and Anandan, "The Robust Estimation of Multiple Motions", 1996).

A flow field is (h, w, 4), in pixels: `DX` and `DY` to the other frame, `FB_ERROR` and `SPEED`.
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.jit import kernel
from outframe.common.simd import lane, load_pixel, pixel, sample_pixel, store, total
from outframe.engines.recall.propagation.homography import homography_flow
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.fill.poisson import solve
from outframe.motion.flow import DX, DY, STRIDE, Matches, certainty

_P = PARAMETERS.completion
# Of a flow field: the forward-backward error, and the speed that the homography does not explain.
FB_ERROR, SPEED = 2, 3
# Of `MeasuredFlow.residual`: the claim of the particles that filled a patch, and its weight.
RANK, CERTAINTY = 2, 3


class MeasuredFlow(NamedTuple):
    """The flow of the matches, split in two."""

    homography: Floats  # a flow field
    residual: Floats  # (h, w, 4): DX, DY, RANK and CERTAINTY of what that leaves
    hidden: Mask  # (h, w): the patches without a match to speak of


def split(matches: Matches, reverse: Matches) -> MeasuredFlow:
    """Weigh matches by how well the `reverse` ones undo them, and fit the homography."""
    weights = _checked_certainty(matches, cv2.merge([reverse.flow, reverse.flow]))
    homography, residual = np.zeros((2, *weights.shape, 4), np.float32)
    homography[..., :FB_ERROR] = homography_flow(matches.flow, weights)
    residual[..., :RANK] = matches.flow - homography[..., :FB_ERROR]
    residual[..., CERTAINTY] = weights
    return MeasuredFlow(homography, residual, weights < _P.least_certainty)


@kernel
def _checked_certainty(matches: Matches, reverse: Floats) -> Floats:
    """(h, w), after a forward-backward check. `reverse` is flow, padded to four channels."""
    weights = np.empty_like(matches.contrast)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            dx, dy = matches.flow[i, j, DX], matches.flow[i, j, DY]
            back = sample_pixel(reverse, i + dy / STRIDE, j + dx / STRIDE)
            squared_error = (dx + lane(back, DX)) ** 2 + (dy + lane(back, DY)) ** 2
            doubt = 1 + squared_error / _P.fb_error_scale
            sure = certainty(load_pixel(matches.information, i, j))
            weights[i, j] = sure / (doubt * np.sqrt(doubt))
    return weights


def complete(measured: MeasuredFlow, grey: Floats) -> Floats:
    """The flow field, with no `FB_ERROR` yet. `grey` is the (h, w) picture, NaN where hidden.

    The residual spreads, but not across the picture's edges nor, after one round, across its own.
    """
    field = np.zeros_like(measured.residual)
    for done in range(_P.rounds):
        values, data_weights, (across, down) = _equations(measured.residual, field, grey, done > 0)
        field = solve(values, data_weights, across, down, None, None, _P.tolerance)
    field[..., SPEED] = np.hypot(field[..., DX], field[..., DY])
    return field + measured.homography


@kernel
def _equations(
    residual: Floats, field: Floats, grey: Floats, reweigh: bool
) -> tuple[Floats, Floats, Floats]:
    """For `solve`: values, data weights and smoothness weights, given the last round's `field`."""
    height, width = grey.shape
    data_weights, values = np.empty_like(grey), np.empty_like(field)
    smoothness = np.ones((2, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            here, dx, dy = load_pixel(field, y, x), residual[y, x, DX], residual[y, x, DY]
            miss = (lane(here, DX) - dx) ** 2 + (lane(here, DY) - dy) ** 2
            data_weights[y, x] = residual[y, x, CERTAINTY] * _P.data_weight / (1 + miss * reweigh)
            if not data_weights[y, x] > _P.least_data_weight:
                data_weights[y, x], dx, dy = _P.prior_weight, 0, 0
            store(values, y, x, pixel(dx, dy, 0, 0))
            for axis in range(2):
                i, j = min(y + axis, height - 1), min(x + 1 - axis, width - 1)
                step, edge = load_pixel(field, i, j) - here, (grey[i, j] - grey[y, x]) ** 2
                jump = lane(step, DX) ** 2 + lane(step, DY) ** 2
                weight = 1 / np.sqrt(1 + jump / _P.variation_scale)
                weight /= 1 + jump * _P.flow_edge_penalty
                smoothness[axis, y, x] = (
                    weight / (1 + edge / _P.image_edge_scale) if edge == edge else weight
                )
    return values, data_weights, smoothness


@kernel
def reconciled(field: Floats, reverse: Floats) -> Floats:
    """`field` with its `FB_ERROR`, moved half way to `reverse` where the two nearly agree."""
    result = np.empty_like(field)
    for y in range(field.shape[0]):
        for x in range(field.shape[1]):
            here = load_pixel(field, y, x)
            back = sample_pixel(reverse, y + lane(here, DY) / STRIDE, x + lane(here, DX) / STRIDE)
            miss = (here + back) * pixel(1, 1, 0, 0)
            squared = total(miss * miss)
            fb_error = pixel(0, 0, np.sqrt(squared), 0)
            store(result, y, x, here - miss * (0.5 / (1 + squared)) + fb_error)
    return result
