"""Frames with alpha, and 16-bit frames that use little of their range."""

import numpy as np
import pytest
from pictures import psnr, texture

import outframe
from outframe import Origin
from outframe.engines.levels import levels_of

WALL = np.dstack([texture(64, 200), texture(64, 200, seed=1)[..., 0]])
PAN = np.array([WALL[:, 3 * n : 3 * n + 96] for n in range(16)])
HOLE = np.zeros((64, 96), bool)
HOLE[:, :12] = True
JOBS = {
    "inpaint": lambda frames: outframe.inpaint(frames, HOLE, grow=0),
    "live": lambda frames: outframe.expand(frames, mask=HOLE),
    "ahead": lambda frames: outframe.expand(frames, mask=HOLE, lookahead=2),
    "all": lambda frames: outframe.expand(frames, mask=HOLE, lookahead="all"),
}
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


@every_job
def test_alpha_is_recalled_like_colour(job):
    *_, view = job(PAN * ~HOLE[..., None])
    *_, plain = job(PAN[..., :3])
    assert np.array_equal(view.image[..., :3], plain.image)
    assert np.array_equal(view.image[~HOLE], PAN[-1][~HOLE])
    assert psnr(PAN[-1, ..., 3], view.image[..., 3], HOLE) > 25


@every_job
def test_opaque_frames_stay_opaque_until_transparency_appears(job):
    frames = PAN.copy()
    frames[:8, ..., 3], frames[8:, ..., 3] = 255, 0
    alphas = [view.image[HOLE, 3] for view in job(frames)]
    assert alphas[0].min() > 250
    assert alphas[-1].max() < 5


@every_job
@pytest.mark.parametrize(("black", "gain"), [(7800, 2), (29000, 20), (0, 4), (0, 16)])
def test_a_narrow_range_is_recalled_like_the_full_one(job, black, gain):
    frames = black + gain * PAN[..., :3].astype(np.uint16)
    (*_, view), (*_, full) = job(frames), job(PAN[..., :3])
    assert np.array_equal(view.image[~HOLE], frames[-1][~HOLE])
    assert np.mean(view.origin[HOLE] == Origin.RECALLED) > 0.9
    assert psnr(PAN[-1, ..., :3], (view.image - np.float32(black)) / gain, HOLE) > 25
    assert view.confidence[HOLE].mean() == pytest.approx(full.confidence[HOLE].mean(), abs=0.1)


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("brightness", [0.4, 1])
def test_a_bit_depth_gives_what_the_full_range_gives(bits, brightness):
    frames = PAN[:8, ..., 0] * (brightness / 255)
    *_, view = JOBS["live"](np.rint(frames * (2**bits - 1)).astype(np.uint16))
    *_, full = JOBS["live"](np.rint(frames * 65535).astype(np.uint16))
    assert np.mean(view.origin != full.origin) < 0.002
    assert np.abs(view.confidence - full.confidence)[HOLE].mean() < 0.005


@pytest.mark.parametrize("job", ["live", "ahead", "all"])
def test_grey_frames_give_grey_views(job):
    *_, view = JOBS[job](PAN[:6, ..., 0])
    *_, colour = JOBS[job](PAN[:6, ..., [0, 0, 0]])
    np.testing.assert_array_equal(view.image, colour.image[..., 0])


def test_levels_hold_through_drift_and_a_closed_shutter_but_not_through_a_fade_in():
    def after(frame, current=None):
        return levels_of([frame], [HOLE], current)

    dim = 8000 + 2 * PAN[0, ..., :3].astype(np.uint16)
    levels = after(dim)
    assert 7800 < levels.black < levels.white < 8700
    assert after(dim + 200, levels) == after(np.zeros_like(dim), levels) == levels
    assert after((dim - 8000) * 128, levels) == (0, 65535)
