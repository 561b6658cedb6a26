"""Encoding a video file, with the other tracks of its source."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.codec.context import Flags, ThreadType
from av.container import InputContainer, OutputContainer
from av.filter import Graph
from av.stream import Discard, Stream
from av.video.reformatter import VideoReformatter

from outframe.errors import OutputError
from outframe.media.encoders import CONTAINERS, Encoder
from outframe.media.frame import Frame, planes_of
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.packets import Packets, PacketWriter, read_packets
from outframe.media.staging import reporting
from outframe.media.video import Video, open_container, picture_stream

# Tags that describe the source's encoding, and would be false of the output.
_STALE_TAGS = ("encoder", "duration", "bps", "number_of_", "_statistics_", "vendor_id")
_CONTAINER_TAGS = ("major_brand", "minor_version", "compatible_brands")
_PIECE_FILE = "packets"
_PIECE_THREADS = 4  # x264's pixels depend on the number, and pieces are made on any machine


class VideoOutput:
    """An open video file. Paint the planes of `blank()`, then `save` it."""

    def __init__(
        self,
        container: OutputContainer,
        encoder: Encoder,
        size: tuple[int, int],
        rate: Fraction,
        source: Video | None,
        orientation: Orientation,
    ) -> None:
        self._container, self._encoder, self._orientation = container, encoder, orientation
        self._time_base = source.time_base if source else 1 / rate
        self._reformatter = VideoReformatter()
        self._tracks: _Tracks | None = None
        stream = container.add_stream(encoder.codec, rate, encoder.options)
        assert isinstance(stream, av.VideoStream)
        self._stream, context, layout = stream, stream.codec_context, encoder.layout
        context.width, context.height = orientation.turn(size)
        context.pix_fmt = encoder.packed_format or layout.pixel_format
        context.time_base = self._time_base
        context.thread_type = ThreadType.AUTO
        context.flags |= Flags.frame_duration
        context.colorspace, context.color_range = layout.matrix, layout.range
        context.color_primaries, context.color_trc = layout.primaries, layout.transfer
        if source and source.pixel_aspect != 1:
            aspect = source.pixel_aspect
            context.sample_aspect_ratio = 1 / aspect if orientation.transposed else aspect
        if orientation != UPRIGHT:
            stream.set_display_matrix(orientation.display_matrix)
        if encoder.codec == "libx265" and container.format.name in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # the only tag that Apple's players accept

    def copy_from(self, original: InputContainer, source: Path, path: Path) -> None:
        """Take over the tags, chapters, sound and subtitles of `original`."""
        self._container.metadata.update(_lasting(original.metadata))
        self._container.set_chapters(original.chapters())
        picture = picture_stream(original, source)
        self._stream.metadata.update(_lasting(picture.metadata))
        self._stream.codec_context.field_order = picture.codec_context.field_order
        self._tracks = _Tracks(original, self._container, source, path)

    def blank(self) -> Frame:
        """The next frame to paint: upright views of what the encoder will read."""
        context, layout = self._stream.codec_context, self._encoder.layout
        self._next = av.VideoFrame(context.width, context.height, layout.pixel_format)
        planes = tuple(map(self._orientation.upright, planes_of(self._next, layout)))
        return Frame(planes, self._orientation.turn_layout(layout))

    def save(self, time: Fraction, duration: Fraction) -> None:
        frame, layout = self._next, self._encoder.layout
        frame.colorspace, frame.color_range = layout.matrix, layout.range
        frame.color_primaries, frame.color_trc = layout.primaries, layout.transfer
        if self._encoder.packed_format == "pal8":
            frame = _with_palette(frame)
        elif self._encoder.packed_format:
            frame = self._reformatter.reformat(frame, format=self._encoder.packed_format)
        frame.time_base = self._time_base
        frame.pts = round(time / self._time_base)
        frame.duration = round(duration / self._time_base)
        self._emit(self._stream.encode(frame), time)

    def append(self, pieces: Iterable[Path]) -> None:
        """Take over the frames that `open_video_piece` encoded, instead of painting any."""
        for packet in read_packets(
            (each / _PIECE_FILE for each in pieces), self._stream.codec_context
        ):
            packet.stream, packet.time_base = self._stream, self._time_base
            self._emit([packet], (packet.dts or 0) * self._time_base)

    def _emit(self, packets: Packets, time: Fraction | float) -> None:
        self._container.mux(packets)
        if self._tracks:
            self._tracks.copy_until(time)

    def finish(self) -> None:
        self._emit(self._stream.encode(None), float("inf"))
        self._container.close()


class _Piece(VideoOutput):
    """Keeps the encoded frames as they are, for `append`."""

    def start(self, file: BinaryIO) -> None:
        self._stream.codec_context.thread_count = _PIECE_THREADS
        self._container.start_encoding()
        self._writer = PacketWriter(file, self._stream.codec_context)

    def _emit(self, packets: Packets, time: Fraction | float) -> None:
        self._writer.write(packets)

    def finish(self) -> None:
        self._writer.write(self._stream.encode(None))


@contextmanager
def open_video_output(
    file: Path,
    path: Path,
    encoder: Encoder,
    size: tuple[int, int],
    rate: Fraction,
    source: Video | None = None,
    orientation: Orientation = UPRIGHT,
) -> Iterator[VideoOutput]:
    """Start `file`, which will become `path`. What it cannot hold is refused here."""
    name = CONTAINERS[path.suffix.lower()]
    options = {"movflags": "+faststart"} if name in ("mp4", "mov") else {}
    with ExitStack() as stack:
        original = stack.enter_context(open_container(source.path)) if source else None
        with reporting(path):
            container = av.open(str(file), "w", name, container_options=options)
            stack.callback(_abandon, container)
            output = VideoOutput(container, encoder, size, rate, source, orientation)
            if source and original and name != "gif":
                output.copy_from(original, source.path, path)
            _start(container, path, size)
        yield output
        with reporting(path):
            output.finish()


@contextmanager
def open_video_piece(
    folder: Path,
    path: Path,
    encoder: Encoder,
    size: tuple[int, int],
    rate: Fraction,
    source: Video | None,
    orientation: Orientation,
) -> Iterator[VideoOutput]:
    """Encode a stretch of `path` into `folder`, with an encoder that knows of no other frames."""
    with ExitStack() as stack:
        with reporting(path):
            # The container stays empty: it only sets the encoder up as the real one would.
            container = av.open(io.BytesIO(), "w", CONTAINERS[path.suffix.lower()])
            stack.callback(_abandon, container)
            output = _Piece(container, encoder, size, rate, source, orientation)
            file = (folder / _PIECE_FILE).open("wb")
            stack.callback(_abandon, file)
            output.start(file)
        yield output
        with reporting(path):
            output.finish()


class _Tracks:
    """Sound and subtitles, copied packet for packet in step with the picture."""

    def __init__(
        self, original: InputContainer, container: OutputContainer, source: Path, path: Path
    ) -> None:
        self._container = container
        self._copies: dict[int, Stream] = {}
        for stream in original.streams:
            is_font = stream.type == "attachment" and container.format.name == "matroska"
            if stream.type not in ("audio", "subtitle") and not is_font:
                stream.discard = Discard.all
                continue
            try:
                copy = container.add_stream_from_template(stream)
            except ValueError as error:
                kind = source.suffix if source.suffix.lower() in CONTAINERS else ".mkv"
                cure = "Convert that track" if kind == path.suffix else f"Write a {kind} file"
                raise OutputError(
                    f"{path} cannot hold the {stream.name} {stream.type} track of {source}. "
                    f"{cure}, or write a folder for the pictures alone."
                ) from error
            copy.metadata.update(stream.metadata)
            copy.disposition = stream.disposition
            self._copies[stream.index] = copy
        packets = original.demux() if self._copies else iter(())
        self._packets = _in_order(p for p in packets if p.size and p.stream_index in self._copies)
        self._waiting = next(self._packets, None)

    def copy_until(self, time: Fraction | float) -> None:
        while (packet := self._waiting) is not None:
            if (packet.dts or 0) * packet.time_base > time:
                return
            packet.stream = self._copies[packet.stream_index]
            self._container.mux(packet)
            self._waiting = next(self._packets, None)


def _in_order(packets: Iterable["av.Packet[Stream]"]) -> Iterator["av.Packet[Stream]"]:
    """Delay a packet whose time steps back, as in joined recordings: muxers would refuse it."""
    latest: dict[int, tuple[int, int]] = {}
    for packet in packets:
        if packet.dts is not None:
            start, duration = latest.get(packet.stream_index, (packet.dts - 1, 0))
            if packet.dts < start or (packet.dts == start and packet.stream.type == "audio"):
                packet.dts = packet.pts = start + duration
            latest[packet.stream_index] = packet.dts, packet.duration or 1
        yield packet


def _start(container: OutputContainer, path: Path, size: tuple[int, int]) -> None:
    """Open the encoder and write the header now, so that neither can refuse after the work."""
    try:
        container.start_encoding()
    except OSError:
        raise
    except av.FFmpegError as error:
        raise OutputError(
            f"{path} cannot hold these {size[0]}x{size[1]} frames and their tracks "
            f"({error.strerror}). Write an .mkv file with --lossless, or a folder."
        ) from error


def _abandon(file: OutputContainer | BinaryIO) -> None:
    """Close a file that may be unfinished, without hiding the reason why it is."""
    with suppress(av.FFmpegError, OSError):
        file.close()


def _lasting(tags: dict[str, str]) -> dict[str, str]:
    stale = _STALE_TAGS + _CONTAINER_TAGS
    return {key: value for key, value in tags.items() if not key.lower().startswith(stale)}


def _with_palette(frame: av.VideoFrame) -> av.VideoFrame:
    """Reduce a frame to the 256 colours that suit it best."""
    graph = Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    split, choose = graph.add("split"), graph.add("palettegen", "stats_mode=single")
    apply, sink = graph.add("paletteuse", "new=1"), graph.add("buffersink")
    source.link_to(split)
    split.link_to(apply, 0, 0)
    split.link_to(choose, 1, 0)
    choose.link_to(apply, 0, 1)
    apply.link_to(sink)
    frame.pts = 0
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()
