"""The promises of `inpaint` that hold whatever the footage shows."""

import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import psnr, shifted, texture

import outframe
from outframe import InputError, Origin
from outframe.engines import windows
from outframe.engines.regions import Hole, regions_around
from outframe.media import Box

WALL = texture(64, 900)
PAN = [WALL[:, 3 * n : 3 * n + 96] for n in range(260)]
LOGO = np.zeros((64, 96), bool)
LOGO[20:40, 30:54] = True


def images(*args, **options):
    return np.array([view.image for view in outframe.inpaint(*args, **options)])


@pytest.fixture
def short_windows(monkeypatch):
    monkeypatch.setattr(windows, "_LONGEST", 30)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 8)])
def test_every_type_is_filled_alike(dtype, white):
    frames = np.array([(frame * (white / 255)).astype(dtype) for frame in PAN[:12]])
    result = images(frames, LOGO, grow=0)
    assert result.dtype == dtype
    assert np.array_equal(result[:, ~LOGO], frames[:, ~LOGO])
    assert psnr(PAN[6], result[6] * (255 / white), LOGO) > 35


def test_what_lies_under_the_mask_is_never_read():
    clean = np.float32(PAN[:8]) / 255
    spoiled = np.where(LOGO[..., None], np.float32("nan"), clean)
    assert np.array_equal(images(clean, LOGO, grow=0), images(spoiled, LOGO, grow=0))


def test_a_reused_buffer_and_scribbled_views_change_nothing(short_windows):
    def reusing(buffer=np.empty_like(PAN[0])):  # noqa: B008
        for frame in PAN[:50]:
            buffer[:] = frame
            yield buffer

    for view, image in zip(outframe.inpaint(reusing(), LOGO), images(PAN[:50], LOGO), strict=True):
        assert np.array_equal(view.image, image)
        view.image[:] = 0


def test_unmasked_frames_pass_through_without_delay():
    frames = iter(PAN[:5])
    view = next(outframe.inpaint(frames, np.zeros_like(LOGO)))
    assert np.array_equal(view.image, PAN[0])
    assert (view.origin == Origin.SEEN).all()
    assert len(list(frames)) == 4


def test_windows_join_without_a_seam(short_windows):
    result = images(PAN[:90], LOGO, grow=0)
    assert min(psnr(truth, image, LOGO) for truth, image in zip(PAN, result, strict=False)) > 35


def test_invented_texture_holds_across_windows(short_windows):
    rng = np.random.default_rng(0)
    still = [np.uint8(PAN[0] * 0.9 + rng.uniform(0, 4, PAN[0].shape)) for _ in range(80)]
    inside = np.float32(images(still, LOGO)[:, LOGO])
    assert np.abs(np.diff(inside, axis=0)).mean(axis=(1, 2)).max() < 1.5


def test_invented_texture_that_is_carried_far_gains_no_contrast():
    def contrast(picture):
        return np.abs(cv2.Laplacian(picture, cv2.CV_32F)).mean()

    frames = [shifted(WALL, 3.4 * n, 0)[:, :96] for n in range(140)]
    views = outframe.expand(frames, aspect=0.8, lookahead="all")
    assert max(contrast(view.image[:24]) for view in views) < 1.3 * contrast(WALL)


def test_a_reference_reaches_other_windows(short_windows):
    result = images([PAN[0]] * 90, LOGO, references={45: PAN[0]})
    assert min(psnr(PAN[0], image, LOGO) for image in result) > 35


def test_memory_is_flat(short_windows):
    images(PAN[:3], LOGO)
    tracemalloc.start()
    used = [tracemalloc.get_traced_memory()[0] for _ in outframe.inpaint(iter(PAN), LOGO)]
    tracemalloc.stop()
    assert max(used[-80:]) < 1.2 * max(used[20:100])


@pytest.mark.parametrize("shape", [(1, 2), (3, 3), (5, 900), (900, 5), (67, 71)])
def test_flat_frames_of_any_size_are_continued(shape):
    mask = np.zeros(shape, bool)
    mask[: shape[0] // 2 + 1, : shape[1] // 2] = True
    frames = [np.full((*shape, 3), 200, np.uint8) * ~mask[..., None]] * 3
    assert np.abs(images(frames, mask, grow=0) - 200.0).max() <= 1


def test_a_frame_that_is_wholly_masked_is_filled_from_its_neighbours():
    masks = [np.full_like(LOGO, n == 2) for n in range(5)]
    assert psnr(PAN[0], images([PAN[0]] * 5, masks)[2], masks[2]) > 35


@given(
    st.lists(st.tuples(st.integers(0, 1299), st.integers(0, 699)), max_size=6), st.integers(0, 20)
)
def test_regions_hold_the_grown_mask_and_never_overlap(points, grow):
    mask = np.zeros((700, 1300), np.uint8)
    for x, y in points:
        mask[y : y + 9, x : x + 30] = 1
    hole = Hole.of(mask > 0, grow)
    covered = np.zeros(mask.shape, int)
    for box in regions_around(hole.cells, hole.size):
        covered[box.slices()] += 1
    grown = hole.within(Box(0, 0, 1300, 700))
    distance = cv2.distanceTransform(1 - mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    assert grown[distance <= grow].all()
    assert not grown[distance > grow + 1].any()
    assert covered.max() <= 1
    assert covered[grown].all()


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: images(PAN[:3], [LOGO] * 2), "2 masks for 3"),
        (lambda: images(iter(PAN[:3]), [LOGO] * 2), "2 masks"),
        (lambda: images(PAN[:3], LOGO[1:]), "96x63"),
        (lambda: images(PAN[:3], LOGO | True), "inverted"),
        (lambda: images(PAN[:3], LOGO, grow=-1), "0 or more"),
        (lambda: images(PAN[:3], LOGO, references={1: WALL}), "900x64"),
        (lambda: images(PAN[:3], LOGO, references={3: PAN[0]}), "last frame is 2"),
        (lambda: outframe.expand(PAN, lookahead=-1), "number of frames"),
    ],
)
def test_mistakes_are_named(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


def test_a_hole_in_the_corner_of_a_large_odd_frame_has_no_dark_edge():
    mask = np.zeros((1083, 1925), bool)
    mask[-50:, -70:] = True
    assert np.abs(images([np.full((1083, 1925, 3), 200, np.uint8)] * 2, mask) - 200.0).max() <= 1


@pytest.mark.parametrize("seed", range(20))
def test_noise_far_brighter_than_white_gives_a_finite_fill(seed):
    rng = np.random.default_rng(seed)
    frames = np.float32(rng.uniform(-5e3, 8e3, (5, 31, 7, 3)))
    assert np.isfinite(images(frames, rng.random((5, 31, 7)) < rng.random(), grow=0)).all()
