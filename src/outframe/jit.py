"""Compiling hot loops, and spreading them over the cores."""

import hashlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import cv2
import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import CPUDispatcher

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# NaN marks missing pixels throughout, so the flags that assume finite values stay off.
_OPTIONS = {"fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"}, "error_model": "numpy"}


@cache
def _sources_digest() -> str:
    """Stands for each file in a folder of kernels, as these share helpers and constants."""
    sources = {file: file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))}
    folders = {file.parent for file, text in sources.items() if b"\n@kernel" in text}
    folders.add(Path(__file__).parent)
    return hashlib.sha256(
        b"".join(text for file, text in sources.items() if file.parent in folders)
    ).hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache looks only at a kernel's file, and misses a change to what it inlines."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._current = f"{self._name}-{_sources_digest()[:16]}"
        base = f"{self._current}.{sys.implementation.cache_tag}"
        self._cache_file = IndexDataCacheFile(self.cache_path, base, None)

    def save_overload(self, *args: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next run its compilation
            for file in Path(self.cache_path).glob(f"{self._name}-*"):
                if not file.name.startswith(self._current):
                    file.unlink(missing_ok=True)
            super().save_overload(*args)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def enable_caching(self) -> None:
        with suppress(RuntimeError):  # there is no folder to write to
            self._cache = _Cache(self.py_func)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:
            # Numba wraps what a signal handler raises while it builds a kernel's result.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


def kernel(function: F) -> F:
    """Compile a loop that is called from Python. It releases the GIL and is cached on disk."""
    compiled = _Kernel(function, targetoptions={"nopython": True, "nogil": True, **_OPTIONS})
    compiled.enable_caching()
    return cast(F, compiled)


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
