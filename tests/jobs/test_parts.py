"""Where a long video is cut, how its parts join, and finding a part's first frame."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs.long import HOLE, pan
from media.awkward import needs_ffmpeg
from media.make_inputs import ffmpeg
from pictures import psnr

import outframe
from outframe import View
from outframe.engines import Input, Result, driver, windows
from outframe.engines.driver import Driver, PartPlan
from outframe.engines.regions import Hole
from outframe.engines.streams import Pixels
from outframe.media import open_clip, write_video

MASK = np.zeros((40, 64), bool)
MASK[HOLE] = True
DOT = np.ones((1, 1), bool)


class Hoarder:
    """A stream that fills a frame with the number of its part, and notes what it has read."""

    def __init__(self, wanted, _):
        self.part, self.frames = wanted.start // 14, []

    def push(self, frame):
        self.frames.append(frame)
        return []

    def flush(self):
        for frame in self.frames:
            view = View.of_seen(np.full((1, 1, 3), self.part, np.float32))
            view.mark_invented(DOT, 0)
            yield Result.of_view(replace(frame, tag=[it.number for it in self.frames]), view)


@given(st.integers(1, 70), st.integers(0, 5), st.integers(1, 4), st.integers(0, 4))
def test_a_part_reads_the_same_alone_and_each_frame_comes_once(count, lead, fade, trail):
    plan = PartPlan(14, lead, fade, trail)
    frames = [
        Input(number, Pixels(np.zeros((1, 1, 3), np.float32)), Hole.of(DOT, 0))
        for number in range(count)
    ]

    def noted(results):
        return [(frame.number, frame.tag) for frame, _ in results]

    whole = [noted(part) for part in Driver(Hoarder, plan).parts(frames)]
    assert len(whole) == plan.count_in(count)
    for part, results in enumerate(whole):
        first, end = max(14 * part - lead, 0), 14 * (part + 1) + fade + trail
        assert results[0] == (14 * part, list(range(first, min(end, count))))
        assert noted(next(Driver(Hoarder, plan).parts(frames[first:], part))) == results
    joined = list(Driver(Hoarder, plan).results(frames))
    assert [result.frame.number for result in joined] == list(range(count))
    for number, result in enumerate(joined):
        share = min((number % 14 + 1) / (fade + 1), 1) if number >= 14 else 1
        assert result.view().image.flat[0] == pytest.approx(number // 14 - 1 + share)


def test_parts_of_a_pan_join_without_a_seam(short_parts, monkeypatch):
    monkeypatch.setattr(windows, "_CONTEXT", 20)
    monkeypatch.setattr(driver, "_FADE", 18)
    monkeypatch.setattr(driver, "_REMOVAL_PART", 60)
    frames = pan(100)
    views = outframe.inpaint(frames, MASK, grow=0)
    assert min(psnr(truth, it.image, MASK) for truth, it in zip(frames, views, strict=True)) > 45


def test_invented_texture_fades_from_part_to_part(monkeypatch):
    monkeypatch.setattr(driver, "_REMOVAL_PART", 70)
    rng, wall = np.random.default_rng(0), pan(1)[0]
    still = [np.uint8(wall * 0.9 + rng.uniform(0, 4, wall.shape)) for _ in range(95)]
    inside = np.float32([view.image[MASK] for view in outframe.inpaint(still, MASK)])
    assert np.abs(np.diff(inside, axis=0)).mean(axis=(1, 2)).max() < 2


def test_widening_in_parts_ignores_a_reused_buffer(short_parts):
    def reusing(buffer):
        for frame in pan(20):
            buffer[:] = frame
            yield buffer

    one, other = (
        [view.image for view in outframe.expand(frames, lookahead="all")]
        for frames in (pan(20), reusing(pan(1)[0]))
    )
    assert len(one) == 20
    np.testing.assert_array_equal(one, other)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options", "can_seek"),
    [
        ("a.mp4", "-g 8 -bf 3", True),
        ("a.mp4", "-g 8 -x264-params open-gop=1:b-adapt=0:scenecut=0", True),
        ("a.mp4", "-g 8 -x264-params intra-refresh=1", True),
        ("a.mkv", r"-g 8 -vf setpts=PTS+floor(N/5)*2/25/TB -fps_mode passthrough", True),
        ("a.ts", "-g 8 -c:v libx264", True),
        ("a.avi", "-g 8 -c:v libx264", False),
    ],
)
def test_a_seek_finds_the_frame_that_counting_does(tmp_path, name, options, can_seek):
    write_video(tmp_path / "in.mp4", pan(40), rate=25)
    ffmpeg("-i", str(tmp_path / "in.mp4"), *options.split(), str(tmp_path / name))
    clip = open_clip(tmp_path / name)
    counted = list(clip.frames())
    assert clip.can_seek == can_seek
    assert all(clip.is_listed(frame, number) for number, frame in enumerate(counted))
    for start in range(41):
        found = list(islice(clip.frames_from(start), 2))
        for one, other in zip(found, counted[start : start + 2], strict=True):
            assert one.time == other.time
            np.testing.assert_array_equal(one.planes[0], other.planes[0])
