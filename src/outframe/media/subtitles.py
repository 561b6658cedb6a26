"""Converting text subtitles that the output's container cannot hold."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.subtitles.stream import SubtitleStream

from outframe.media.demuxing import open_input

_CODECS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "subrip", "webm": "webvtt"}
_BARE_BRACKET = re.compile(rb"<(?!/?[biu]>)")


def subtitle_codec(path: Path, stream: SubtitleStream, container: str) -> str | None:
    """The encoder for a track that must be converted. None if it would lose a cue."""
    if container not in _CODECS or not stream.codec_context.codec.text_sub:
        return None
    with open_input(str(path.absolute())) as original:
        try:
            cues = [
                (packet.pts or 0, packet.duration or 0)
                for packet in original.demux(original.streams[stream.index])
                if packet.size and packet.decode()
            ]
        except av.FFmpegError:
            return None
    overlap = any(start + length > later for (start, length), (later, _) in pairwise(cues))
    return None if overlap and _CODECS[container] == "mov_text" else _CODECS[container]


class SubtitleConversion:
    """Adds a track to `container`."""

    def __init__(self, source: SubtitleStream, container: OutputContainer, codec: str) -> None:
        stream = container.add_stream(codec)
        assert isinstance(stream, SubtitleStream)
        self.stream, self._decoder, self._encoder = (
            stream,
            source.codec_context,
            stream.codec_context,
        )
        self._decoder.open()
        self._encoder.subtitle_header = self._decoder.subtitle_header
        self._encoder.time_base = Fraction(1, 1000)
        self._is_webvtt = codec == "webvtt"

    def packets(self, packet: "av.Packet[Any]") -> Iterator["av.Packet[Any]"]:
        if cue := self._decoder.decode2(packet):
            text = bytes(self._encoder.encode_subtitle(cue))
            if self._is_webvtt:  # FFmpeg escapes nothing, so "a < b" would open a tag
                text = _BARE_BRACKET.sub(b"&lt;", text.replace(b"&", b"&amp;"))
            converted: av.Packet[Any] = av.Packet(text)
            converted.stream, converted.time_base = self.stream, packet.time_base
            converted.pts = converted.dts = packet.pts
            converted.duration, converted.is_keyframe = packet.duration, True
            yield converted
