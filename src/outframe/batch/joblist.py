"""Jobs from a command's options, and from a job list, whose columns are those options."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from outframe.batch.schedule import refuse
from outframe.batch.table import Row, read_rows
from outframe.common.errors import InputError, OutframeError
from outframe.jobs.job import Job, check_command
from outframe.jobs.live import check_not_streamed
from outframe.media.live import is_live
from outframe.options import AnyWidening, Options, Removal, Widening
from outframe.options.base import Option, Role

_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


def record_of(command: str) -> type[Options]:
    check_command(command)
    return Removal if command == "inpaint" else AnyWidening


def job_of(command: str, source: str, output: str, options: dict[str, Any]) -> Job:
    """The job that the command would run, given these of its options."""
    if is_live(source):
        raise InputError(f"{source} is a live source. A batch takes files.")
    if command == "inpaint":
        return Job("inpaint", source, output, Removal.defaults() | options)
    check_not_streamed(source, output)
    return Job("expand", source, output, Widening.defaults() | Widening.among(options))


def read_jobs(path: Path | str, command: str | None = None, **options: Any) -> list[Job]:
    """The jobs of a job list. `command` and `options` serve the rows that have none."""
    path, jobs, faults = Path(path), [], []
    for row in read_rows(path):
        try:
            jobs.append(_job_in(row, command, options).within(path.parent))
            jobs[-1].checked()
        except OutframeError as error:
            faults.append(f"{path}, line {row.line}: {error}")
    refuse(faults)
    if not jobs:
        raise InputError(f"{path} has no jobs. Add a row for each, below the header.")
    return jobs


def _job_in(row: Row, default: str | None, shared: dict[str, Any]) -> Job:
    cells = {"command": [default] if default else []} | row.cells
    command, source, output = (_one(it, cells.pop(it, [])) for it in ("command", "input", "output"))
    cells.pop("quiet", None)  # a batch shows its own progress, not each job's
    declared = record_of(command.lower()).declared()
    keywords = {option.name: keyword for keyword, option in declared.items()}
    options = dict(shared)
    for name, values in cells.items():
        if name not in keywords:
            near = [f"Do you mean {it}? " for it in get_close_matches(name, keywords, 1)]
            raise InputError(
                f"{command} has no option {name}. {''.join(near)}Leave the cell empty, or begin "
                "the name of a column of your own with #."
            )
        option = declared[keywords[name]]
        if (given := _given(option, values)) is not None:
            try:
                options[keywords[name]] = option.read(given)
            except InputError as error:
                raise InputError(f"Invalid value for {name}: {error}") from None
    return job_of(command.lower(), source, output, options)


def _given(option: Option, values: list[str]) -> list[str] | str | bool | None:
    """A column's cells as a command line would give them."""
    if option.repeatable:
        return [_as_typed(it.strip()) for cell in values for it in cell.split("\n") if it.strip()]
    value = _one(option.name, values)
    if not option.metavar:
        if value.lower() not in _YES + _NO:
            raise InputError(f"{option.name} is {value!r}. Write yes or no.")
        return True if value.lower() in _YES else False if "/" in option.flag else None
    # Spreadsheets write 3 as 3.00 or 3,00, and 29.97 as 29,97. 1,000 is left, to be refused.
    is_name = option.role is not Role.SETTING or option.metavar == "NAME"
    if not is_name and (number := re.fullmatch(r"(\d+)[.,](?!000$)(\d+)(\s*%)?", value)):
        return f"{number[1]}.{number[2]}".rstrip("0").rstrip(".") + "%" * bool(number[3])
    return value


def _one(name: str, values: list[str]) -> str:
    if len(values) != 1:
        fault = f"There are {len(values)} values of {name}" if values else f"There is no {name}"
        raise InputError(f"{fault}. Give one, in a column named {name}.")
    return _as_typed(values[0])


def _as_typed(text: str) -> str:
    """As a UTF-8 terminal would pass it, so that it names the same file in any locale."""
    return os.fsdecode(text.encode())
