"""How work tells of its progress, and the speed that follows from it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Stage(NamedTuple):
    """A stretch of work with a count of its own."""

    title: str
    counts_frames: bool = True
    remark: str = ""  # news that may change within the stage, such as a loss

    def report(self, progress: "Progress | None", count: int, total: int) -> None:
        if progress:
            done = Done(count)
            done.stage = self
            progress(done, total)


class Done(int):
    """A count, which also tells the `stage` that it belongs to."""

    stage: Stage


# Called with how much is done, of how much; a total of 0 has no end. It may raise, to stop.
Progress = Callable[[Done, int], object]

STARTING, SELECTING, FILLING = Stage("Starting"), Stage("Selecting"), Stage("Filling")
COMPILING = "compiling the engine, which later runs need not do"

_on_compiling: list[Callable[[], None]] = []


def announce_compiling() -> None:
    for listener in tuple(_on_compiling):
        listener()


@contextmanager
def on_compiling(listener: Callable[[], None]) -> Iterator[None]:
    """Call this before each kernel that the process compiles, on the thread that does so."""
    _on_compiling.append(listener)
    try:
        yield
    finally:
        _on_compiling.remove(listener)


@contextmanager
def remarking_on_compiling(progress: Progress) -> Iterator[Progress]:
    """Repeat the latest count with a remark, on any thread, as this process compiles a kernel."""
    latest, lock = (STARTING, 0, 0), threading.Lock()

    def relay(done: Done, total: int) -> None:
        nonlocal latest
        with lock:
            latest = done.stage, done, total
            progress(done, total)

    def remark() -> None:
        with lock:
            stage, done, total = latest
            stage._replace(remark=COMPILING).report(progress, done, total)

    with on_compiling(remark):
        yield relay


class Stopwatch:
    """A `Progress` that keeps the latest count, and times its stage."""

    def __init__(self) -> None:
        self.stage = STARTING
        self.first = self.done = self.total = 0  # a resumed stage's first count is not 0
        self._began = self._latest = time.monotonic()

    def __call__(self, done: Done, total: int) -> None:
        self._latest = time.monotonic()
        if done.stage.title != self.stage.title:
            self.first, self._began = done, self._latest
        self.stage, self.done, self.total = done.stage, done, total

    @property
    def speed(self) -> float:
        """The stage's mean, a second: frames come a window at a time, so a recent one misleads."""
        return (self.done - self.first) / max(self._latest - self._began, 1e-3)

    @property
    def seconds_left(self) -> int | None:
        return round(max(self.total - self.done, 0) / self.speed) if self.speed > 0 else None
