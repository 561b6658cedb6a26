"""Overlapping decoding and encoding with the caller's work, a few frames at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, Self, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

QUEUE_LENGTH = 3
_END: Any = object()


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
    """Runs calls in order on another thread. Their errors are raised by `submit` or on leaving."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="outframe-write")
        self._queue: deque[Future[None]] = deque()

    def submit(self, function: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        if len(self._queue) == QUEUE_LENGTH:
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
