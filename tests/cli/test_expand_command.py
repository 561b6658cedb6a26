import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from hypothesis import given
from hypothesis import strategies as st
from media import awkward
from media.make_inputs import BT709, encode, save, save_folder

from outframe import Camera, Expander, InputError, Origin
from outframe.cli import progress
from outframe.jobs.expand import _Expansion
from outframe.media import open_clip, write_video
from outframe.options.values import parse_aspect, parse_lookahead, parse_share

FRAMES = awkward.panning(4, 160, 96)
CALIBRATION = "1 PINHOLE 320 192 300 300 160 96\n2 PINHOLE 320 192 200 200 160 96\n"


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("in.mp4", FRAMES, rate=25)
    save_folder("frames", FRAMES)
    Path("cameras.txt").write_text(CALIBRATION)
    hole = np.zeros((96, 160), np.uint8)
    hole[40:60, 50:80] = 255
    save("mask.png", hole)
    save_folder("masks", [hole] * 4)
    return sorted(Path().iterdir())


def expand(*arguments):
    result = outframe("expand", *arguments)
    assert (result.status, result.err) == (0, "")
    return result.out


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_output_and_maps_are_the_librarys(inputs):
    said = expand("frames", "-o", "out", "--maps", "maps", "--fps", 10)
    expander = Expander(None, by=0.2)
    for index, frame in enumerate(FRAMES):
        view, stem = expander.step(frame, index / 10), f"{index + 1:04d}"
        np.testing.assert_array_equal(read(f"out/{stem}.png")[..., ::-1], view.image)
        for kind, suffix in (("origin", "png"), ("age", "png"), ("confidence", "tif")):
            saved = read(f"maps/{kind}/{stem}.{suffix}")
            np.testing.assert_array_equal(saved, getattr(view, kind), strict=True)
    assert json.loads(Path("maps/maps.json").read_text())["version"] == 1
    height, width = view.origin.shape
    assert re.fullmatch(rf"Wrote out: 4 frames of {width}x{height} in .* invented\.\n", said)
    expand("frames", "-o", "out", "--maps", "maps", "--overwrite")


@pytest.mark.parametrize("lookahead", [2, "all"])
def test_looking_ahead_is_the_librarys(inputs, lookahead):
    expand("frames", "-o", "out", "--fps", 10, "--lookahead", lookahead)
    views = list(Expander(None).views(FRAMES, np.arange(4) / 10, lookahead=lookahead))
    assert not np.array_equal(views[0].image, Expander(None).step(FRAMES[0]).image)
    for index, view in enumerate(views):
        np.testing.assert_array_equal(read(f"out/{index + 1:04d}.png")[..., ::-1], view.image)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        # 80 tan(1.5 x 30 deg) / tan(30 deg) = 138.6, and likewise 75.8 for the height.
        (["--fov", 60, "--by", "50%"], (276, 152)),
        # Focal length 100 at this size: 100 tan(1.2 atan 0.8) = 105.0, and 59.5 for the height.
        (["--calib", "cameras.txt", "--camera", 2], (208, 120)),
        (["--aspect", "2:1"], (192, 96)),
        (["--aspect", "1:1", "--mask", "mask.png"], (160, 160)),
        (["--mask", "mask.png"], (160, 96)),
    ],
)
def test_canvas_size(inputs, options, size):
    assert not expand("in.mp4", "-o", "out.mp4", "--quiet", *options)
    np.testing.assert_allclose(open_clip("out.mp4").size, size, atol=4 * ("--calib" in options))


@awkward.needs_ffmpeg
def test_aspect_is_as_shown(inputs):
    encode("wide.mp4", FRAMES, vf=f"{BT709},setsar=3/2")
    expand("wide.mp4", "-o", "out.mp4", "--aspect", "3:1")
    assert open_clip("out.mp4").display_size == (288, 96)


def test_a_transparent_picture_gets_transparent_margins(inputs):
    for name, level in (("clear", 0), ("solid", 255)):
        save_folder(name, [np.dstack([it, np.full((96, 160), level, np.uint8)]) for it in FRAMES])
        expand(name, "-o", f"{name}-wide", "--aspect", "2:1")
        alphas = [read(file)[..., 3] for file in Path(f"{name}-wide").iterdir()]
        np.testing.assert_array_equal(alphas, np.full((4, 96, 192), level))


def test_blind_spot(inputs):
    expand("in.mp4", "-o", "out.mp4", "--fov", 180, "--blind-spot", "50%", "--maps", "maps")
    filled = read("maps/origin/frame_000003.png") != Origin.SEEN
    assert cv2.boundingRect(filled.view(np.uint8)) == (56, 24, 48, 48)


def test_lossless_with_an_outline_keeps_what_was_seen(inputs):
    expand("in.mp4", "-o", "out.mkv", "--fov", 70, "--lossless", "--outline")
    left, top, _, _ = Expander(Camera.from_fov(160, 96, 70)).margins
    for old, new in zip(open_clip("in.mp4").frames(), open_clip("out.mkv").frames(), strict=True):
        seen = np.s_[top : top + 96, left : left + 160]
        for was, now in zip(*(each.with_full_chroma().planes for each in (old, new)), strict=True):
            np.testing.assert_array_equal(now[seen], was)
        red, _, blue = new.rgb()[top - 1, left + 80]
        assert red > 200 > 100 > blue


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("[red]none.mp4 -o out.mp4", "[red]none.mp4 does not exist"),
        ("in.mp4 -o in.mp4 --overwrite", "overwrite the input"),
        ("in.mp4 -o frames --maps maps", "--overwrite"),
        ("in.mp4 -o out --maps out", "overlap"),
        ("in.mp4 -o out.mp4 --calib cameras.txt --fov 90", "Choose one"),
        ("in.mp4 -o out.mp4 --calib none.yaml", "none.yaml"),
        ("in.mp4 -o out.mp4 --camera left", "--calib"),
        ("in.mp4 -o out.mp4 --by 20% --aspect 2:1", "Choose one"),
        ("in.mp4 -o out.mp4 --by 500%", "Widen by less"),
        ("in.mp4 -o out.mp4 --mask masks", "single picture"),
        ("in.mp4 -o out.mp4 --engine magic", "magic"),
        ("in.mp4 -o out.mp4 --fps 10", "rate of its own"),
        ("frames -o out.mp4 --fps 0", "not a frame rate"),
    ],
)
def test_refusals(inputs, arguments, message):
    result = outframe("expand", *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err
    assert sorted(Path().iterdir()) == inputs


def test_a_calibration_is_never_overwritten(inputs):
    os.link("cameras.txt", "out.mp4")
    options = "--calib", "cameras.txt", "--camera", 1, "--overwrite"
    assert "overwrite the input" in outframe("expand", "in.mp4", "-o", "out.mp4", *options).err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("inside_compiled_code", [False, True])
def test_a_signal_leaves_nothing_behind(inputs, monkeypatch, number, inside_compiled_code):
    to_write = _Expansion.to_write

    def interrupted(self, result):
        if result.frame.number == 3:
            try:
                signal.raise_signal(number)
            except BaseException as error:
                raise SystemError if inside_compiled_code else error from None
        return to_write(self, result)

    monkeypatch.setattr(_Expansion, "to_write", interrupted)
    result = outframe("expand", "in.mp4", "-o", "out.mp4", "--maps", "maps")
    assert result.status == 128 + number
    assert sorted(Path().iterdir()) == inputs


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv", "out"])
def test_running_out_of_space_leaves_nothing_behind(inputs, output):
    resource = pytest.importorskip("resource")
    Expander(None).step(FRAMES[0])  # so that no compiled code is being cached meanwhile
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = outframe("expand", "frames/0001.png", "-o", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.status == 1
    assert result.err.startswith(f"Error: Cannot write {output}: File too large")
    assert sorted(Path().iterdir()) == inputs


def test_progress_in_a_log_gives_speed_and_time_left(inputs, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    result = outframe("expand", "in.mp4", "-o", "out.mp4")
    assert re.search(r"3/4 frames, [\d.]+ fps, \d+:\d\d left", result.err)


# expand takes one fixed mask, and the other cases differ only in what tests/media covers.
@awkward.needs_ffmpeg
@pytest.mark.parametrize(
    "name",
    [
        *("baseline", "rotation_portrait", "non_square_pixels", "interlaced", "late_start_ts"),
        *("length_1", "hevc_10bit_pq", "greyscale", "folder_16bit", "mask_empty"),
        *("mask_whole_frame", "truncated_half_downloaded"),
    ],
)
def test_awkward_inputs(name, tmp_path_factory):
    awkward.check(name, "expand", tmp_path_factory)


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_starting_loads_nothing_heavy(option):
    command = [sys.executable, "-X", "importtime", "-m", "outframe", option]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "outframe" in result.stdout
    assert not re.search(r"\| +(numpy|cv2|av|numba|rich)$", result.stderr, re.MULTILINE)


@given(st.integers(0, 99), st.integers(1, 99), st.integers(1, 99))
def test_values_read_as_written(percent, across, down):
    assert parse_share(f"{percent}%") == parse_share(f"0.{percent:02}") == percent / 100
    assert parse_aspect(f"{across}:{down}") == parse_aspect(str(across / down)) == across / down


@pytest.mark.parametrize("parse", [parse_share, parse_aspect, parse_lookahead])
@pytest.mark.parametrize("text", ["", "nan", "inf", "inf%", "-1", "1:0", "0:1", "wide"])
def test_values_that_mean_nothing(parse, text):
    with pytest.raises(InputError):
        parse(text)


def test_a_bare_number_is_not_guessed_to_be_a_percentage():
    result = outframe("expand", "in.mp4", "-o", "out.mp4", "--by", 20)
    assert result.status == 2
    assert "Write it as 20%" in result.err
