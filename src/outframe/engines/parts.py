"""Cutting a long video, at fixed frames, into parts that do not depend on each other.

Each part reads its own context on both sides, and fills a few frames of the next part too, over
which it fades out. So the frames are the same whoever fills which part, and in whatever order.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Span(NamedTuple):
    """A part's frames: it reads from `first` up to `end`, and fills from `start` up to `stop`."""

    first: int
    start: int
    stop: int
    end: int


@dataclass(frozen=True)
class Cuts:
    """Where a video is cut. All four are numbers of frames."""

    length: int  # from one part's start to the next's
    lead: int  # read before a part
    fade: int  # filled after it
    trail: int  # read after those

    def span(self, part: int) -> Span:
        start = part * self.length
        stop = start + self.length + self.fade
        return Span(max(start - self.lead, 0), start, stop, stop + self.trail)

    def count(self, frames: int) -> int:
        """The number of parts in a video."""
        return -(-frames // self.length)

    def share(self, position: int) -> float:
        """How much of a frame is its own part's, by its position in the fade."""
        return (position + 1) / (self.fade + 1)

    def parts(
        self,
        items: Iterable[T],
        fill: Callable[[Iterator[T], Span], Iterable[R]],
        keep: Callable[[T], T],
        first_part: int = 0,
    ) -> Iterator[Iterator[R]]:
        """Yield the results of each part. Use them up before asking for the next part.

        Args:
            items: One for each frame, from the first that `first_part` reads. Read once.
            fill: From the items that a part reads to its results, from the span's start on.
            keep: What to hold of an item for the next part, before this one gets it.
        """
        remaining, kept = iter(items), deque[T]()

        def read(span: Span, next_first: int) -> Iterator[T]:
            again = (kept.popleft() for _ in range(len(kept)))
            for number, item in zip(
                range(span.first, span.end), chain(again, remaining), strict=False
            ):
                if number >= next_first:
                    kept.append(keep(item))
                yield item

        for part in count(first_part):
            span, following = self.span(part), self.span(part + 1)
            yield islice(fill(read(span, following.first), span), span.stop - span.start)
            if following.first + len(kept) <= following.start:
                return

    def joined(self, parts: Iterable[Iterable[R]], mix: Callable[[R, R, float], R]) -> Iterator[R]:
        """One result for each frame. `mix` takes the earlier part's, the later's, and its share."""
        tail = deque[R]()
        for results in parts:
            for position, result in enumerate(results):
                if position >= self.length:
                    tail.append(result)
                else:
                    yield mix(tail.popleft(), result, self.share(position)) if tail else result
