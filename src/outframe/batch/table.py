"""Reading a job list: a table of text, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from outframe.common.errors import InputError, reading, refuse_address
from outframe.media.masks import MAX_BOXES

FORMAT_VERSION = 1
MAX_BYTES = 50_000_000
_SEPARATORS = ",;\t|"
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks")
_TITLE_ROWS = 20  # the most that are searched for the header


class Row(NamedTuple):
    line: int
    cells: dict[str, list[str]]  # by column, whose name may repeat; none is empty


def read_rows(path: Path) -> list[Row]:
    """The rows below the header, without empty ones and comments."""
    with reading(path), path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # a pipe has no size to ask for
    if len(data) > MAX_BYTES:
        raise InputError(
            f"{path} is too large for a job list, past {MAX_BYTES // 10**6} MB. "
            "Give a CSV file, or the folder that holds the videos."
        )
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(
            f'{path} is not text in UTF-8. Save the job list as "CSV UTF-8", '
            "or give the folder that holds the videos."
        ) from error
    usual = csv.field_size_limit(MAX_BYTES)  # by default, less than a cell of MAX_BOXES boxes
    try:
        return list(_rows(path, text))
    finally:
        csv.field_size_limit(usual)


def _rows(path: Path, text: str) -> Iterator[Row]:
    separator, header_line, header = _header(path, text)
    lines = text.split("\n")[header_line:]
    reader = csv.reader(
        io.StringIO("\n".join(lines)), delimiter=separator, strict=True, skipinitialspace=True
    )
    line = header_line + 1
    try:
        for row in reader:
            values = [value.strip() for value in row]
            if any(values) and not re.match(r"#(\s|$)", values[0]) and _names(row) != header:
                yield Row(line, _cells(f"{path}, line {line}", header, values))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Check its quotation marks, or save it again."
        ) from error


def _header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The separator, and the line and names of the first row that has an input and an output."""
    for number, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], start=1):
        for separator in _SEPARATORS:
            row = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            if {"input", "output"} <= set(names := _names(row)):
                return separator, number, names
    raise InputError(
        f"{path} has no header. Name the columns in its first row, as in: command,input,output,box"
    )


def _names(row: list[str]) -> list[str]:
    """ "Max age", "max_age" and "--max-age" are one column."""
    return [re.sub(r"[\s_-]+", "-", name.strip().lower()).strip("-") for name in row]


def _cells(place: str, header: list[str], values: list[str]) -> dict[str, list[str]]:
    cells: dict[str, list[str]] = {}
    for index, value in enumerate(values):
        name = header[index] if index < len(header) else ""
        if "\0" in value:
            raise InputError(f"{place} holds a null character. Type that cell again.")
        if name in _REMARKS or name.startswith("#"):
            continue
        refuse_address(value, place)
        if value and not name:
            raise InputError(
                f"{place}: {value!r} is in a column without a name. Name the column, or put "
                'quotation marks around a cell that holds commas, as in "40,20,200,60".'
            )
        if value:
            cells.setdefault(name, []).append(value)
    for name, texts in cells.items():
        if sum(text.count("\n") + 1 for text in texts) > MAX_BOXES:
            raise InputError(
                f"{place} has more than {MAX_BOXES} values of {name}. Draw them in a mask video."
            )
    for version in cells.pop("version", ()):
        if not re.fullmatch(rf"{FORMAT_VERSION}([.,]0*)?", version):
            raise InputError(
                f"{place} has format version {version}, but this outframe reads version "
                f"{FORMAT_VERSION}. Upgrade outframe, or rename the column if it is your own."
            )
    return cells
