"""Taking in a depth sensor's image."""

import numpy as np

from outframe.cameras import Camera, depth_per_range
from outframe.common.arrays import Floats
from outframe.common.grids import downsample, padded_crop
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, PRECISION
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import NODE_PX
from outframe.motion.smoothing import spread

_P = PARAMETERS.measured_depth


def on_nodes(grid: WorkingGrid, camera: Camera, depth: Floats) -> Floats | None:
    """(h, w) inverse ranges in 1 / metres, NaN where unknown; None if too few are known."""
    inverse = depth_per_range(camera) / depth
    known = np.isfinite(inverse)
    sums, counts = (
        downsample(padded_crop(plane, *grid.window_start, grid.window_size), NODE_PX * grid.factor)
        for plane in (np.where(known, inverse, np.float32(0)), known.astype(np.float32))
    )
    if np.count_nonzero(counts) < _P.min_nodes:
        return None
    return np.asarray(sums / np.where(counts > 0, counts, np.float32(np.nan)))


def adopt(depth: Floats, measured: Floats, metres: float | None) -> float:
    """Overwrite a depth map with what `on_nodes` gave, and return its unit in `metres`.

    If that is not given, it is the one at which the two agree best.
    """
    known = np.isfinite(measured)
    values = measured[known]
    if metres is None:
        weights = depth[..., PRECISION][known]
        mean = np.average(np.abs(depth[..., INVERSE_DEPTH][known]), weights=weights)
        metres = float(max(mean, _P.far) / np.average(values, weights=weights))
    depth[..., INVERSE_DEPTH][known] = values * metres
    depth[..., PRECISION][known] = (_P.relative_error * (values * metres + _P.far)) ** -2
    # Between a lidar's scan lines, the neighbours tell more than the pictures have yet.
    beliefs = depth[..., [INVERSE_DEPTH] * 4]
    beliefs[..., -1] = 1
    smoothness = np.full(known.shape, _P.smoothness, np.float32)
    shared = spread(
        np.ascontiguousarray(beliefs * depth[..., PRECISION, None]), smoothness, smoothness
    )
    np.divide(shared[..., 0], shared[..., -1], out=depth[..., INVERSE_DEPTH], where=~known)
    return metres
