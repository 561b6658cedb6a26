"""Depth, poses and masks in and out of `step`, against a rendered drive's truth."""

import pickle

import numpy as np
import pytest
from pictures import psnr

from outframe import Camera, Expander, InputError, Origin
from outframe.cameras import depth_per_range, inner_mask, outer_mask
from outframe.scenes import Scene, standstill, turn

CAMERA = Camera.from_fov(256, 144, 90)
BORDER = outer_mask(CAMERA, 0.2)
SHOTS = list(Scene(CAMERA, turn(at=0.5)).clip(16, rate=15, noise=1))


def true_depth(shot):
    return shot.depth * depth_per_range(CAMERA)


def depth_error(view, shot, where):
    """The share of nearby pixels that have a depth, and its median relative error."""
    ratio = (view.depth / true_depth(shot))[where & (shot.depth < 25)]
    return np.isfinite(ratio).mean(), np.nanmedian(np.abs(ratio - 1))


def test_depth_is_z_through_a_pinhole_and_range_through_a_fisheye():
    assert depth_per_range(Camera.pinhole(9, 9, 4, 4, 4, 4))[4, 0] == pytest.approx(0.5**0.5)
    assert (depth_per_range(Camera.from_fov(9, 9, 190)) == 1).all()


def test_given_poses_set_the_scale_which_outlasts_them():
    expander = Expander(CAMERA, mask=BORDER)
    views = [
        expander.step(shot.image, shot.timestamp, shot.pose if n < 10 else None)
        for n, shot in enumerate(SHOTS)
    ]
    view, shot = pickle.loads(pickle.dumps(views[-1])), SHOTS[-1]
    assert [each.tracking for each in views] == [False] + [True] * 15
    assert view.metric
    np.testing.assert_array_equal(views[9].pose, SHOTS[9].pose)
    assert view.pose[:3, 3] == pytest.approx(shot.pose[:3, 3], abs=0.15)  # of 2.4 m
    assert view.pose[:3, :3] == pytest.approx(shot.pose[:3, :3], abs=0.01)
    for origin in Origin.SEEN, Origin.RECALLED:
        known, error = depth_error(view, shot, view.origin == origin)
        assert known > 0.7
        assert error < 0.1
    assert np.isnan(view.depth[view.origin == Origin.INVENTED]).all()


def test_a_camera_alone_gives_depth_and_pose_in_one_arbitrary_unit():
    expander = Expander(CAMERA, mask=BORDER)
    views = [expander.step(shot.image, shot.timestamp) for shot in SHOTS]
    moved, truly = (np.linalg.norm((it[-1].pose - it[8].pose)[:3, 3]) for it in (views, SHOTS))
    near = SHOTS[-1].depth < 25
    ratio = np.nanmedian((views[-1].depth / true_depth(SHOTS[-1]))[near])
    assert not views[-1].metric
    assert ratio == pytest.approx(moved / truly, rel=0.1)
    lost = expander.step(np.zeros_like(SHOTS[0].image))
    assert not lost.tracking
    np.testing.assert_array_equal(lost.pose, views[-1].pose)


@pytest.mark.parametrize("hole", [BORDER, inner_mask(CAMERA, 0.2)], ids=["border", "blind spot"])
def test_a_camera_that_stands_still_claims_no_depth(hole):
    expander = Expander(CAMERA, mask=hole)
    for shot in Scene(CAMERA, standstill()).clip(4, noise=1):
        view = expander.step(shot.image, shot.timestamp, shot.pose)
    assert view.tracking
    assert view.depth.shape == hole.shape
    assert np.isnan(view.depth).all()


@pytest.mark.parametrize("kind", ["metres", "millimetres", "scan lines"])
def test_a_depth_image_sets_the_scale_and_is_remembered(kind):
    expander = Expander(CAMERA, mask=BORDER)
    for shot in SHOTS[:8]:
        depth = np.where(shot.depth < 60, true_depth(shot), 0)
        if kind == "scan lines":
            depth[np.arange(len(depth)) % 6 > 0] = np.nan
        given = np.rint(1000 * depth).astype(np.uint16) if kind == "millimetres" else depth
        view = expander.step(shot.image, shot.timestamp, depth=given)
    assert view.metric
    truth = np.linalg.inv(SHOTS[0].pose) @ shot.pose
    assert view.pose[:3, 3] == pytest.approx(truth[:3, 3], abs=0.06)  # of 2.8 m
    measured = (depth > 0) & ~BORDER
    assert view.depth[measured] == pytest.approx(depth[measured], abs=1e-3)
    known, error = depth_error(view, shot, view.origin == Origin.RECALLED)
    assert known > 0.85
    assert error < 0.03


@pytest.mark.parametrize(
    "hole",
    [BORDER, inner_mask(CAMERA, 0.2), np.zeros_like(BORDER)],
    ids=["border", "blind spot", "no fixed hole"],
)
def test_a_wiper_is_filled_and_never_read(hole):
    def wiped(colour):
        expander = Expander(CAMERA, mask=hole)
        for n, shot in enumerate(SHOTS[:7]):
            wiper = np.zeros_like(hole)
            wiper[30:, 25 * n : 25 * n + 18] = True
            frame = np.where(wiper[..., None], np.uint8(colour), shot.image)
            view = expander.step(frame, shot.timestamp, mask=wiper)
        return view, wiper & ~hole

    (view, wiper), (other, _) = wiped(0), wiped(255)
    np.testing.assert_array_equal(view.image, other.image)
    np.testing.assert_array_equal(view.origin != Origin.SEEN, wiper | hole)
    assert (view.origin[wiper] == Origin.RECALLED).mean() > 0.95
    assert psnr(SHOTS[6].image, view.image, wiper) > 24


def test_a_frame_that_is_masked_whole_loses_track():
    expander = Expander(CAMERA, mask=BORDER)
    expander.step(SHOTS[0].image)
    view = expander.step(SHOTS[1].image, mask=np.ones_like(BORDER), depth=true_depth(SHOTS[1]))
    assert not view.tracking
    assert (view.origin == Origin.INVENTED).all()


def test_mistakes_are_named():
    expander, frame = Expander(CAMERA), SHOTS[0].image
    with pytest.raises(InputError, match="Register it to the frame"):
        expander.step(frame, depth=np.ones((72, 128)))
    with pytest.raises(InputError, match="type uint8"):
        expander.step(frame, depth=frame[..., 0])
    with pytest.raises(InputError, match="A mask is 256x72"):
        expander.step(frame, mask=BORDER[:72])
