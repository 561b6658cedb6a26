"""The promises of `Expander` and `expand` that hold whatever the footage shows."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pictures import texture

import outframe
from outframe import Camera, Expander, InputError, Origin

WALL = texture(96, 900)
PAN = [WALL[:, 3 * n : 3 * n + 128] for n in range(250)]
CAMERA = Camera.from_fov(128, 96, 40)
BLIND = np.zeros((96, 128), bool)
BLIND[30:60, 50:70] = True


def images(frames, *camera, **options):
    return np.array([view.image for view in outframe.expand(frames, *camera, **options)])


def test_by_scales_the_field_angles():
    assert Expander(CAMERA, by=0.5).camera.field_of_view[0] == pytest.approx(60, abs=1)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 4)])
def test_seen_pixels_are_exact_and_every_type_is_filled_alike(dtype, white):
    expander = Expander(CAMERA, by=0.3)
    for frame in PAN[:8]:
        frame = (frame * (white / 255)).astype(dtype)
        view = expander.step(frame)
    seen = ~expander.hole
    assert view.image.dtype == dtype
    assert np.array_equal(view.image[seen], frame.reshape(-1, 3))
    assert np.array_equal(view.origin == Origin.SEEN, seen)
    assert (view.confidence[seen] == 1).all()
    assert (view.age[view.origin != Origin.RECALLED] == 0).all()
    assert (view.age[view.origin == Origin.RECALLED] > 0).all()
    assert ((view.confidence[~seen] >= 0) & (view.confidence[~seen] < 1)).all()
    left, top, _, _ = expander.margins
    recalled = view.image[top + 8 : top + 88, left - 9 : left] * (255 / white)
    assert np.abs(recalled - WALL[8:88, 12:21]).mean() < 5


def test_what_lies_under_the_mask_is_never_read():
    clean = [np.float32(frame / 255) for frame in PAN[:6]]
    spoiled = [np.where(BLIND[..., None], np.float32("nan"), frame) for frame in clean]
    assert np.array_equal(images(clean, CAMERA, mask=BLIND), images(spoiled, CAMERA, mask=BLIND))


def test_a_bad_float_pixel_does_not_spread():
    frames = [np.float32(frame / 255) for frame in PAN[:6]]
    frames[2][40, 48:52] = np.nan
    frames[3][45, 70] = np.inf
    assert np.isfinite(images(frames, CAMERA, mask=BLIND)[:, BLIND]).all()


def test_expand_never_reads_ahead():
    frames = iter(PAN[:3])
    next(outframe.expand(frames))
    assert len(list(frames)) == 2


def test_views_and_frames_belong_to_the_caller():
    expected = images(PAN[:5], CAMERA)
    expander, buffer = Expander(CAMERA), np.empty_like(PAN[0])
    for frame, image in zip(PAN, expected, strict=False):
        buffer[:] = frame
        view = expander.step(buffer)
        assert np.array_equal(buffer, frame)
        assert np.array_equal(view.image, image)
        view.image[:] = 0


def test_reset_forgets_everything():
    expander = Expander(mask=BLIND)
    first = [expander.step(frame).image for frame in PAN[:6]]
    expander.reset()
    assert np.array_equal(first, [expander.step(frame).image for frame in PAN[:6]])


@pytest.mark.parametrize("jump", [-5, 10])
def test_a_jump_in_time_starts_afresh(jump):
    expander = Expander(CAMERA)
    for n in range(4):
        view = expander.step(PAN[n], n / 30)
    assert (view.origin == Origin.RECALLED).any()
    assert not (expander.step(PAN[4], jump).origin == Origin.RECALLED).any()


def test_cameras_on_several_threads_do_not_disturb_each_other():
    clips = [PAN[:10], PAN[100:110], PAN[30:20:-1]]
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(images, clips)), list(map(images, clips)))


def test_memory_is_flat():
    expander, used = Expander(CAMERA), []
    expander.step(PAN[0])
    tracemalloc.start()
    for frame in PAN[1:]:
        expander.step(frame)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # Medians, since a pool thread can still hold a finished step's arrays when a sample is taken.
    assert np.median(used[-60:]) < 1.05 * np.median(used[40:100])


@pytest.mark.parametrize("shape", [(2, 3), (9, 700), (700, 9), (101, 103)])
@pytest.mark.parametrize("level", [0, 200])
def test_flat_frames_of_any_size_are_continued(shape, level):
    assert (images([np.full((*shape, 3), level, np.uint8)] * 3) == level).all()


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Expander(CAMERA).step(PAN[0][..., :2]), "has shape"),
        (lambda: Expander(CAMERA).step(PAN[0] / 255), "float64"),
        (lambda: Expander(CAMERA).step(WALL), "900x96.*128x96"),
        (lambda: images([PAN[0], np.uint16(PAN[1])]), "earlier"),
        (lambda: Expander(CAMERA, mask=BLIND[1:]), "128x95"),
        (lambda: Expander(mask=np.ones((9, 9))), "inverted"),
        (lambda: Expander(CAMERA, by=0.2, aspect=2), "one way"),
        (lambda: Expander(CAMERA, engine="other"), "recall"),
        (lambda: Expander(CAMERA, weights="file"), "no weights"),
        (lambda: Expander(CAMERA).step(PAN[0], pose=2 * np.eye(4)), "rotation"),
        (lambda: Expander(CAMERA).step(PAN[0], timestamp=np.nan), "seconds"),
    ],
)
def test_mistakes_are_named(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


def test_importing_loads_nothing_heavy():
    code = "import outframe, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numba", "cv2", "av"} & set(loaded)


@pytest.mark.parametrize("lookahead", [0, 2, "all"])
def test_too_few_timestamps_are_refused_and_drop_no_frames(lookahead):
    with pytest.raises(InputError, match="2 timestamps, but more frames"):
        list(Expander(CAMERA).views(PAN[:3], [0, 0.1], lookahead=lookahead))
