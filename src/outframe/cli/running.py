"""Running a job from the command line, and saying what it wrote."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import typer

from outframe.cli.progress import showing_progress
from outframe.common.messages import printable
from outframe.jobs import Report
from outframe.media.live import is_live, is_stream

_Job = Callable[..., Report]


def run_job(
    job: _Job, source: Path | str, output: Path | str, keywords: dict[str, Any], *, quiet: bool
) -> None:
    with showing_progress(quiet=quiet) as progress:
        report = job(source, output, progress=progress, **keywords)
    if not quiet:
        typer.echo(_summary(report), err=is_stream(str(output)))  # which may be standard output


def run_on_any_source(
    job: _Job, source: str, output: str, keywords: dict[str, Any], *, quiet: bool
) -> None:
    with _ending_on_signals() if is_live(source) else nullcontext() as stop:
        run_job(job, source, output, keywords | {"stop": stop}, quiet=quiet)


def _summary(report: Report) -> str:
    width, height = report.size
    name, speed = printable(str(report.output)), (report.frames - report.resumed) / report.seconds
    line = (
        f"Wrote {name}: {report.frames} frame{'s' * (report.frames != 1)} of "
        f"{width}x{height} in {report.seconds:.1f} s ({speed:.1f} fps)"
    )
    if report.resumed:
        line += f", {report.resumed} of them kept from an earlier run"
    if report.dropped is not None:
        line += f", with {report.dropped} dropped"
    filled = report.recalled + report.invented
    if filled:
        share = round(100 * report.recalled / filled)
        line += f"; the fill is {share}% recalled, {100 - share}% invented."
    else:
        line += "; there was nothing to fill."
    return " ".join([line, *map(printable, report.notes)])


@contextmanager
def _ending_on_signals() -> Iterator[threading.Event]:
    """Make a first Ctrl-C the regular end of a run. A second kills it, should its sink hang."""
    stop = threading.Event()

    def end(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    names = ("SIGINT", "SIGTERM", "SIGHUP")
    heeded = [n for n in signal.Signals if n.name in names and callable(signal.getsignal(n))]
    previous = {number: signal.signal(number, end) for number in heeded}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
