"""Live recall of holes that the picture surrounds."""

import numpy as np
import pytest
from pictures import gain, psnr, shifted, texture

import outframe
from outframe import Expander, Origin

WALL = texture(200, 520)
SPOTS = np.zeros((200, 400), bool)
SPOTS[80:116, 60:96] = SPOTS[20:44, 300:330] = True


def pan(shifts):
    return [shifted(WALL, shift, 0)[:, :400].copy() for shift in shifts]


def blanked(frames):
    return (frame * ~SPOTS[..., None] for frame in frames)


def test_each_spot_is_recalled_from_a_jerky_pan():
    frames = pan(np.cumsum([1.3, 5.1, 2.2, 0.4, 6.5] * 4))
    view = list(outframe.expand(blanked(frames), mask=SPOTS))[-1]
    assert np.array_equal(view.image[~SPOTS], frames[-1][~SPOTS])
    assert np.array_equal(view.origin == Origin.SEEN, ~SPOTS)
    for side in np.s_[:, :200], np.s_[:, 200:]:
        assert psnr(frames[-1][side], view.image[side], SPOTS[side]) > 30
        assert (view.origin[side][SPOTS[side]] == Origin.RECALLED).mean() > 0.95


def test_a_wide_thing_that_slows_down_under_a_spot_keeps_its_shape():
    thing, frames = 255 - texture(70, 520, seed=5) // 2, pan([0] * 30)
    for shift, frame in zip(np.cumsum(np.linspace(3.5, 0.5, 30)), frames, strict=True):
        frame[64:134] = shifted(thing, shift, 0)[:, :400]
    view = list(outframe.expand(blanked(frames), mask=SPOTS))[-1]
    assert gain(frames[-1], view.image, SPOTS, SPOTS & (np.arange(400) < 200)) > 6


@pytest.mark.parametrize("lookahead", [8, "all"])
def test_looking_ahead_fills_the_first_frame(lookahead):
    frames = pan(5.0 * np.arange(12))
    views = list(outframe.expand(blanked(frames), mask=SPOTS, lookahead=lookahead))
    assert len(views) == 12
    assert psnr(frames[0], views[0].image, SPOTS) > 28


def test_looking_ahead_reads_no_further_than_allowed():
    frames = iter(pan(range(9)))
    next(outframe.expand(frames, mask=SPOTS, lookahead=3))
    assert len(list(frames)) == 5


@pytest.mark.parametrize("break_", ["a standstill", "a cut", "a gap", "a step back in time"])
def test_what_is_stale_is_forgotten(break_):
    expander, frames = Expander(mask=SPOTS, max_age=1), pan(5.0 * np.arange(10))
    for n, frame in enumerate(frames):
        view = expander.step(frame, n / 10)
    assert (view.origin[SPOTS] == Origin.RECALLED).mean() > 0.9
    later = {
        "a standstill": [(frame, 1 + n / 10) for n in range(12)],
        "a cut": [(texture(200, 400, seed=3), 1.0)],
        "a gap": [(frame, 5.0)],
        "a step back in time": [(frame, 0.5)],
    }
    for frame, time in later[break_]:
        view = expander.step(frame, time)
    assert (view.origin[SPOTS] == Origin.INVENTED).all()


def test_a_spot_keeps_both_methods_beside_a_margin():
    # A thing that stops and goes under the spot is beyond geometry, which takes it to go on.
    thing, frames = 255 - texture(70, 520, seed=5) // 2, pan([0] * 16)
    for shift, frame in zip(np.cumsum([5, 0.5, 4, 1] * 4), frames, strict=True):
        frame[64:134] = shifted(thing, shift, 0)[:, :400]
    *_, alone = outframe.expand(blanked(frames), mask=SPOTS)
    *_, wide = outframe.expand(blanked(frames), mask=SPOTS, size=(440, 220))
    spot = SPOTS & (np.arange(400) < 200)
    assert psnr(frames[-1], alone.image, spot) > 30
    assert psnr(frames[-1], wide.image[10:-10, 20:-20], spot) > 28  # geometry alone gives 22
    assert (wide.origin[:10] != Origin.SEEN).all()
