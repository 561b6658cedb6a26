"""Shading that travels with the camera: vignetting, and a road that darkens as it comes nearer.

It shows as a change in the brightness of things as they cross the seam. That slope is averaged
over time, and carried on into the hole.
"""

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.grids import downsample, upsample
from outframe.common.jit import kernel
from outframe.common.simd import accumulate, load_pixel, pixel, total
from outframe.engines.recall.geometry.grid import ALPHA, WorkingGrid
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import X, Y
from outframe.engines.recall.geometry.splatting import OBJECT_SPEED, SLOT, WEIGHT, SplatBuffers
from outframe.fill.pyramid import push_pull

_P, _CELL = PARAMETERS.shading, PARAMETERS.blending.cell
_PRODUCTS, _SQUARES = 0, 1  # of the change in log brightness, and the px travelled outward


class Shading:
    def __init__(self, grid: WorkingGrid) -> None:
        self._seam = grid.corner, grid.seam, grid.outward
        self._reach = -_P.reach * np.expm1(-downsample(grid.outward.clip(0), _CELL) / _P.fade)
        self._sums = np.zeros((*(-(-side // _P.block) for side in grid.seen.shape), 4), np.float32)

    def gains(self, colour: Floats, splats: SplatBuffers, own_slots: int) -> Floats:
        """Take in the next frame, and give each of blending's cells its gain."""
        self._sums *= _P.decay
        _add_seam(splats, own_slots, colour, *self._seam, self._sums)
        means = push_pull(cv2.GaussianBlur(self._sums, (0, 0), _P.blur))
        slope = means[..., _PRODUCTS] / (means[..., _SQUARES] + _P.min_travel)
        logs = upsample(slope, _P.block // _CELL, self._reach.shape) * self._reach
        return np.asarray(np.exp(logs.clip(-_P.max_change, _P.max_change)))


@kernel
def _add_seam(
    splats: SplatBuffers,
    own_slots: int,
    present: Floats,
    corner: tuple[int, int],
    seam: Array,
    outward: Floats,
    sums: Floats,
) -> None:
    left, top = corner
    for n in range(len(seam)):
        y, x = seam[n, 0], seam[n, 1]
        weight, source = splats.colour[y, x, WEIGHT], splats.best_source[y, x]
        still = splats.best_point[y, x, OBJECT_SPEED] < _P.max_speed
        if (
            weight > 0
            and still
            and source[SLOT] < own_slots
            and present[y - top, x - left, ALPHA] > 0
        ):
            before = total(load_pixel(splats.colour, y, x)) / weight + _P.black
            now = total(load_pixel(present, y - top, x - left)) + _P.black
            change = 2 * (now - before) / (now + before)
            row = min(max(int(source[Y] + 0.5) + top, 0), outward.shape[0] - 1)
            column = min(max(int(source[X] + 0.5) + left, 0), outward.shape[1] - 1)
            travel = outward[y, x] - outward[row, column]
            share = _P.weight / (1 + (change / _P.tolerance) ** 2)
            sample = pixel(change * travel, travel * travel, 0, 1)
            accumulate(sums, y // _P.block, x // _P.block, sample * share)
