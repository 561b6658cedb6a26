"""The header and rows of a DPX.

OpenImageIO changes fields, reads pixels as a time code where a short header has none, and does not
know that every row begins on a 32-bit word.
"""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array

_FILE_FIELDS = slice(36, 660)  # name, date, creator, project, copyright
_SOURCE_FIELDS, _HEADER_END = 1408, 2048  # source, film and television
_FILE_SIZE, _IMAGE, _DEPTH = 16, 770, 803  # places of fields
_CHANNELS = {6: 1, 50: 3}  # by descriptor: luma, RGB. Rows of four channels need no padding.
_UNDEFINED = 0xFFFFFFFF
_FILLED_A, _FILLED_B = 1, 2  # 12 bits at the top of 16, or at the bottom


class Head(NamedTuple):
    data: bytes
    order: str
    pixels_start: int
    shape: tuple[int, int, int]  # no channels, unless it is luma or RGB with no gaps declared
    bits: int
    packing: int
    file_bytes: int

    @classmethod
    def read(cls, path: Path) -> "Head":
        with path.open("rb") as file:
            data = file.read(_HEADER_END)
        order = "<" if data.startswith(b"XPDS") else ">"
        (start,) = struct.unpack_from(f"{order}I", data, 4)
        fields = struct.unpack_from(f"{order}H2I20xB2xBH6xI", data, _IMAGE)
        elements, width, height, descriptor, bits, packing, gap = fields
        channels = _CHANNELS.get(descriptor, 0) * (elements == 1 and gap in (0, _UNDEFINED))
        return cls(
            data, order, start, (height, width, channels), bits, packing, path.stat().st_size
        )

    @property
    def is_filled_twelve(self) -> bool:
        return self.bits == 12 and self.packing in (_FILLED_A, _FILLED_B) and self.shape[2] > 0

    @property
    def row_bytes(self) -> int:
        """Without padding. Zero unless each sample has bytes of its own."""
        size = 2 if self.is_filled_twelve else {8: 1, 16: 2}.get(self.bits, 0)
        return self.shape[1] * self.shape[2] * size

    @property
    def stride(self) -> int:
        return self.row_bytes + -self.row_bytes % 4

    @property
    def pads_rows(self) -> bool:
        """Whether the program that wrote it, and will likely read the result, does."""
        has_room = self.file_bytes >= self.pixels_start + self.shape[0] * self.stride
        return has_room and b"OpenImageIO" not in self.data[_FILE_FIELDS]


def padded_pixels(path: Path) -> Array | None:
    """The samples as OpenImageIO would give them, if the rows are padded."""
    head = Head.read(path)
    height, stride = head.shape[0], head.stride
    if stride == head.row_bytes or not head.pads_rows:
        return None
    rows = np.fromfile(path, np.uint8, height * stride, offset=head.pixels_start)
    rows = np.ascontiguousarray(rows.reshape(height, stride)[:, : head.row_bytes])
    if head.bits == 8:
        return rows.reshape(head.shape)
    pixels = rows.view(f"{head.order}u2").astype(np.uint16).reshape(head.shape)
    return pixels << 4 if head.is_filled_twelve and head.packing == _FILLED_B else pixels


def mend(path: Path, source: Head | None) -> None:
    """Pad a new file's rows and give it the fields of `source`.

    If `source` has 12 bits in 16, which OpenImageIO cannot write, the new file must have 16.
    """
    new = Head.read(path)
    with path.open("r+b") as file:
        head = bytearray(file.read(new.pixels_start))
        head[_FILE_FIELDS] = (source.data if source else bytes(_HEADER_END))[_FILE_FIELDS]
        if source:
            fields = source.data[_SOURCE_FIELDS : source.pixels_start]
            head[_SOURCE_FIELDS : _SOURCE_FIELDS + len(fields)] = fields
            if source.is_filled_twelve:
                struct.pack_into(f"{new.order}BH", head, _DEPTH, 12, _FILLED_A)
        padding = new.stride - new.row_bytes
        if padding and (source is None or source.pads_rows):
            rows = np.frombuffer(file.read(new.shape[0] * new.row_bytes), np.uint8)
            file.seek(new.pixels_start)
            file.write(np.pad(rows.reshape(new.shape[0], -1), ((0, 0), (0, padding))).data)
            struct.pack_into(f"{new.order}I", head, _FILE_SIZE, file.tell())
        file.seek(0)
        file.write(head)
