"""What every stream promises: a result for each frame, in order, within its declared delay."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pictures import texture

from outframe import Expander, View
from outframe.engines.driver import removal
from outframe.engines.recall import Recall
from outframe.engines.streams import Pixels, Result
from outframe.marking import Marking

WALL = texture(48, 260)
FRAMES = [WALL[:, n : n + 64] for n in range(170)]
SIDE, SPOT = np.zeros((2, 48, 64), bool)
SIDE[:, -8:], SPOT[20:28, 28:36] = True, True


def delays(stream, frames):
    """For each result, how many frames had been pushed after its own."""
    done = [(it.frame, frame.number) for frame in frames for it in stream.push(frame)]
    done += [(it.frame, frames[-1].number) for it in stream.flush()]
    assert [frame for frame, _ in done] == frames
    return [latest - frame.number for frame, latest in done]


@pytest.mark.parametrize("hole", [SIDE, SPOT], ids=["side", "spot"])
@pytest.mark.parametrize("lookahead", [0, 3])
def test_a_look_ahead_is_the_delay(hole, lookahead):
    expander = Expander(mask=hole)
    frames = [expander.place(number, FRAMES[number], None) for number in range(8)]
    stream = expander.driver(lookahead).open()
    assert max(delays(stream, frames)) == stream.delay == lookahead


def test_windows_keep_within_their_delay():
    frames = list(Marking(0, {}, mattes=False).inputs((Pixels(it), SPOT) for it in FRAMES))
    stream = removal(Recall(), FRAMES[0].nbytes, {}).open()
    assert max(delays(stream, frames)) + 1 == stream.delay


@pytest.mark.parametrize(
    ("frame_bytes", "held"), [(3_110_400, 16), (12_441_600, 4)], ids=["HD", "4K"]
)
def test_many_cores_finish_fewer_large_frames_at_once(frame_bytes, held, monkeypatch):
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 64)
    pushed = []

    class Prompt:
        def push(self, frame):
            pushed.append(frame)
            return [Result.of_view(frame, View.of_seen(frame.image()))]

    driver = replace(removal(Recall(), frame_bytes, {}), stream_for=lambda *_: Prompt())
    next(driver.results(Marking(0, {}, mattes=False).inputs((Pixels(it), SPOT) for it in FRAMES)))
    assert len(pushed) == 1 + held
