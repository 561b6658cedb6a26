import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from outframe import InputError
from outframe.evaluation import psnr, ssim
from outframe.evaluation.frechet import frechet_distance
from outframe.evaluation.warping import DenseMotion, MotionFinder


def pair(height, width, seed=0):
    rng = np.random.default_rng(seed)
    truth = cv2.resize(
        rng.integers(0, 256, (height // 4 + 1, width // 4 + 1, 3), np.uint8), (width, height)
    )
    return truth, (truth + rng.normal(5, 20, truth.shape)).clip(0, 255).astype(np.uint8)


def test_whole_frame_scores_equal_scikit_images():
    truth, result = pair(240, 432)
    expected = structural_similarity(truth, result, win_size=65, channel_axis=2)
    assert ssim(truth, result) == pytest.approx(expected, abs=1e-9)
    assert psnr(truth, result) == pytest.approx(peak_signal_noise_ratio(truth, result), abs=1e-9)


def test_ssim_stays_exact_where_running_sums_overflow():
    truth, result = (255 - each // 8 for each in pair(66, 1920))
    expected = structural_similarity(truth, result, win_size=65, channel_axis=2)
    assert ssim(truth, result) == pytest.approx(expected, abs=1e-9)


@given(st.integers(7, 80), st.integers(7, 80), st.integers(0, 99))
def test_scores_in_any_hole_equal_scikit_images(height, width, seed):
    truth, result = pair(height, width, seed)
    hole = truth[..., 0] >= np.quantile(truth[..., 0], seed / 100)
    _, similarity = structural_similarity(truth, result, channel_axis=2, full=True)
    assert ssim(truth, result, hole) == pytest.approx(similarity[hole].mean(), abs=1e-9)
    expected = peak_signal_noise_ratio(truth[hole], result[hole])
    assert psnr(truth, result, hole) == pytest.approx(expected)


def test_a_small_picture_takes_the_largest_window():
    truth, result = pair(48, 64)
    expected = structural_similarity(truth, result, win_size=47, channel_axis=2)
    assert ssim(truth, result) == pytest.approx(expected)


def test_equal_pictures_have_finite_scores_and_others_are_refused():
    truth, _ = pair(70, 70)
    assert (psnr(truth, truth), ssim(truth, truth)) == (100, pytest.approx(1))
    with pytest.raises(InputError, match="uint8"):
        psnr(truth.astype(np.float32), truth.astype(np.float32))
    with pytest.raises(InputError, match="empty"):
        ssim(truth, truth, np.zeros((70, 70), bool))


def test_warp_error_equals_its_definition_in_scipy():
    frame, following = pair(60, 80)
    forward = np.tile(np.float32([2.5, -1.25]), (60, 80, 1))
    backward = -forward
    forward[20:40, 30:50] = (-4, 3)  # a patch whose round trip fails
    y, x = np.indices((60, 80)) + forward.transpose(2, 0, 1)[::-1]

    def warp(planes):
        moved = [ndimage.map_coordinates(p, [y, x], float, 1) for p in np.moveaxis(planes, 2, 0)]
        return np.dstack(moved)

    def norm(vectors):
        return np.square(vectors).sum(2)

    back = warp(backward)
    slope = sum(norm(np.diff(forward, axis=a, append=forward.take([-1], a))) for a in (0, 1))
    kept = (x >= 0) & (x <= 79) & (y >= 0) & (y <= 59)
    kept &= norm(forward + back) <= 0.01 * (norm(forward) + norm(back)) + 0.5
    kept &= slope <= 0.01 * norm(forward) + 0.002
    motion = DenseMotion.from_flows(forward, backward)
    assert np.array_equal(motion.trusted, kept)
    expected = np.square((warp(following) - frame)[kept] / 255).mean()
    assert motion.error(frame, following) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("size", [(120, 160), (480, 640)])
def test_warp_error_ignores_motion_and_measures_flicker(size):
    world = cv2.resize(pair(size[0] // 2, size[1] // 2)[0] // 2, size[::-1])
    frame, following = world[:, 6:], world[:, :-6]
    finder = MotionFinder()
    assert finder.advance(frame) is None
    motion = finder.advance(following)
    assert motion.trusted.mean() > 0.7
    assert motion.error(frame, following) < np.square((frame / 255) - following / 255).mean() / 100
    assert motion.error(frame, following + 51) == pytest.approx(0.2**2, rel=0.02)


def test_frechet_distance_equals_the_matrix_root():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, (40, 8)), rng.normal(1, 2, (30, 8))
    first, second = np.cov(a.T), np.cov(b.T)
    spread = np.trace(first + second - 2 * linalg.sqrtm(first @ second).real)
    assert frechet_distance(a, b) == pytest.approx(np.square(a.mean(0) - b.mean(0)).sum() + spread)
