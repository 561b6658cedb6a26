"""The outlines on the stage, against what a run then changes."""

import re
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from media.awkward import needs_ffmpeg
from ui.clips import SIZE, ball_at, encode, error, frames_of, scenery, with_ball

pytest.importorskip("pydantic", reason="needs the ui extra")

from ui.stand_ins import BallFinder

from outframe.engines.mattes import BoxedMatte
from outframe.media import open_clip
from outframe.selection.shots import shot_around
from outframe.ui.actions import ACTIONS
from outframe.ui.marks import Stroke
from outframe.ui.masks import painted, union
from outframe.ui.outlining import outline_of
from outframe.ui.project import Project
from outframe.ui.storage import File, Folder


def inside(outline, size):
    """The pixels whose centres have an odd number of the outline's upright edges to their left."""
    crossings = np.zeros((size[1], size[0] + 1), int)
    for x, y, steps in re.findall(r"M(\d+) (\d+)([^z]*)z", outline):
        x, y = start = int(x), int(y)
        for axis, length in re.findall(r"([hv])(-?\d+)", steps):
            if axis == "v":
                crossings[slice(*sorted([y, y + int(length)])), x] += 1
            x, y = (x + int(length), y) if axis == "h" else (x, y + int(length))
        assert x == start[0] or y == start[1]
        crossings[slice(*sorted([y, start[1]])), x] += 1
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1


@given(arrays(bool, (7, 9)))
def test_an_outline_holds_exactly_its_pixels(mask):
    assert np.array_equal(inside(outline_of(BoxedMatte.of(mask)), (9, 7)), mask)


class Here:
    """Runs jobs in this process."""

    def call(self, task, function, *arguments):
        return function(*arguments, task)


class Session:
    def __init__(self, folder, frames, *options):
        file = File(Folder(folder), "in.mp4")
        encode(file.path, frames, *options)
        self.project = Project(file, Here())
        self.close = self.project.close

    def act(self, name, **arguments):
        with self.project.lock:
            ACTIONS[name](self.project, **arguments)
            self.project.replan()

    def paint(self, points, width, frame=0):
        self.act("choose", id=None)
        self.act("paint", stroke={"points": points, "width": width}, frame=frame)

    def shown(self):
        outliner = self.project.outliner
        outliner.selection.wait(lambda *_: None)
        frames = enumerate(self.project.video.frames())
        outlines = (outliner.outlines(number, frame, None) for number, frame in frames)
        return np.stack([inside(each["removed"], self.project.video.size) for each in outlines])

    def run(self):
        """The result's frames, and where its origins say that they were filled."""
        self.act("run")
        self.project.wait()
        assert not [it for it in self.project.notices.values() if it.kind == "fault"]
        output = self.project.renderings[-1].output
        origins = open_clip(output.folder.path / "maps" / "origin").frames()
        return frames_of(output.path), np.stack([each.planes[0] > 0 for each in origins])


@needs_ffmpeg
@pytest.mark.parametrize("settings", [{"shadow": True}, {"grow": "2", "feather": "4"}])
def test_a_run_fills_exactly_what_is_shown(tmp_path, monkeypatch, settings):
    BallFinder(monkeypatch)
    clean = np.repeat(scenery(1) // 3 + 130, 12, axis=0)
    shaded = clean.copy()
    for index, frame in enumerate(shaded):
        shadow = cv2.ellipse(np.zeros(SIZE[::-1]), ((70 + 6 * index, 74), (50, 12), 0), 1, -1) > 0
        frame[shadow] //= 2
    frames, ball = with_ball(shaded)
    with closing(Session(tmp_path, frames, "-crf", 4, "-pix_fmt", "yuv444p")) as session:
        session.act("configure", changes=settings)
        session.act("click", x=50, y=60, frame=0, how="new")
        session.act("trim", id=1, first=3, last=9)
        session.paint([(150, 20)], 1)
        session.paint([(80, 40), (80, 56)], 6)
        session.act("protect", id=3, protects=True)
        shown, (result, filled) = session.shown(), session.run()
    assert np.array_equal(shown, filled)
    assert shown[:, 20, 150].all()
    assert not shown[:, 40:57, 78:84].any()
    assert [shown[n][ball_at(n)[::-1]] for n in (2, 3, 9, 10)] == [False, True, True, False]
    assert shown[3, 74, 105] == ("shadow" in settings)
    # The ball stays in the other frames, and is not copied from them.
    assert error(result[9, 48:62][ball[9, 48:62]], clean[9, 48:62][ball[9, 48:62]]) < 12


@needs_ffmpeg
def test_bridged_gaps_and_borders_are_shown_where_pixels_are_not_square(tmp_path):
    frames = np.repeat(scenery(1) // 2 + 100, 8, axis=0)
    frames[1::2, :, :6] = 0
    with closing(Session(tmp_path, frames, "-vf", "setsar=2", "-crf", 4)) as session:
        session.act("configure", changes={"borders": True})
        session.paint([(200, 50)], 30)
        session.act("trim", id=1, last=3)
        session.paint([(200, 50)], 30, frame=5)
        session.act("trim", id=2, first=5)
        shown, (_, filled) = session.shown(), session.run()
    assert np.array_equal(shown, filled)
    assert shown[:, 50, 100].all()
    assert shown[:, 50, 2].tolist() == [False, True] * 4


@needs_ffmpeg
@pytest.mark.parametrize(("found", "tool"), [(True, "click"), (None, "brush")])
def test_the_first_tool_is_one_that_is_installed(tmp_path, monkeypatch, found, tool):
    monkeypatch.setattr("outframe.common.extras.find_spec", lambda name: found)
    with closing(Session(tmp_path, scenery(1))) as session:
        assert session.project.settings.tool == tool


@needs_ffmpeg
def test_a_brush_is_as_wide_as_it_says(tmp_path):
    video = open_clip(encode(tmp_path / "in.mp4", scenery(1)))
    for width in (1, 2, 3, 4, 9, 30):
        stroke = Stroke(((60, 50), (90, 50)), width)
        assert painted((stroke,), video).box.shape == (width, 30 + width)
    beyond = painted((Stroke(((-500, -3), (900, -3)), 9), Stroke(((500, 500),), 9)), video)
    assert union((beyond,), SIZE).sum(axis=1)[:3].tolist() == [192, 192, 0]


@needs_ffmpeg
def test_a_shot_ends_at_the_cuts_around_a_frame(tmp_path, monkeypatch):
    monkeypatch.setattr("outframe.selection.shots._STEP_BACK", 3)
    first = scenery(4)
    shots = first, 255 - scenery(9)[:, ::-1], first[:, :, ::-1]
    video = open_clip(encode(tmp_path / "in.mp4", np.concatenate(shots)))
    found = [shot_around(video, number, range(17), lambda: None) for number in (0, 3, 4, 12, 16)]
    assert found == [range(4), range(4), range(4, 13), range(4, 13), range(13, 17)]
    assert shot_around(video, 8, range(6, 11), lambda: None) == range(6, 11)


@needs_ffmpeg
def test_a_preview_far_into_a_video_has_the_masks_of_its_own_frames(tmp_path):
    with closing(Session(tmp_path, np.repeat(scenery(1), 90, axis=0))) as session:
        session.paint([(50, 80)], 9)
        session.act("trim", id=1, first=44, last=46)
        session.act("preview", frame=40)
        session.project.wait()
        (preview,) = session.project.renderings
        origins = open_clip(preview.output.folder.path / "maps" / "origin").frames()
        filled = np.stack([each.planes[0] > 0 for each in origins])
        assert np.array_equal(filled, session.shown()[40:50])
        assert filled.any(axis=(1, 2)).nonzero()[0].tolist() == [4, 5, 6]


@needs_ffmpeg
def test_the_fault_of_a_run_goes_when_the_marks_are_mended(tmp_path):
    with closing(Session(tmp_path, scenery(2))) as session:
        session.paint([(96, 54)], 1000)
        session.act("run")
        session.project.wait()
        (notice,) = session.project.notices.values()
        assert notice.text.endswith("hides every pixel of every frame. Mark less.")
        session.act("undo")
        assert not session.project.notices
