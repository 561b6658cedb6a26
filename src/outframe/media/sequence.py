"""Reading a folder of frames, or one picture."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from outframe.errors import InputError
from outframe.media.clip import MAX_FILES, Clip, check_size
from outframe.media.frame import Frame
from outframe.media.layout import Layout
from outframe.media.staging import name_pattern
from outframe.media.stills import SUFFIXES, Header, kind_of, read_header, read_still


@dataclass(frozen=True)
class Sequence(Clip):
    """Pictures in the order of their numbers."""

    headers: tuple[Header, ...]

    @classmethod
    def open(cls, path: Path, rate: Fraction) -> "Sequence":
        """Check the header of every picture, decoding only one of each pixel format."""
        files = _pictures_in(path) if path.is_dir() else [path]
        headers = [read_header(files[0])]
        check_size(files[0], headers[0].size)
        samples = {headers[0]: read_still(files[0], headers[0])}
        first = samples[headers[0]]
        for file in files[1:]:
            header = read_header(file)
            if sorted(header.size) != sorted(first.size):
                raise _other_size(file, header.size, files[0], first.size)
            if header not in samples:
                samples[header] = _like(first, files[0], read_still(file, header), file)
            headers.append(header)
        return cls(
            path=path,
            files=tuple(files),
            size=first.size,
            layout=_widest([sample.layout for sample in samples.values()]),
            frame_count=len(files),
            rate=rate,
            pixel_aspect=Fraction(1),
            lossy=kind_of(files[0]) in (".jpg", ".webp"),
            headers=tuple(headers),
        )

    @property
    def can_seek(self) -> bool:
        return True

    def frames(self) -> Iterator[Frame]:
        return self.frames_from(0)

    def frames_from(self, start: int) -> Iterator[Frame]:
        for index in range(start, self.frame_count):
            file = self.files[index]
            frame = read_still(file, self.headers[index])
            if frame.size != self.size:
                raise _other_size(file, frame.size, self.files[0], self.size)
            yield replace(frame, time=index / self.rate, duration=1 / self.rate)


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
            f"as {', '.join(SUFFIXES)} files."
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


def _like(first: Frame, first_file: Path, frame: Frame, file: Path) -> Frame:
    """`frame`, unless it cannot follow `first` in one clip."""
    if frame.size != first.size:
        raise _other_size(file, frame.size, first_file, first.size)
    if frame.layout.sample_type != first.layout.sample_type:
        raise InputError(
            f"{file} has {frame.layout.bits} bits a sample but {first_file.name} has "
            f"{first.layout.bits}. Export every frame at one depth."
        )
    return frame


def _widest(layouts: list[Layout]) -> Layout:
    """PNG optimisers drop colour or alpha from the frames that do not use them."""
    colour = next((layout for layout in layouts if layout.model == "rgb"), layouts[0])
    return replace(colour, alpha=any(layout.alpha for layout in layouts))


def _other_size(
    file: Path, size: tuple[int, int], first: Path, first_size: tuple[int, int]
) -> InputError:
    return InputError(
        "{} is {}x{} but {} is {}x{}. Give every frame the same size.".format(
            file, *size, first.name, *first_size
        )
    )
