"""Work that outlasts a request, and how its faults are put into words."""

import os
import re
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from outframe.common.errors import OutframeError


class Cancelled(Exception):
    """Raised by a cancelled task's `progress`, to unwind its job."""


class BackgroundTask:
    """Runs `work(task)` on a thread, which goes on whether or not a page is watching.

    `stages` are titles. The next begins when the count of frames starts again.
    """

    def __init__(self, stages: Sequence[str], work: Callable[["BackgroundTask"], None]) -> None:
        self.title, *self._later = stages
        self.cancelled = False
        self.done = self.total = 0
        self._since = self._latest = time.monotonic()
        self.thread = threading.Thread(target=work, args=(self,), name="outframe-task")

    def progress(self, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        if done < self.done:
            self._since = self._latest
            self.title = self._later.pop(0) if self._later else self.title
        self.done, self.total, self._latest = done, total, time.monotonic()

    @property
    def seconds_silent(self) -> float:
        return time.monotonic() - self._latest

    @property
    def seconds_left(self) -> float | None:
        """By the mean speed of this stage, since frames come a window at a time."""
        if not self.done:
            return None
        return (self._latest - self._since) * (self.total - self.done) / self.done


def sentence(fault: Exception | str, root: Path) -> str:
    """What to tell the user, who knows the files under `root` by their names alone."""
    if isinstance(fault, MemoryError):
        return "Out of memory. Close other programs, or use smaller frames."
    if not isinstance(fault, str | OutframeError | typer.BadParameter):
        traceback.print_exception(fault)
        return "Something went wrong inside outframe. The terminal that runs it has the details."
    separator = re.escape(os.sep)
    return re.sub(rf"{re.escape(str(root))}{separator}\w+{separator}", "", str(fault))
