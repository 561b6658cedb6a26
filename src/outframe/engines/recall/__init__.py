"""The default engine: geometry and propagation, with nothing to download."""

from collections.abc import Iterator

from outframe.engines.base import Canvas, Window
from outframe.engines.recall.blind_spots import BlindSpots, is_surrounded
from outframe.engines.recall.geometry.streams import geometry_stream
from outframe.engines.recall.propagation import offline
from outframe.engines.streams import Stream
from outframe.view import View


class Recall:
    local = True

    def stream(self, canvas: Canvas, lookahead: int | None) -> Stream | None:
        if not is_surrounded(canvas.hole):
            return geometry_stream(canvas, lookahead)
        return None if lookahead is None else BlindSpots(canvas, lookahead)

    def fill(self, window: Window) -> Iterator[View]:
        return offline.fill(window)
