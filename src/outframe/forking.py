"""Reading one stream of frames from several places."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def forked(items: Iterable[T], count: int) -> list[Iterator[T]]:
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
