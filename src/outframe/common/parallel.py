"""Spreading work over the cores, and one stream of frames over several readers."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any, ParamSpec, TypeVar

import cv2

P = ParamSpec("P")
T = TypeVar("T")

_FEWEST_ROWS = 16  # that are worth a thread
_BANDS_EACH = 8  # for a thread, where the work is uneven
MOST_AHEAD = 16  # items, each of which may be as large as a frame


# Numba's own thread pools are either unsafe to enter from two threads or unsafe to fork.
@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="outframe")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def submit(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Callable[[], T]:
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


def parallel_for(loop: Callable[..., None], rows: int, *args: Any, uneven: bool = False) -> None:
    """Run `loop(start, stop, *args)` over `range(rows)`, in bands, on as many threads as OpenCV's.

    If the rows' work is `uneven` there are more bands, and a thread that is done takes the next.
    """
    threads = max(1, min(cv2.getNumThreads(), rows // _FEWEST_ROWS))
    parallel_bands(loop, rows, threads * (_BANDS_EACH if uneven and threads > 1 else 1), *args)


def parallel_bands(loop: Callable[..., None], rows: int, count: int, *args: Any) -> None:
    """Likewise in `count` bands on any machine, where the result or the amount of work sets it."""
    threads = max(1, min(cv2.getNumThreads(), count))
    bands = list(pairwise(rows * band // count for band in range(count + 1)))
    spare = iter(bands[threads:])

    def work(own: tuple[int, int]) -> None:
        for band in chain([own], spare):
            loop(*band, *args)

    waits = [submit(work, band) for band in bands[1:threads]]
    work(bands[0])
    for wait in waits:
        wait()


def parallel_map(
    function: Callable[[Any], T], items: Iterable[Any], most_ahead: int = MOST_AHEAD
) -> Iterator[T]:
    """Like `map`, but working a few items ahead on the other cores."""
    waits: deque[Callable[[], T]] = deque()
    for item in items:
        waits.append(submit(function, item))
        if len(waits) > min(cv2.getNumThreads(), most_ahead):
            yield waits.popleft()()
    while waits:
        yield waits.popleft()()


def tee(items: Iterable[T], count: int) -> list[Iterator[T]]:
    """Like `itertools.tee`, which however frees its items only dozens at a time. None ends it."""
    source = iter(items)
    queues: list[deque[T]] = [deque() for _ in range(count)]

    def branch(own: deque[T]) -> Iterator[T]:
        while True:
            if not own:
                if (item := next(source, None)) is None:
                    return
                for queue in queues:
                    queue.append(item)
            yield own.popleft()

    return [branch(queue) for queue in queues]
