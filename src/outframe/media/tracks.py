"""What a video holds besides its picture: which of it an output takes, and taking it along."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, TypeGuard, cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Disposition, Stream
from av.subtitles.stream import SubtitleStream

from outframe.media.demuxing import open_container, open_input, picture_stream, tag
from outframe.media.sound import STUDIO_RATE, SoundConversion, sound_codec
from outframe.media.subtitles import SubtitleConversion, subtitle_codec
from outframe.media.video import Video

# MPEG-TS takes any other codec as data that nothing plays.
_IN_TRANSPORT_STREAMS = (
    *("aac", "aac_latm", "mp2", "mp3", "ac3", "eac3", "dts", "truehd", "opus", "s302m"),
    *("dvb_subtitle", "dvb_teletext"),
)
_TRIAL_PACKETS = 200  # of all tracks, among which a track's first is looked for
_FONT = re.compile(r"font|opentype|truetype|\.(ttf|otf|ttc)$", re.IGNORECASE)
# Tags that describe the source's encoding, and would be false of the output.
_STALE_TAGS = ("encoder", "duration", "bps", "number_of_", "_statistics_", "vendor_id")
_SOURCE_TAGS = ("major_brand", "minor_version", "compatible_brands", "alpha_mode")
# What MXF and AVI note of the file itself, and of the program that wrote it. Nobody misses it.
_WRITER_TAGS = (
    *("uid", "generation_uid", "product_uid", "material_package_umid", "operational_pattern_ul"),
    *("modification_date", "product_version_num", "toolkit_version_num", "application_platform"),
    "software",
)
_PICTURE_TAGS = ("metadata_block_picture", "coverart", "com.apple.quicktime.artwork")
_LABELS = ("timecode", "reel_name")
_PLACES = {  # the containers that have one for each
    "the timecode": ("mp4", "mov", "matroska", "webm", "mxf"),
    "the reel name": ("mov", "matroska", "webm", "mxf"),
    "the chapters": ("mp4", "mov", "matroska", "webm"),
}
_MOVIE_TAGS = (
    *("title", "artist", "album", "date", "comment", "genre", "copyright", "location"),
    "creation_time",
)
_TAGS_KEPT = {  # by the containers that have places for only some
    "mov": (*_MOVIE_TAGS, "make", "model"),
    "mp4": (
        *(*_MOVIE_TAGS, "album_artist", "composer", "grouping", "lyrics", "synopsis", "show"),
        *("episode_id", "episode_sort", "season_number", "network", "media_type", "hd_video"),
        *("gapless_playback", "compilation", "track", "disc", "description", "keywords"),
    ),
    "mxf": ("company_name", "product_name", "product_version", "material_package_name"),
    "mpegts": ("title",),
    "gif": (),
}


@dataclass
class TrackPlan:
    """Tracks are given by their numbers in the source."""

    copied: list[int] = field(default_factory=list)
    converted: dict[int, str] = field(default_factory=dict)  # with their encoders
    notes: list[str] = field(default_factory=list)  # a sentence for each of those
    dropped: list[str] = field(default_factory=list)  # in words

    @classmethod
    def of(cls, video: Video, container: str | None) -> "TrackPlan":
        """For a container, by FFmpeg's name, or for a folder."""
        plan = cls()
        with open_container(video.path) as original:
            picture = picture_stream(original, video.path)
            for stream in original.streams:
                if stream.index != picture.index and not _is_rewritten(stream, original):
                    plan._add(stream, video, container)
            labels = _labels(original, video)
            present = "timecode" in labels, "reel_name" in labels, bool(original.chapters())
            for (name, places), is_present in zip(_PLACES.items(), present, strict=True):
                if is_present and container not in places:
                    plan.dropped.append(name)
            tags = [*original.metadata, *(key for it in original.streams for key in it.metadata)]
            if any(key.lower().startswith(_PICTURE_TAGS) for key in tags):
                plan.dropped.append("the cover picture")
            if container and (lost := _lost_tags(original, container)):
                plan.dropped.append(f"the tag{'s' * (len(lost) > 1)} {', '.join(lost)}")
        return plan

    def _add(self, stream: Stream, video: Video, container: str | None) -> None:
        if container in (None, "gif"):
            self.dropped.append(_described(stream))
        elif _can_copy(stream, container, video):
            self.copied.append(stream.index)
        elif codec := _converter(stream, container, video):
            self.converted[stream.index] = codec
            self.notes.append(
                f"{'Sound' if _is_sound(stream) else 'Subtitle'} track {stream.index} was "
                f"converted from {_codec_name(stream)} to {av.Codec(codec, 'w').canonical_name}."
            )
        else:
            self.dropped.append(_described(stream))


class Tracks:
    """The tags and tracks of `original`, put into `container` in step with the picture."""

    def __init__(
        self,
        original: InputContainer,
        container: OutputContainer,
        plan: TrackPlan,
        origin: Fraction | None,
    ) -> None:
        self._container = container
        self._copies: dict[int, Stream] = {}
        self._conversions: dict[int, SoundConversion | SubtitleConversion] = {}
        for stream in original.streams:
            added: Stream
            if stream.index in plan.copied:
                added = self._copies[stream.index] = container.add_stream_from_template(stream)
                added.metadata.update(_without(stream.metadata, _PICTURE_TAGS))
            elif codec := plan.converted.get(stream.index):
                conversion = (
                    SoundConversion(stream, container, codec, origin)
                    if _is_sound(stream)
                    else SubtitleConversion(cast(SubtitleStream, stream), container, codec)
                )
                self._conversions[stream.index], added = conversion, conversion.stream
                added.metadata.update(_lasting(stream.metadata))
            else:
                stream.discard = Discard.all
                continue
            added.disposition = stream.disposition
        self._packets = self._read(original)
        self._waiting = next(self._packets, None)

    def copy_until(self, time: Fraction | float) -> None:
        while (packet := self._waiting) is not None:
            if (packet.dts or 0) * packet.time_base > time:
                return
            self._container.mux(packet)
            self._waiting = next(self._packets, None)

    def _read(self, original: InputContainer) -> Iterator["av.Packet[Any]"]:
        wanted = {*self._copies, *self._conversions}
        packets = original.demux() if wanted else iter(())
        for packet in _in_order(it for it in packets if it.size and it.stream_index in wanted):
            if conversion := self._conversions.get(packet.stream_index):
                yield from conversion.packets(packet)
            else:
                packet.stream = self._copies[packet.stream_index]
                yield packet
        for conversion in self._conversions.values():
            if isinstance(conversion, SoundConversion):
                yield from conversion.finish()


def copy_tags(original: InputContainer, video: Video, output: Stream) -> None:
    """Give `output`, and its container, the tags and chapters of `video`, open as `original`."""
    container, labels = output.container, _labels(original, video)
    picture = picture_stream(original, video.path)
    container.metadata.update(_lasting(original.metadata))
    container.set_chapters(original.chapters())
    output.metadata.update(_lasting(picture.metadata) | labels)
    if container.format.name == "mxf":
        container.metadata.update(labels)


def writes_keyed_tags(original: InputContainer, container: str) -> bool:
    """A phone's tags, such as com.apple.quicktime.model, need the other of QuickTime's forms."""
    return container in ("mp4", "mov") and any(key.startswith("com.") for key in original.metadata)


def _lost_tags(original: InputContainer, container: str) -> list[str]:
    """Those of the file as a whole."""
    if container not in _TAGS_KEPT or writes_keyed_tags(original, container):
        return []
    tags = _without(_lasting(original.metadata), ("comment_",) * (container == "mxf"))
    names = {re.sub(r"-[a-z]{3}$", "", key.lower()) for key in tags}  # without their language
    return sorted(names - {*_TAGS_KEPT[container], *_LABELS, *_WRITER_TAGS})


def _labels(original: InputContainer, video: Video) -> dict[str, str]:
    """The timecode and the reel name, wherever the format keeps them."""
    coded = {"timecode": video.signalling.timecode or ""}
    places = [*(stream.metadata for stream in original.streams), original.metadata, coded]
    return {name: value for tags in places[::-1] for name in _LABELS if (value := tag(tags, name))}


def _is_rewritten(stream: Stream, original: InputContainer) -> bool:
    """Whether it is the track in which QuickTime keeps the timecode, or the chapters."""
    is_timecode = "timecode" in stream.metadata and stream.frames <= 1
    is_chapters = stream.discard == Discard.all and bool(original.chapters())
    return stream.type == "data" and (is_timecode or is_chapters)


def _is_sound(stream: Stream) -> TypeGuard[av.AudioStream]:
    """Whether it is sound that can be decoded. A broadcast may list tracks that it never sends."""
    context = stream.codec_context
    return isinstance(context, av.AudioCodecContext) and bool(context.rate and context.channels)


def _can_copy(stream: Stream, container: str, video: Video) -> bool:
    if stream.type == "attachment":  # any but a font may show what was removed
        names = (stream.metadata.get(key, "") for key in ("mimetype", "filename"))
        return container == "matroska" and any(map(_FONT.search, names))
    if not (_is_sound(stream) or (stream.type == "subtitle" and stream.codec_context)):
        return False
    codec = _codec_name(stream)
    if container == "mpegts":
        return codec in _IN_TRANSPORT_STREAMS
    if container == "mxf":  # it keeps no times, so sound must begin with the picture
        is_pcm = codec in ("pcm_s16le", "pcm_s24le")
        is_in_step = not (stream.start_time or video.start)
        return (
            is_pcm and is_in_step and _is_sound(stream) and stream.codec_context.rate == STUDIO_RATE
        )
    try:
        _rehearse_copy(video.path, stream.index, container)
    except (ValueError, av.FFmpegError):
        return False
    return True


def _converter(stream: Stream, container: str, video: Video) -> str | None:
    if isinstance(stream, SubtitleStream) and stream.codec_context:
        return subtitle_codec(video.path, stream, container)
    return sound_codec(stream, container) if _is_sound(stream) else None


def _rehearse_copy(path: Path, index: int, container: str) -> None:
    """Muxers refuse a codec when it is added, in the header, or only with its first packet."""
    with (
        open_input(str(path.absolute())) as original,
        av.open(io.BytesIO(), "w", container) as trial,
    ):
        stream = original.streams[index]
        copy = trial.add_stream_from_template(stream)
        trial.start_encoding()
        for packet in islice(original.demux(), _TRIAL_PACKETS):
            if packet.stream_index == index and packet.size:
                packet.stream = copy
                trial.mux(packet)
                break


def _codec_name(stream: Stream) -> str | None:
    return stream.codec_context.codec.canonical_name if stream.codec_context else None


def _described(stream: Stream) -> str:
    tags = stream.metadata
    if stream.type == "attachment":
        return f"the attachment {tags.get('filename', stream.index)}"
    if stream.disposition & Disposition.attached_pic:
        return f"the cover picture {tags.get('filename', '')}".strip()
    if stream.type in ("video", "audio", "subtitle"):
        detail = _codec_name(stream) or "in a codec that FFmpeg lacks"
    else:
        detail = tags.get("handler_name", "").strip()
    kind = {"audio": "sound", "subtitle": "subtitles"}.get(stream.type, stream.type)
    return f"the {kind} of track {stream.index}" + (f" ({detail})" if detail else "")


def _in_order(packets: Iterable["av.Packet[Stream]"]) -> Iterator["av.Packet[Stream]"]:
    """Delay a packet whose time steps back, as in joined recordings: muxers would refuse it."""
    latest: dict[int, tuple[int, int]] = {}
    for packet in packets:
        if packet.dts is not None:
            start, duration = latest.get(packet.stream_index, (packet.dts - 1, 0))
            is_sound = packet.stream is not None and packet.stream.type == "audio"
            if packet.dts < start or (packet.dts == start and is_sound):
                packet.dts = packet.pts = start + duration
            latest[packet.stream_index] = packet.dts, packet.duration or 1
        yield packet


def _lasting(tags: dict[str, str]) -> dict[str, str]:
    return _without(tags, _STALE_TAGS + _SOURCE_TAGS + _PICTURE_TAGS)


def _without(tags: dict[str, str], beginnings: tuple[str, ...]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if not key.lower().startswith(beginnings)}
