"""The tags of a TIFF. OpenImageIO loses GPS and much of EXIF, and takes a cut for the last page."""

import io
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from outframe.media.pictures.previews import XMP_PREVIEW

_PHOTOMETRIC, _SAMPLES, _EXTRA_SAMPLES = 262, 277, 338
_XMP, _PROFILE, _MAKER_NOTE = 700, 34675, 37500
_DESCRIPTION, _ORIENTATION, _DATE = 270, 274, 306
_EXIF, _GPS, _INTEROPERABILITY = 34665, 34853, 40965  # each points to a directory
# Names, resolution, transfer function, date, chromaticities, copyright and IPTC. Other tags can
# hold the untouched picture, as Photoshop's do.
_COPIED = {269, 271, 272, 282, 283, 285, 296, 301, 305, 306, 315, 316, 318, 319, 33432, 33723}
_COPIED |= {_XMP, _PROFILE, _EXIF, _GPS}
_OF_ONE_SIZE = {33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113, 40962, 40963}  # GeoTIFF too
_LONG = 4
# For each type, the bytes in a number and the numbers in a value.
_TYPES = {
    **dict.fromkeys((1, 2, 6, 7), (1, 1)),
    **dict.fromkeys((3, 8), (2, 1)),
    **dict.fromkeys((4, 9, 11, 13), (4, 1)),
    **dict.fromkeys((5, 10), (4, 2)),
    **dict.fromkeys((12, 16, 17, 18), (8, 1)),
}


class Tag(NamedTuple):
    type: int
    values: int  # how many
    data: bytes  # little-endian

    @property
    def number(self) -> int:
        return int.from_bytes(self.data, "little")


class Tiff:
    """An open TIFF or BigTIFF. What points outside the file raises `ValueError`."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._end = file, file.seek(0, io.SEEK_END)
        head = self._read(0, 4)
        self._order = "<" if head[:2] == b"II" else ">"
        is_big = b"+" in head[2:]
        self._count = struct.Struct(self._order + ("Q" if is_big else "H"))
        self._offset = struct.Struct(self._order + ("Q" if is_big else "I"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if is_big else "HHI4s"))

    def pages(self) -> Iterator[int]:
        """Where each page's directory is."""
        link, seen = self._offset.size, {0}
        while (start := self._number(self._offset, link)) not in seen:
            seen.add(start)
            link = start + self._count.size + self._number(self._count, start) * self._entry.size
            yield start

    def tags(self, start: int, wanted: set[int] | None = None) -> dict[int, Tag]:
        count, tags = self._number(self._count, start), {}
        entries = self._read(start + self._count.size, count * self._entry.size)
        for code, kind, values, data in self._entry.iter_unpack(entries):
            if kind in _TYPES and (wanted is None or code in wanted):
                length = values * _TYPES[kind][0] * _TYPES[kind][1]
                if length > len(data):
                    data = self._read(self._offset.unpack(data)[0], length)
                tags[code] = Tag(kind, values, self._swapped(data[:length], kind))
        return tags

    def append(self, tags: dict[int, Tag]) -> int:
        """Add a directory, and give its place."""
        entries = []
        for code, (kind, count, data) in sorted(tags.items()):
            data = self._swapped(data, kind)
            if len(data) > self._offset.size:
                data = self._offset.pack(self._add(data))
            entries.append(self._entry.pack(code, kind, count, data))
        return self._add(self._count.pack(len(tags)) + b"".join(entries) + self._offset.pack(0))

    def begin_with(self, start: int) -> None:
        self._file.seek(self._offset.size)
        self._file.write(self._offset.pack(start))

    def _add(self, data: bytes) -> int:
        start = self._end + self._end % 2
        self._file.seek(start)
        self._end = start + self._file.write(data)
        return start

    def _read(self, start: int, length: int) -> bytes:
        if start + length > self._end:
            raise ValueError("past the end of the file")
        self._file.seek(start)
        return self._file.read(length)

    def _number(self, form: struct.Struct, start: int) -> int:
        return int(form.unpack(self._read(start, form.size))[0])

    def _swapped(self, data: bytes, kind: int) -> bytes:
        size = _TYPES[kind][0]
        return np.frombuffer(data, f"{self._order}u{size}").astype(f"<u{size}").tobytes()


def is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            return bool(list(Tiff(file).pages()))
        except ValueError:
            return False


def say_grey(path: Path, source: Path) -> None:
    """Say what the channels are as `source` does. OpenImageIO takes any three for RGB."""
    with path.open("r+b") as file, source.open("rb") as source_file:
        new, old = Tiff(file), Tiff(source_file)
        meaning = old.tags(next(old.pages()), {_PHOTOMETRIC, _EXTRA_SAMPLES})
        new.begin_with(new.append(new.tags(next(new.pages())) | meaning))


def undate(path: Path) -> None:
    with path.open("r+b") as file:
        tiff = Tiff(file)
        tags = tiff.tags(next(tiff.pages()))
        tags.pop(_DATE, None)
        tiff.begin_with(tiff.append(tags))


def retag(path: Path, source: Path, *, same_size: bool) -> None:
    """Give a new TIFF the descriptive tags of `source`, unless they are broken."""
    with path.open("r+b") as file, source.open("rb") as source_file:
        new = Tiff(file)
        tags = new.tags(next(new.pages()))
        try:
            given = _carry_over(Tiff(source_file), new, _COPIED, same_size)
        except ValueError:
            return
        if (
            _PROFILE in given
            and b"GRAY" in given[_PROFILE].data[16:20]
            and tags[_SAMPLES].number > 2
        ):
            del given[_PROFILE]
        kept = {code: tag for code, tag in tags.items() if code not in _COPIED}
        new.begin_with(new.append(kept | given))


def bare_exif(exif: bytes, *, same_size: bool, oriented: bool) -> bytes:
    """An EXIF block, which is a TIFF, without its thumbnail. Empty if it is broken."""
    wanted = _COPIED | ({_DESCRIPTION, _ORIENTATION} if oriented else {_DESCRIPTION})
    file = io.BytesIO(b"II*\0" + bytes(4))
    new = Tiff(file)
    try:
        tags = _carry_over(Tiff(io.BytesIO(exif)), new, wanted, same_size)
    except ValueError:
        return b""
    new.begin_with(new.append(tags))
    return file.getvalue() if tags else b""


def _carry_over(old: Tiff, new: Tiff, wanted: set[int], same_size: bool) -> dict[int, Tag]:
    """The first page's tags, after copying the directories that they point to."""
    dropped = {_MAKER_NOTE, _INTEROPERABILITY, *(() if same_size else _OF_ONE_SIZE)}
    (first,) = islice(old.pages(), 1)
    tags = old.tags(first, (wanted | _OF_ONE_SIZE) - dropped)
    for code in tags.keys() & {_EXIF, _GPS}:
        inner = old.tags(tags[code].number)
        start = new.append({each: inner[each] for each in inner.keys() - dropped})
        tags[code] = Tag(_LONG, 1, start.to_bytes(4, "little"))
    if _XMP in tags and XMP_PREVIEW.search(tags[_XMP].data):
        del tags[_XMP]
    return tags
