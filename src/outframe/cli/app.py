"""The commands, and how a run ends when it is refused or stopped."""

import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from outframe.cli.arguments import Command, DiscreetGroup
from outframe.cli.batch import SETTINGS, batch
from outframe.cli.dataset import dataset
from outframe.cli.demo import demo
from outframe.cli.evaluate import evaluate
from outframe.cli.expand import expand
from outframe.cli.inpaint import inpaint
from outframe.cli.node import NodeCommand, node
from outframe.cli.perceive import perceive
from outframe.cli.precompiling import compiling_on_all_cores
from outframe.cli.train import train
from outframe.cli.ui import ui
from outframe.common.errors import OutframeError
from outframe.common.messages import printable

_COLLECT_EVERY = 20_000  # new objects

app = typer.Typer(
    cls=DiscreetGroup,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_command = partial(app.command, cls=Command, no_args_is_help=True)
_command(no_args_is_help=False)(demo)
_command(no_args_is_help=False)(ui)
_command()(expand)
_command()(inpaint)
_command(context_settings=SETTINGS)(batch)
_command()(perceive)
_command(cls=NodeCommand, no_args_is_help=False)(node)
_command()(train)
_command()(dataset)
_command("eval")(evaluate)


class _Stopped(BaseException):
    """Unwinds the run, so that unfinished output is removed. Its argument is the signal."""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"outframe {version('outframe')}")
        raise typer.Exit


@app.callback()
def _outframe(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Fill in the part of a video that the camera did not see."""
    context.with_resource(compiling_on_all_cores(context.invoked_subcommand))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command, and exit with its status."""
    # PyTorch reads this on import, here and in a batch's workers. Left to spin, its threads slow
    # down severalfold as soon as another program takes a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    for thread in "MAIN", "WORKER":  # OpenCV's would likewise spin while ours want the cores
        os.environ.setdefault(f"OPENCV_THREAD_POOL_ACTIVE_WAIT_{thread}", "0")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # and NumPy's; 2^4 cycles is the least
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report its faults
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if sys.stderr.isatty() else "1")
    gc.set_threshold(_COLLECT_EVERY)  # or importing searches the libraries' objects over and over
    try:
        with _stopping_on_signals():
            app(arguments, prog_name="outframe")
    except OutframeError as error:
        _say(f"Error: {error}", error)
        sys.exit(1)
    except MemoryError as error:
        _say("Error: Out of memory. Close other programs, or use smaller frames.", error)
        sys.exit(1)
    except _Stopped as stop:
        _say("Stopped. No unfinished output was left.", stop.__cause__ or stop)
        sys.exit(128 + stop.args[0])


def _say(message: str, reason: BaseException) -> None:
    """Show how a run ended. A job that can resume says so in a note."""
    typer.echo(
        "\n".join(map(printable, [*message.split("\n"), *getattr(reason, "__notes__", ())])),
        err=True,
    )


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        cleaning_up = bool(received) and sys.exception() is not None
        received.append(number)
        if not cleaning_up:
            raise _Stopped(number)

    numbers = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # nohup
    previous = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    except Exception as error:
        if received:  # Numba wraps what is raised during a compiled call in a SystemError
            raise _Stopped(received[0]) from error
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
