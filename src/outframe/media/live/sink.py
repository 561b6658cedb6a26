"""Encoding frames as they come, to a pipe, a URL or a file that is playable at every moment."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from outframe.arrays import Image, white_level
from outframe.errors import OutputError
from outframe.media.layout import BT601, LIMITED_RANGE
from outframe.media.live.addresses import STANDARD, is_pipe, scheme_of, shown
from outframe.media.threads import Background

_SCHEMES = {"udp": "mpegts", "tcp": "mpegts", "rtp": "rtp_mpegts", "rtsp": "rtsp", "rtmp": "flv"}
_FILES = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".ts": "mpegts"}
_OPTIONS = {
    "flush_packets": "1",
    "movflags": "frag_keyframe+empty_moov+default_base_moof",  # no index to lose at the end
    "cluster_time_limit": "1000",
    "rtsp_transport": "tcp",
    "pkt_size": "1316",  # seven MPEG-TS packets, which fit an Ethernet frame
    "rw_timeout": "10000000",
}
_TIME_BASE = Fraction(1, 90_000)


def check_sink(address: str) -> str:
    """The name of the format that `address` is written in."""
    if address == STANDARD and os.isatty(1):
        raise OutputError("Standard output is a terminal. Pipe it into a player, or name a file.")
    if is_pipe(address):
        return "mpegts"
    scheme = scheme_of(address)
    if name := _SCHEMES.get(scheme) if scheme else _FILES.get(Path(address).suffix.lower()):
        return name
    raise OutputError(
        f"A live source cannot be written to {shown(address, '')}. Give a file "
        f"({', '.join(_FILES)}), a URL ({', '.join(_SCHEMES)}), or - for standard output."
    )


@contextmanager
def open_sink(
    address: str, size: tuple[int, int], rate: Fraction
) -> Iterator[Callable[[Image, Fraction], None]]:
    """Yield `send(image, time)`, which encodes H.264 on another thread, with no frame held back.

    A file is replaced at once, and finished however the block ends.
    """
    target = address if scheme_of(address) else str(Path(address).absolute())
    with _reporting(address):
        container = av.open(
            "pipe:1" if address == STANDARD else target,
            "w",
            check_sink(address),
            container_options=_OPTIONS,
        )
    options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18"}
    stream = container.add_stream("libx264", rate, options)
    context = stream.codec_context
    context.width, context.height = size
    context.pix_fmt = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
    context.colorspace, context.color_range = BT601, LIMITED_RANGE  # what both conversions give
    context.time_base = _TIME_BASE
    key_time = -np.inf

    def encode(image: Image, time: Fraction) -> None:
        nonlocal key_time
        if image.dtype != np.uint8:
            image = cv2.convertScaleAbs(image, alpha=255 / white_level(image))
        if context.pix_fmt == "yuv420p":
            planes: Image = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        else:
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
        frame.time_base, frame.pts = _TIME_BASE, round(time / _TIME_BASE)
        if time >= key_time + 1:  # each second, a player can join and a file is whole
            frame.pict_type, key_time = av.video.frame.PictureType.I, float(time)
        with _reporting(address):
            container.mux(stream.encode(frame))

    try:
        with _reporting(address):
            container.start_encoding()
        with Background() as background:
            yield lambda image, time: background.submit(encode, image, time)
        with _reporting(address):
            container.mux(stream.encode(None))
            container.close()
    finally:
        with suppress(av.FFmpegError):
            container.close()


@contextmanager
def _reporting(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise OutputError(
            f"Cannot write to {shown(address, 'standard output')}: {error.strerror}. "
            "Check that its receiver is running, or that its disk has room."
        ) from error
