"""Reading video files."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
import cv2
from av.container import InputContainer
from av.format import Flags

from outframe.common.errors import InputError
from outframe.media.clip import Clip, check_size
from outframe.media.demuxing import (
    damaged,
    decoded,
    decoded_from,
    exact,
    from_first_key,
    open_container,
    picture_stream,
)
from outframe.media.frame import Frame, planes_of
from outframe.media.index import REORDERING, Index
from outframe.media.layout import Layout
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.painting import is_aligned
from outframe.media.side_data import side_data_of
from outframe.media.signalling import CaptionedFrame, Signalling
from outframe.media.survey import survey
from outframe.media.threads import codec_threads

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Video(Clip):
    """The first video track of a file."""

    codec: str
    profile: str | None
    start: Fraction  # the first frame's time
    time_base: Fraction
    orientation: Orientation
    signalling: Signalling
    is_transparent: bool
    is_field_coded: bool
    has_exact_count: bool
    index: Index | None = field(repr=False)

    @classmethod
    def open(cls, path: Path) -> "Video":
        """Check the whole file for truncation and count its frames, decoding only the first."""
        with open_container(path) as container:
            stream = picture_stream(container, path)
            check_size(path, (stream.codec_context.width, stream.codec_context.height))
            first = next(decoded(stream, from_first_key(container, stream)), None)
            if first is None:
                raise damaged(path, "it holds no complete frame")
            check_size(path, (first.width, first.height))
            rate = _rate_of(stream)
            aspect = exact(stream.sample_aspect_ratio or 1)
            codec, profile = stream.codec_context.codec, stream.codec_context.profile
            time_base = exact(stream.time_base or 1 / rate)
            described = first if stream.codec_context.is_open else _own_first(container, stream)
            signalling = Signalling.of(stream, described)
        if first.interlaced_frame:
            log.warning(
                "%s is interlaced, and its frames are processed as they are. For a better "
                "result deinterlace it first, for example with ffmpeg's bwdif filter.",
                path,
            )
        orientation = Orientation.of(described)
        sample = upright_frame(first, orientation, Fraction(0), 1 / rate)
        found = survey(path, rate, first)
        if found.field_coded_rate and abs(rate / found.field_coded_rate - 1) > 0.1:
            rate = found.field_coded_rate
        # FFmpeg gives every GIF an alpha plane.
        is_opaque_gif = codec.name == "gif" and bool(sample.planes[-1].all())
        return cls(
            path=path,
            files=(path,),
            size=sample.size,
            layout=sample.layout,
            frame_count=found.frame_count,
            rate=rate,
            pixel_aspect=1 / aspect if orientation.transposed else aspect,
            lossy=codec.lossy,
            codec=codec.canonical_name,
            profile=profile,
            start=(first.pts or 0) * time_base,
            time_base=time_base,
            orientation=orientation,
            signalling=signalling,
            is_transparent=sample.layout.alpha and not is_opaque_gif,
            is_field_coded=found.field_coded_rate is not None,
            has_exact_count=found.is_exact,
            index=found.index,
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
            stream = self._stream(container)
            # AVI stores no times of showing, and FFmpeg's guesses come out of order.
            untimed = container.format.name == "avi" and stream.codec_context.has_b_frames
            frames = decoded(stream, from_first_key(container, stream))
            yield from self._upright(frames, 0, untimed=untimed)

    def frames_from(self, start: int) -> Iterator[Frame]:
        if self.index and 0 < start < len(self.index.times):
            wanted = self.index.times[start]
            for key in self.index.ways_to(start):
                with open_container(self.path) as container:
                    frames = decoded_from(container, self._stream(container), key)
                    frames = dropwhile(lambda each: (each.pts or 0) < wanted, frames)
                    if (first := next(frames, None)) is not None and first.pts == wanted:
                        yield from self._upright(chain([first], frames), start)
                        return
        yield from islice(self.frames(), start, None)

    def _stream(self, container: InputContainer) -> av.VideoStream:
        stream = picture_stream(container, self.path)
        if self.has_exact_count:  # frame threads drop damaged frames silently, but we count
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.thread_count = min(cv2.getNumThreads(), codec_threads(self.size))
        return stream

    def _upright(
        self, frames: Iterator[av.VideoFrame], start: int, *, untimed: bool = False
    ) -> Iterator[Frame]:
        previous: Frame | None = None
        for number, each in enumerate(self._complete(frames, start), start):
            time = None if untimed or each.pts is None else each.pts * self.time_base
            if previous and (time is None or time <= previous.time):
                time = previous.time + previous.duration
            ticks = 0 if self.is_field_coded else each.duration
            duration = ticks * self.time_base or 1 / self.rate
            previous = upright_frame(each, self.orientation, time or Fraction(0), duration)
            if previous.size != self.size:
                raise InputError(
                    f"{self.path} changes size at frame {number}. Cut it there, or scale it "
                    "to one size."
                )
            yield previous

    def _complete(self, frames: Iterator[av.VideoFrame], start: int) -> Iterator[av.VideoFrame]:
        """The same frames, unless the decoder passes over one."""
        times = self.index.times if self.index and self.has_exact_count else ()
        seen, number, due, is_whole = set[int | None](), start, start, True
        for frame in frames:
            # Some files give their frames one another's times, so a time is waited for.
            while due + REORDERING < len(times) and times[due + REORDERING] < (frame.pts or 0):
                if times[due] not in seen:
                    raise damaged(self.path, f"frame {due} does not decode")
                seen.remove(times[due])
                due += 1
            if times:
                seen.add(frame.pts)
            if frame.is_corrupt and is_whole:
                log.warning(
                    "%s is damaged at frame %d, and maybe later. FFmpeg patches that up.",
                    self.path,
                    number,
                )
                is_whole = False
            number += 1
            yield frame
        if self.has_exact_count and number < self.frame_count:
            raise damaged(self.path, f"only {number} of its {self.frame_count} frames decode")


def _own_first(container: InputContainer, stream: av.VideoStream) -> av.VideoFrame:
    """The first frame from the track's own decoder, which alone adds the container's metadata."""
    container.seek(0, stream=stream)
    return next(chain.from_iterable(map(stream.decode, from_first_key(container, stream))))


def _rate_of(stream: av.VideoStream) -> Fraction:
    guessed = exact(stream.guessed_rate or stream.average_rate or 25)
    average = exact(stream.average_rate or guessed)
    # A bare stream has no true average, and a millisecond clock blurs that of a steady rate.
    kind = stream.container.format
    is_bare = Flags.no_timestamps in Flags(kind.flags) or kind.name == "dv"  # given as 60,000
    return guessed if is_bare or abs(guessed / average - 1) < 0.001 else average


def upright_frame(
    source: av.VideoFrame, orientation: Orientation, time: Fraction, duration: Fraction
) -> Frame:
    layout, captions = Layout.of(source), side_data_of(source).get("A53_CC")
    if source.format.name.replace("yuvj", "yuv") != layout.pixel_format:
        source = source.reformat(format=layout.pixel_format)
    stored = Frame(planes_of(source, layout), layout)
    if orientation != UPRIGHT and not is_aligned(stored.size, layout):
        stored = stored.with_full_chroma()  # a mirrored odd size would shift the chroma grid
    planes = tuple(map(orientation.upright, stored.planes))
    fields = planes, orientation.turn_layout(stored.layout), time, duration
    return Frame(*fields) if captions is None else CaptionedFrame(*fields, captions=captions)
