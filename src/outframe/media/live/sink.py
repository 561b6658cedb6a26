"""Encoding frames as they come, to a pipe, a URL or a file that is playable at every moment."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from outframe.common.arrays import Image, white_level
from outframe.common.errors import OutputError
from outframe.media.encoders import check_quality, parse_codec
from outframe.media.layout import BT601, LIMITED_RANGE
from outframe.media.live.addresses import STANDARD, is_pipe, scheme_of, shown
from outframe.media.threads import Background

_SCHEMES = {"udp": "mpegts", "tcp": "mpegts", "rtp": "rtp_mpegts", "rtsp": "rtsp", "rtmp": "flv"}
_FILES = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".ts": "mpegts"}
_FRAGMENTS = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}  # no index to lose
_MUXER_OPTIONS = {
    "mp4": _FRAGMENTS,
    "mov": _FRAGMENTS,
    "matroska": {"cluster_time_limit": "1000"},
    "rtsp": {"rtsp_transport": "tcp"},
}
_PATIENCE = {"rw_timeout": "10000000"}
_DATAGRAMS = {"pkt_size": "1316"}  # seven MPEG-TS packets, which fit an Ethernet frame
_PROTOCOL_OPTIONS = {
    "udp": _PATIENCE | _DATAGRAMS,
    "rtp": _PATIENCE | _DATAGRAMS,
    "rtsp": _DATAGRAMS,
}
_ENCODERS = {
    "h264": ("libx264", {}),
    "hevc": ("libx265", {"forced-idr": "1", "x265-params": "log-level=none"}),
}
_CRF = 18
_TIME_BASE = Fraction(1, 90_000)


def live_encoder(codec: str | None, quality: int | None) -> tuple[str, dict[str, str]]:
    """The name and the options of an encoder that holds no frame back."""
    family = parse_codec(codec)[0] if codec else "h264"
    if family not in _ENCODERS:
        raise OutputError(f"A live source is not written as {codec}. Give --codec h264 or hevc.")
    check_quality(family, quality)
    name, options = _ENCODERS[family]
    crf = str(_CRF if quality is None else quality)
    return name, options | {"preset": "ultrafast", "tune": "zerolatency", "crf": crf}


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
    address: str,
    size: tuple[int, int],
    rate: Fraction,
    *,
    codec: str | None = None,
    quality: int | None = None,
) -> Iterator[Callable[[Image, Fraction], None]]:
    """Yield `send(image, time)`, which encodes on another thread, with no frame held back.

    A file is replaced at once, and finished however the block ends.
    """
    name, options = live_encoder(codec, quality)
    target = address if scheme_of(address) else str(Path(address).absolute())
    muxer = check_sink(address)
    settings = _MUXER_OPTIONS.get(muxer, {}) | _PROTOCOL_OPTIONS.get(
        scheme_of(address) or "", _PATIENCE
    )
    with _reporting(address):
        container = av.open(
            "pipe:1" if address == STANDARD else target,
            "w",
            muxer,
            container_options=settings | {"flush_packets": "1"},
        )
    stream = container.add_stream(name, rate, options)
    assert isinstance(stream, av.VideoStream)
    context = stream.codec_context
    context.width, context.height = size
    context.pix_fmt = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
    context.colorspace, context.color_range = BT601, LIMITED_RANGE  # what both conversions give
    context.time_base = _TIME_BASE
    if name == "libx265" and container.format.name in ("mp4", "mov"):
        context.codec_tag = "hvc1"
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
        ) from None  # FFmpeg's own error holds the whole address
