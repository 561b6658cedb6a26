"""Tripod shots, grain, changing light and wide margins, on rendered walls with known answers."""

import cv2
import numpy as np
import pytest
from pictures import psnr, shifted, texture

import outframe
from outframe import Origin
from outframe.engines import driver, windows

WALL = texture(128, 420)
VIEW = WALL[:, :192]
LOGO = np.zeros((128, 192), bool)
LOGO[44:84, 70:122] = True


def grainy(frames, strength, size=0.6):
    rng = np.random.default_rng(0)
    noises = (cv2.GaussianBlur(rng.normal(size=LOGO.shape), (0, 0), size) for _ in frames)
    return [
        np.uint8(np.clip(frame + noise[..., None] * strength / noise.std() + 0.5, 0, 255))
        for frame, noise in zip(frames, noises, strict=True)
    ]


def filled(frames, **options):
    return np.float32([view.image for view in outframe.inpaint(frames, LOGO, grow=0, **options)])


@pytest.mark.parametrize(("strength", "size"), [(2, 0.6), (7, 0.4), (5, 1.0)])
def test_a_tripod_shot_gets_fresh_grain_of_its_own_strength_and_size(strength, size):
    frames = grainy([VIEW] * 30, strength, size)
    result = filled(frames)
    ours, theirs = (np.diff(it, axis=0)[:, 44:84, 70:122, 1] for it in (result, np.float32(frames)))
    assert ours.std() == pytest.approx(theirs.std(), rel=0.1)
    assert np.diff(ours).std() == pytest.approx(np.diff(theirs).std(), rel=0.15)
    assert np.array_equal(result, filled(frames))


def test_clean_footage_gets_no_grain():
    assert np.ptp(filled([VIEW] * 12), axis=0).max() <= 1


def test_a_tripod_shot_holds_still_across_windows_and_parts(monkeypatch):
    monkeypatch.setattr(windows, "_LONGEST", 30)
    monkeypatch.setattr(driver, "_REMOVAL_PART", 50)
    inside = filled(grainy([VIEW] * 140, 3))[:, LOGO]
    assert (
        np.percentile(np.abs(inside[:20].mean(0) - inside[-20:].mean(0)), 99) < 4.5
    )  # grain alone: 2.5


def test_a_camera_that_creeps_keeps_its_texture_in_the_next_part(monkeypatch):
    monkeypatch.setattr(driver, "_REMOVAL_PART", 20)
    result = filled([shifted(WALL, n / 20, 0)[:, :192] for n in range(41)])
    assert psnr(shifted(result[0], 2, 0), result[40], LOGO) > 30


def test_a_later_shot_does_not_get_the_first_ones_texture(monkeypatch):
    monkeypatch.setattr(driver, "_REMOVAL_PART", 40)
    other = cv2.GaussianBlur(texture(128, 192, seed=1), (0, 0), 3)
    last = filled([VIEW] * 5 + [other] * 60)[-1]
    assert cv2.Laplacian(last, -1)[LOGO].std() < 0.3 * cv2.Laplacian(VIEW, cv2.CV_32F).std()


def test_a_slow_pan_is_not_taken_for_a_tripod():
    frames = [shifted(WALL, 0.1 * n, 0)[:, :192] for n in range(80)]
    assert psnr(frames[-1], filled(frames, references={0: frames[0]})[-1], LOGO) > 30


def test_heavy_grain_does_not_stop_recall():
    clean = [WALL[:, 5 * n : 5 * n + 192] // 4 + 90 for n in range(40)]
    view = list(outframe.inpaint(grainy(clean, 10), LOGO, grow=0))[20]
    assert (view.origin[LOGO] == Origin.RECALLED).all()
    assert psnr(*(cv2.GaussianBlur(it, (0, 0), 1.5) for it in (clean[20], view.image)), LOGO) > 33


@pytest.mark.parametrize("shadow", [0, 0.4])
def test_a_plate_follows_the_light(shadow):
    across = np.linspace(0, 1, 192)[:, None]
    frames = [
        np.uint8(VIEW * (1 - t * np.array([0.3, 0.4, 0.5])) * (1 - shadow * wave))
        for t in np.linspace(0, 1, 40)
        for wave in [np.exp(-(((across - 2 * t + 0.5) / 0.3) ** 2))]
    ]
    result = filled(frames, references={0: frames[0]})
    assert min(psnr(truth, it, LOGO) for truth, it in zip(frames, result, strict=True)) > 34


def test_a_wide_margin_fades_from_texture_into_a_calm_blur():
    *_, view = outframe.expand([VIEW] * 3, aspect=3, lookahead="all")
    contrast = np.abs(cv2.Laplacian(view.image, cv2.CV_32F)).mean(axis=(0, 2))
    assert contrast[88:94].mean() > 0.4 * contrast[100:280].mean()
    assert contrast[:30].mean() < 0.15 * contrast[100:280].mean()


def test_a_flash_lights_the_fill_of_its_own_frame_alone():
    frames = [np.uint8(VIEW * (1 if n == 6 else 0.85)) for n in range(12)]
    result = filled(frames, references={0: frames[0]})
    assert min(psnr(truth, it, LOGO) for truth, it in zip(frames, result, strict=True)) > 40


def test_a_subject_that_stays_behind_a_logo_for_long_is_not_replaced_by_the_background():
    """The camera follows a crate, which rises into the hole early and stays there."""
    wall, crate = texture(128, 420), texture(70, 44, seed=1) // 2 + np.uint8([120, 0, 0])
    frames = [wall[:, 3 * n : 3 * n + 192].copy() for n in range(70)]
    for n, frame in enumerate(frames):
        top = max(100 - 3 * n, 52)
        frame[top : top + 70, 74:118] = crate[: 128 - top]
    hidden = np.zeros_like(LOGO)
    hidden[58:84, 80:112] = True
    assert psnr(frames[-1], filled(frames)[-1], hidden) > 18  # the wall there: 11


def test_a_passer_by_is_not_frozen_into_what_is_invented():
    frames = [VIEW * np.uint8([0, 1, 1]) for _ in range(30)]
    coat = texture(128, 30, seed=1) // np.uint8([4, 2, 2]) + np.uint8([190, 0, 0])
    for n, frame in enumerate(frames[:14]):
        frame[:, 100 + 4 * n : 130 + 4 * n] = coat
    assert filled(frames)[-1][LOGO, 0].max() < 10


def test_a_source_that_reaches_past_its_frame_leaves_no_specks():
    wall = cv2.resize(texture(180, 420), None, fx=4, fy=4) // 4 + 20
    frames = [wall[:, 35 * n : 35 * n + 1280] for n in range(3)]
    masks = np.zeros((3, 720, 1280), bool)
    masks[0, 100:600, :700] = True
    assert next(outframe.inpaint(frames, masks)).image.max() < wall.max() + 20
