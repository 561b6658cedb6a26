"""Work that outlasts a request, and how its faults are put into words."""

import os
import re
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

from outframe.common.errors import OutframeError
from outframe.common.progress import Done, Stopwatch


class Cancelled(Exception):
    """Raised when a cancelled task is told of progress, to unwind its job."""


class BackgroundTask(Stopwatch):
    """Runs `work(task)` on a thread, which goes on whether or not a page is watching.

    The task is the work's `Progress`.
    """

    def __init__(self, work: Callable[["BackgroundTask"], None]) -> None:
        super().__init__()
        self.cancelled = False
        self.thread = threading.Thread(target=work, args=(self,), name="outframe-task")

    def __call__(self, done: Done, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        super().__call__(done, total)


def sentence(fault: Exception | str, root: Path) -> str:
    """What to tell the user, who knows the files under `root` by their names alone."""
    if isinstance(fault, MemoryError):
        return "Out of memory. Close other programs, or use smaller frames."
    if not isinstance(fault, str | OutframeError):
        traceback.print_exception(fault)
        return "Something went wrong inside outframe. The terminal that runs it has the details."
    separator = re.escape(os.sep)
    return re.sub(rf"{re.escape(str(root))}{separator}\w+{separator}", "", str(fault))
