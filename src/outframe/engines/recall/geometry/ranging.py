"""A view's depth: the present frame's where it is seen, and elsewhere its best source's."""

from functools import partial

import cv2
import numpy as np

from outframe.cameras import Camera, depth_per_range
from outframe.common.arrays import Floats, Mask
from outframe.common.grids import padded_crop
from outframe.common.jit import inline, kernel
from outframe.common.simd import Vector, lane, load_pixel, sample_pixel
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, OBJECT_X, OBJECT_Y, PRECISION
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.keyframes import Keyframe
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import NODE_PX, X, Y
from outframe.engines.recall.geometry.splatting import SplatBuffers
from outframe.view import Geometry

_P = PARAMETERS.ranging


def geometry_of(
    grid: WorkingGrid, camera: Camera, present: Keyframe, splats: SplatBuffers, sharpness: Floats
) -> Geometry:
    """The present frame's pose and depth. `sharpness` is the blend's."""
    pose, unit, metric = present.location
    units = unit, unit / present.rescale  # the splats were drawn before the frame was mapped
    ranges = _ranges(present.depth, grid.seen, grid.corner, splats.best_node, sharpness, units)
    depth = partial(_depth_image, ranges[grid.border :, grid.border :], grid.factor, camera)
    return Geometry(pose.copy(), present.frame.relative is not None, metric, depth)


def _depth_image(ranges: Floats, factor: int, camera: Camera) -> Floats:
    # Interpolation would put points in the air between a near surface and a far one.
    full = cv2.resize(ranges, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
    return np.asarray(
        padded_crop(full, 0, 0, (camera.height, camera.width)) * depth_per_range(camera)
    )


@inline
def _range(node: Vector) -> float:
    """In scene units; NaN unless the inverse depth stands well clear of its error."""
    inverse_depth = lane(node, INVERSE_DEPTH)
    speed = abs(lane(node, OBJECT_X)) + abs(lane(node, OBJECT_Y))
    significance = inverse_depth * np.sqrt(lane(node, PRECISION)) / (1 + _P.object_penalty * speed)
    return float(1 / inverse_depth if significance > _P.min_significance else np.nan)


@kernel
def _ranges(
    depth: Floats,
    seen: Mask,
    corner: tuple[int, int],
    best_node: Floats,
    sharpness: Floats,
    units: tuple[float, float],
) -> Floats:
    """(H, W) over the working grid. `units` are the lengths of `depth`'s and of the splats'."""
    ranges = np.full(seen.shape, np.nan, np.float32)
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            if seen[y, x]:
                i, j = (y - corner[Y] - 0.5) / NODE_PX, (x - corner[X] - 0.5) / NODE_PX
                ranges[y, x] = units[0] * _range(sample_pixel(depth, i, j))
            elif sharpness[y, x] > 0:
                ranges[y, x] = units[1] * _range(load_pixel(best_node, y, x))
    return ranges
