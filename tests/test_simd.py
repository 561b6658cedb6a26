import cv2
import numpy as np
import pytest

from outframe.common import simd
from outframe.common.jit import kernel
from outframe.common.parallel import parallel_for, submit


@kernel
def _patch_sums(image, y, x):
    patch = simd.sample_patch(image, y, x)
    return simd.total(simd.where_known(patch, 1.0)), simd.total(
        simd.where_known(patch, 2 * patch - 1)
    )


@kernel
def _samples(image, y, x):
    result = np.zeros((2, 1, 4), np.float32)
    simd.store(result, 0, 0, simd.sample_pixel(image, y, x))
    simd.store(result, 1, 0, simd.sample_cubic(image, y, x))
    return result[:, 0]


def test_patches_interpolate_and_skip_missing_pixels():
    image = np.random.default_rng(0).random((20, 20), np.float32)
    image[7, 9] = np.nan
    rows = 0.75 * image[3:11] + 0.25 * image[4:12]
    expected = (rows[:, 5:13] + rows[:, 6:14]) / 2
    assert _patch_sums(image, 3.25, 5.5) == pytest.approx(
        (60, np.nansum(2 * expected - 1)), abs=1e-4
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_cubic_samples_are_exact_on_a_quadratic(dtype):
    y, x = np.indices((8, 8))
    image = np.dstack([x * x, y * y, x * y, x + y]).astype(dtype)
    linear, cubic = _samples(image, 2.5, 3.25)
    assert cubic == pytest.approx([3.25**2, 2.5**2, 3.25 * 2.5, 5.75])
    assert linear == pytest.approx([10.75, 6.5, 3.25 * 2.5, 5.75])


def test_samples_beyond_the_image_stay_inside_it():
    image = np.ones((12, 12), np.float32)
    for position in (-1e9, 1e9, np.nan, np.inf):
        assert _patch_sums(image, position, position) == (64, 64)


@kernel
def _copy_of_four(lines, scale):
    result = np.zeros_like(lines)
    quad = simd.from_rgb(simd.load_quad(lines, 1, 3))
    for n in range(4):
        simd.prefetch(lines, 10**6, n)
        simd.store_colour(result, 0, 3 * n, simd.pixel_at(quad, n) * scale)
    return result


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("scale", [0.3, 1000.0, -1.0])
def test_colours_are_stored_rounded_and_clipped_unless_they_are_floats(dtype, scale):
    image = (np.arange(3 * 8 * 3).reshape(3, 8, 3) * 2).astype(dtype)
    expected = np.zeros(image.shape)
    expected[0, :4] = image[1, 1:5] * scale
    if dtype != np.float32:
        expected = np.rint(expected).clip(0, np.iinfo(dtype).max)
    stored = _copy_of_four(simd.as_lines(image), scale).reshape(image.shape)
    np.testing.assert_allclose(stored, expected, rtol=1e-6)


@pytest.mark.parametrize("uneven", [False, True])
def test_bands_cover_every_row_once(uneven):
    def count(start, stop, visits):
        visits[start:stop] += 1

    for rows in (1, 31, 16 * cv2.getNumThreads() + 5, 1001):
        visits = np.zeros(rows, int)
        parallel_for(count, rows, visits, uneven=uneven)
        assert (visits == 1).all()


def test_nested_work_finishes():
    def depth(levels):
        return 1 + submit(depth, levels - 1)() if levels else 0

    assert depth(100) == 100
