"""Running the command in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from outframe.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


def outframe(*arguments):
    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ending,
    ):
        main([str(argument) for argument in arguments])
    return Result(ending.value.code, out.getvalue(), err.getvalue())
