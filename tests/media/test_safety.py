"""What is refused before the work, and what a failure leaves behind."""

import os
import threading
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
from media.awkward import needs_ffmpeg, panning
from media.make_inputs import X264, encode, save_folder, tone

from outframe import InputError, OutputError
from outframe.media import Patch, ahead, open_clip, open_writer, write_video
from outframe.media.sequence import frame_order


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("in.mp4", panning(4, 64, 48), rate=25)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def copy(source, output, fault=None, patches=(), **options):
    clip = open_clip(source)
    with open_writer(output, clip, **options) as write:
        for frame in clip.frames():
            write(frame, patches)
        if fault:
            raise fault


def refused(source, output, message, **options):
    before = snapshot()
    with (
        pytest.raises(OutputError, match=message),
        open_writer(output, open_clip(source), **options),
    ):
        pytest.fail("the work began")
    assert snapshot() == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_input_is_safe_under_any_name(link):
    link("in.mp4", "alias.mp4")
    Path("sub").mkdir()
    for name in ("alias.mp4", "sub/../in.mp4", "missing/../in.mp4"):
        refused("in.mp4", name, "overwrite the input", overwrite=True)


def test_input_frames_and_masks_are_safe_in_an_output_folder():
    copy("in.mp4", "frames")
    refused("frames", "frames", "overwrite the input", overwrite=True)
    refused("frames", "missing/../frames", "overwrite the input", overwrite=True)
    mask = Path("frames/frame_000002.png")
    refused("in.mp4", "frames", "overwrite the input", overwrite=True, protect=[mask])
    Path("links").mkdir()
    Path("links", mask.name).symlink_to(mask.resolve())
    refused("links", "frames", "overwrite the input", overwrite=True)


@pytest.mark.parametrize("output", ["out.mp4", "out"])
def test_an_earlier_output_is_kept_unless_asked(output):
    copy("in.mp4", output)
    refused("in.mp4", output, "--overwrite")
    copy("in.mp4", output, margins=(2, 2, 2, 2), overwrite=True)
    assert open_clip(output).size == (68, 52)


@pytest.mark.parametrize("output", ["out.mp4", "out", "new/deep/out.mp4", "new/deep/out"])
def test_a_failure_leaves_everything_as_it_was(output):
    copy("in.mp4", "out.mp4")
    copy("in.mp4", "out")
    before = snapshot()
    with pytest.raises(KeyboardInterrupt):
        copy("in.mp4", output, KeyboardInterrupt, margins=(2, 2, 2, 2), overwrite=True)
    with pytest.raises(ValueError, match="broadcast"):  # raised on the encoder's thread
        copy("in.mp4", output, patches=[Patch(np.zeros((99, 99, 3), np.uint8))], overwrite=True)
    assert snapshot() == before


def test_an_interruption_among_the_last_renames_is_undone(monkeypatch):
    copy("in.mp4", "out")
    before, calls, replace = snapshot(), count(), Path.replace

    def interrupted(source, destination):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        copy("in.mp4", "out", margins=(2, 2, 2, 2), overwrite=True)
    assert snapshot() == before


def test_overwriting_a_folder_replaces_its_frames_and_nothing_else():
    copy("in.mp4", "out")
    unrelated = {"notes.txt", "holiday_0001.png", "frame_000003.jpg"}
    for name in unrelated:
        Path("out", name).write_text("mine")
    copy("in.mp4", "out", margins=(2, 2, 2, 2), overwrite=True)
    assert {Path("out", name).read_text() for name in unrelated} == {"mine"}
    assert [cv2.imread(it).shape[1] for it in map(str, Path("out").glob("frame*.png"))] == [68] * 4


def test_fewer_frames_do_not_replace_a_sequence():
    copy("in.mp4", "out")
    copy("in.mp4", "shot")
    write_video("short.mp4", panning(2, 64, 48), rate=25)
    refused("short.mp4", "out", r"000002\.png and 1 more would be left", overwrite=True)
    refused("shot/frame_000003.png", "out", r"000000\.png and 2 more", overwrite=True)


def test_nor_do_they_if_that_shows_only_at_the_end():
    copy("in.mp4", "out")
    before, clip = snapshot(), open_clip("in.mp4")
    with (
        pytest.raises(OutputError, match="would be left"),
        open_writer("out", clip, overwrite=True) as write,
    ):
        write(next(clip.frames()), ())
    assert snapshot() == before


def test_frames_that_may_be_the_users_are_neither_deleted_nor_mixed_in():
    save_folder("short", panning(2, 64, 48))
    save_folder("out", panning(3, 64, 48))
    refused("short", "out", r"0003\.png", overwrite=True)


def test_outputs_that_cannot_be_made():
    Path("folder.mp4").mkdir()
    Path("file").touch()
    refused("in.mp4", "out.avi", "does not write")
    refused("in.mp4", "folder.mp4", "not a file", overwrite=True)
    refused("in.mp4", "file", "not a folder", overwrite=True)
    refused("in.mp4", "file/out.mp4", "Cannot write")
    refused("in.mp4", "out.gif", "never lossless", lossless=True)


@needs_ffmpeg
def test_a_track_that_the_container_cannot_hold(caplog):
    encode("sound.mp4", panning(4, 64, 48), f"{tone()} {X264} -c:a aac")
    copy("sound.mp4", "out")
    assert "not the sound" in caplog.text


def test_limits():
    cv2.imwrite("wide.png", np.zeros((2, 16385), np.uint8))
    with pytest.raises(InputError, match="limit of 16384"):
        open_clip("wide.png")
    with pytest.raises(InputError, match="limit of 16384"):
        copy("in.mp4", "out.mp4", margins=(20000, 0, 0, 0))


def test_a_truncated_matroska_file_is_refused():
    noise = np.random.default_rng(0).integers(0, 256, (25, 48, 64, 3), np.uint8)
    write_video("in.mkv", noise, rate=25)
    os.truncate("in.mkv", Path("in.mkv").stat().st_size * 2 // 3)
    with pytest.raises(InputError, match="truncated"):
        open_clip("in.mkv")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("0002.png", b"not a picture", r"0002\.png cannot be read"),
        ("0002.png", b"", r"0002\.png cannot be read"),
        ("0002.png", np.zeros((48, 64, 3), np.uint16), "16 bits"),
        ("mask.png", np.zeros((48, 64), np.uint8), r"mask\.png"),
        ("0002.jpg", np.zeros((48, 64), np.uint8), "named differently"),
    ],
)
def test_a_folder_with_an_odd_file_is_refused(name, content, message):
    save_folder("frames", panning(3, 64, 48))
    encoded = content if isinstance(content, bytes) else cv2.imencode(name[-4:], content)[1]
    Path("frames", name).write_bytes(bytes(encoded))
    with pytest.raises(InputError, match=message):
        open_clip("frames")


def test_frames_named_by_time_are_in_order():
    stems = ["9.75", "10", "10.125", "10.5"]
    assert sorted(["10.5", "10", "10.125", "9.75"], key=frame_order) == stems


def test_reading_ahead_is_bounded_and_stops():
    made = count()
    items = ahead(next(made) for _ in count())
    assert [next(items), next(items)] == [0, 1]
    items.close()
    assert next(made) <= 5
    assert not any(thread.name.startswith("outframe-read") for thread in threading.enumerate())


def test_reading_ahead_raises_the_error_in_its_place():
    items = ahead(1 / number for number in (2, 1, 0))
    assert [next(items), next(items)] == [0.5, 1]
    with pytest.raises(ZeroDivisionError):
        next(items)
