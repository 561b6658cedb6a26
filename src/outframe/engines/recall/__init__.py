"""The default engine: geometry and propagation, with nothing to download."""

from collections.abc import Iterable, Iterator

from outframe.arrays import Image
from outframe.engines.base import Canvas, Excerpt
from outframe.engines.recall.live import LiveRecall, look_ahead
from outframe.view import View


class Recall:
    local = True

    def stream(self, canvas: Canvas) -> LiveRecall:
        return LiveRecall(canvas)

    def look_ahead(
        self, canvas: Canvas, frames: Iterable[tuple[Image, float]], count: int | None
    ) -> Iterator[View]:
        return look_ahead(canvas, frames, count)

    def fill(self, excerpt: Excerpt) -> list[View]:
        from outframe.engines.recall.offline import fill

        return fill(excerpt)
