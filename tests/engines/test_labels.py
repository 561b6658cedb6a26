"""Origin, age and confidence tell the truth through fades, and limits on time are kept."""

from itertools import count

import numpy as np
import pytest
from pictures import texture

import outframe
from outframe import InputError, Origin, View
from outframe.engines import Fill, windows
from outframe.engines.fading import CrossFade
from outframe.media import Box

WALL = texture(48, 200)
SIDE, SPOT = np.zeros((2, 48, 64), bool)
SIDE[:, -12:], SPOT[18:30, 26:38] = True, True


def fill(level, origin, age, confidence):
    planes = np.uint8(origin), np.uint16(age), np.float32(confidence)
    image = np.full((2, 2, 3), level, np.uint8)
    return [Fill(Box(0, 0, 2, 2), View(image, *(np.full((2, 2), value) for value in planes)))]


@pytest.mark.parametrize(
    ("share", "expected"),
    [
        (0.05, (10, Origin.INVENTED, 0, 0.285)),
        (0.45, (90, Origin.INVENTED, 0, 0.5)),
        (0.8, (160, Origin.RECALLED, 7, 0.81)),
    ],
)
def test_a_fade_takes_the_labels_of_its_greater_part(share, expected):
    invented, recalled = fill(0, Origin.INVENTED, 0, 0.25), fill(200, Origin.RECALLED, 7, 0.95)
    faded = CrossFade([[]] * (round(20 * share) - 1) + [invented], 19)
    for _ in range(round(20 * share) - 1):
        faded([])
    ((_, view),) = faded(recalled)
    assert [plane.flat[0] for plane in view.planes] == pytest.approx(expected)


class Stepping:
    """An engine whose fill is 60 levels brighter in each window."""

    local = True

    def __init__(self):
        self._levels = count(0, 60)

    def fill(self, window):
        level = next(self._levels)
        for index in window.wanted:
            view = View.of_seen(np.full_like(window.frames[index], level))
            view.mark_invented(window.masks[index], 0.1)
            yield view


@pytest.mark.parametrize(("longest", "frames", "fade"), [(40, 60, 6), (15, 25, 3)])
def test_windows_fade_in_even_steps_however_short_they_are(monkeypatch, longest, frames, fade):
    monkeypatch.setattr(windows, "_LONGEST", longest)
    views = outframe.inpaint([WALL[:, :64]] * frames, SPOT, engine=Stepping())
    steps = np.diff([int(view.image[24, 32, 0]) for view in views])
    assert steps[steps > 0][: fade + 1] == pytest.approx([60 / (fade + 1)] * (fade + 1), abs=1)


@pytest.mark.parametrize("hole", [SIDE, SPOT], ids=["side", "spot"])
@pytest.mark.parametrize("lookahead", [20, "all"])
def test_looking_ahead_keeps_to_the_greatest_age(hole, lookahead):
    frames = [WALL[:, n : n + 64] for n in range(30)]

    def oldest(**limit):
        views = outframe.expand(frames, mask=hole, lookahead=lookahead, **limit)
        return max(view.age.max() for view in views)

    assert 0 < oldest(max_age=0.11) <= 3 < 5 < oldest()


@pytest.mark.parametrize("hole", [SIDE, SPOT], ids=["side", "spot"])
def test_a_long_look_ahead_is_honoured(hole):
    frames = [WALL[:, max(n - 55, 0) :][:, :64] for n in range(75)]
    first = next(outframe.expand(frames, mask=hole, lookahead=70))
    assert np.median(first.age[hole]) > 55


def test_a_look_ahead_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit of 1000"):
        next(outframe.expand([WALL], lookahead=1001))
