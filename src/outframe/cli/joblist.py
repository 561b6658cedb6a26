"""Jobs from command lines and from job lists, through the options that the commands define."""

import os
import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import typer

from outframe.batch.schedule import refuse
from outframe.batch.table import Row, read_rows
from outframe.cli.expand import expand
from outframe.cli.inpaint import inpaint
from outframe.common.errors import InputError, OutframeError
from outframe.jobs import Job
from outframe.media.live import is_live

_COMMANDS: dict[str, Callable[..., object]] = {"inpaint": inpaint, "expand": expand}
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
_NAMES = ("OUTPUT", "PATH", "FILE", "DIR", "PICTURE", "NAME", "FILE|TOPIC")  # are never numbers


def job_of(command: str, source: str, arguments: Sequence[str]) -> Job:
    """The job that `outframe COMMAND ARGUMENTS SOURCE` would run."""
    if is_live(source):
        raise InputError(f"{source} is a live source. A batch takes files.")
    parser = _parser(command)
    with parser.make_context(f"outframe {command}", [*arguments, "--", source]) as context:
        job: Job = parser.invoke(context).job
    return job


def read_jobs(
    path: Path | str, command: str | None = None, arguments: Sequence[str] = ()
) -> list[Job]:
    """The jobs of a job list. `command` serves rows without one, and `arguments` every row."""
    path, jobs, faults = Path(path), [], []
    for row in read_rows(path):
        try:
            jobs.append(_job_in(row, command, arguments).within(path.parent))
            jobs[-1].checked()
        except OutframeError as error:
            faults.append(f"{path}, line {row.line}: {error}")
        except typer.TyperException as error:
            faults.append(f"{path}, line {row.line}: {error.format_message()}")
    refuse(faults)
    if not jobs:
        raise InputError(f"{path} has no jobs. Add a row for each, below the header.")
    return jobs


@cache
def _parser(command: str) -> Any:
    if command not in _COMMANDS:
        raise InputError(f"{command!r} is not a command. Give {' or '.join(_COMMANDS)}.")
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(_COMMANDS[command])
    return typer.main.get_command(app)


def _job_in(row: Row, default: str | None, arguments: Sequence[str]) -> Job:
    cells = {"command": [default] if default else []} | row.cells
    command, source = (_one(name, cells.pop(name, [])) for name in ("command", "input"))
    _one("output", cells.get("output", []))
    options = {
        name[2:]: option
        for option in _parser(command.lower()).params
        for name in option.opts
        if name.startswith("--")
    }
    words = list(arguments)
    for name, values in cells.items():
        if name not in options:
            near = [f"Do you mean {it}? " for it in get_close_matches(name, options, 1)]
            raise InputError(
                f"{command} has no option {name}. {''.join(near)}Leave the cell empty, or begin "
                "the name of a column of your own with #."
            )
        words += map(_as_typed, _words(name, options[name], values))
    return job_of(command.lower(), _as_typed(source), words)


def _as_typed(text: str) -> str:
    """As a UTF-8 terminal would pass it, so that it names the same file in any locale."""
    return os.fsdecode(text.encode())


def _words(name: str, option: Any, values: list[str]) -> list[str]:
    """A column's cells as a command line would have them."""
    if option.multiple:
        return [
            f"--{name}={it.strip()}" for cell in values for it in cell.split("\n") if it.strip()
        ]
    value = _one(name, values)
    if option.is_flag:
        if value.lower() not in _YES + _NO:
            raise InputError(f"{name} is {value!r}. Write yes or no.")
        return [f"--{name}"] if value.lower() in _YES else list(option.secondary_opts)
    # Spreadsheets write 3 as 3.00 or 3,00, and 29.97 as 29,97. 1,000 is left, to be refused.
    if option.metavar not in _NAMES and (
        number := re.fullmatch(r"(\d+)[.,](?!000$)(\d+)(\s*%)?", value)
    ):
        value = f"{number[1]}.{number[2]}".rstrip("0").rstrip(".") + "%" * bool(number[3])
    return [f"--{name}={value}"]


def _one(name: str, values: list[str]) -> str:
    if len(values) != 1:
        fault = f"There are {len(values)} values of {name}" if values else f"There is no {name}"
        raise InputError(f"{fault}. Give one, in a column named {name}.")
    return values[0]
