"""Reading video files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from outframe.errors import InputError
from outframe.media.clip import Clip, check_size
from outframe.media.frame import Frame, planes_of
from outframe.media.index import Index, Keyframe
from outframe.media.layout import Layout
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.painting import is_aligned

log = logging.getLogger(__name__)

# Tags need not be UTF-8. PyAV 19 takes any bytes; 18 must be told not to raise.
_ANY_TAGS = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


@dataclass(frozen=True)
class Video(Clip):
    """The first video track of a file."""

    codec: str
    time_base: Fraction
    orientation: Orientation
    has_other_tracks: bool  # sound or subtitles
    index: Index | None = field(repr=False)

    @classmethod
    def open(cls, path: Path) -> "Video":
        """Check the whole file for truncation and count its frames, decoding only the first."""
        with open_container(path) as container:
            stream = picture_stream(container, path)
            check_size(path, (stream.codec_context.width, stream.codec_context.height))
            first = next(_decoded(container, stream), None)
            if first is None:
                raise _damaged(path, "it holds no complete frame")
            check_size(path, (first.width, first.height))
            rate = _rate_of(stream)
            aspect = Fraction(stream.sample_aspect_ratio or 1)
            codec, time_base = stream.codec_context.codec, stream.time_base
            has_other_tracks = bool(container.streams.audio or container.streams.subtitles)
        if first.interlaced_frame:
            log.warning(
                "%s is interlaced, and its frames are processed as they are. For a better "
                "result deinterlace it first, for example with ffmpeg's bwdif filter.",
                path,
            )
        orientation = Orientation.of(first)
        sample = upright_frame(first, orientation, Fraction(0), 1 / rate)
        frame_count, index = _survey(path, rate, first)
        return cls(
            path=path,
            files=(path,),
            size=sample.size,
            layout=sample.layout,
            frame_count=frame_count,
            rate=rate,
            pixel_aspect=1 / aspect if orientation.transposed else aspect,
            lossy=codec.lossy,
            codec=codec.canonical_name,
            time_base=Fraction(time_base or 1 / rate),
            orientation=orientation,
            has_other_tracks=has_other_tracks,
            index=index,
        )

    @property
    def can_seek(self) -> bool:
        return self.index is not None

    def is_listed(self, frame: Frame, number: int) -> bool:
        if self.index is None:
            return True
        return frame.time / self.time_base in self.index.times[number : number + 1]

    def frames(self) -> Iterator[Frame]:
        with open_container(self.path) as container:
            stream = picture_stream(container, self.path)
            # AVI stores no times of showing, and FFmpeg's guesses come out of order.
            untimed = container.format.name == "avi" and stream.codec_context.has_b_frames
            yield from self._upright(_decoded(container, stream), 0, untimed=untimed)

    def frames_from(self, start: int) -> Iterator[Frame]:
        if self.index and 0 < start < len(self.index.times):
            wanted = self.index.times[start]
            for key in self.index.ways_to(start):
                with open_container(self.path) as container:
                    decoded = decoded_from(container, picture_stream(container, self.path), key)
                    decoded = dropwhile(lambda each: (each.pts or 0) < wanted, decoded)
                    if (first := next(decoded, None)) is not None and first.pts == wanted:
                        yield from self._upright(chain([first], decoded), start)
                        return
        yield from islice(self.frames(), start, None)

    def _upright(
        self, frames: Iterator[av.VideoFrame], start: int, *, untimed: bool = False
    ) -> Iterator[Frame]:
        previous: Frame | None = None
        for number, decoded in enumerate(frames, start):
            time = None if untimed or decoded.pts is None else decoded.pts * self.time_base
            if previous and (time is None or time <= previous.time):
                time = previous.time + previous.duration
            duration = decoded.duration * self.time_base or 1 / self.rate
            previous = upright_frame(decoded, self.orientation, time or Fraction(0), duration)
            if previous.size != self.size:
                raise InputError(
                    f"{self.path} changes size at frame {number}. Cut it there, or scale it "
                    "to one size."
                )
            yield previous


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
                raise _damaged(path, "its index is missing") from error
        raise _not_video(path) from error
    with container:
        try:
            yield container
        except av.FFmpegError as error:
            raise _damaged(path, str(error.strerror).lower()) from error


def picture_stream(container: InputContainer, path: Path) -> av.VideoStream:
    if container.format.name == "tty":  # FFmpeg would draw a text file as a film
        raise _not_video(path)
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            if stream.codec_context is None:
                raise InputError(f"{path} uses a video codec that FFmpeg lacks. Convert it first.")
            return stream
    raise InputError(f"{path} has no video track. Give a video file or a folder of frames.")


def _rate_of(stream: av.VideoStream) -> Fraction:
    guessed = Fraction(stream.guessed_rate or stream.average_rate or 25)
    average = Fraction(stream.average_rate or guessed)
    # A bare stream has no true average, and a millisecond clock blurs that of a steady rate.
    is_bare = Flags.no_timestamps in Flags(stream.container.format.flags)
    return guessed if is_bare or abs(guessed / average - 1) < 0.001 else average


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    # The decoder is left without frame threads, with which it drops damaged frames silently.
    # A recording can begin with packets that depend on a key frame it lacks.
    for packet in dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream)):
        yield from packet.decode()


def decoded_from(
    container: InputContainer, stream: av.VideoStream, key: Keyframe
) -> Iterator[av.VideoFrame]:
    """The frames from a key frame on, or none if the seek overshoots it."""
    container.seek(min(key.pts, key.dts), stream=stream)
    packets = dropwhile(
        lambda each: not each.is_keyframe or (each.pts or 0) < key.pts, container.demux(stream)
    )
    if (first := next(packets, None)) is not None and first.pts == key.pts:
        for packet in chain([first], packets):
            yield from packet.decode()


def upright_frame(
    decoded: av.VideoFrame, orientation: Orientation, time: Fraction, duration: Fraction
) -> Frame:
    layout = Layout.of(decoded)
    if decoded.format.name.replace("yuvj", "yuv") != layout.pixel_format:
        decoded = decoded.reformat(format=layout.pixel_format)
    stored = Frame(planes_of(decoded, layout), layout)
    if orientation != UPRIGHT and not is_aligned(stored.size, layout):
        stored = stored.with_full_chroma()  # a mirrored odd size would shift the chroma grid
    planes = tuple(map(orientation.upright, stored.planes))
    return Frame(planes, orientation.turn_layout(stored.layout), time, duration)


def _survey(path: Path, rate: Fraction, first: av.VideoFrame) -> tuple[int, Index | None]:
    """Count and list the frames shown, and refuse a file that ends before its header says."""
    times: list[int | None] = []
    keys: list[Keyframe] = []
    with open_container(path) as container:
        stream = picture_stream(container, path)
        indexed = len(stream.index_entries)
        stored = 0
        started, end = False, 0.0
        for packet in container.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index != stream.index or not packet.size:
                continue
            # In a transport stream the flag also marks the harmless joint of two recordings.
            if packet.is_corrupt and container.format.name != "mpegts":
                raise _damaged(path, f"frame {stored} is incomplete")
            started = started or packet.is_keyframe
            stored += 1
            if started and not packet.is_discard:
                times.append(packet.pts)
            if packet.is_keyframe and packet.pts is not None:
                keys.append(Keyframe(packet.pts, packet.pts if packet.dts is None else packet.dts))
        promised = (container.duration or 0) / av.time_base
        if "mp4" in container.format.name and stored < indexed:
            raise _damaged(path, f"it holds {stored} of its {indexed} frames")
        if "matroska" in container.format.name and end < promised - 0.1 - 1 / rate:
            raise _damaged(path, f"it ends after {end:.1f} of its {promised:.1f} seconds")
        # These formats keep a time of showing with each packet, but a field may have a packet.
        timed = any(name in container.format.name for name in ("mp4", "matroska", "mpegts", "mxf"))
        timed |= container.format.name == "avi" and not stream.codec_context.has_b_frames
        trusted = timed and not (first.interlaced_frame and container.format.name == "mpegts")
    return len(times), Index.of(times, keys, first.pts) if trusted else None


def _damaged(path: Path, sign: str) -> InputError:
    return InputError(f"{path} is truncated or damaged: {sign}. Copy or export it again.")


def _not_video(path: Path) -> InputError:
    return InputError(f"{path} is not a video. Give a video file or a folder of frames.")
