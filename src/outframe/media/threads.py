"""Overlapping decoding and encoding with the caller's work, a few frames at a time."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, Self, TypeVar

import cv2

P = ParamSpec("P")
T = TypeVar("T")

QUEUE_LENGTH = 3
_MOST_WRITERS = 8  # each holds a frame
_CODEC_THREADS = 8
_LARGE = 6_000_000  # pixels, from which there are half as many: at 4K an encoder's holds 100 MB
_END: Any = object()


def codec_threads(size: tuple[int, int]) -> int:
    """The most threads for a codec, each of which holds frames of `size`."""
    return _CODEC_THREADS // (2 if math.prod(size) > _LARGE else 1)


def ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """Yield `items`, made a few ahead on another thread. Its errors are raised here, in order."""
    source = iter(items)
    pool = ThreadPoolExecutor(1, thread_name_prefix="outframe-read")
    try:
        queue = deque(pool.submit(next, source, _END) for _ in range(QUEUE_LENGTH))
        while (item := queue.popleft().result()) is not _END:
            queue.append(pool.submit(next, source, _END))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


class Background:
    """Runs calls on other threads. Their errors are raised by `submit` or on leaving.

    Unless `in_order`, they run side by side, on as many threads as OpenCV uses.
    """

    def __init__(self, *, in_order: bool = True) -> None:
        threads = 1 if in_order else max(1, min(cv2.getNumThreads(), _MOST_WRITERS))
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="outframe-write")
        self._length = QUEUE_LENGTH + threads - 1
        self._queue: deque[Future[None]] = deque()

    def submit(self, function: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        if len(self._queue) == self._length:
            self._queue.popleft().result()
        self._queue.append(self._pool.submit(function, *args, **kwargs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            while self._queue and error_type is None:
                self._queue.popleft().result()
        finally:
            self._pool.shutdown(cancel_futures=True)
