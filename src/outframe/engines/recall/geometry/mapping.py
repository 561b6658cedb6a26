"""Updating depth: match a tracked frame at full working size, and refine its motion and depth."""

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.common.grids import downsample, positions, remap, upsample
from outframe.common.parallel import submit
from outframe.engines.recall.geometry import egomotion, ground, measured_depth
from outframe.engines.recall.geometry.depth_filter import NodeMatches, filter_depth
from outframe.engines.recall.geometry.depth_map import (
    INVERSE_DEPTH,
    PRECISION,
    TO_COARSE,
    backward_flow,
    unknown_depth,
)
from outframe.engines.recall.geometry.object_motion import add_object_flow
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import LensTable, as_columns
from outframe.engines.recall.geometry.tracking import ReferenceFrame, RelativePose
from outframe.motion import flow

_P = PARAMETERS.mapping


def first_reference(levels: list[Floats], measured: Floats | None = None) -> ReferenceFrame:
    """A frame with the grey pyramid `levels`, of whose depth only what was `measured` is known."""
    depth = unknown_depth(flow.unpadded(levels[1]).shape)
    metres = None if measured is None else measured_depth.adopt(depth, measured, None)
    return ReferenceFrame(levels, depth, None, 1.0, np.zeros(0, np.float32), metres)


def update_depth(
    lens: LensTable,
    reference: ReferenceFrame,
    levels: list[Floats],
    pose: RelativePose,
    measured: Floats | None = None,
) -> ReferenceFrame:
    """The next reference frame: the one with the grey pyramid `levels`, tracked to `pose`."""
    motion, grey = pose.motion, np.ascontiguousarray(flow.unpadded(levels[1]))
    nodes, full = positions(grey.shape), flow.unpadded(levels[0]).shape
    earlier = unknown_depth(grey.shape) if pose.restarted else reference.depth

    coarse_flow = _coarse_flow(lens.halved(), earlier, levels[1], pose)
    predicted = nodes + upsample(2 * coarse_flow, 2, grey.shape)
    pixels = positions(full) + upsample(2 * (predicted - nodes), 2, full)
    warped = flow.pyramid(flow.warped(reference.levels[0], pixels) * pose.gain, 2)
    matches = flow.match(levels[:2], warped, bands=_P.bands)
    remainder = downsample(flow.densify(levels[0], warped[0], matches), 2)
    there = remap(predicted, nodes + remainder / 2)
    information = upsample(matches.information, flow.STRIDE // 2, grey.shape)

    some = slice(_P.point_spacing // 2, None, _P.point_spacing)
    sparse = (grid[some, some] for grid in (nodes, there, information))
    points = egomotion.gather_points(lens.rays, earlier, *sparse)
    if motion[:3, 3].any() and not (pose.restarted or pose.rotation_held):
        motion = egomotion.fit_motion(points, motion, steps=_P.refine_steps).motion
    back, node_matches = _inverse(motion), NodeMatches(there, information, grey)
    fitting = submit(
        ground.fit_ground, points, motion, None if pose.restarted else reference.ground
    )
    depth, plane = filter_depth(lens, back, earlier, node_matches), fitting()
    if plane is not None and ground.is_fast(plane, motion):
        before = reference.levels[1] * np.float32(pose.gain)
        ground.lay_ground(lens, back, plane, before, node_matches, depth)
    metres = None if measured is None else measured_depth.adopt(depth, measured, reference.metres)
    add_object_flow(lens, back, earlier, node_matches, depth)

    # One camera cannot tell scale, so choose the unit that keeps the mean inverse depth at 1.
    mean = np.abs(depth[::4, ::4, INVERSE_DEPTH]).mean()
    rescale = float(np.clip(1 / max(mean, 1e-3), *_P.rescale_limits))
    depth[..., INVERSE_DEPTH] *= rescale
    depth[..., PRECISION] /= rescale**2
    return ReferenceFrame(
        levels,
        depth,
        motion,
        rescale,
        points,
        metres and metres * rescale,
        None if plane is None else plane * rescale,
    )


def _coarse_flow(coarse: LensTable, earlier: Floats, level: Floats, pose: RelativePose) -> Floats:
    """Over coarse nodes: the backward flow of the smoothed depth that tracking's matches give."""
    remainder = flow.densify(level, pose.warped, pose.matches)
    there = remap(pose.predicted, positions(remainder.shape) + remainder)
    grey, back = downsample(flow.unpadded(level), 2), _inverse(pose.motion)
    information = upsample(pose.matches.information, 2, grey.shape)
    matches = NodeMatches(downsample(there, 2) / 2 - 0.25, information, grey)
    earlier = downsample(earlier, 2) * TO_COARSE
    depth = filter_depth(coarse, back, earlier, matches)
    add_object_flow(coarse, back, earlier, matches, depth)
    smooth = cv2.GaussianBlur(depth, (0, 0), _P.depth_blur)
    return backward_flow(coarse, back, smooth, of_earlier=False)


def _inverse(motion: Doubles) -> Floats:
    return as_columns(np.linalg.inv(motion))
