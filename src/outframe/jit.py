"""Compiling hot loops, and spreading them over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any, ParamSpec, TypeVar, cast

import cv2
import numba

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# NaN marks missing pixels throughout, so the flags that assume finite values stay off.
_OPTIONS = {"fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"}, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile a loop that is called from Python. It releases the GIL and is cached on disk."""
    return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """Compile a small helper that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(_nrt=False, **options, **_OPTIONS)(function))


# Numba's own thread pools are either unsafe to enter from two threads or unsafe to fork.
@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="outframe")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def meanwhile(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Callable[[], T]:
    """Start `function` on another core, and return a callable that waits for its result, once.

    If no core has taken it up by then, the waiting thread runs it, so nesting cannot deadlock.
    """
    # Taken out when run, or the pool would keep the arguments alive after the caller has gone on.
    jobs = [partial(function, *args, **kwargs)]

    def run() -> T:
        return jobs.pop()()

    if cv2.getNumThreads() <= 1:
        return run
    future = _pool().submit(run)
    return lambda: run() if future.cancel() else future.result()


def in_bands(loop: Callable[..., None], rows: int, *args: Any) -> None:
    """Run `loop(start, stop, *args)` over `range(rows)`, one band for each of OpenCV's threads."""
    count = max(1, min(cv2.getNumThreads(), rows // 16))
    first, *others = pairwise(rows * band // count for band in range(count + 1))
    waits = [meanwhile(loop, *band, *args) for band in others]
    loop(*first, *args)
    for wait in waits:
        wait()


def in_order(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """Like `map`, but working a few items ahead on the other cores."""
    waits: deque[Callable[[], T]] = deque()
    for item in items:
        waits.append(meanwhile(function, item))
        if len(waits) > min(cv2.getNumThreads(), 8):
            yield waits.popleft()()
    while waits:
        yield waits.popleft()()
