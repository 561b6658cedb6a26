"""What a command shows while it works, and when it is done."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task
from rich.text import Text

from outframe import jobs
from outframe.common.messages import hearing_warnings, printable

_LOG_SECONDS = 10


class _Status(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(_status(task))


@contextmanager
def showing_progress(*, quiet: bool = False, first_pass: str = "") -> Iterator[jobs.Progress]:
    """Show warnings and progress on standard error: a bar, or in a log a line now and then.

    `first_pass` names the work until the count is first complete.
    """
    console = Console(stderr=True)
    animated = console.is_interactive and not quiet
    bar = Progress(BarColumn(), _Status(), console=console, transient=True, disable=not animated)
    identity = bar.add_task(first_pass, total=None)
    (task,) = bar.tasks
    logged = 0.0

    def update(done: int, total: int) -> None:
        nonlocal logged
        if task.total is None or done < task.completed:  # resumed, or a second pass
            bar.reset(identity, total=total, completed=done, first=done)
            logged = 0.0
        bar.update(identity, completed=done, total=total, description="" if done == total else None)
        if not (animated or quiet) and (task.elapsed or 0) >= logged + _LOG_SECONDS:
            logged = task.elapsed or 0
            print(_status(task), file=sys.stderr)

    with showing_warnings(), bar:
        yield update


def showing_warnings() -> AbstractContextManager[None]:
    # Looked up each time: the progress bar replaces sys.stderr, to stay below what is printed.
    return hearing_warnings(lambda text: print(f"Warning: {printable(text)}", file=sys.stderr))


def summary(report: jobs.Report) -> str:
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


def _status(task: Task) -> str:
    if task.total is None or not task.completed:
        return task.description or "Starting (the first run compiles the engine)"
    if not (fresh := task.completed - task.fields["first"]):
        return f"Resuming at {task.completed:.0f}/{task.total:.0f} frames"
    # The mean since the start: frames come a window at a time, which misleads a recent speed.
    speed = fresh / max(task.elapsed or 0, 1e-3)
    if not task.total:  # live
        return f"{task.completed:.0f} frames, {speed:.1f} fps; Ctrl-C ends the run"
    minutes, seconds = divmod(round(max(task.total - task.completed, 0) / speed), 60)
    count = f"{task.description} {task.completed:.0f}/{task.total:.0f} frames".lstrip()
    return f"{count}, {speed:.1f} fps, {minutes}:{seconds:02} left"
