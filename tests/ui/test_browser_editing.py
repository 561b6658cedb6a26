"""Marking and setting, in Chromium."""

import re
from functools import cache
from importlib import import_module

import cv2
import numpy as np
import pytest
from media.awkward import needs_ffmpeg
from ui.clips import SIZE, ball_at, encode, error, frames_of, overlap, scenery, with_ball
from ui.stand_ins import BallFinder

from outframe import OutframeError
from outframe.selection import DEFAULT_MODEL, Selector

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect
pytestmark = needs_ffmpeg


@pytest.fixture
def rolling(tab, tmp_path):
    """Opens a video of a ball. Gives its frames, and where the ball is in each."""

    def open_ball(count):
        frames, ball = with_ball(scenery(count) // 3 + 100)
        tab.open(source := encode(tmp_path / "ball.mp4", frames))
        return frames_of(source), ball

    return open_ball


def test_a_selection_is_drawn_as_tracking_reaches_each_frame(tab, rolling, monkeypatch):
    finder = BallFinder(monkeypatch, pause_at=4)
    frames, ball = rolling(8)
    tab.set(grow=0)
    tab.page.mouse.dblclick(*tab.on_screen(*ball_at(0)))
    expect(tab.items).to_contain_text("Selecting: 50%")
    tab.scrub(3)
    assert overlap(tab.tinted(frames[3]), ball[3]) > 0.8
    tab.scrub(6)
    assert not tab.tinted(frames[6]).any()
    finder.go_on.set()
    tab.wait_for_tracking()
    assert overlap(tab.tinted(frames[6]), ball[6]) > 0.8
    tab.set(grow=8)
    assert tab.tinted(frames[6]).sum() > 2.2 * ball[6].sum()
    tab.set(grow=0)

    x, y = ball_at(6)
    tab.drag((x, y + 9), button="right")
    tab.wait_for_tracking()
    assert [len(clicks) for clicks in finder.tracked] == [1, 2]
    tab.scrub(0)  # which has a click of its own
    assert not tab.tinted(frames[0])[66:].any()
    tab.key("Control+z")
    assert tab.tinted(frames[0])[66:].any()
    assert len(finder.tracked) == 2

    tab.scrub(2)
    tab.key("i")
    handle, lane = (tab.items.locator(it) for it in ("[data-end=last]", ".lane"))
    box = lane.bounding_box()
    handle.drag_to(lane, target_position={"x": box["width"] * 6 / 8, "y": box["height"] / 2})
    expect(tab.items.get_by_label("Out", exact=True)).to_have_value("5")
    for frame, is_removed in ((1, False), (2, True), (5, True), (6, False)):
        tab.scrub(frame)
        assert tab.tinted(frames[frame]).any() == is_removed

    tab.items.get_by_label("What to do").select_option("Protect")
    tab.scrub(4)
    _, green, blue = (tab.seen(SIZE) - frames[4])[ball[4]].mean(axis=0)
    assert green > 40 > 0 > blue
    expect(tab.button("Run")).to_be_disabled()


def test_a_failed_download_of_the_model_is_explained_and_retried(tab, rolling, monkeypatch):
    pytest.importorskip("transformers", reason="needs the click extra")
    monkeypatch.setattr("outframe.ui.following._load_selector", cache(Selector))
    frames, ball = rolling(2)
    tab.scrub(1)
    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        patch.setattr("outframe.selection.selector.DEFAULT_MODEL", "outframe/not-downloaded")
        tab.drag(ball_at(1))
        expect(tab.notices).to_contain_text("The model for clicks could not be downloaded")
        tab.press("Run")
        expect(tab.page.locator("#task")).to_be_hidden()
        expect(tab.notices.locator("li")).to_have_count(1)
    try:
        sam = import_module("outframe.ui.following").selector().sam
    except OutframeError:
        pytest.skip(f"the rest needs {DEFAULT_MODEL}, which a first click downloads")
    sam.full_side, sam.tracking_side = 448, 224  # enough for so small a picture, and quicker

    tab.press("Retry")
    tab.wait_for_tracking()
    expect(tab.notices.locator("li")).to_have_count(0)
    tab.scrub(0)
    tinted = tab.tinted(frames[0])
    assert tinted[ball[0]].mean() > 0.95
    assert overlap(tinted, ball[0]) > 0.45  # it is grown


def test_single_pixels_are_painted_when_zoomed_in_and_every_step_is_undone(tab, rolling, tmp_path):
    def marked():
        mask = tab.save(tab.page.locator("#inputs a").last, tmp_path)
        return np.argwhere(cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE))[:, ::-1].tolist()

    frames, _ = rolling(3)
    tab.choose("Brush")
    tab.page.get_by_label("Brush size", exact=True).click(position={"x": 1, "y": 8})
    expect(tab.field("brush")).to_have_value("1")
    tab.key("ArrowRight")  # which the slider must not keep for itself
    expect(tab.page.locator("#frame")).to_have_value("1")

    anchor = tab.on_screen(150, 30)
    tab.page.mouse.move(*anchor)
    tab.page.mouse.wheel(0, -5000)
    expect(tab.button("Actual size")).to_have_text("3200%")
    assert np.allclose(tab.on_screen(150, 30), anchor, atol=12)
    tab.drag((150, 30), (147, 31), button="middle")
    assert np.allclose(np.subtract(tab.on_screen(150, 30), anchor), (-96, 32), atol=12)
    assert error(tab.seen(SIZE)[29:34, 145:155], frames[1, 29:34, 145:155]) < 4

    tab.page.mouse.dblclick(*tab.on_screen(150, 30))
    tab.drag((147, 32), (149, 32))
    both = [[150, 30], [147, 32], [148, 32], [149, 32]]
    assert marked() == both
    tab.press("Clear all")
    expect(tab.items).to_have_count(0)
    tab.press("Undo")
    assert marked() == both
    tab.key("Control+z")
    tab.key("Control+z")
    expect(tab.items).to_have_count(0)
    tab.key("Control+Shift+z")
    assert marked() == [[150, 30]]


def test_a_large_frame_is_fetched_no_finer_than_it_is_shown(tab, tmp_path):
    fetched = "async () => (await import('/static/js/store.js')).state.shown.before.width"
    frames = cv2.resize(scenery(1)[0], (1280, 720))[None]
    tab.open(encode(tmp_path / "large.mp4", frames))
    assert error(tab.seen((1280, 720)), frames[0]) < 5
    assert tab.page.evaluate(fetched) <= 640
    tab.key("1")
    assert tab.page.evaluate(fetched) == 1280


def test_marks_and_settings_outlive_reloads_and_other_videos(tab, rolling, tmp_path):
    rolling(3)
    tab.brush_the_logo()
    tab.set(brush=7, grow=5, suffix=".mkv")
    for label in ("Remove shadows too", "Lossless"):
        tab.choose(label)
    tab.scrub(2)
    command = tab.command.text_content()
    assert re.search(r"-o ball-clean.mkv .* --grow 5 --lossless$", command)
    for _ in range(2):
        tab.page.reload()
        expect(tab.command).to_have_text(command)
    expect(tab.field("shadow")).to_be_checked()
    expect(tab.field("brush")).to_have_value("7")
    expect(tab.page.locator("#frame")).to_have_value("2")
    tab.key("Escape")
    tab.drag((20, 20))
    expect(tab.items.locator(".name")).to_have_text(["Paint 1", "Paint 2"])

    tab.open(encode(tmp_path / "other.mp4", scenery(2)))
    expect(tab.items).to_have_count(0)
    tab.page.locator("#video").click()
    tab.press("ball.mp4 2 marks")
    expect(tab.items).to_have_count(2)
    expect(tab.command).to_have_text(command)


def test_a_wrong_value_is_refused_beside_its_field_until_it_is_mended(tab, rolling):
    def check(name, wrong, message, right, where=None):
        tab.set(**{name: wrong})
        expect(tab.fault(where or name)).to_contain_text(message)
        expect(tab.field(name)).to_have_value(wrong)
        expect(tab.button("Run")).to_be_disabled()
        tab.set(**{name: right})
        expect(tab.fault(where or name)).to_be_hidden()
        expect(tab.button("Run")).to_be_enabled()

    rolling(2)
    tab.brush_the_logo()
    check("grow", "-3", "Give whole pixels, from 0 to 1000.", "3")
    check("codec", "prores", "ball.mp4 cannot hold prores. Write .mov", "hevc", "output")
    check("quality", "99", "99 is not a quality of hevc.", "20", "output")
    tab.set(within="500,0,9,9")
    expect(tab.fault("within")).to_contain_text("lies outside ball.mp4, which is 192x108")
    expect(tab.button("Find logos")).to_be_disabled()
    tab.scrub(7)
    expect(tab.notices).to_have_text("There is no frame 7. Give one from 0 to 1.")
    tab.scrub(1)
    expect(tab.notices).to_be_empty()
    tab.choose("Widen or reframe")
    expect(tab.page.get_by_text("Without one, the canvas is sized for 75°.")).to_be_visible()
    check("fov", "wide", "'wide' is not a number.", "60")
    check("by", "500", "more than this lens can show", "20")
    expect(tab.command).to_contain_text("-o ball-wide-20.mp4 --by 20% --fov 60 --lookahead all")
    check("lookahead", "5000", "past the limit of 1000", "all")
    tab.choose("To a size")
    check("size", "100x100", "would crop it", "200x120")
    expect(tab.page.locator("#canvas-size")).to_contain_text(re.compile("200 . 120"))


def test_nothing_is_covered_in_a_narrow_window_and_boxes_show_in_the_dark(tab, rolling):
    assert tab.page.locator("button:visible").all_inner_texts() == [
        "Choose a video…",
        "Try the example",
    ]
    rolling(2)
    tab.brush_the_logo()
    out_of_reach = """controls => controls.filter((control) => {
      control.scrollIntoView({ block: "center" });
      const { left, right, top, bottom } = control.getBoundingClientRect();
      const hit = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
      return left < 0 || right > innerWidth || scrollX || !control.contains(hit);
    }).map((control) => control.outerHTML)"""
    controls = tab.page.locator(
        ":is(button:enabled, .segments label:has(:enabled), select):visible"
    )
    for width in (960, 800, 380):
        tab.page.set_viewport_size({"width": width, "height": 700})
        assert controls.evaluate_all(out_of_reach) == []
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width

    tab.page.emulate_media(color_scheme="dark")
    box = cv2.imdecode(np.frombuffer(tab.field("lossless").screenshot(), np.uint8), 0)
    tab.page.emulate_media(color_scheme="light")
    assert int(box.max()) - int(box.min()) > 100
