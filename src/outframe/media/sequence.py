"""Reading a folder of frames, one picture, or the pages of one file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Self

from outframe.common.errors import InputError
from outframe.common.parallel import parallel_map
from outframe.media.clip import MAX_FILES, Clip
from outframe.media.frame import Frame
from outframe.media.layout import Layout
from outframe.media.pictures.animation import is_animated
from outframe.media.pictures.header import Header
from outframe.media.pictures.library import PictureFile, open_picture
from outframe.media.staging import name_pattern
from outframe.media.stills import KINDS, SUFFIXES, frame_of, kind_of, read_header, read_still


@dataclass(frozen=True)
class Pictures(Clip):
    """Frames that are each a picture with a header of its own."""

    headers: tuple[Header, ...]

    @classmethod
    def of(cls, path: Path, files: list[Path], headers: list[Header], rate: Fraction) -> Self:
        read_still(files[0], headers[0])  # a header does not show what cannot be decoded
        return cls(
            path=path,
            files=tuple(files),
            size=headers[0].size,
            layout=_widest([header.layout for header in headers]),
            frame_count=len(headers),
            rate=rate,
            pixel_aspect=headers[0].pixel_aspect,
            lossy=any(header.lossy for header in headers),
            headers=tuple(headers),
        )

    @property
    def can_seek(self) -> bool:
        return True

    def frames(self) -> Iterator[Frame]:
        return self.frames_from(0)

    def _frame(self, picture: PictureFile, index: int) -> Frame:
        frame = frame_of(picture, self.headers[index])
        return replace(frame, time=index / self.rate, duration=1 / self.rate)


class Sequence(Pictures):
    """Files in the order of their numbers."""

    def frames_from(self, start: int) -> Iterator[Frame]:
        indices = range(start, self.frame_count)
        yield from map(self._read, indices[:1])  # many callers want only this one
        yield from parallel_map(self._read, indices[1:])

    def _read(self, index: int) -> Frame:
        with open_picture(self.files[index]) as picture:
            return self._frame(picture, index)


class Pages(Pictures):
    """The pages of one TIFF."""

    def frames_from(self, start: int) -> Iterator[Frame]:
        with open_picture(self.files[0]) as picture:
            yield from (self._frame(picture, index) for index in range(start, self.frame_count))


def open_pictures(path: Path, rate: Fraction) -> Pictures:
    """Check the header of every picture, decoding only the first."""
    files = _pictures_in(path) if path.is_dir() else [path]
    first = read_header(files[0])
    if first.pages and len(files) == 1:
        pages = [replace(first, channels=first.channels._replace(subimage=n)) for n in first.pages]
        return Pages.of(path, files, pages, rate)
    headers, distinct = [], {first: first}
    for file in files:
        header = read_header(file)
        _check_like(first, files[0], header, file)
        headers.append(distinct.setdefault(header, header))
    return Sequence.of(path, files, headers, rate)


def frame_order(stem: str) -> list[str | Decimal]:
    """A key that puts 2 before 10, and the time 7.25 before 7.5."""
    if re.fullmatch(r"\d+\.\d+", stem):
        return ["", Decimal(stem), ""]
    parts = re.split(r"(\d+)", stem.lower())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]


def _pictures_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in SUFFIXES and not file.name.startswith(".") and not file.is_dir()
    ]
    if not files:
        raise InputError(
            f"{folder} holds no pictures. Give the folder that holds the frames themselves, "
            f"as {', '.join(KINDS)} files."
        )
    if len(files) > MAX_FILES:
        raise InputError(
            f"{folder} holds {len(files)} pictures, past the limit of {MAX_FILES}. Split it."
        )
    files.sort(key=lambda file: (frame_order(file.stem), file.name))
    series = {(name_pattern(file), kind_of(file)): file for file in files}
    if len(series) > 1:
        counts = Counter((name_pattern(file), kind_of(file)) for file in files)
        usual, other = (series[key].name for key, _ in counts.most_common(2))
        raise InputError(
            f"{folder} holds pictures that are named differently, such as {usual} and {other}, "
            "so their order is not clear. Keep one numbered sequence in a folder."
        )
    return files


def _check_like(first: Header, first_file: Path, header: Header, file: Path) -> None:
    """Refuse a picture that cannot follow `first` in one clip."""
    if header.pages or is_animated(file):
        raise InputError(
            f"{file} holds several pictures, so it is a clip in itself. "
            "Give that file alone, or move it out of the folder."
        )
    if header.size != first.size:
        raise InputError(
            "{} is {}x{} but {} is {}x{}. Give every frame the same size.".format(
                file, *header.size, first_file.name, *first.size
            )
        )
    if _depth(header.layout) != _depth(first.layout):
        raise InputError(
            f"{file} has {_depth(header.layout)} a sample but {first_file.name} has "
            f"{_depth(first.layout)}. Export every frame at one depth."
        )


def _depth(layout: Layout) -> str:
    return f"{layout.bits} bits{' of floating point' * layout.floating}"


def _widest(layouts: list[Layout]) -> Layout:
    """PNG optimisers drop colour or alpha from the frames that do not use them."""
    colour = next((layout for layout in layouts if layout.model == "rgb"), layouts[0])
    return replace(colour, alpha=any(layout.alpha for layout in layouts))
