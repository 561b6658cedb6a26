"""A view's depth: the present frame's where it is seen, and elsewhere its best source's."""

from functools import partial
from typing import Any

import cv2
import numpy as np

from outframe.cameras import Camera, depth_per_range
from outframe.common.arrays import Floats, Mask
from outframe.common.grids import padded_crop
from outframe.common.jit import kernel
from outframe.common.simd import lane, sample_pixel
from outframe.engines.recall.geometry.blending import BEST_INVERSE_DEPTH, POSITION_VARIANCE, Blend
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, is_ranged
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.keyframes import Keyframe
from outframe.engines.recall.geometry.rays import NODE_PX, X, Y
from outframe.view import Geometry


def geometry_of(
    grid: WorkingGrid,
    camera: Camera,
    present: Keyframe,
    blend: Blend,
    measured: Floats | None = None,
) -> Geometry:
    """The present frame's pose and depth. `measured` is a sensor's."""
    pose, unit, metric = present.location
    units = unit, unit / present.rescale  # the splats were drawn before the frame was mapped
    inputs = present.depth, present.measured, grid.seen, grid.corner, blend.uncertainty, units
    depth = partial(_depth_image, inputs, grid.border, grid.factor, camera, measured)
    return Geometry(pose.copy(), present.frame.relative is not None, metric, depth)


def _depth_image(
    inputs: tuple[Any, ...], border: int, factor: int, camera: Camera, measured: Floats | None
) -> Floats:
    ranges = _ranges(*inputs)[border:, border:]
    # Interpolation would put points in the air between a near surface and a far one.
    full = cv2.resize(ranges, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
    depth: Floats = padded_crop(full, 0, 0, (camera.height, camera.width)) * depth_per_range(camera)
    return depth if measured is None else np.where(np.isnan(measured), depth, measured)


@kernel
def _ranges(
    depth: Floats,
    measured: bool,
    seen: Mask,
    corner: tuple[int, int],
    uncertainty: Floats,
    units: tuple[float, float],
) -> Floats:
    """(H, W) over the working grid. `units` are the lengths of `depth`'s and of the splats'."""
    ranges = np.full(seen.shape, np.nan, np.float32)
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            if seen[y, x]:
                i, j = (y - corner[Y] - 0.5) / NODE_PX, (x - corner[X] - 0.5) / NODE_PX
                node = sample_pixel(depth, i, j)
                if is_ranged(node, measured):
                    ranges[y, x] = units[0] / lane(node, INVERSE_DEPTH)
            elif uncertainty[y, x, POSITION_VARIANCE] > 0:
                ranges[y, x] = units[1] / uncertainty[y, x, BEST_INVERSE_DEPTH]
    return ranges
