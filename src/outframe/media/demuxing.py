"""Opening a video file with FFmpeg, and decoding its picture track."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from outframe.common.errors import InputError
from outframe.media.index import SeekPoint

# Tags need not be UTF-8. PyAV 19 takes any bytes; 18 must be told not to raise.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own skip the alpha


def open_input(address: str, **options: Any) -> InputContainer:
    """`av.open` for reading, whatever the encoding of the tags."""
    container: InputContainer = av.open(address, "r", **options, **_ANY_TAGS)
    return container


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open a media file, and report what FFmpeg cannot read in it as an `InputError`."""
    try:
        # An absolute path is never taken for a protocol, as "take12:30.mp4" would be.
        container = open_input(str(path.absolute()))
    except av.FFmpegError as error:
        with path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":
                raise damaged(path, "its index is missing") from error
        raise _not_video(path) from error
    with container:
        try:
            yield container
        except av.FFmpegError as error:
            raise damaged(path, str(error.strerror).lower()) from error


def picture_stream(container: InputContainer, path: Path) -> av.VideoStream:
    if container.format.name == "tty":  # FFmpeg would draw a text file as a film
        raise _not_video(path)
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            if stream.codec_context is None:
                raise InputError(f"{path} uses a video codec that FFmpeg lacks. Convert it first.")
            return stream
    raise InputError(f"{path} has no video track. Give a video file or a folder of frames.")


def exact(ratio: "av.AVRational | Fraction | int") -> Fraction:
    """PyAV's own ratios have only 32 bits."""
    return Fraction(ratio.numerator, ratio.denominator)


def tag(tags: dict[str, str], name: str) -> str | None:
    """A tag by its name in lower case; Matroska writes them in capitals."""
    return tags.get(name) or tags.get(name.upper())


def from_first_key(container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[Any]"]:
    """A recording can begin with packets that depend on a key frame it lacks."""
    return dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))


def decoded(stream: av.VideoStream, packets: Iterable["av.Packet[Any]"]) -> Iterator[av.VideoFrame]:
    decoder = own = stream.codec_context
    if own.name in _ALPHA_DECODERS and tag(stream.metadata, "alpha_mode") == "1":
        decoder = av.Codec(_ALPHA_DECODERS[own.name]).create("video")
        decoder.colorspace, decoder.color_range = own.colorspace, own.color_range
        decoder.color_primaries, decoder.color_trc = own.color_primaries, own.color_trc
    for packet in packets:
        yield from decoder.decode(packet)


def decoded_from(
    container: InputContainer, stream: av.VideoStream, key: SeekPoint
) -> Iterator[av.VideoFrame]:
    """The frames from a key frame on, or none if the seek overshoots it."""
    container.seek(min(key.pts, key.dts), stream=stream)
    packets = dropwhile(
        lambda each: not each.is_keyframe or (each.pts or 0) < key.pts, container.demux(stream)
    )
    if (first := next(packets, None)) is not None and first.pts == key.pts:
        yield from decoded(stream, chain([first], packets))


def damaged(path: Path, sign: str) -> InputError:
    return InputError(
        f"{path} is truncated or damaged: {sign}. Copy or export it again, or convert what is "
        "left of it with ffmpeg."
    )


def _not_video(path: Path) -> InputError:
    return InputError(f"{path} is not a video. Give a video file or a folder of frames.")
