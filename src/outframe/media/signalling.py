"""What a video says about its picture besides the samples: fields, siting, HDR10, captions.

PyAV 18 has no attributes for most of this, so FFmpeg is asked in other ways.
"""

import io
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

import av
import numpy as np

from outframe.media.frame import Frame, planes_of
from outframe.media.layout import Layout
from outframe.media.side_data import attach, filtered, side_data_of

# Matroska's ChromaSitingHorz and ChromaSitingVert, and FFmpeg's names for their values.
_SITING = re.compile(rb"\x55\xb7\x81(.)\x55\xb8\x81(.)")
_SITINGS = {b"\1\2": "left", b"\2\2": "center", b"\1\1": "topleft", b"\2\1": "top"}
_FIXED_SITINGS = {"h263": "center", "flv1": "center", "dvvideo": "topleft"}  # not in Matroska
_EXTRAS = {
    "DOVI_RPU_BUFFER": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "DYNAMIC_HDR_VIVID": "HDR Vivid metadata",
    "AMBIENT_VIEWING_ENVIRONMENT": "ambient light metadata",
    "SPHERICAL": "spherical (360-degree) metadata",
    "STEREO3D": "stereo 3D metadata",
    "ICC_PROFILE": "the ICC profile",
    "AFD": "the active format description",
}


class FieldOrder(IntEnum):
    """FFmpeg's numbers. The first letter says which field is shown first: top or bottom."""

    UNKNOWN, PROGRESSIVE, TT, BB, TB, BT = range(6)

    @property
    def is_interlaced(self) -> bool:
        return self > FieldOrder.PROGRESSIVE

    @property
    def is_top_first(self) -> bool:
        return self in (FieldOrder.TT, FieldOrder.TB)

    @property
    def swapped(self) -> "FieldOrder":
        """The order once the picture has moved by an odd number of rows."""
        return FieldOrder(self ^ 1) if self.is_interlaced else self


@dataclass(frozen=True)
class Signalling:
    """As the first frame has it.

    Attributes:
        mastering: The x and y of the display's green, blue, red and white, then its greatest and
            least luminance in cd/m².
        light_level: MaxCLL and MaxFALL, in cd/m².
        timecode: Of MPEG-2's first group of pictures, unless it is zero.
        extras: The names of metadata that no output keeps.
    """

    field_order: FieldOrder = FieldOrder.UNKNOWN
    chroma_siting: str | None = None
    mastering: tuple[float, ...] | None = None
    light_level: tuple[int, int] | None = None
    has_captions: bool = False
    timecode: str | None = None
    extras: tuple[str, ...] = ()

    @classmethod
    def of(cls, stream: av.VideoStream, frame: av.VideoFrame) -> "Signalling":
        found = side_data_of(frame)
        if not any(found.get("STEREO3D", b"")[:4]):  # it says "2D"
            found.pop("STEREO3D", None)
        level = found.get("CONTENT_LIGHT_LEVEL")
        timecode = frame.metadata.get("timecode") if "GOP_TIMECODE" in found else None
        return cls(
            _field_order(stream, frame),
            _chroma_siting(stream) if Layout.of(frame).chroma_step != (1, 1) else None,
            _mastering(found.get("MASTERING_DISPLAY_METADATA")),
            struct.unpack_from("2I", level) if level else None,
            "A53_CC" in found,
            None if timecode == "00:00:00:00" else timecode,
            tuple(name for kind, name in _EXTRAS.items() if kind in found),
        )

    @property
    def has_hdr10(self) -> bool:
        return bool(self.mastering or self.light_level)


@dataclass(frozen=True, eq=False)
class CaptionedFrame(Frame):
    """A frame with its CEA-608 and CEA-708 bytes."""

    captions: bytes = b""


class Marker:
    """Gives frames for an encoder their field order and captions, as only a decoder can."""

    def __init__(self, layout: Layout, size: tuple[int, int], field_order: FieldOrder) -> None:
        self._layout, self._decoder = layout, av.Codec("rawvideo").create("video")
        self._decoder.width, self._decoder.height = size
        self._decoder.pix_fmt, self._decoder.field_order = layout.pixel_format, field_order

    def marked(self, frame: av.VideoFrame, captions: bytes) -> av.VideoFrame:
        planes = planes_of(frame, self._layout)
        packet = av.Packet(sum(plane.nbytes for plane in planes))
        samples = np.frombuffer(memoryview(packet), self._layout.sample_type)
        np.concatenate(planes, axis=None, out=samples)
        if captions:
            attach(packet, "a53_cc", captions)
        (result,) = self._decoder.decode(packet)
        result.pict_type = av.video.frame.PictureType.NONE  # or each becomes a key frame
        return result


def _field_order(stream: av.VideoStream, frame: av.VideoFrame) -> FieldOrder:
    """The container's, unless the frame itself says otherwise."""
    stated = FieldOrder(stream.codec_context.field_order)
    if not frame.interlaced_frame:
        return stated
    if filtered(frame, "select", "eq(interlace_type,TOPFIRST)"):
        return stated if stated == FieldOrder.TT else FieldOrder.TB
    return stated if stated == FieldOrder.BB else FieldOrder.BT


def _chroma_siting(stream: av.VideoStream) -> str | None:
    """Read from the header that FFmpeg would write for the track in Matroska."""
    header, codec = io.BytesIO(), stream.codec_context.codec.canonical_name
    with suppress(ValueError, av.FFmpegError), av.open(header, "w", "matroska") as container:
        container.add_stream_from_template(stream, opaque=True)
        container.start_encoding()
    found = _SITING.search(header.getvalue())
    return _SITINGS.get(found[1] + found[2]) if found else _FIXED_SITINGS.get(codec)


def _mastering(data: bytes | None) -> tuple[float, ...] | None:
    """From an AVMasteringDisplayMetadata: ten fractions, and two flags that say they are set."""
    if not data:
        return None
    *terms, has_primaries, has_luminance = struct.unpack_from("22i", data)
    if not (has_primaries and has_luminance and all(terms[1::2])):
        return None
    values = [top / bottom for top, bottom in zip(terms[::2], terms[1::2], strict=True)]
    red, green_and_blue, white, (least, most) = values[:2], values[2:6], values[6:8], values[8:]
    return (*green_and_blue, *red, *white, most, least)
