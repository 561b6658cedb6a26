"""Workers on this machine. Each is a process, so that a crash costs only its own step.

The pools of the standard library, loky and Pebble cannot choose a step's worker, leave their
workers running when the batch is killed, and leak semaphores then.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Protocol

import cv2
import psutil

from outframe.batch.steps import Answer, Step, take


class Pool(Protocol):
    def has_room(self, step: Step, running: Collection[Step]) -> bool:
        """Whether `step` may start beside those that are running."""

    def submit(self, step: Step, demand: int) -> Future[Answer]:
        """Start a step. `demand` counts all that could run now. A crash is an answer too."""

    def close(self) -> None:
        """Stop what still runs."""


class LocalPool:
    def __init__(self, workers: int | None) -> None:
        self._cores, self._memory = cv2.getNumberOfCPUs(), _free_memory()
        self._most, self._chosen = workers or self._cores, workers is not None
        self._threads = ThreadPoolExecutor(self._most, thread_name_prefix="outframe-batch")
        self._workers: list[_Worker] = []

    def has_room(self, step: Step, running: Collection[Step]) -> bool:
        steps = [step, *running]
        if self._chosen or not running:
            return len(steps) <= self._most
        # A network takes all cores, or the GPU, by itself.
        fits = sum(each.plan.memory for each in steps) <= self._memory
        return len(steps) <= self._most and fits and not any(each.runs_network for each in steps)

    def submit(self, step: Step, demand: int) -> Future[Answer]:
        sharing = min(demand, self._most)
        if not self._chosen:
            sharing = 1 if step.runs_network else min(sharing, self._memory // step.plan.memory)
        self._workers = [each for each in self._workers if each.busy or each.process.is_alive()]
        idle = [each for each in self._workers if not each.busy]
        # One that has the job open already need not read its file through again.
        worker = max(idle, key=lambda each: each.ticket == step.ticket, default=None)
        if worker is None:
            self._workers.append(worker := _Worker())
        worker.busy, worker.ticket = True, step.ticket
        return self._threads.submit(worker.ask, step, max(1, self._cores // max(1, sharing)))

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()
        for worker in self._workers:
            worker.process.join()


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit threads and locks
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        self.busy, self.ticket = False, ""

    def stop(self) -> None:
        if self.busy:
            self.process.kill()
        else:
            self._pipe.close()  # it then tidies up and leaves

    def ask(self, step: Step, threads: int) -> Answer:
        try:
            self._pipe.send((step, threads))
            answer: Answer = self._pipe.recv()
            return answer
        except (EOFError, OSError):
            self.process.join()
            code = self.process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            return Answer(error=cause, crashed=True)
        finally:
            self.busy = False


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the batch ends its workers itself...
    threading.Thread(target=_follow_parent, daemon=True).start()  # ...unless it is killed
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(take(*pipe.recv()))


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _free_memory() -> int:
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container's limit, if there is one
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free
