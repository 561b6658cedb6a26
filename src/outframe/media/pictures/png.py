"""The chunks of a PNG, which OpenImageIO drops, rounds or makes up."""

import io
import struct
import zlib
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import pairwise, takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from outframe.common.boxes import Box
from outframe.media.pictures.previews import XMP_PREVIEW
from outframe.media.pictures.updates import Disposal, Update

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ASSUMED = (b"sRGB", b"gAMA", b"cHRM", b"cICP", b"oFFs")  # written for a picture that has none
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_COPIED = (*_ASSUMED, *_TEXT, b"iCCP", b"mDCV", b"cLLI", b"pHYs", b"tIME")
_CONTROL = struct.Struct(">4x4I2H2B")
_DISPOSALS: dict[int, Disposal] = {1: "clear", 2: "restore"}
_EMPTY_EXIF = 14  # bytes
_XMP = b"XML:com.adobe.xmp\0"
# Text that cannot be searched for a preview: it is in hex, or compressed XMP.
_OPAQUE = (b"Raw profile type", _XMP + b"\1", _XMP + b"\0x")


class Chunk(NamedTuple):
    kind: bytes
    start: int  # of its length, in the file
    length: int  # of its content

    def read(self, file: BinaryIO) -> bytes:
        """With its length, kind and checksum."""
        file.seek(self.start)
        return file.read(self.length + 12)

    def content(self, file: BinaryIO) -> bytes:
        return self.read(file)[8:-4]


def chunks(file: BinaryIO) -> Iterator[Chunk]:
    """As far as they are whole. None, if it is not a PNG."""
    end, start, kind = file.seek(0, io.SEEK_END), len(_SIGNATURE), b""
    file.seek(0)
    if file.read(start) != _SIGNATURE:
        return
    while kind != b"IEND" and start + 12 <= end:
        file.seek(start)
        length, kind = struct.unpack(">I4s", file.read(8))
        if start + length + 12 <= end:
            yield Chunk(kind, start, length)
        start += length + 12


def is_animated(file: BinaryIO) -> bool:
    return _frame_count(file) > 1


def updates(file: BinaryIO) -> Iterator[Update]:
    """The frames of an APNG. Raises `ValueError` if some are missing."""
    found = list(chunks(file))
    shared = [chunk for chunk in found if chunk.kind in (b"IHDR", b"PLTE", b"tRNS")]
    starts = [index for index, chunk in enumerate(found) if chunk.kind == b"fcTL"]
    if len(starts) != _frame_count(file) or found[-1].kind != b"IEND":
        raise ValueError("frames are missing")
    for start, stop in pairwise([*starts, len(found)]):
        control = found[start].content(file)
        if len(control) != _CONTROL.size:
            raise ValueError("a frame is damaged")
        width, height, x, y, ticks, rate, disposal, blend = _CONTROL.unpack(control)
        data = [chunk for chunk in found[start:stop] if chunk.kind in (b"IDAT", b"fdAT")]
        yield Update(
            Box(x, y, x + width, y + height),
            Fraction(ticks, rate or 100),
            blended=bool(blend),
            disposal=_DISPOSALS.get(disposal, "keep"),
            as_still=partial(_still, control[4:12], shared, data),
        )


def exif_of(file: BinaryIO) -> bytes:
    return next((chunk.content(file) for chunk in chunks(file) if chunk.kind == b"eXIf"), b"")


def retag(path: Path, source: Path | None, exif: bytes | None) -> None:
    """Give a new PNG the tags of the PNG at `source`, or none that were only assumed.

    `exif` replaces its own, unless it is None.
    """
    file = io.BytesIO(path.read_bytes())
    first, *written = _before_pixels(file)
    head, last = first.read(file), [first, *written][-1]
    tags = [
        chunk.read(file)
        for chunk in written
        if chunk.kind not in (_COPIED if source else _ASSUMED)
        and (chunk.kind != b"eXIf" or (exif is None and chunk.length > _EMPTY_EXIF))
    ]
    if source:
        tags += _tags(source, head)
    if exif:
        tags.append(_packed(b"eXIf", exif))
    with path.open("wb") as output:
        output.writelines([_SIGNATURE, head, *tags])
        output.write(file.getbuffer()[last.start + last.length + 12 :])


def _frame_count(file: BinaryIO) -> int:
    controls = (chunk for chunk in _before_pixels(file) if chunk.kind == b"acTL")
    return next((int.from_bytes(chunk.content(file)[:4]) for chunk in controls), 1)


def _still(sides: bytes, shared: list[Chunk], data: list[Chunk], file: BinaryIO) -> bytes:
    head, *palette = shared
    pixels = b"".join(chunk.content(file)[4 * (chunk.kind == b"fdAT") :] for chunk in data)
    parts = [_SIGNATURE, _packed(b"IHDR", sides + head.content(file)[8:])]
    parts += [chunk.read(file) for chunk in palette]
    return b"".join([*parts, _packed(b"IDAT", pixels), _packed(b"IEND", b"")])


def _packed(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def _before_pixels(file: BinaryIO) -> Iterator[Chunk]:
    return takewhile(lambda chunk: chunk.kind != b"IDAT", chunks(file))


def _tags(source: Path, new_head: bytes) -> list[bytes]:
    with source.open("rb") as file:
        wanted = (b"IHDR", *_COPIED)
        head, *tags = (chunk.read(file) for chunk in chunks(file) if chunk.kind in wanted)
    gained_colour = (head[17] ^ new_head[17]) & 2  # a grey profile does not fit it
    return [
        tag
        for tag in tags
        if not tag.startswith(_OPAQUE, 8)
        and not (tag.startswith(_XMP, 8) and XMP_PREVIEW.search(tag))
        and not (tag[4:8] == b"iCCP" and gained_colour)
    ]
