"""What a command shows while it works."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import rich.progress
from rich.console import Console

from outframe.common.messages import hearing_warnings, printable
from outframe.common.progress import Done, Progress, Stopwatch, remarking_on_compiling

_LOG_SECONDS = 10


@contextmanager
def showing_progress(*, quiet: bool = False) -> Iterator[Progress]:
    """Show warnings and progress on standard error: a bar, or in a log a line now and then."""
    console, watch, logged = Console(stderr=True), Stopwatch(), time.monotonic()
    animated = console.is_interactive and not quiet
    bar = rich.progress.Progress(
        rich.progress.BarColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not animated,
    )
    task = bar.add_task(_status(watch), total=None)

    def update(done: Done, total: int) -> None:
        nonlocal logged
        watch(done, total)
        if animated:
            bar.update(task, completed=done, total=total or None, description=_status(watch))
        elif not quiet and time.monotonic() >= logged + _LOG_SECONDS:
            logged = time.monotonic()
            print(_status(watch), file=sys.stderr)

    def warn(text: str) -> None:
        # Looked up each time: the bar replaces sys.stderr, to stay below what is printed.
        print(f"Warning: {printable(text)}", file=sys.stderr)

    # Rich 14.0 prints a blank line on stopping a bar, even a disabled one.
    with (
        hearing_warnings(warn),
        bar if animated else nullcontext(),
        remarking_on_compiling(update) as progress,
    ):
        yield progress


def _status(watch: Stopwatch) -> str:
    stage = watch.stage
    if not watch.done:
        return ", ".join(filter(None, [stage.title, stage.remark]))
    speed = f"{watch.speed:.1f} fps" if stage.counts_frames else f"{watch.speed:.3g}/s"
    if not watch.total:  # live
        return f"{watch.done} frames, {speed}; Ctrl-C ends the run"
    parts = [f"{stage.title} {watch.done}/{watch.total}{' frames' * stage.counts_frames}"]
    if (left := watch.seconds_left) is not None:
        parts += [speed, f"{str(timedelta(seconds=left)).removeprefix('0:')} left"]
    return ", ".join(filter(None, [*parts, stage.remark]))
