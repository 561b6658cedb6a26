"""The default engine: geometry and propagation, with nothing to download."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import cast

from outframe.arrays import Image
from outframe.engines.base import Canvas, Excerpt
from outframe.engines.recall import offline
from outframe.engines.recall.live import LiveRecall, look_ahead
from outframe.engines.recall.spots import Spots, is_surrounded
from outframe.engines.windows import Whole, Windows
from outframe.view import View


class Recall:
    local = True

    def stream(self, canvas: Canvas) -> LiveRecall | Spots:
        return Spots(canvas) if is_surrounded(canvas.hole) else LiveRecall(canvas)

    def look_ahead(
        self, canvas: Canvas, frames: Iterable[tuple[Image, float]], count: int | None
    ) -> Iterator[View]:
        if is_surrounded(canvas.hole):
            if count is None:
                yield from self._propagated(canvas, iter(frames))
            else:
                yield from Spots(canvas).look_ahead(frames, count)
            return
        results = look_ahead(canvas, frames, count)
        for drawn, run in groupby(results, key=lambda result: isinstance(result, View)):
            if drawn:
                yield from cast(Iterator[View], run)
            else:
                yield from self._propagated(canvas, cast(Iterator[tuple[Image, float]], run))

    def fill(self, excerpt: Excerpt) -> Iterator[View]:
        return offline.fill(excerpt)

    def _propagated(self, canvas: Canvas, frames: Iterator[tuple[Image, float]]) -> Iterator[View]:
        first = next(frames)
        pairs = ((Whole(*frame), canvas.hole) for frame in chain([first], frames))
        windows = Windows(self, first[0].nbytes, 0, {}, canvas.max_lead)
        for picture, fills in windows.fill(pairs):
            yield picture.with_fills(fills)
