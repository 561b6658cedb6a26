"""A live run over time: its warm-up, poses and maps, a camera that dies, and a restart."""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import count

import av
import cv2
import numpy as np
import pytest
from cli.commands import outframe
from robots.test_live import (
    COUNT,
    LIMIT,
    decoded,
    feed,
    free_port,
    is_listening,
    number_of,
    picture,
    stream,
    wait_until,
)

from outframe import Expander, InputError, Origin, OutputError
from outframe.jobs import expand_live
from outframe.media.live import LiveSource, open_sink, source
from outframe.media.poses import PoseHistory


@contextmanager
def rtsp_camera(folder, port):
    """A real server, fed through our own RTSP output. It is killed at the end of the block."""
    unwanted = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    settings = f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\npaths:\n  camera:\n"
    (folder / "server.yml").write_text(unwanted + settings)
    stop, publishing = threading.Event(), threading.Event()

    def publish():
        address = f"rtsp://127.0.0.1:{port}/camera"
        with suppress(OutputError), open_sink(address, (160, 96), Fraction(10)) as send:
            for index in count():
                send(picture(index % COUNT), Fraction(index, 10))
                publishing.set()
                if stop.wait(0.1):
                    return

    command = ["mediamtx", "server.yml"]
    with subprocess.Popen(command, cwd=folder) as server, ThreadPoolExecutor(1) as pool:
        try:
            wait_until(lambda: is_listening(port))
            pool.submit(publish)
            assert publishing.wait(LIMIT)
            yield
        finally:
            server.kill()
            stop.set()


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs the mediamtx RTSP server")
def test_an_rtsp_camera_is_waited_for_and_its_death_is_a_failure(tmp_path, caplog):
    port, output, done = free_port(), tmp_path / "wide.mkv", [0]
    with ThreadPoolExecutor(1) as pool:
        with rtsp_camera(tmp_path, port):
            address = f"rtsp://127.0.0.1:{port}/camera"
            run = pool.submit(
                expand_live, address, output, timeout=12, progress=lambda n, _: done.append(n)
            )
            wait_until(lambda: done[-1] >= 3 or run.done())
        wait_until(lambda: "Reconnecting" in caplog.text or run.done())
        time.sleep(0.5)
        before = done[-1]
        with rtsp_camera(tmp_path, port):
            wait_until(lambda: done[-1] >= before + 5 or run.done())
        with pytest.raises(InputError, match=r"stalled.*asked again \(Connection refused\)"):
            run.result(LIMIT)
    times, images = zip(*decoded(str(output)), strict=True)
    assert len(images) == done[-1] >= before + 5
    assert times[0] == 0
    assert np.diff(times).max() > 0.5  # the outage is in the recording
    assert len({number_of(image, 28) for image in images}) > 2  # subsampled twice


def test_a_connection_that_falls_silent_is_replaced():
    """As when a cable is pulled: nothing says that the first connection is dead."""
    data = stream()
    with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as stack:
        server.settimeout(LIMIT)
        camera = LiveSource(f"tcp://127.0.0.1:{server.getsockname()[1]}", timeout=4, drop=False)
        stack.enter_context(camera)
        stack.enter_context(server.accept()[0]).sendall(data)
        camera._timeout = LIMIT  # the connection keeps its two seconds; no wait here may fail
        frames = camera.clip().frames()
        before = [next(frames) for _ in range(COUNT - 2)]
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: stack.enter_context(server.accept()[0]).sendall(data))
            after = next(frame for frame in frames if number_of(frame.rgb()) == 0)
    assert after.time - before[-1].time > 1


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_restart_replaces_no_recording(tmp_path, overwrite):
    for name, text in ("wide.mkv", "earlier"), ("wide-7.mkv", "earliest"), ("maps/maps.json", "{}"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    pipe = feed(tmp_path / "pipe", stream())
    options = {"maps": tmp_path / "maps", "drop": False, "overwrite": overwrite}
    report = expand_live(pipe, tmp_path / "wide.mkv", **options)
    new, old = ("", "-8") if overwrite else ("-8", "")
    assert report.output == str(tmp_path / f"wide{new}.mkv")
    assert len(decoded(report.output)) == COUNT
    assert (tmp_path / f"wide{old}.mkv").read_text() == "earlier"
    assert (tmp_path / "wide-7.mkv").read_text() == "earliest"
    assert (tmp_path / f"maps{old}/maps.json").read_text() == "{}"

    maps = tmp_path / f"maps{new}"
    origins = [cv2.imread(str(it), cv2.IMREAD_UNCHANGED) for it in sorted(maps.glob("origin/*"))]
    assert np.sum(np.equal(origins, Origin.RECALLED)) == report.recalled > 0
    age = cv2.imread(str(maps / f"age/frame_{COUNT - 1:06d}.png"), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(age > 0, origins[-1] == Origin.RECALLED)
    assert json.loads((maps / "maps.json").read_text())["version"] == 1


def test_a_folder_with_other_files_is_not_moved_aside_for_maps(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(OutputError, match="holds other files"):
        expand_live("-", tmp_path.with_suffix(".mkv"), maps=tmp_path, overwrite=True)


@pytest.fixture
def given_poses(monkeypatch):
    """How far along x each frame's pose is. The frames are passed on without it."""
    given, step = [], Expander.step

    def spy(self, frame, timestamp=None, pose=None, **_):
        if timestamp is not None:
            given.append(None if pose is None else pose[0, 3])
        return step(self, frame, timestamp)

    monkeypatch.setattr(Expander, "step", spy)
    return given


def tum(times, xs):
    return "".join(f"{time:.6f} {x} 0 0 0 0 0 1\n" for time, x in zip(times, xs, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"1 0 0 {x} 0 1 0 0 0 0 1 0\n" for x in range(20)),
        tum([0, 19 / 30], [0, 19]),
        tum(1.3e9 + np.arange(20) / 30, range(20)),
    ],
    ids=["kitti", "seconds", "one for each"],
)
def test_poses_from_a_file_meet_their_frames(tmp_path, given_poses, text):
    (file := tmp_path / "poses.txt").write_text(text)
    pipe = feed(tmp_path / "pipe", stream())
    result = outframe("expand", pipe, "-o", tmp_path / "a.mkv", "--poses", file, "--no-drop")
    assert given_poses[:20] == pytest.approx(range(20), abs=1e-3)
    assert given_poses[20:] == [None] * (COUNT - 20)
    assert "tracked by sight alone" in result.err


def test_poses_on_another_clock_are_refused(tmp_path):
    (file := tmp_path / "poses.txt").write_text(tum(1.3e9 + np.arange(99) / 100, range(99)))
    with pytest.raises(InputError, match="through a pipe"):
        expand_live(feed(tmp_path / "pipe", stream()), tmp_path / "a.mkv", poses=file)
    assert not (tmp_path / "a.mkv").exists()


def test_poses_from_a_pipe_meet_frames_by_the_time_they_came(tmp_path, given_poses):
    start, seconds = time.time(), np.arange(0, LIMIT, 0.9)
    poses = feed(tmp_path / "poses", tum(start + seconds, seconds).encode())
    options = {"poses": poses, "drop": False}
    expand_live(feed(tmp_path / "pipe", stream()), tmp_path / "a.mkv", **options)
    assert 0 < given_poses[-1] < time.time() - start


def test_a_history_of_poses_outlives_a_clock_that_is_set_back():
    history = PoseHistory()
    for seconds, x in (50, 9), (50.5, 9), (2, 0), (2.2, np.nan), (2.4, 4):
        history.add(seconds, np.eye(4) + x * np.eye(4, k=3))
    assert history.at(2.3)[0, 3] == pytest.approx(3)
    assert history.at(50.2) is history.at(2.5) is None


@pytest.mark.parametrize(("chosen", "expected"), [(None, "mjpeg"), ("yuyv", "yuyv422")])
def test_a_camera_is_opened_in_its_own_mode(tmp_path, monkeypatch, chosen, expected):
    """The numbers are those of linux/videodev2.h on a 64-bit machine."""
    (device := tmp_path / "camera").write_bytes(stream())
    asked = {}

    def ioctl(_, request, argument):
        assert (request, len(argument), argument[:4]) == (0xC0D05604, 208, b"\1\0\0\0")
        return (argument[:8] + struct.pack("<II", 1920, 1080) + b"MJPG").ljust(208, b"\0")

    def open_input(address, format, container_options, timeout):
        asked.update(container_options, format=format)
        return av.open(address)

    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    monkeypatch.setattr(source, "is_device", lambda _: True)
    monkeypatch.setattr(source, "open_input", open_input)
    with LiveSource(str(device), pixel_format=chosen) as camera:
        camera.clip()
    assert [asked[key] for key in ("format", "input_format", "video_size")] == [
        "v4l2",
        expected,
        "1920x1080",
    ]
    with pytest.raises(InputError, match="not a camera's pixel format"):
        LiveSource(str(device), pixel_format="png")


COUNTING_KERNELS = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from outframe.jobs import expand_live

def loaded():
    kernels = (it for it in gc.get_objects() if type(it).__mro__.count(Dispatcher))
    return {(it.__name__, str(types)) for it in kernels for types in it.signatures}

def annotator(_):
    before.update(loaded())
    return lambda _, view: view

before = set()
report = expand_live(*sys.argv[1:], by=0.2, blind_spot=0.2, drop=False, annotator=annotator)
assert report.recalled and before
print(*loaded() - before)
"""


def test_nothing_is_compiled_once_a_run_has_begun(tmp_path):
    """With a blind spot and 10 bits. It takes a process that has compiled nothing else."""
    pipe = feed(tmp_path / "pipe", stream("yuv420p10le"))
    command = [sys.executable, "-c", COUNTING_KERNELS, os.fspath(pipe), tmp_path / "a.mkv"]
    assert subprocess.check_output(command, text=True, timeout=LIMIT).split() == []
