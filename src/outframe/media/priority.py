"""Keeping an encoder from taking over the machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def scheduling_kept() -> Iterator[None]:
    """Undo a change of scheduling policy, in this thread and in those that the block starts.

    Opened as root, as in a container, SVT-AV1 makes them all real-time at the top priority. That
    outlasts the encoder, is inherited, and starves every other program.
    """
    if sys.platform != "linux":
        yield
        return
    policy, priority, earlier = os.sched_getscheduler(0), os.sched_getparam(0), _threads()
    try:
        yield
    finally:
        if os.sched_getscheduler(0) != policy:
            for thread in (0, *_threads() - earlier):
                with suppress(ProcessLookupError):
                    os.sched_setscheduler(thread, policy, priority)


def _threads() -> set[int]:
    return {thread.id for thread in psutil.Process().threads()}
