"""What the edge of the seen part says against the memory beyond it.

Something that comes in from the hole was there without being seen, so the memory beside it is out
of date. Either sign is carried outward, and fades over a few frames.
"""

import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.jit import kernel
from outframe.common.simd import accumulate, lane, load_pixel, pixel, total
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, OBJECT_X, OBJECT_Y
from outframe.engines.recall.geometry.grid import ALPHA, WorkingGrid
from outframe.engines.recall.geometry.keyframes import Keyframe
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import NODE_PX, LensTable, dot
from outframe.engines.recall.geometry.splatting import WEIGHT, SplatBuffers
from outframe.fill.pyramid import push_pull

_P, _CELL = PARAMETERS.intrusions, PARAMETERS.blending.cell
# By cell, from 0 to 1: the share of the nearest seam that moves inward, and that was drawn wrong.
ENTERING, CONTRADICTED = 0, 1


class Intrusions:
    def __init__(self, grid: WorkingGrid) -> None:
        self._signs = np.zeros((*(side // _CELL for side in grid.seen.shape), 4), np.float32)

    def signs(
        self,
        grid: WorkingGrid,
        lens: LensTable,
        latest: Keyframe | None,
        colour: Floats,
        splats: SplatBuffers,
    ) -> Floats:
        """Take in the next frame, with the `latest` keyframe of its shot. Gives (h, w, 4) cells."""
        if latest is None:
            self._signs = np.zeros_like(self._signs)
            return self._signs
        plane = np.zeros((1, 1, 4), np.float32)
        plane[..., :3] = 0 if latest.ground is None else latest.ground
        sums = np.zeros_like(self._signs)
        seam = grid.seam, grid.outward, grid.corner
        _add_signs(*seam, lens.rays, latest.depth, plane, splats.colour, colour, sums)
        self._signs = np.maximum(push_pull(sums), _P.decay * self._signs)
        return self._signs


@kernel
def _add_signs(
    seam: Array,
    outward: Floats,
    corner: tuple[int, int],
    rays: Floats,
    depth: Floats,
    plane: Floats,
    splatted: Floats,
    present: Floats,
    sums: Floats,
) -> None:
    for n in range(len(seam)):
        y, x = seam[n, 0], seam[n, 1]
        row, column = y - corner[1], x - corner[0]
        node = load_pixel(depth, row // NODE_PX, column // NODE_PX)
        across, down = outward[y, x + 1] - outward[y, x - 1], outward[y + 1, x] - outward[y - 1, x]
        inward = -(lane(node, OBJECT_X) * across + lane(node, OBJECT_Y) * down) / 2
        entering = min(max(inward / _P.full_speed, 0.0), 1.0)
        # A car that keeps pace seems to lie at the horizon, and hides the road as that flows out.
        ground = dot(load_pixel(rays, row // NODE_PX, column // NODE_PX), load_pixel(plane, 0, 0))
        if ground > _P.min_ground and lane(node, INVERSE_DEPTH) < _P.keeping_pace * ground:
            entering = 1.0
        squared = 0.0
        if splatted[y, x, WEIGHT] > 0 and present[row, column, ALPHA] > 0:
            error = load_pixel(splatted, y, x) / splatted[y, x, WEIGHT]
            error = error - load_pixel(present, row, column)
            squared = total(error * error)
        signs = pixel(entering, squared / (squared + _P.tolerance), 0, 1)
        accumulate(sums, y // _CELL, x // _CELL, signs * _P.weight)
