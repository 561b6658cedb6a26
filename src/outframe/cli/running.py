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
    with ending_on_signals() if is_live(source) else nullcontext() as stop:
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
    if filled := report.recalled + report.invented + report.restored:
        recalled, restored = (round(100 * it / filled) for it in (report.recalled, report.restored))
        line += "; the fill is " + f"{restored}% restored, " * bool(report.restored)
        line += f"{recalled}% recalled, {max(100 - recalled - restored, 0)}% invented."
    elif report.found:
        line += "; nothing was filled."
    elif report.found is None:
        line += "; there was nothing to fill."
    else:
        line += "; the picture is unchanged."
    return "\n".join([*_findings(report), " ".join([line, *map(printable, report.notes)])])


def _findings(report: Report) -> list[str]:
    if report.found is None:
        return []
    return list(report.found) or ["Found no overlay to remove. If there is one, add --within."]


@contextmanager
def ending_on_signals() -> Iterator[threading.Event]:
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
