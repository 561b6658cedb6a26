"""Encoding a video file, with the other tracks of its source."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import av
from av.codec.context import Flags, ThreadType
from av.container import InputContainer, OutputContainer
from av.video.reformatter import VideoReformatter

from outframe.common.errors import OutputError
from outframe.media.codecs import Encoder, label_dnxhr
from outframe.media.demuxing import open_container, picture_stream
from outframe.media.encoders import CONTAINERS
from outframe.media.frame import Frame, planes_of
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.packets import Packets, PacketWriter, read_packets
from outframe.media.palettes import Palettes
from outframe.media.priority import scheduling_kept
from outframe.media.signalling import Marker
from outframe.media.splicing import Splice
from outframe.media.staging import reporting
from outframe.media.threads import codec_threads
from outframe.media.tracks import TrackPlan, Tracks, copy_tags, writes_keyed_tags
from outframe.media.video import Video

_PIECE_FILE = "packets"


@dataclass(frozen=True)
class VideoForm:
    """All that decides how the video file `path` is written. `size` is upright."""

    path: Path
    encoder: Encoder
    size: tuple[int, int]
    rate: Fraction
    source: Video | None = None
    orientation: Orientation = UPRIGHT
    splice: Splice | None = None  # if so, it can only be written in pieces

    @property
    def container(self) -> str:
        return CONTAINERS[self.path.suffix.lower()]

    @property
    def origin(self) -> Fraction | None:
        """The time that becomes 0, in MXF, which counts frames and keeps no times."""
        return (
            (self.source.start if self.source else Fraction(0)) if self.container == "mxf" else None
        )

    @property
    def inherits_hdr10(self) -> bool:
        """Whether HDR10 metadata goes into the container, which PyAV can only copy with a codec."""
        encoder, codec = self.encoder, self.source.codec if self.source else None
        return encoder.signalling.has_hdr10 and not encoder.codes_hdr10 and encoder.codec == codec

    @property
    def splices_avc(self) -> bool:
        return bool(self.splice and self.splice.header)

    @property
    def has_fields_in_rows(self) -> bool:
        """Whether the rows of the upright frames alternate between two fields."""
        return self.encoder.signalling.field_order.is_interlaced and not self.orientation.transposed

    @cached_property
    def tracks(self) -> TrackPlan:
        return TrackPlan.of(self.source, self.container) if self.source else TrackPlan()


class VideoOutput:
    """An open video file. Paint the planes of `blank()`, then `save` it."""

    def __init__(
        self, container: OutputContainer, form: VideoForm, original: InputContainer | None = None
    ) -> None:
        encoder, source, orientation = form.encoder, form.source, form.orientation
        self._container, self._encoder, self._orientation = container, encoder, orientation
        self._origin = form.origin or 0
        self._time_base = source.time_base if source and form.origin is None else 1 / form.rate
        self._reformatter = VideoReformatter()
        self._tracks: Tracks | None = None
        self._captions, self._form = b"", form
        picture = picture_stream(original, source.path) if original and source else None
        self._stream = stream = _add_stream(container, form, picture)
        context, layout, signalling = stream.codec_context, encoder.layout, encoder.signalling
        context.width, context.height = size = orientation.turn(form.size)
        context.pix_fmt, context.field_order = encoder.format.name, signalling.field_order
        context.time_base = self._time_base
        context.thread_type = ThreadType.AUTO
        context.thread_count = codec_threads(size)  # on any machine: x264's pixels depend on it
        context.flags |= Flags.frame_duration
        context.colorspace, context.color_range = layout.matrix, layout.range
        context.color_primaries, context.color_trc = layout.primaries, layout.transfer
        if signalling.chroma_siting and encoder.format.chroma_width() < encoder.format.width:
            context.options["chroma_sample_location"] = signalling.chroma_siting
        if source and source.pixel_aspect != 1:
            aspect = source.pixel_aspect
            context.sample_aspect_ratio = 1 / aspect if orientation.transposed else aspect
        if orientation != UPRIGHT:
            stream.set_display_matrix(orientation.display_matrix)
        if encoder.codec == "libx265" and container.format.name in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # the only tag that Apple's players accept
        self._marker = Marker(layout, size, signalling.field_order)
        self._palettes = Palettes() if encoder.packed_format == "pal8" else None
        if original and source:
            copy_tags(original, source, stream)
            self._tracks = Tracks(original, container, form.tracks, form.origin)

    def start(self) -> None:
        """Open the encoder and write the header."""
        self._header = self.open_encoder()
        self._container.start_encoding()

    def open_encoder(self) -> bytes:
        """Returns its header."""
        with scheduling_kept():
            self._stream.codec_context.open()
        return self._stream.codec_context.extradata or b""

    def blank(self) -> Frame:
        """The next frame to paint: upright views of what the encoder will read."""
        context, layout = self._stream.codec_context, self._encoder.layout
        self._next = av.VideoFrame(context.width, context.height, layout.pixel_format)
        planes = tuple(map(self._orientation.upright, planes_of(self._next, layout)))
        return Frame(planes, self._orientation.turn_layout(layout))

    def caption(self, captions: bytes) -> None:
        """Give the next frame its closed captions."""
        self._captions = captions

    def save(self, time: Fraction, duration: Fraction) -> None:
        frame, layout, time = self._next, self._encoder.layout, time - self._origin
        if self._captions or self._encoder.signalling.field_order.is_interlaced:
            frame, self._captions = self._marker.marked(frame, self._captions), b""
        frame.colorspace, frame.color_range = layout.matrix, layout.range
        frame.color_primaries, frame.color_trc = layout.primaries, layout.transfer
        if self._encoder.packed_format and not self._palettes:
            frame = self._reformatter.reformat(frame, format=self._encoder.packed_format)
        frame.time_base = self._time_base
        frame.pts = round(time / self._time_base)
        frame.duration = round(duration / self._time_base)
        self._emit(self._encoded(frame), time)

    def _encoded(self, frame: av.VideoFrame | None) -> Packets:
        ready = self._palettes.push(frame) if self._palettes else [frame]
        packets = [packet for each in ready for packet in self._stream.encode(each)]
        if self._encoder.options.get("profile", "").startswith("dnxhr"):
            for packet in packets:
                label_dnxhr(packet, self._encoder.layout)
        return packets

    def append(self, pieces: Iterable[Path]) -> None:
        """Take over the frames that `open_video_piece` encoded, instead of painting any."""
        files = (each / _PIECE_FILE for each in pieces)
        packets = read_packets(files, self._encoder.codec, self._header)
        for packet in self._form.splice.packets(packets) if self._form.splice else packets:
            packet.stream, packet.time_base = self._stream, self._time_base
            self._emit([packet], (packet.dts or 0) * self._time_base)

    def _emit(self, packets: Packets, time: Fraction | float) -> None:
        self._container.mux(packets)
        if self._tracks:
            self._tracks.copy_until(time)

    def finish(self) -> None:
        self._emit(self._encoded(None), float("inf"))
        self._container.close()


class _Piece(VideoOutput):
    """Keeps the encoded frames as they are, for `append`."""

    def start_in(self, file: BinaryIO) -> None:
        self.open_encoder()
        self._writer = PacketWriter(file, self._stream.codec_context)

    def _emit(self, packets: Packets, time: Fraction | float) -> None:
        self._writer.write(packets)

    def finish(self) -> None:
        self._writer.write(self._encoded(None))


class _SplicedAvc(VideoOutput):
    """Only appends. PyAV lets no open encoder's header be changed, so its own stays closed."""

    def open_encoder(self) -> bytes:
        assert self._form.splice
        assert self._form.splice.header
        with closing(av.open(io.BytesIO(), "w", self._form.container)) as unused:
            header = VideoOutput(unused, self._form).open_encoder()
        self._stream.codec_context.extradata = self._form.splice.header.joined_with(header)
        return header

    def _encoded(self, frame: av.VideoFrame | None) -> Packets:
        assert frame is None
        return []


@contextmanager
def open_video_output(file: Path, form: VideoForm) -> Iterator[VideoOutput]:
    """Start `file`, which will become the form's path. What it cannot hold is refused here."""
    path, source = form.path, form.source if form.container != "gif" else None
    with ExitStack() as stack:
        original = stack.enter_context(open_container(source.path)) if source else None
        with reporting(path):
            options = _muxer_options(form.container, original)
            container = av.open(str(file), "w", form.container, container_options=options)
            stack.callback(_abandon, container)
            output = (_SplicedAvc if form.splices_avc else VideoOutput)(container, form, original)
            _start(output, form)
        yield output
        with reporting(path):
            output.finish()


@contextmanager
def open_video_piece(folder: Path, form: VideoForm) -> Iterator[VideoOutput]:
    """Encode a stretch of a video into `folder`, with an encoder that knows of no other frames."""
    with ExitStack() as stack:
        with reporting(form.path):
            # The container stays empty: it only sets the encoder up as the real one would.
            container = av.open(io.BytesIO(), "w", form.container)
            stack.callback(_abandon, container)
            output = _Piece(container, form)
            file = (folder / _PIECE_FILE).open("wb")
            stack.callback(_abandon, file)
            output.start_in(file)
        yield output
        with reporting(form.path):
            output.finish()


def _muxer_options(container: str, original: InputContainer | None) -> dict[str, str]:
    if container not in ("mp4", "mov"):
        return {}
    has_keys = original is not None and writes_keyed_tags(original, container)
    return {"movflags": "+faststart" + "+use_metadata_tags" * has_keys}


def _add_stream(
    container: OutputContainer, form: VideoForm, picture: av.VideoStream | None
) -> av.VideoStream:
    if picture and (form.inherits_hdr10 or form.splices_avc):  # PyAV does not open it unasked
        stream = container.add_stream_from_template(picture, opaque=False)
        context = stream.codec_context
        context.framerate, context.bit_rate, context.extradata = form.rate, 0, None
        context.flags, context.options = Flags.global_header, {"bits_per_raw_sample": "0"}
    else:
        added = container.add_stream(form.encoder.codec, form.rate)
        assert isinstance(added, av.VideoStream)
        stream = added
    stream.codec_context.options.update(form.encoder.options)
    return stream


def _start(output: VideoOutput, form: VideoForm) -> None:
    """Start now, so that neither the encoder nor the container can refuse after the work."""
    try:
        output.start()
    except OSError:
        raise
    except av.FFmpegError as error:
        width, height = form.size
        raise OutputError(
            f"{form.path} cannot hold these {width}x{height} frames, {float(form.rate):.5g} a "
            f"second, in {form.encoder.codec} with their tracks ({error.strerror}). Write an .mkv "
            "file with --lossless, or a folder."
        ) from error


def _abandon(file: OutputContainer | BinaryIO) -> None:
    """Close a file that may be unfinished, without hiding the reason why it is."""
    with suppress(av.FFmpegError, OSError):
        file.close()
