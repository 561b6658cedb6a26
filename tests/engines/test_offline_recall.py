"""Removal by the default engine, on scenes whose hidden parts are known."""

import cv2
import numpy as np
import pytest
from pictures import gain, psnr, shifted, texture

import outframe
from outframe import Camera, Origin
from outframe.cameras import outer_mask
from outframe.engines.base import Window
from outframe.engines.recall.propagation import offline
from outframe.engines.recall.propagation.confidence import confidence
from outframe.scenes import Scene, straight, turn

WALL = texture(120, 320)


def box(left, top, width, height, shape=(120, 160)):
    mask = np.zeros(shape, bool)
    mask[top : top + height, max(left, 0) : left + width] = True
    return mask


def pan(count, speed=2.5, wall=WALL):
    return [shifted(wall, speed * n, 0)[:, :160].copy() for n in range(count)]


def filled(frames, masks, **options):
    masks = [masks] * len(frames) if isinstance(masks, np.ndarray) else masks
    blanked = [frame * ~mask[..., None] for frame, mask in zip(frames, masks, strict=True)]
    return list(outframe.inpaint(blanked, masks, **{"grow": 0} | options))


def roughness(image, where):
    return np.hypot(*np.gradient(np.float32(image[..., 1])))[where].mean()


LOGO = box(60, 40, 36, 36)


def test_a_logo_over_a_pan_is_recalled_from_both_sides():
    frames = pan(24)
    for truth, view in zip(frames, filled(frames, LOGO), strict=True):
        assert psnr(truth, view.image, LOGO) > 30
        assert (view.origin[LOGO] == Origin.RECALLED).mean() > 0.95
        assert np.array_equal(view.image[~LOGO], truth[~LOGO])


def test_age_is_the_distance_to_a_frame_that_shows_the_pixel():
    masks = [LOGO if 1 <= n <= 8 else ~LOGO & LOGO for n in range(12)]
    view = filled(pan(12, speed=0), masks)[2]
    assert np.median(view.age[LOGO]) == 2


@pytest.mark.parametrize("frame_size", [(160, 120), (1920, 1200)])  # the second is worked at half
def test_the_features_of_a_filled_frame_give_its_confidence(frame_size):
    window = Window(pan(8), [LOGO] * 8, range(8), frame_size, wanted=range(3, 4))
    (frame,) = offline.filled_frames(window)
    recalled = frame.view.origin == Origin.RECALLED
    assert 0 < recalled.sum() < LOGO.sum()
    assert np.array_equal(confidence(frame.recalled_features()), frame.view.confidence[recalled])


def test_a_large_frame_gets_its_finest_detail():
    wall = (
        np.random.default_rng(0).integers(-12, 12, (1000, 800, 1)) + texture(1000, 800) * 0.8 + 20
    )
    frames = [np.uint8(wall[:, 8 * n : 8 * n + 640]) for n in range(12)]
    frames = [np.tile(frame, (1, 2, 1)) for frame in frames]
    hole = box(300, 400, 60, 60, (1000, 1280))
    assert psnr(frames[6], filled(frames, hole)[6].image, hole) > 33


def test_a_change_of_exposure_leaves_no_patches():
    frames = [np.uint8(frame * (0.55 + 0.02 * n)) for n, frame in enumerate(pan(22))]
    assert psnr(frames[11], filled(frames, LOGO)[11].image, LOGO) > 32


def test_a_thing_passing_under_a_logo_keeps_its_own_motion():
    thing, frames = 255 - texture(30, 30, seed=5) // 2, pan(30, speed=0)
    for n, frame in enumerate(frames):
        frame[43:73, 10 + 3 * n : 40 + 3 * n] = thing
    inside = box(66, 47, 24, 22)
    assert gain(frames[18], filled(frames, LOGO)[18].image, LOGO, inside) > 3


def test_a_hidden_part_of_a_thing_changes_speed_with_the_rest_of_it():
    thing, frames = 255 - texture(50, 80, seed=5), pan(24, speed=0)
    lefts = np.cumsum([2, 2, 3, 4, 4, 3] * 4)
    for left, frame in zip(lefts, frames, strict=True):
        frame[33:83, left : left + 80] = thing
    inside = box(66, 47, 24, 22)
    views = filled(frames, LOGO)
    assert min(gain(frames[n], views[n].image, LOGO, inside) for n in range(9, 18)) > 20


def test_what_no_frame_shows_gets_steady_texture():
    rng = np.random.default_rng(0)
    y, x = np.indices((120, 160))
    mortar = (y % 10 < 2) | ((x + y // 10 * 10) % 20 < 2)
    bricks = np.where(mortar[..., None], 200, WALL[:, :160] // 8 + (130, 50, 30))
    frames = [np.uint8(bricks + rng.normal(0, 1.5, bricks.shape)) for _ in range(20)]
    views = filled(frames, LOGO)
    assert all((view.origin[LOGO] == Origin.INVENTED).mean() > 0.95 for view in views)
    assert roughness(views[-1].image, LOGO) == pytest.approx(roughness(frames[0], LOGO), rel=0.2)
    assert gain(frames[-1], views[-1].image, LOGO) > 5
    ours, the_noises_own = (
        np.abs(np.diff(np.float32(images)[:, LOGO], axis=0)).mean()
        for images in ([view.image for view in views], frames)
    )
    assert ours == pytest.approx(the_noises_own, rel=0.1)


def walker(count, shadow=0):
    """A pan, the same with a blurred white thing crossing it, and the thing's masks."""
    truths = pan(count, speed=1)
    masks = [box(10 + 5 * n, 35, 24, 44) for n in range(count)]
    frames = []
    for n, (truth, mask) in enumerate(zip(truths, masks, strict=True)):
        dark = 1 - 0.6 * box(10 + 5 * n - shadow, 35, shadow, 44)[..., None]
        alpha = cv2.GaussianBlur(np.float32(mask), (0, 0), 0.7)[..., None]
        frames.append(np.uint8(truth * dark * (1 - alpha) + 255 * alpha))
    return truths, frames, masks


def test_a_tight_mask_leaves_no_ghost_by_default():
    truths, frames, masks = walker(22)
    tight = [cv2.erode(np.uint8(mask), np.ones((5, 5))) for mask in masks]
    view = list(outframe.inpaint(frames, tight))[11]
    assert psnr(truths[11], view.image, cv2.dilate(np.uint8(masks[11]), np.ones((5, 5))) > 0) > 30


def test_a_shadow_beside_the_mask_is_not_smeared_through_the_fill():
    truths, frames, masks = walker(22, shadow=12)
    view = list(outframe.inpaint(frames, masks))[11]
    assert psnr(truths[11], view.image, masks[11]) > 40


@pytest.mark.parametrize("other", [texture(120, 320, seed=1), np.full_like(WALL, 30)])
def test_nothing_crosses_a_cut(other):
    first, second = pan(4, speed=0), pan(4, speed=0, wall=other)
    views = filled(first + second, [LOGO & False] * 4 + [LOGO] * 4)
    assert all((view.origin[LOGO] == Origin.INVENTED).all() for view in views[4:])
    alone = filled(second, LOGO)
    assert np.array_equal([view.image for view in views[4:]], [view.image for view in alone])


def test_a_reference_is_carried_to_the_other_frames():
    sign = WALL.copy()
    cv2.circle(sign, (80, 58), 10, (255, 0, 0), -1)
    frames = pan(10, speed=0.5, wall=sign)
    views = filled(frames, LOGO, references={6: frames[6]})
    assert np.array_equal(views[6].image, frames[6])
    for truth, view in zip(frames, views, strict=True):
        assert psnr(truth, view.image, LOGO) > 32
        assert view.origin[58, 78] == Origin.INVENTED


@pytest.mark.parametrize("lookahead", [4, "all"])
@pytest.mark.parametrize(("route", "margin"), [(straight(), -0.1), (turn(at=0.2), 0.5)])
def test_looking_ahead_is_no_worse_than_live_on_a_drive(route, margin, lookahead):
    camera = Camera.from_fov(240, 136, 90)
    border = outer_mask(camera, 0.2)
    frames = [shot.image for shot in Scene(camera, route).clip(20, rate=12)]
    live, offline = (
        np.mean([psnr(f, v.image, border) for f, v in zip(frames, views, strict=True)])
        for views in (
            outframe.expand(frames, camera, mask=border, lookahead=n) for n in (0, lookahead)
        )
    )
    assert offline > live + margin
