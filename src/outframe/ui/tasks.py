"""Work that outlasts a request."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from outframe.common.progress import Done, Stopwatch


class Cancelled(Exception):
    """Unwinds work that is no longer wanted."""


class BackgroundTask(Stopwatch):
    """The `Progress` of work that goes on whether or not a page is watching."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.warnings: list[str] = []
        self.is_cancelled = False
        self._interrupt: Callable[[], None] | None = None
        self._lock = threading.Lock()

    def __call__(self, done: Done, total: int) -> None:
        self.heed()
        super().__call__(done, total)

    def heed(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            if self._interrupt:
                self._interrupt()

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """For a block that may go long without telling of its progress."""
        self._interrupt = interrupt
        try:
            self.heed()
            yield
        finally:
            with self._lock:
                self._interrupt = None
