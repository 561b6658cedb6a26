"""Progress through the long stages of training, or of deriving a data set."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_LOG_SECONDS = 10


class Stages:
    """A bar on a terminal, and in a log a line now and then."""

    def __init__(self, bar: Progress, *, logs: bool) -> None:
        self._bar, self._logs, self._task = bar, logs, bar.add_task("", total=None)
        self._stage, self._first, self._began, self._logged = "", 0, 0.0, time.monotonic()

    def __call__(self, stage: str, done: int, total: int, remark: str = "") -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._first, self._began = stage, done, now
        parts = [f"{stage} {done}/{total}"]
        if done > self._first and now > self._began:
            speed = (done - self._first) / (now - self._began)
            parts += [f"{speed:.3g}/s", f"{timedelta(seconds=round((total - done) / speed))} left"]
        line = ", ".join(filter(None, [*parts, remark]))
        self._bar.update(self._task, completed=done, total=total, description=line)
        if self._logs and now >= self._logged + _LOG_SECONDS:
            self._logged = now
            print(line, file=sys.stderr)


@contextmanager
def showing_stages(*, quiet: bool) -> Iterator[Stages]:
    console = Console(stderr=True)
    animated = console.is_interactive and not quiet
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not animated) as bar:
        yield Stages(bar, logs=not (animated or quiet))
