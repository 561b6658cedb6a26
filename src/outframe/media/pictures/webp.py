"""The chunks of an animated WebP."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import BinaryIO

from outframe.common.boxes import Box
from outframe.media.pictures.updates import Update

_ANIMATED, _HAS_ALPHA = 0x02, 0x10  # in the file's flags
_DISPOSED, _NOT_BLENDED = 0x01, 0x02  # in a frame's
_FRAME_HEAD = 16  # bytes


def is_animated(file: BinaryIO) -> bool:
    file.seek(0)
    head = file.read(21)
    return head[8:16] == b"WEBPVP8X" and bool(head[-1] & _ANIMATED)


def updates(file: BinaryIO) -> Iterator[Update]:
    """Raises `ValueError` if the file is cut short."""
    file.seek(4)
    start, end = 12, 8 + int.from_bytes(file.read(4), "little")
    while start < end:
        file.seek(start)
        kind, length = file.read(4), int.from_bytes(file.read(4), "little")
        if len(kind) < 4:
            raise ValueError("past the end of the file")
        if kind == b"ANMF":
            *head, flags = file.read(_FRAME_HEAD)
            x, y, width, height, milliseconds = (
                int.from_bytes(head[place : place + 3], "little") for place in range(0, 15, 3)
            )
            yield Update(
                Box(2 * x, 2 * y, 2 * x + width + 1, 2 * y + height + 1),
                Fraction(milliseconds, 1000),
                blended=not flags & _NOT_BLENDED,
                disposal="clear" if flags & _DISPOSED else "keep",
                as_still=partial(_still, start + 8, length),
            )
        start += 8 + length + length % 2


def _still(start: int, length: int, file: BinaryIO) -> bytes:
    file.seek(start)
    frame = file.read(length)
    body = b"WEBPVP8X" + struct.pack("<2I", 10, _HAS_ALPHA) + frame[6:12] + frame[_FRAME_HEAD:]
    return b"RIFF" + struct.pack("<I", len(body)) + body
