"""A job that is stopped and run again gives what an unbroken one does."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from cli.commands import outframe as command
from jobs.long import BOX, HOLE, SHORT, Stop, contents, images, mean_fill, pan, stopping_at
from media.awkward import needs_ffmpeg, probe, raw
from media.make_inputs import ffmpeg, save, save_folder, tone

import outframe
from outframe.engines.recall import Recall
from outframe.jobs import expand_file, identity, inpaint, inpaint_file, state
from outframe.media import open_clip, survey, video, write_video
from outframe.media.packets import PacketWriter

FRAMES = pan(40)
MASK = np.zeros((40, 64), bool)
MASK[HOLE] = True


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, short_parts):
    monkeypatch.chdir(tmp_path)
    write_video("in.mp4", FRAMES, rate=25)
    save("mask.png", MASK * np.uint8(255))


def hidden():
    return sorted(Path().rglob(".outframe-*"))


def stop(job, source, output, at=30, **options):
    with pytest.raises(Stop):
        job(source, output, progress=stopping_at(at), **options)
    assert not Path(output).exists()


def check_resumes(job, source, name, **options):
    whole, broken = Path("whole", name), Path("broken", name)
    unbroken = job(source, whole, **options)
    stop(job, source, broken, **options)
    resumed = job(source, broken, **options)
    assert (unbroken.resumed, resumed.resumed) == (0, 24)
    assert (resumed.frames, resumed.invented) == (unbroken.frames, unbroken.invented)
    assert contents(broken) == contents(whole)
    assert not hidden()
    return broken


@pytest.mark.parametrize(
    ("job", "options", "views"),
    [
        (inpaint_file, {"mask": "mask.png"}, lambda: outframe.inpaint(FRAMES, MASK)),
        (
            expand_file,
            {"lookahead": "all"},
            lambda: outframe.Expander().views(FRAMES, np.arange(40) / 25, lookahead="all"),
        ),
    ],
)
def test_frames_and_maps_are_the_iterators(job, options, views):
    save_folder("frames", FRAMES)
    stop(job, "frames", "out", maps="maps", **options)
    assert job("frames", "out", maps="maps", **options).resumed == 24
    for number, (image, view) in enumerate(zip(images("out"), views(), strict=True), start=1):
        np.testing.assert_array_equal(image, view.image)
        for name in (f"origin/{number:04}.png", f"confidence/{number:04}.tif"):
            saved = cv2.imread(f"maps/{name}", cv2.IMREAD_UNCHANGED)
            np.testing.assert_array_equal(saved, getattr(view, Path(name).parent.name))
    assert not hidden()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{suffix}", {}) for suffix in ("mp4", "mkv", "webm", "ts", "gif")),
        *((f"a.{suffix}", {"lossless": True}) for suffix in ("mp4", "mkv")),
        *((name, {"layer": True}) for name in ("a.mov", "a.mkv", "a")),
    ],
)
def test_every_format_resumes_and_shows_the_result(quick_engine, name, options):
    result = images(check_resumes(inpaint_file, "in.mp4", name, boxes=[BOX], **options))
    expected = np.stack([view.image for view in outframe.inpaint(images("in.mp4"), MASK)])
    where = MASK if "layer" in options else np.ones_like(MASK)
    error = np.abs(result * (255 / np.iinfo(result.dtype).max) - expected)
    assert error[:, where].mean(axis=(1, 2)).max() < 6


@needs_ffmpeg
@pytest.mark.parametrize(("name", "pixels"), [("a.mp4", "yuv420p"), ("a.mkv", "yuv420p10le")])
def test_sound_and_uneven_times_are_kept(quick_engine, name, pixels):
    uneven = r"-vf setpts=PTS+floor((N+10)/12)*9/25/TB -fps_mode passthrough"
    options = f"-i in.mp4 {tone()} -t 4 -g 7 -pix_fmt {pixels} -c:a aac {uneven} {name}"
    ffmpeg(*options.split())
    output = check_resumes(inpaint_file, name, name, boxes=[BOX])
    assert [time for time, _ in contents(output)] == [time for time, _ in contents(Path(name))]
    sound = "-vn", "-c", "copy", "-f", "adts"
    assert raw(output, *sound) == raw(name, *sound)
    assert probe(output, "-count_frames")["streams"][0]["nb_read_frames"] == "40"
    check = ["ffmpeg", "-v", "error", "-i", output, "-f", "null", "-"]
    assert subprocess.run(check, capture_output=True).stderr == b""


def test_moving_masks_references_and_boxes_keep_their_frames():
    masks = [np.roll(MASK, n // 2, axis=1) for n in range(40)]
    write_video("masks.mp4", [np.dstack([it * np.uint8(255)] * 3) for it in masks], rate=25)
    save("plate.png", FRAMES[29])
    options = {"mask": "masks.mp4", "boxes": ["0,0,8,8@26-33"], "references": {29: "plate.png"}}
    check_resumes(inpaint_file, "in.mp4", "a.mkv", **options)


def test_a_killed_run_resumes():
    script = f"""
import os
from unittest.mock import patch
from outframe.jobs import inpaint_file
for name, value in {SHORT}.items(): patch(name, value).start()
inpaint_file("in.mp4", "out.mp4", boxes=["{BOX}"], progress=lambda n, _: n < 30 or os.kill(os.getpid(), 9))
"""  # noqa: E501
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    result = command("inpaint", "in.mp4", "-o", "out.mp4", "--box", BOX)
    assert "24 of them kept from an earlier run" in result.out
    inpaint_file("in.mp4", "whole.mp4", boxes=[BOX])
    assert contents(Path("out.mp4")) == contents(Path("whole.mp4"))
    assert not hidden()


def test_the_stop_message_says_to_run_again(monkeypatch):
    calls = []

    def fill(engine, excerpt):
        calls.append(len(calls) < 2 or signal.raise_signal(signal.SIGTERM))
        return mean_fill(engine, excerpt)

    monkeypatch.setattr(Recall, "fill", fill)
    result = command("inpaint", "in.mp4", "-o", "out.mp4", "--box", BOX)
    assert result.status == 143
    assert "Run the same command again to resume" in result.err


def repaint(path):
    """Other contents, under the same size and time."""
    before = Path(path).stat()
    data = bytearray(Path(path).read_bytes())
    data[-1] ^= 255
    Path(path).write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change", ["frames/0003.bmp", "mask.bmp", "plate.bmp", "grow", "rate", "program", "format"]
)
def test_any_change_starts_afresh(quick_engine, monkeypatch, change):
    save_folder("frames", FRAMES, "{:04d}.bmp")
    save("mask.bmp", MASK * np.uint8(255))
    save("plate.bmp", FRAMES[0])
    options = {"mask": "mask.bmp", "references": {0: "plate.bmp"}}
    stop(inpaint_file, "frames", "out.mp4", **options)
    if change == "program":
        monkeypatch.setattr(identity, "program_key", str)
    elif change == "format":
        monkeypatch.setattr(state, "FORMAT_VERSION", 2)
    elif change in ("grow", "rate"):
        options[change] = 5
    else:
        repaint(change)
    assert inpaint_file("frames", "out.mp4", **options).resumed == 0
    assert not hidden()


def test_another_calibration_starts_afresh(quick_engine):
    def calibrate(focal):
        Path("calib.txt").write_text(f"P0: {focal} 0 32 0 0 {focal} 20 0 0 0 1 0\n")

    options = {"lookahead": "all", "calibration": "calib.txt", "mask": "mask.png"}
    calibrate(50)
    stop(expand_file, "in.mp4", "out.mp4", at=14, **options)
    calibrate(60)
    assert expand_file("in.mp4", "out.mp4", **options).resumed == 0


def test_a_refused_run_keeps_the_state(quick_engine):
    stop(inpaint_file, "in.mp4", "out.mp4", boxes=[BOX])
    assert command("inpaint", "in.mp4", "-o", "out.mp4", "--box", BOX, "--layer").status == 1
    assert inpaint_file("in.mp4", "out.mp4", boxes=[BOX]).resumed == 24


def test_any_truncated_file_is_made_again(quick_engine):
    inpaint_file("in.mp4", "whole.mp4", boxes=[BOX])
    stop(inpaint_file, "in.mp4", "out.mp4", boxes=[BOX])
    (folder,) = hidden()
    folder.rename("saved")
    files = [it.relative_to("saved") for it in Path("saved").rglob("*") if it.is_file()]
    assert len(files) >= 8
    for file in files:
        shutil.copytree("saved", folder)
        os.truncate(folder / file, (folder / file).stat().st_size // 2)
        inpaint_file("in.mp4", "out.mp4", boxes=[BOX], overwrite=True)
        assert contents(Path("out.mp4")) == contents(Path("whole.mp4"))


def test_a_full_disk_costs_only_the_unfinished_part(quick_engine, monkeypatch):
    def write(self, packets):
        if list(Path().glob(".outframe-*/*-body-1")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(self, packets)

    real = PacketWriter.write
    with monkeypatch.context() as patch:
        patch.setattr(PacketWriter, "write", write)
        result = command("inpaint", "in.mp4", "-o", "out.mp4", "--box", BOX)
    assert (result.status, "No space" in result.err, "to resume" in result.err) == (1, True, True)
    assert inpaint_file("in.mp4", "out.mp4", boxes=[BOX]).resumed == 24


def test_a_second_run_is_refused_and_a_users_file_stays(quick_engine):
    def meddle(done, total):
        if done == 30:
            (hidden()[0] / "mine.txt").write_text("mine")
            with pytest.raises(outframe.OutputError, match="Another run is writing"):
                inpaint_file("in.mp4", "out.mp4", boxes=["0,0,9,9"])

    assert inpaint_file("in.mp4", "out.mp4", boxes=[BOX], progress=meddle).frames == 40
    assert [it.name for it in hidden()[0].iterdir()] == ["mine.txt"]


def test_a_frame_that_does_not_decode_shifts_nothing(quick_engine, monkeypatch):
    def dropping(decode):
        return lambda *args: (frame for frame in decode(*args) if abs(frame.time - 0.2) > 0.01)

    for name in ("decoded", "decoded_from"):
        monkeypatch.setattr(video, name, dropping(getattr(video, name)))
    with pytest.raises(outframe.InputError, match="frame 5 does not decode"):
        list(open_clip("in.mp4").frames())
    monkeypatch.setattr(survey, "_PICTURE_IN_EACH_PACKET", ())  # as MPEG-4, which may skip one
    assert open_clip("in.mp4").frame_count == 40
    assert len(contents(check_resumes(inpaint_file, "in.mp4", "a.mp4", boxes=[BOX]))) == 39


def test_the_selection_is_made_once_and_saved_at_the_end(quick_engine, monkeypatch):
    calls = []

    def follow(clip, prompts, folder, **_):
        calls.append(prompts)
        Path(folder).mkdir()
        for number in range(clip.frame_count):
            save(f"{folder}/frame_{number:06}.png", MASK * np.uint8(255))

    monkeypatch.setattr(inpaint, "follow", follow)
    options = {"clicks": ["25,15"], "save_masks": "masks"}
    stop(inpaint_file, "in.mp4", "out.mp4", **options)
    assert (inpaint_file("in.mp4", "out.mp4", **options).resumed, len(calls)) == (24, 1)
    inpaint_file("in.mp4", "again.mp4", mask="masks")
    assert contents(Path("out.mp4")) == contents(Path("again.mp4"))
    assert not hidden()


@pytest.mark.parametrize("engine", ["flowlens-s", "fgt"])
def test_a_network_resumes_with_the_same_weights_only(monkeypatch, engine):
    pytest.importorskip("torch")
    from networks.tiny import run_folder

    for name, value in {
        "driver._REMOVAL_PART": 3,
        "driver._FADE": 1,
        "windows._CONTEXT": 1,
    }.items():
        monkeypatch.setattr(f"outframe.engines.{name}", value)
    write_video("short.mp4", FRAMES[:6], rate=25)
    weights = shutil.copytree(run_folder(), Path("weights"))
    options = {"boxes": [BOX], "engine": engine, "weights": weights, "overwrite": True}
    stop(inpaint_file, "short.mp4", "out", at=4, **options)
    (folder,) = hidden()
    shutil.copytree(folder, "saved")
    assert inpaint_file("short.mp4", "out", **options).resumed == 3
    resumed = contents(Path("out"))

    Path("saved").rename(folder)
    # The other engine's file, so that the fresh run is also the unbroken one to compare with.
    repaint(weights / ("flowlens-s.safetensors" if engine == "fgt" else "fgt.safetensors"))
    assert inpaint_file("short.mp4", "out", **options).resumed == 0
    assert contents(Path("out")) == resumed
