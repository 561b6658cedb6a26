"""From opening a file to downloading the result, in Chromium and with the real engine."""

import cv2
import numpy as np
import pytest
from media.awkward import needs_ffmpeg
from ui.clips import LOGO, SIZE, encode, error, ffmpeg, frames_of, scenery, with_logo

from outframe.media import open_clip

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect
pytestmark = needs_ffmpeg

AWKWARD = "-it's $HOME & <img src=x onerror=alert(1)> ${1+1} {{7}} é"
RIG = "\n".join(
    f"{name}: {{camera_model: pinhole, intrinsics: [{focal}, {focal}, 95.5, 53.5], resolution: "
    "[192, 108], distortion_model: radtan, distortion_coeffs: [0, 0, 0, 0]}"
    for name, focal in (("cam0", 100), ("cam1", 300))
)


def test_a_logo_is_brushed_previewed_removed_compared_and_downloaded(tab, tmp_path):
    clean = scenery(24)
    source = encode(tmp_path / f"{AWKWARD}.mp4", with_logo(clean), sound=True)
    tab.open(source)
    tab.scrub(9)
    assert error(tab.seen(SIZE), frames_of(source)[9]) < 5 < error(clean[8], clean[9])

    tab.brush_the_logo()
    tab.drag((40, 80), (60, 80))
    tab.drag((40, 60), (60, 60))
    tab.drag((30, 80), (70, 80), button="right")
    assert not tab.tinted(frames_of(source)[9])[80, 40:60].any()
    tab.key("Control+z")
    tinted = tab.tinted(frames_of(source)[9])
    assert tinted[LOGO].all()
    assert tinted[80, 40:60].all()
    assert tinted[:, 75:115].mean() < 0.01

    tab.preview()
    expect(tab.results).to_contain_text("The full run")
    tab.scrub(12)
    assert error(tab.seen(SIZE)[LOGO], clean[12][LOGO]) < 15
    tab.drag((96, 54), (185, 54))
    assert error(tab.seen(SIZE)[LOGO], with_logo(clean)[12][LOGO]) < 15
    expect(tab.note).to_be_hidden()
    tab.choose("Result")
    tab.scrub(2)
    expect(tab.note).to_have_text("This is the source. The preview holds frames 9 to 18.")

    result = tab.run_and_download(tmp_path / "app")
    assert result.name.endswith("-clean.mp4")
    assert error(frames_of(result)[:, *LOGO], clean[:, *LOGO]) < 15
    sounds = [ffmpeg("-i", it, "-vn", "-c", "copy", "-f", "adts", "-") for it in (source, result)]
    assert sounds[0] == sounds[1]
    tab.choose("Result")
    tab.scrub(23)
    assert error(tab.seen(SIZE), frames_of(result)[23]) < 5

    tab.run_the_command(tmp_path / "terminal", source)
    assert (tmp_path / "terminal" / result.name).read_bytes() == result.read_bytes()


def test_a_clean_plate_is_filled_from_and_compare_opens_across_it(tab, tmp_path):
    still = np.repeat(scenery(1), 4, axis=0)
    tab.open(source := encode(tmp_path / "still.mp4", with_logo(still)[:, :, ::-1].copy()))
    tab.scrub(2)
    plate = cv2.imread(str(path := tab.save(tab.page.locator("#still"), tmp_path)))
    assert np.array_equal(plate[..., ::-1], frames_of(source)[2])
    cv2.imwrite(str(path), plate[:50])
    tab.drop(path)
    expect(tab.fault("plates")).to_contain_text("still-frame-2.png is 192x50 but still.mp4 is")
    plate[20:36, 32:62] = 0, 255, 0
    cv2.imwrite(str(path), plate)
    tab.drop(path)
    tab.choose("Brush")
    tab.drag((36, 28), (58, 28))
    tab.enter(tab.items.get_by_label("In", exact=True), 1)
    tab.scrub(0)
    expect(tab.command).to_contain_text("--reference 2=still-frame-2.png")

    result = tab.run_and_download(tmp_path / "app")
    expect(tab.page.locator("#frame")).to_have_value("1")  # the first that is filled
    seen = tab.seen(SIZE)
    assert error(seen[23:33, 35:43], (255, 255, 0)) < 25
    assert error(seen[23:33, 51:59], (0, 255, 0)) < 25
    tab.run_the_command(tmp_path / "terminal", source)
    assert (tmp_path / "terminal" / result.name).read_bytes() == result.read_bytes()


def test_a_video_is_reframed_through_a_dropped_calibration_with_origins(tab, tmp_path):
    calibration = tmp_path / "my rig.yaml"
    tab.open(source := encode(tmp_path / "pan.mp4", scenery(14)))
    calibration.write_text(RIG)
    tab.drop(calibration)
    expect(tab.field("camera").locator("option")).to_have_text(["Choose…", "cam0", "cam1"])
    expect(tab.button("Run")).to_be_disabled()
    tab.set(camera="cam1", lookahead=0)
    tab.choose("To a shape")
    tab.enter(tab.field("aspect"), 2)
    expect(tab.command).to_have_text(
        "outframe expand pan.mp4 -o pan-2.mp4 --aspect 2 --calib 'my rig.yaml' --camera cam1 "
        "--lookahead 0"
    )

    def check_origins():
        """The left edge has slid out of sight, and the right has yet to come in."""
        tab.choose("Origins")
        tab.scrub(9)
        red, _, blue = tab.seen((216, 108), margins=(12, 0))[10:70].transpose(2, 0, 1)
        assert (blue - red)[:, 4:10].mean() > 60
        assert (red - blue)[:, -10:-2].mean() > 60
        assert np.abs(red - blue)[:, 20:-20].mean() < 5

    tab.preview()
    check_origins()
    result = tab.run_and_download(tmp_path / "app")
    check_origins()
    assert open_clip(result).size == (216, 108)
    tab.run_the_command(tmp_path / "terminal", source)
    assert (tmp_path / "terminal" / result.name).read_bytes() == result.read_bytes()
    tab.press("4:3")
    expect(tab.command).to_contain_text("-o pan-4x3.mp4 --aspect 4:3")


def test_files_that_browsers_cannot_play_are_shown_and_bad_ones_named(tab, tmp_path):
    frames = scenery(6, (191, 107))
    (text := tmp_path / f"{AWKWARD}.mp4").write_text("no video")
    tab.give("video", text)
    expect(tab.notices).to_have_text(f"{text.name} is not a video. Open a video file.")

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


def test_found_subtitles_are_shown_and_only_the_approved_ones_removed(tab, tmp_path):
    pytest.importorskip("rapidocr", reason="needs the overlays extra")
    size, place = (384, 216), np.s_[175:205, 60:330]
    frames = (clean := scenery(24, size) // 2 + 30).copy()
    for text, shown in (("We meet at noon", frames[2:11]), ("Bring the others", frames[13:22])):
        for frame in shown:
            cv2.putText(frame, text, (90, 197), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,) * 3, 2)
    tab.open(source := encode(tmp_path / "film.mp4", frames, "-crf", 12))
    for kind, news in (("subtitles", "Found 2 subtitles."), ("logos", "No logo was found.")):
        tab.press(f"Find {kind}")
        expect(tab.hint).to_contain_text(news)
    tab.choose("Brush")
    tab.press("Draw")
    tab.drag((329.5, 209.5), (59.5, 169.5))
    expect(tab.field("within")).to_have_value("60,170,270,40")
    expect(tab.page.get_by_role("radio", name="Brush")).to_be_checked()
    expect(tab.command).not_to_contain_text("--within")  # until it has been searched
    tab.press("Find subtitles")
    expect(tab.command).to_contain_text("--within 60,170,270,40")
    tab.wait_for_task()
    tab.choose("Remove S2")
    expect(tab.command).to_contain_text("-o film-clean.mp4 --subtitles --leave S2 --within")
    letters = frames.min(axis=3) == 255
    for number, is_removed in ((5, True), (16, False)):
        tab.scrub(number)
        green = tab.seen(size)[..., 1][letters[number]].mean()
        assert (
            green < frames_of(source)[number, ..., 1][letters[number]].mean() - 40
        ) == is_removed

    result = frames_of(path := tab.run_and_download(tmp_path / "app"))
    assert error(result[5][letters[5]], clean[5][letters[5]]) < 20
    assert error(result[16][place], frames[16][place]) < 6
    tab.run_the_command(tmp_path / "terminal", source)  # which searches for itself
    assert (tmp_path / "terminal" / path.name).read_bytes() == path.read_bytes()
