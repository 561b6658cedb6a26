"""The app from end to end, in Chromium."""

import shutil
import sys
import threading

import cv2
import numpy as np
import pytest
from media.awkward import needs_ffmpeg
from ui.browsing import Tab
from ui.clips import LOGO, SIZE, encode, ffmpeg, scenery, with_logo

from outframe.jobs import inpaint_file
from outframe.media import open_clip
from outframe.selection import DEFAULT_MODEL

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [needs_ffmpeg, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")]

FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""
PATIENCE = 180_000  # milliseconds; a first job compiles its engine
AWKWARD = "-it's $HOME & <img src=x onerror=alert(1)> ${1+1} {{7}} é"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())


@pytest.fixture
def new_tab(browser, address):
    """Opens tabs. The test fails if one asks another host for anything, or a script fails."""
    faults = []

    def is_foreign(url):
        return not url.startswith((f"{address}/", "data:", "blob:"))

    def open_tab(page=None):
        if not page:
            (page := context.new_page()).goto(address)
        page.get_by_text("Open a video to begin").wait_for()
        return Tab(page)

    with browser.new_context(viewport={"width": 1100, "height": 680}) as context:
        context.set_default_timeout(PATIENCE)
        context.route(is_foreign, lambda route: route.abort())
        context.on("request", lambda it: is_foreign(it.url) and faults.append(it.url))
        context.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        context.on("weberror", lambda it: faults.append(it.error))
        context.on("dialog", lambda it: (faults.append(it.message), it.dismiss()))
        yield open_tab
    assert not faults


def frames_of(path):
    return np.stack([frame.rgb() for frame in open_clip(path).frames()])


def error(one, other):
    return np.abs(one.astype(int) - other).mean()


def brush_the_logo(tab):
    tab.choose("Brush")
    tab.drag((129, 21), (161, 21), (161, 28), (129, 28), (129, 35), (161, 35))
    expect(tab.command).to_contain_text("--mask")


def test_a_logo_is_brushed_previewed_removed_compared_and_downloaded(new_tab, tmp_path):
    clean, tab = scenery(24), new_tab()
    source = encode(tmp_path / f"{AWKWARD}.mp4", with_logo(clean), sound=True)
    tab.open(source)
    tab.scrub(9)
    assert error(tab.seen(SIZE), frames_of(source)[9]) < 5 < error(clean[8], clean[9])

    brush_the_logo(tab)
    tab.drag((40, 80), (60, 80))
    tab.drag((40, 60), (60, 60))
    tab.drag((36, 80), (64, 80), button="right")
    with tab.page.expect_response("**/overlay/*"):
        tab.page.keyboard.press("Control+z")
    tab.page.wait_for_function("!document.querySelector('outframe-viewer').masking")
    tinted = np.abs(tab.seen(SIZE) - frames_of(source)[9]).max(axis=2) > 25
    assert tinted[LOGO].all()
    assert tinted[80, 40:60].all()
    assert tinted[:, 70:120].mean() < 0.01

    tab.press("Preview 1 s")
    expect(tab.status).to_contain_text("The full run")
    tab.scrub(12)
    assert error(tab.seen(SIZE)[LOGO], clean[12][LOGO]) < 15
    tab.drag((96, 54), (185, 54))
    assert error(tab.seen(SIZE)[LOGO], with_logo(clean)[12][LOGO]) < 15

    result = tab.run_and_download(tmp_path / "app")
    assert result.name.endswith("-clean.mp4")
    assert error(frames_of(result)[:, *LOGO], clean[:, *LOGO]) < 15
    sounds = [ffmpeg("-i", it, "-vn", "-c", "copy", "-f", "adts", "-") for it in (source, result)]
    assert sounds[0] == sounds[1]
    tab.press("Result")
    tab.scrub(23)
    assert error(tab.seen(SIZE), frames_of(result)[23]) < 5

    tab.run_the_command(tmp_path / "terminal", source)
    assert (tmp_path / "terminal" / result.name).read_bytes() == result.read_bytes()


def test_a_clicked_object_is_shown_followed_and_removed(new_tab, tmp_path):
    hub = pytest.importorskip("huggingface_hub", reason="needs the click extra")
    if not hub.try_to_load_from_cache(DEFAULT_MODEL, "config.json"):
        pytest.skip(f"needs {DEFAULT_MODEL}, which a first click downloads")
    clean, tab = scenery(3) // 3 + 100, new_tab()
    frames = clean.copy()
    for index, frame in enumerate(frames):
        cv2.circle(frame, (60 + 6 * index, 50), 16, (20, 20, 240), cv2.FILLED)
    ball = (frames != clean).any(axis=3)
    tab.open(source := encode(tmp_path / "ball.mp4", frames))
    tab.scrub(1)
    with tab.page.expect_response("**/overlay/*"):
        tab.drag((66, 50))
    tab.page.wait_for_function("!document.querySelector('outframe-viewer').masking")
    tinted = np.abs(tab.seen(SIZE) - frames[1]).max(axis=2) > 40
    assert (tinted & ball[1]).sum() / (tinted | ball[1]).sum() > 0.7
    expect(tab.command).to_have_text("outframe inpaint ball.mp4 -o ball-clean.mp4 --click 66,50@1")
    result = tab.run_and_download(tmp_path / "app")
    assert error(frames_of(result)[ball], clean[ball]) < error(frames[ball], clean[ball]) / 2
    tab.run_the_command(tmp_path / "terminal", source)
    assert (tmp_path / "terminal" / result.name).read_bytes() == result.read_bytes()


def test_a_video_is_reframed_through_its_calibration_with_origins(new_tab, tmp_path):
    tab, calibration = new_tab(), tmp_path / "my lens.yaml"
    tab.open(source := encode(tmp_path / "pan.mp4", scenery(14)))
    tab.page.get_by_role("tab", name="Widen or reframe").click()
    tab.page.get_by_label("Horizontal field of view").fill("wide")
    expect(tab.status).to_contain_text("'wide' is not an angle")
    tab.page.get_by_label("Horizontal field of view").fill("60")
    expect(tab.command).to_contain_text("--by 20% --fov 60")
    calibration.write_text(
        "{image_width: 192, image_height: 108, distortion_model: plumb_bob,\n"
        " camera_matrix: {rows: 3, cols: 3, data: [300, 0, 95.5, 0, 300, 53.5, 0, 0, 1]},\n"
        " distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}}"
    )
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Use a calibration file…")
    chooser.value.set_files(calibration)
    expect(tab.command).to_contain_text("--calib 'my lens.yaml'")
    tab.choose("To a shape")
    tab.page.get_by_label("Shape", exact=True).fill("2:1")
    tab.page.keyboard.press("Enter")
    tab.page.get_by_label("Look ahead").click()
    tab.page.get_by_role("option", name="None, as a live camera").click()
    expect(tab.command).to_contain_text("--aspect 2:1 --calib 'my lens.yaml' --lookahead 0")

    def check_origins():
        """The left edge has slid out of sight, and the right has yet to come in."""
        tab.press("Origins")
        tab.scrub(9)
        red, _, blue = tab.seen((216, 108), margins=(12, 0))[10:70].transpose(2, 0, 1)
        assert (blue - red)[:, 4:10].mean() > 60
        assert (red - blue)[:, -10:-2].mean() > 60
        assert np.abs(red - blue)[:, 20:-20].mean() < 5

    tab.press("Preview 1 s")
    expect(tab.status).to_contain_text("The full run")
    check_origins()
    result = tab.run_and_download(tmp_path / "app")
    check_origins()
    assert open_clip(result).size == (216, 108)
    tab.run_the_command(tmp_path / "terminal", source)
    assert (tmp_path / "terminal" / result.name).read_bytes() == result.read_bytes()


def test_files_that_browsers_cannot_play_are_shown_and_bad_ones_named(new_tab, tmp_path):
    tab, frames = new_tab(), scenery(6, (191, 107))
    (text := tmp_path / f"{AWKWARD}.mp4").write_text("no video")
    tab.page.locator("input#video").set_input_files(text)
    expect(tab.page.locator("#note")).to_contain_text(f"{text.name} is not a video.")
    assert tab.page.locator("#note").text_content().startswith(text.name)

    deep = ["-c:v", "libx265", "-crf", "8", "-pix_fmt", "yuv444p10le"]
    encode(tmp_path / "deep.mp4", frames, *deep)
    even = frames[:, :106, :190]
    prores = encode(tmp_path / "prores.mov", even, "-c:v", "prores")
    ffmpeg("-i", prores, "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "turned.mov")
    for name, expected in (("deep.mp4", frames[4]), ("turned.mov", np.rot90(even[4]))):
        tab.open(tmp_path / name)
        tab.scrub(4)
        assert error(tab.seen(expected.shape[1::-1]), expected) < 10 < error(frames[3], frames[4])

    tab.choose("Brush")
    tab.drag((50, 150))
    assert open_clip(tab.run_and_download(tmp_path / "app")).codec == "prores"
    tab.scrub(3)
    assert error(tab.seen((106, 190))[20:80, 65:], np.rot90(even[3])[20:80, 65:]) < 10


def test_a_run_outlives_a_reload_and_another_tab_and_is_cancelled(new_tab, tmp_path, monkeypatch):
    outputs = []

    def endless(source, output, *, progress, **options):
        def stall(done, total):
            while done == 3:
                progress(done, total)
                threading.Event().wait(0.02)

        outputs.append(output)
        return inpaint_file(source, output, progress=stall, **options)

    monkeypatch.setattr("outframe.ui.edits.inpaint_file", endless)
    monkeypatch.setattr("outframe.ui.example._FRAMES", 2)
    monkeypatch.setitem(sys.modules, "transformers", None)
    first = new_tab()
    first.open(encode(tmp_path / "logo.mp4", with_logo(scenery(6))))
    brush_the_logo(first)
    first.press("Run")
    expect(first.status).to_contain_text("Filling: 50%")

    with first.page.expect_popup() as popup:  # which inherits the storage, as a duplicate does
        first.page.evaluate("void window.open(location.href)")
    second = new_tab(popup.value)
    second.press("Try the example")
    second.wait_for_frame(0)
    second.drag((100, 100))
    expect(second.status).to_contain_text('pip install ".[click]"')
    brush_the_logo(second)
    expect(second.command).to_contain_text("example.mp4")

    first.page.reload()
    expect(first.status).to_contain_text("Filling: 50%")
    expect(first.command).to_contain_text("logo.mp4")
    expect(first.page.get_by_label("Brush", exact=True)).to_be_checked()
    (output,) = outputs
    assert output.parent.exists()
    first.press("Cancel")
    expect(first.status).to_have_text("Cancelled.")
    expect(first.page.get_by_role("button", name="Run", exact=True)).to_be_enabled()
    assert not output.parent.exists()
