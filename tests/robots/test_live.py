"""Live sources and sinks, on pipes and on 127.0.0.1 alone. Every wait has a limit."""

import io
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import cycle

import av
import cv2
import numpy as np
import pytest
from cli.commands import outframe
from pictures import texture

from outframe import InputError, OutputError
from outframe.jobs import expand_live
from outframe.media.live import LiveSource, open_sink, shown

LIMIT = 600  # seconds: a run may first have to compile, on a busy machine
COUNT = 30
PICTURE = cv2.GaussianBlur(texture(96, 200), (0, 0), 1.5)


def picture(index):
    return np.ascontiguousarray(PICTURE[:, index : index + 160])


@cache
def stream(pixel_format="yuv420p"):
    with av.open(buffer := io.BytesIO(), "w", "mpegts") as container:
        options = {"tune": "zerolatency", "crf": "10", "g": "10"}
        track = container.add_stream(
            "libx264", 30, options, width=160, height=96, pix_fmt=pixel_format
        )
        for index in range(COUNT):
            container.mux(track.encode(av.VideoFrame.from_ndarray(picture(index), "rgb24")))
        container.mux(track.encode(None))
    return buffer.getvalue()


def datagrams():
    return [stream()[start : start + 1316] for start in range(0, len(stream()), 1316)]


def decoded(source):
    with av.open(source) as container:
        return [(each.time, each.to_ndarray(format="rgb24")) for each in container.decode(video=0)]


def number_of(image, least_db=30):
    """Which picture of the stream is in the middle of `image`."""
    top, left = (image.shape[0] - 96) // 2, (image.shape[1] - 160) // 2
    scores = [cv2.PSNR(image[top : top + 96, left : left + 160], picture(n)) for n in range(COUNT)]
    assert max(scores) > least_db
    return int(np.argmax(scores))


def wait_until(condition):
    deadline = time.monotonic() + LIMIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def feed(path, data):
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[data], daemon=True).start()
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def serve():
    """Start a TCP server that hands its one connection to `handle`; give its port and result."""
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(LIMIT)

        def run(handle):
            with server.accept()[0] as connection:
                connection.settimeout(LIMIT)
                return handle(connection)

        yield lambda handle: (server.getsockname()[1], pool.submit(run, handle))


def send_all(connection):
    connection.sendall(stream())


def test_a_slow_consumer_gets_the_newest_frame_and_the_rest_are_counted(serve):
    port, _ = serve(send_all)
    with LiveSource(f"tcp://127.0.0.1:{port}") as source:
        frames = source.clip().frames()
        taken = [next(frames)]
        wait_until(lambda: source.dropped >= COUNT - 2)
        while taken[-1].number < COUNT - 1:
            taken.append(next(frames))
    assert len(taken) + source.dropped == COUNT
    assert number_of(taken[-1].rgb()) == COUNT - 1
    assert taken[-1].time == Fraction(COUNT - 1, 30)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_stall_is_reported_and_the_recording_plays(serve, tmp_path, suffix):
    data = stream()  # encoded now, and not while the timeout runs
    port, _ = serve(lambda connection: (connection.sendall(data), connection.recv(1)))
    output = tmp_path / f"wide{suffix}"
    address = f"tcp://127.0.0.1:{port}"
    result = outframe("expand", address, "-o", output, "--timeout", 3, "--no-drop")
    assert result.status == 1
    assert f"{address} stalled" in result.err
    numbers = [number_of(image) for _, image in decoded(str(output))]
    assert len(numbers) >= COUNT - 2  # the last are complete only when more follows
    assert numbers == list(range(len(numbers)))
    assert f"{len(numbers)} frames went to" in result.err


def test_udp_in_and_tcp_out(serve):
    port, received = serve(lambda connection: connection.makefile("rb").read())
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    stop = threading.Event()

    def repeat():  # with its clock starting again each time
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind(("127.0.0.1", 0))
            for datagram in cycle(datagrams()):
                if stop.wait(0.003):
                    return
                sender.sendto(datagram, address)

    threading.Thread(target=repeat, daemon=True).start()
    try:
        report = expand_live(
            f"udp://127.0.0.1:{address[1]}?localaddr=127.0.0.1",
            f"tcp://127.0.0.1:{port}",
            stop=stop,
            progress=lambda done, _: done == COUNT + 5 and stop.set(),
        )
    finally:
        stop.set()
    times, images = zip(*decoded(io.BytesIO(received.result(LIMIT))), strict=True)
    assert len(images) == report.frames == COUNT + 5
    assert images[0].shape[1::-1] == report.size
    assert np.diff(times).min() > 0.03
    intact = set()
    for image in images:
        with suppress(AssertionError):  # a busy machine loses datagrams
            intact.add(number_of(image))
    assert len(intact) > 1


def rtsp_recorder(connection):
    """Just enough of a server with a recording: MPEG-TS in RTP, interleaved with the requests."""
    description = (
        "v=0\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\na=range:npt=0-1\r\nm=video 0 RTP/AVP 33\r\n"
    )
    with connection.makefile("r") as requests:
        method = None
        while method != "PLAY":
            method = requests.readline().split()[0]
            fields = dict(line.split(": ", 1) for line in iter(requests.readline, "\n"))
            body = description * (method == "DESCRIBE")
            connection.sendall(
                f"RTSP/1.0 200 OK\r\nCSeq: {fields['CSeq'].strip()}\r\nSession: 1\r\n"
                "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
    for index, datagram in enumerate(datagrams()):
        header = struct.pack(">cBHBBHII", b"$", 0, 12 + len(datagram), 0x80, 33, index, index, 1)
        connection.sendall(header + datagram)
    connection.shutdown(socket.SHUT_WR)
    while connection.recv(4096):
        pass


def test_a_recording_of_known_length_ends(serve, tmp_path):
    port, _ = serve(rtsp_recorder)
    report = expand_live(f"rtsp://127.0.0.1:{port}/camera", tmp_path / "wide.mkv", drop=False)
    numbers = [number_of(image) for _, image in decoded(str(tmp_path / "wide.mkv"))]
    assert len(numbers) == report.frames >= COUNT - 2
    assert numbers == list(range(report.frames))


def test_a_file_on_standard_input_goes_whole_to_standard_output(tmp_path):
    (tmp_path / "in.ts").write_bytes(stream())
    with (tmp_path / "in.ts").open("rb") as file:
        command = [sys.executable, "-m", "outframe", "expand", "-", "-o", "-"]
        run = subprocess.run(command, stdin=file, capture_output=True, timeout=LIMIT, check=True)
    assert [number_of(image) for _, image in decoded(io.BytesIO(run.stdout))] == [*range(COUNT)]
    assert b"30 frames" in run.stderr
    assert b"with 0 dropped" in run.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 0), ("SIGKILL", -9)])
def test_a_recording_survives_the_end_of_the_process(tmp_path, name, status):
    output = tmp_path / "wide.mp4"
    command = [sys.executable, "-m", "outframe", "expand", "-", "-o", output, "--no-drop"]
    with subprocess.Popen([*command, "--timeout", str(LIMIT)], stdin=subprocess.PIPE) as process:
        try:
            process.stdin.write(stream() * 3)
            process.stdin.flush()
            wait_until(lambda: output.exists() and output.read_bytes().count(b"moof") > 1)
            process.send_signal(getattr(signal, name))
            assert process.wait(LIMIT) == status
        finally:
            process.kill()
    assert [number_of(image) for _, image in decoded(str(output))[:COUNT]] == [*range(COUNT)]


def test_an_earlier_recording_outlives_a_source_that_sends_no_video(serve, tmp_path):
    port, _ = serve(lambda connection: connection.sendall(b"no video"))
    (output := tmp_path / "wide.mp4").write_text("earlier")
    with pytest.raises(InputError, match=f"Cannot read tcp://127.0.0.1:{port}"):
        expand_live(f"tcp://127.0.0.1:{port}", output, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_receiver_that_leaves_is_reported(serve):
    port, gone = serve(lambda connection: None)

    def stream_on():
        with open_sink(f"tcp://127.0.0.1:{port}", (160, 96), Fraction(30)) as send:
            gone.result(LIMIT)
            for index in range(1000):
                send(picture(0), Fraction(index, 30))

    with pytest.raises(OutputError, match="Check that its receiver is running"):
        stream_on()


@pytest.mark.parametrize("size", [(64, 48), (63, 47)])
def test_the_sink_keeps_colours_and_uneven_times(tmp_path, size):
    red = np.full((*size[::-1], 3), (200 * 257, 40 * 257, 40 * 257), np.uint16)
    with open_sink(str(tmp_path / "a.mkv"), size, Fraction(30)) as send:
        for milliseconds in (0, 10, 500):
            send(red, Fraction(milliseconds, 1000))
    times, images = zip(*decoded(str(tmp_path / "a.mkv")), strict=True)
    assert times == (0, 0.01, 0.5)
    assert np.abs(images[-1] - red / 257).max() <= 3


def test_messages_hold_no_password():
    assert shown("rtsp://me:p@ss@127.0.0.1:554/a?key=k", "") == "rtsp://127.0.0.1:554"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-", "-o", "a.mp4", "--lookahead", "2"), "--lookahead is for files"),
        (("-", "-o", "a.mp4", "--pixel-format", "MJPG"), "is no Video4Linux camera"),
        (("-", "-o", "m/a.mp4", "--maps", "m"), "lies in another output"),
        (("-", "-o", "frames"), "cannot be written to frames"),
        (("a.mp4", "-o", "-"), "only a live source is written to a stream"),
    ],
)
def test_what_a_live_run_cannot_do_is_refused(arguments, message):
    result = outframe("expand", *arguments)
    assert result.status == 1
    assert message in result.err


def test_a_file_that_is_the_source_is_never_the_recording(tmp_path):
    (file := tmp_path / "in.ts").write_bytes(stream())
    with pytest.raises(OutputError, match="would overwrite the input"):
        expand_live(file, file, overwrite=True)
    assert file.read_bytes() == stream()
