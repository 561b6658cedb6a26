"""Reading video files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from outframe.errors import InputError
from outframe.media.clip import Clip, check_size
from outframe.media.frame import Frame, planes_of
from outframe.media.layout import Layout
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.painting import is_aligned

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Video(Clip):
    """The first video track of a file."""

    codec: str
    time_base: Fraction
    orientation: Orientation
    has_other_tracks: bool  # sound or subtitles

    @classmethod
    def open(cls, path: Path) -> "Video":
        """Check the whole file for truncation and count its frames, decoding only the first."""
        with open_container(path) as container:
            stream = picture_stream(container, path)
            check_size(path, (stream.width, stream.height))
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
        return cls(
            path=path,
            files=(path,),
            size=sample.size,
            layout=sample.layout,
            frame_count=_count_frames(path, rate),
            rate=rate,
            pixel_aspect=1 / aspect if orientation.transposed else aspect,
            lossy=codec.lossy,
            codec=codec.canonical_name,
            time_base=Fraction(time_base or 1 / rate),
            orientation=orientation,
            has_other_tracks=has_other_tracks,
        )

    def frames(self) -> Iterator[Frame]:
        with open_container(self.path) as container:
            stream = picture_stream(container, self.path)
            # AVI stores no times of showing, and FFmpeg's guesses come out of order.
            untimed = container.format.name == "avi" and stream.has_b_frames
            previous: Frame | None = None
            for index, decoded in enumerate(_decoded(container, stream)):
                time = None if untimed or decoded.pts is None else decoded.pts * self.time_base
                if previous and (time is None or time <= previous.time):
                    time = previous.time + previous.duration
                duration = decoded.duration * self.time_base or 1 / self.rate
                previous = upright_frame(decoded, self.orientation, time or Fraction(0), duration)
                if previous.size != self.size:
                    raise InputError(
                        f"{self.path} changes size at frame {index}. Cut it there, or scale it "
                        "to one size."
                    )
                yield previous


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open a media file, and report what FFmpeg cannot read in it as an `InputError`."""
    try:
        # An absolute path is never taken for a protocol, as "take12:30.mp4" would be.
        container = av.open(str(path.absolute()), metadata_errors="replace")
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


def _count_frames(path: Path, rate: Fraction) -> int:
    """Count the frames that are shown, and refuse a file that ends before its header says."""
    with open_container(path) as container:
        stream = picture_stream(container, path)
        indexed = len(stream.index_entries)
        stored = shown = 0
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
            shown += started and not packet.is_discard
        promised = (container.duration or 0) / av.time_base
        if "mp4" in container.format.name and stored < indexed:
            raise _damaged(path, f"it holds {stored} of its {indexed} frames")
        if "matroska" in container.format.name and end < promised - 0.1 - 1 / rate:
            raise _damaged(path, f"it ends after {end:.1f} of its {promised:.1f} seconds")
    return shown


def _damaged(path: Path, sign: str) -> InputError:
    return InputError(f"{path} is truncated or damaged: {sign}. Copy or export it again.")


def _not_video(path: Path) -> InputError:
    return InputError(f"{path} is not a video. Give a video file or a folder of frames.")
