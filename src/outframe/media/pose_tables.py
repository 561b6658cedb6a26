"""The numbers in a text file of poses, and which column is which."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from outframe.common.arrays import Doubles
from outframe.common.errors import InputError, reading

MAX_POSES = 10_000_000
FORMATS = (
    "8 (TUM: time tx ty tz qx qy qz qw), 12 (KITTI: a 3x4 matrix, row by row) or 16 (4x4), "
    "or name the columns in a heading"
)
_TUM, _KITTI, _SQUARE, _EUROC = 8, 12, 16, 17
_EUROC_COLUMNS = [0, 1, 2, 3, 5, 6, 7, 4]
_LONGEST_LINE = 8192
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*")  # but for a spreadsheet's #NUM! and the like
_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_DECIMAL_COMMA = re.compile(r"\d,\d+\s+[-+\d]")
_UNIT = re.compile(r"\s*(\[.*?\]|\(.*?\))")
_TIME = re.compile(r"t|ts|.*(time|stamp).*|(t_)?(s|secs?|seconds|[mun]s)")
_TIME_UNIT = re.compile(r"(?:time|stamp|\bts?) *[\[(_]([muµn]s)\b")
_PER_SECOND = {"ms": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}


@dataclass(frozen=True)
class Columns:
    """How to read each line.

    Attributes:
        width: The number of cells.
        chosen: The cells of time tx ty tz qx qy qz qw, or of a 3x4 matrix.
        per_second: The ticks of the time, if the heading tells.
        of_body: The heading is EuRoC's, whose poses are not the camera's.
    """

    width: int
    chosen: list[int]
    per_second: float | None = None
    of_body: bool = False


@dataclass(frozen=True)
class PoseTable:
    """The chosen cells of each row, and the line that it is on."""

    path: Path
    columns: Columns
    rows: Doubles
    lines: "array[int]"

    def require(self, good: ArrayLike, fault: str) -> None:
        if not np.all(good):
            raise InputError(f"{self.path}, line {self.lines[int(np.argmin(good))]}: {fault}")


def read_table(path: Path) -> PoseTable:
    with reading(path):
        if path.is_file():
            _count_lines(path)
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            numbered = enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), start=1)
            columns, first = _start(path, numbered)
            values, lines = array("d"), array("L")
            for number, line in chain([first], numbered):
                _check_length(path, number)  # of a pipe, which cannot be counted first
                if cells := _cells(line):
                    values.extend(_row(cells, columns, path, number))
                    lines.append(number)
    table = PoseTable(path, columns, np.reshape(values, (len(lines), -1)), lines)
    for word, is_it in (("nan", np.isnan), ("inf", np.isinf)):
        table.require(~is_it(table.rows).any(axis=1), f"'{word}' is not a number. Remove the line.")
    return table


def _count_lines(path: Path) -> None:
    """Counting takes a small share of the time that parsing would."""
    feeds = returns = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            if b"\0" in block:
                raise InputError(f"{path} is not UTF-8 text. Export the poses as that.")
            feeds += block.count(b"\n")
            returns += 0 if feeds else block.count(b"\r")
            _check_length(path, feeds or returns)


def _check_length(path: Path, lines: int) -> None:
    if lines > MAX_POSES:
        raise InputError(f"{path} has over {MAX_POSES:,} lines. Cut it to the clip.")


def _start(path: Path, numbered: Iterator[tuple[int, str]]) -> tuple[Columns, tuple[int, str]]:
    """Pass over titles and headings, to the first line of numbers."""
    heading = ""
    for number, line in numbered:
        _check_length(path, number)
        cells = _cells(line)
        if 2 * sum(map(_is_number, cells)) > len(cells) > 1:
            where = f"{path}, line {number}"
            if _DECIMAL_COMMA.search(line) and not re.search("[.;]", line):
                raise InputError(f"{where} seems to have commas as decimal marks. Write points.")
            columns = _named(heading, len(cells), path) if heading else _unnamed(cells, line, where)
            return columns, (number, line)
        if len(line) < _LONGEST_LINE and _quaternion(_names(line)):
            heading = line
    raise InputError(
        f"{path} holds no poses in a form that outframe understands. "
        f"Give lines of numbers: {FORMATS}."
    )


def _cells(line: str) -> list[str]:
    if "#" in line:
        line = _COMMENT.sub("", line)
    if ";" in line:  # a spreadsheet's separator where the decimal mark is a comma
        line = line.replace(",", ".").replace(";", ",")
    line = line.replace('"', "")
    if "," not in line:
        return line.split()
    line = line.strip(", \t\n")
    return _SEPARATOR.split(line) if line else []


def _row(cells: list[str], columns: Columns, path: Path, number: int) -> list[float]:
    if len(cells) != columns.width:
        raise InputError(
            f"{path}, line {number} holds {len(cells)} numbers, but the first row has "
            f"{columns.width}. Complete it or remove it, and use a point as the decimal mark."
        )
    try:
        return [float(cells[index]) for index in columns.chosen]
    except ValueError:
        word = next(cells[index] for index in columns.chosen if not _is_number(cells[index]))
        raise InputError(
            f"{path}, line {number}: {word[:40]!r} is not a number. Write numbers like -1.5, "
            "with spaces or commas between them, and start a comment with #."
        ) from None


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _names(heading: str) -> list[str]:
    """In lower case, and without their units."""
    bare = _UNIT.sub("", heading.lower()).replace('"', "").strip("#%,; \t\n")
    return [name.strip() for name in re.split("[,;]" if re.search("[,;]", bare) else r"\s+", bare)]


def _quaternion(names: list[str]) -> list[int]:
    """The columns of qx, qy, qz and qw."""
    if {"q0", "q1", "q2", "q3"} <= set(names):
        return [names.index(f"q{number}") for number in (1, 2, 3, 0)]
    return _vector(names, "xyzw")


def _vector(names: list[str], axes: str) -> list[int]:
    """The first columns whose names differ only in ending in these letters."""
    for stem in (name[:-1] for name in names if name.endswith(axes[-1])):
        if all(stem + axis in names for axis in axes):
            # The last of each, for in "x y z x y z w" the position comes first.
            return [len(names) - 1 - names[::-1].index(stem + axis) for axis in axes]
    return []


def _named(heading: str, width: int, path: Path) -> Columns:
    """The columns that a heading names, as EuRoC's and those of rostopic echo -p."""
    names = _names(heading)
    turn = _quaternion(names)
    position = _vector(["" if index in turn else name for index, name in enumerate(names)], "xyz")
    times = [index for index, name in enumerate(names) if _TIME.fullmatch(name)]
    time = [index for index in times if names[index].endswith("header.stamp")] or times[:1]
    chosen = [*time, *position, *turn]
    if width == _TUM and len(chosen) == _TUM:  # the heading may be a sentence
        chosen = [sorted(chosen).index(index) for index in chosen]
    elif width == _TUM and sorted(turn) == [4, 5, 6, 7]:
        chosen = [0, 1, 2, 3, *turn]
    elif len(names) != width or len(chosen) != _TUM:
        raise InputError(
            f"The heading of {path} is not understood: it has {len(names)} names for {width} "
            "columns. Give each column one, among them time tx ty tz qx qy qz qw."
        )
    of_body = bool(re.match("q.rs.", names[turn[0]]))
    unit = _TIME_UNIT.search(heading.lower())
    per_second = _PER_SECOND[unit[1]] if unit else None
    if heading.startswith("%time,field"):
        per_second = 1e9
    return Columns(width, chosen, per_second, of_body)


def _unnamed(cells: list[str], line: str, where: str) -> Columns:
    width = len(cells)
    like_euroc = "," in line and len(cells[0]) == 19 and cells[0].isdecimal()
    if like_euroc and width == _EUROC:
        return Columns(width, _EUROC_COLUMNS, of_body=True)
    if like_euroc and width == _TUM:
        raise InputError(
            f"{where} could have qw first, as in EuRoC, or last, as in TUM. Add a heading, such "
            "as time,tx,ty,tz,qw,qx,qy,qz."
        )
    if width not in (_TUM, _KITTI, _SQUARE):
        raise InputError(f"{where} holds {width} numbers, which is not understood. Give {FORMATS}.")
    return Columns(width, list(range(min(width, _KITTI))))
