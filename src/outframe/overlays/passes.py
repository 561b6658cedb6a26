"""Going through a video once, for several jobs that each want a box of some frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Protocol, TypeVar

from outframe.common.progress import Progress, Stage
from outframe.media import Clip, Frame, ahead


class Visitor(Protocol):
    @property
    def frames(self) -> range: ...

    def visit(self, number: int, frame: Frame) -> None: ...


V = TypeVar("V", bound=Visitor)


def visited(
    clip: Clip, visitors: Iterable[V], stage: Stage, progress: Progress | None
) -> Iterator[V]:
    """Each visitor, as soon as it has been shown its frames. None is kept afterwards."""
    waiting, active = deque(sorted(visitors, key=lambda it: it.frames.start)), list[V]()
    with closing(ahead(clip.frames())) as frames:
        for number, frame in enumerate(frames):
            if not (waiting or active):
                break
            while waiting and waiting[0].frames.start <= number:
                active.append(waiting.popleft())
            for visitor in list(active):
                visitor.visit(number, frame)
                if number + 1 >= visitor.frames.stop:
                    active.remove(visitor)
                    yield visitor
            stage.report(progress, min(number + 1, clip.frame_count), clip.frame_count)
    yield from active
    stage.report(progress, clip.frame_count, clip.frame_count)
