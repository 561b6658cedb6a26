from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import psnr, texture

from outframe.fill.texture import synthesise

SIZE = (240, 320)
LOGO = np.s_[80:160, 100:220]


def hole_at(where):
    hole = np.zeros(SIZE, bool)
    hole[where] = True
    return hole


def foliage():
    return texture(*SIZE).astype(np.float32)


def detail(image, hole):
    return np.hypot(*np.gradient(image.mean(axis=2)))[hole].mean()


@pytest.mark.parametrize(("course", "length"), [(7, 18), (11, 30), (19, 46)])
def test_courses_of_brick_stay_aligned(course, length):
    rng = np.random.default_rng(0)
    y, x = np.indices(SIZE)
    x = x + y // course % 2 * (length // 2)
    wall = np.array([150, 70, 50]) + rng.normal(0, 12, (50, 50, 1))[y // course, x // length]
    mortar = (y % course < 2) | (x % length < 2)
    wall[mortar] = 190
    wall = np.float32(wall + rng.normal(0, 4, (*SIZE, 1)))
    hole = hole_at(LOGO)
    pale = synthesise(wall, hole)[..., 2] > 120
    assert (pale & mortar)[hole].sum() > 0.85 * (pale | mortar)[hole].sum()


@pytest.mark.parametrize("where", [LOGO, np.s_[:60, :90], np.s_[:, np.r_[:107, 213:320]]])
def test_the_fill_has_as_much_detail_as_the_truth(where):
    truth, hole = foliage(), hole_at(where)
    assert 0.8 < detail(synthesise(truth, hole), hole) / detail(truth, hole) < 1.1


@pytest.mark.parametrize("slope", [0, 0.25, -1])
def test_a_straight_edge_continues(slope):
    y, x = np.indices(SIZE)
    below = y - 120 > slope * (x - 160)
    truth = np.float32(0.2 * foliage() + 150 * below[..., None])
    hole = hole_at(LOGO)
    bright = synthesise(truth, hole).mean(axis=2) > 100
    assert (bright != below)[hole].mean() < 0.03


def test_thin_lines_cross_the_whole_hole():
    (y, x), hole, ground = np.indices(SIZE), hole_at(LOGO), 0.1 * foliage() + 80
    drawn = []
    for angle in np.radians(np.arange(0, 180, 5)):
        off = np.abs((y - 126) * np.cos(angle) - (x - 160) * np.sin(angle))
        truth = np.float32(ground + 140 * np.clip(2.5 - off, 0, 1)[..., None])
        bright = synthesise(truth, hole).mean(axis=2) > 160
        assert not bright[hole & (off > 4)].any()
        drawn.append(bright[hole & (off < 1)].mean())
    assert np.mean(np.array(drawn) > 0.95) > 0.85  # the search is random, and leaves a few gaps


def test_a_plain_banner_before_a_busy_scene_stays_plain():
    truth, hole = foliage(), hole_at(LOGO)
    truth[75:165] = 30, 60, 150
    error = np.abs(synthesise(truth, hole) - truth).max(axis=2)[hole]
    assert error.mean() < 1
    assert error.max() < 10


def test_a_conspicuous_object_is_not_copied():
    image, hole = 0.5 * foliage(), hole_at(LOGO)
    cv2.circle(image, (70, 120), 16, (255, 0, 0), -1)
    assert synthesise(image, hole)[hole][:, 0].max() < 160


def test_only_sources_are_copied():
    image, hole = np.full((*SIZE, 3), 128, np.float32), hole_at(LOGO)
    image[::4] = 160
    sources = hole_at(np.s_[:, :60])
    image[sources] = 136
    middle = np.s_[95:145, 115:205]
    assert synthesise(image, hole)[middle].std() > 8
    assert synthesise(image, hole, sources=sources)[middle].std() < 2


def test_the_colour_follows_the_guide():
    image, hole = foliage(), hole_at(LOGO)
    guide = np.full_like(image, (170, 128, 90))
    middle = synthesise(image, hole, guide=guide)[100:140, 120:200]
    assert middle.mean(axis=(0, 1)) == pytest.approx([170, 128, 90], abs=15)  # unguided, all 128


def test_values_above_white_and_stray_infinities_are_handled():
    image, hole = foliage(), hole_at(LOGO)
    bright = 8 * image
    bright[70, 150] = np.inf
    filled = synthesise(bright, hole)
    assert filled[hole].mean() == pytest.approx(8 * image.mean(), rel=0.1)
    assert psnr(image, filled / 8, hole) > 12


def test_threads_get_the_same_result():
    image, hole = foliage(), hole_at(LOGO)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: synthesise(image, hole), range(4))
    assert all(np.array_equal(first, other) for other in others)


@settings(deadline=None, derandomize=True, max_examples=200)
@given(
    st.integers(1, 90), st.integers(1, 90), st.integers(1, 60), st.floats(0, 1), st.integers(0, 99)
)
def test_any_mask_is_filled_without_being_read(height, width, grain, share, seed):
    rng = np.random.default_rng(seed)
    image = rng.uniform(0, 255, (height, width, 3)).astype(np.float32)
    y, x = np.indices((height, width)) // grain
    hole = (rng.random((90, 90)) < share)[y, x]
    blanked = np.where(hole[..., None], np.float32(np.nan), image)
    filled = synthesise(blanked, hole)
    assert np.isnan(blanked[hole]).all()
    assert filled.dtype == np.float32
    assert np.array_equal(filled, synthesise(image, hole))
    assert np.array_equal(filled[~hole], image[~hole])
    assert 0 <= filled.min() <= filled.max() <= 255
