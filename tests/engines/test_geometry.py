from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import shifted, texture

from outframe import Camera
from outframe.common.grids import positions
from outframe.engines.recall.geometry import depth_map, mapping, tracking
from outframe.engines.recall.geometry.depth_edges import sharpened
from outframe.engines.recall.geometry.egomotion import fit_motion, gather_points
from outframe.engines.recall.geometry.grid import plan_grid
from outframe.engines.recall.geometry.rays import as_columns, tabulate
from outframe.motion import flow
from outframe.motion.smoothing import spread
from outframe.scenes import Scene, turn

SHAPE = (60, 96)
CAMERAS = [Camera.from_fov(96, 60, 70), Camera.from_fov(96, 60, 200)]
LENSES = [tabulate(c.project, c.unproject, SHAPE, (-10, -10, 106, 70)) for c in CAMERAS]
small = st.tuples(*[st.floats(-0.03, 0.03)] * 3)


def rigid(rotation, translation):
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = cv2.Rodrigues(np.array(rotation))[0], translation
    return motion


def world(camera, motion):
    """A smooth depth map, and where `motion` takes each of its nodes."""
    here = positions(SHAPE)
    depth = depth_map.unknown_depth(SHAPE)
    inverse_depth = 1 + 0.6 * np.sin(here[..., 0] / 9) * np.cos(here[..., 1] / 7)
    depth[..., depth_map.INVERSE_DEPTH], depth[..., depth_map.PRECISION] = inverse_depth, 1e3
    points = camera.unproject(here) / inverse_depth[..., None] @ motion[:3, :3].T + motion[:3, 3]
    return depth, here, camera.project(points).astype(np.float32)


@given(st.sampled_from([0, 1]), small, small)
def test_the_tabulated_lens_projects_like_the_camera(which, rotation, translation):
    motion = rigid(rotation, translation)
    depth, here, expected = world(CAMERAS[which], motion)
    found = depth_map.backward_flow(LENSES[which], as_columns(motion), depth, of_earlier=False)
    assert np.abs(here + found - expected).max() < 0.02


@given(st.sampled_from([0, 1]), small, small)
def test_motion_is_recovered_despite_a_quarter_of_false_matches(which, rotation, translation):
    motion = rigid(rotation, translation)
    depth, earlier, later = world(CAMERAS[which], motion)
    earlier, later = (
        np.ascontiguousarray(p[8:-8:3, 8:-8:3]).reshape(-1, 2) for p in (earlier, later)
    )
    later[::4] += np.random.default_rng(0).normal(0, 3, later[::4].shape)
    information = np.tile(np.float32([10, 0, 10, 0]), (len(later), 1))
    points = gather_points(LENSES[which].rays, depth, later, earlier, information)
    assert fit_motion(points, np.eye(4)).motion == pytest.approx(motion, abs=2e-3)


def test_spreading_along_a_row_solves_the_least_squares_problem():
    rng = np.random.default_rng(0)
    values, precision, smoothness = rng.random((3, 9), np.float32) + 0.1
    beliefs = np.float32([np.c_[values, values, values, np.ones(9)] * precision[:, None]])
    shared = spread(beliefs, smoothness[None], smoothness[None])[0]
    differences = np.diff(np.eye(9), axis=0)
    matrix = np.diag(precision) + differences.T @ np.diag(smoothness[:-1]) @ differences
    assert shared[:, 0] / shared[:, 3] == pytest.approx(
        np.linalg.solve(matrix, precision * values), rel=1e-4
    )
    assert 1 / shared[:, 3] == pytest.approx(np.diag(np.linalg.inv(matrix)), rel=1e-4)


def test_tracking_recovers_a_rendered_turn_and_its_depth():
    camera = Camera.from_fov(320, 192, 90)
    nodes = camera.resized(160, 96)
    lens = tabulate(nodes.project, nodes.unproject, (96, 160), (-20, -20, 180, 116))
    shots = list(Scene(camera, turn(at=0.2)).clip(12, rate=15))
    greys = [flow.pyramid(np.float32(cv2.cvtColor(s.image, cv2.COLOR_RGB2GRAY))) for s in shots]
    reference = mapping.first_reference(greys[0])
    for levels in greys[1:]:
        pose = tracking.track(lens, reference, levels, reference.motion)
        reference = mapping.update_depth(lens, reference, levels, pose)

    truth = np.linalg.inv(shots[-1].pose) @ shots[-2].pose
    assert np.degrees(np.linalg.norm(cv2.Rodrigues(pose.motion[:3, :3] @ truth[:3, :3].T)[0])) < 0.1
    shift, true_shift = pose.motion[:3, 3], truth[:3, 3]
    assert shift @ true_shift / np.linalg.norm(shift) / np.linalg.norm(true_shift) > 0.998
    distance = shots[-1].depth[::2, ::2]
    ratio = (reference.depth[..., depth_map.INVERSE_DEPTH] * distance)[distance < 25]
    assert np.median(np.abs(ratio / np.median(ratio) - 1)) < 0.08


def test_a_depth_edge_is_moved_back_to_where_the_picture_has_it():
    camera = Camera.pinhole(160, 96, 400, 400, 79.5, 47.5)
    grid = plan_grid(np.pad(np.zeros((64, 24), bool), ((16, 16), (68, 68)), constant_values=True))
    x = positions(grid.seen[grid.window].shape)[..., 0] + grid.window_start[0]

    def seen(step):  # a near wall ends at x = 80, and moves by 4 px where the far one moves by 1
        far, near = (shifted(texture(*x.shape, seed=n), n * n * step, 0)[..., 0] for n in (1, 2))
        return flow.pyramid(np.float32(np.where(x < 80 - 4 * step, near, far)))

    motion, earlier = rigid((0.0, 0, 0), (0.01, 0, 0)), mapping.first_reference(seen(1))
    later, columns = replace(mapping.first_reference(seen(0)), motion=motion), x[0, ::2]
    later.depth[..., depth_map.INVERSE_DEPTH] = np.where(columns < 86, 1, 0.25)  # 6 px too wide
    found = sharpened(grid, grid.lens(camera), earlier, later, 1.0)[10:-10, :, 0].mean(axis=0)
    assert found[(columns > 70) & (columns < 78)] == pytest.approx(1, abs=0.05)
    assert found[(columns > 81) & (columns < 90)] == pytest.approx(0.25, abs=0.05)
