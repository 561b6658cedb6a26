"""Converting a sound track that the output's container cannot hold."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer
from av.filter import Graph

_LOSSY_CODECS = {"mp4": "aac", "mpegts": "aac", "webm": "libopus"}  # the others take PCM
_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
_BITS_PER_CHANNEL = 128_000  # a second
STUDIO_RATE = 48_000


def sound_codec(stream: av.AudioStream, container: str) -> str | None:
    """The encoder for a track that must be converted. None if it has too many channels."""
    context = stream.codec_context
    if container in _LOSSY_CODECS:
        return _LOSSY_CODECS[container] if context.channels <= len(_LAYOUTS) else None
    return "pcm_s16le" if context.format and context.format.bits <= 16 else "pcm_s24le"


class SoundConversion:
    """Adds a track to `container`. With an `origin`, it begins at that time, which becomes 0."""

    def __init__(
        self,
        source: av.AudioStream,
        container: OutputContainer,
        codec: str,
        origin: Fraction | None,
    ) -> None:
        given, rates = source.codec_context, av.Codec(codec, "w").audio_rates
        is_usual = given.rate in rates if rates else origin is None
        stream = container.add_stream(codec, given.rate if is_usual else STUDIO_RATE)
        assert isinstance(stream, av.AudioStream)
        context = stream.codec_context
        if codec in _LOSSY_CODECS.values():
            context.layout = av.AudioLayout(_LAYOUTS[given.channels - 1])
            context.bit_rate = _BITS_PER_CHANNEL * given.channels
        else:
            context.layout = given.layout
        context.time_base = Fraction(1, context.rate)
        self.stream, self._origin = stream, origin
        self._graph: Graph | None = None
        self._form: tuple[object, ...] = ()

    def packets(self, packet: "av.Packet[Any]") -> Iterator["av.Packet[Any]"]:
        # A broadcast may begin inside a packet. What is lost becomes silence.
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                yield from self._converted(frame)

    def finish(self) -> Iterator["av.Packet[Any]"]:
        yield from self._filtered(None)
        yield from self.stream.encode(None)

    def _converted(self, frame: av.AudioFrame) -> Iterator["av.Packet[Any]"]:
        if self._origin and frame.pts is not None and frame.time_base:
            frame.pts -= round(self._origin / frame.time_base)
        # Channels can change from one programme to the next.
        if (form := (frame.format.name, frame.layout.name, frame.rate)) != self._form:
            yield from self._filtered(None)
            self._form, self._graph = form, self._graph_for(frame)
        yield from self._filtered(frame)

    def _graph_for(self, frame: av.AudioFrame) -> Graph:
        graph, context = Graph(), self.stream.codec_context
        assert context.format
        start = ":first_pts=0" if self._origin is not None and self._graph is None else ""
        wanted = f"f={context.format.name}:r={context.rate}:cl={context.layout.name}"
        return graph.link_nodes(
            graph.add_abuffer(
                None, frame.rate, frame.format, frame.layout, time_base=frame.time_base
            ),
            graph.add("aresample", f"async=1{start}"),  # silence in gaps keeps the sync
            graph.add("aformat", wanted),
            graph.add("abuffersink"),
        )

    def _filtered(self, frame: av.AudioFrame | None) -> Iterator["av.Packet[Any]"]:
        if self._graph is not None:
            self._graph.push(frame)
            with suppress(BlockingIOError, EOFError):
                while isinstance(ready := self._graph.pull(), av.AudioFrame):
                    yield from self.stream.encode(ready)
