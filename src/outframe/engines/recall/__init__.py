"""The default engine: geometry and propagation, with nothing to download."""

from collections.abc import Iterator

from outframe.common.errors import InputError
from outframe.engines.base import Canvas, Window
from outframe.engines.painters import Painter, unstretched
from outframe.engines.recall.blind_spots import BlindSpots, surrounded_parts
from outframe.engines.recall.geometry.streams import geometry_stream
from outframe.engines.recall.propagation import offline
from outframe.engines.streams import Stream
from outframe.view import View


class Recall:
    def __init__(self, painter: Painter | None = None) -> None:
        self._painter = painter
        self.local = painter is None  # a painter needs the whole picture, to tell what it shows

    def stream(self, canvas: Canvas, lookahead: int | None) -> Stream | None:
        if self._painter is not None:  # only windows have key frames
            if lookahead is not None:
                raise InputError(
                    "A painter works on key frames of a whole shot, and so not live. "
                    "Set the lookahead to 'all', or leave the painter out."
                )
            return None
        spots = surrounded_parts(canvas.hole)
        if not spots.any():
            return geometry_stream(canvas, lookahead)
        if lookahead is not None:
            return BlindSpots(canvas, spots, lookahead)
        return geometry_stream(canvas, None) if (canvas.hole & ~spots).any() else None

    def fill(self, window: Window) -> Iterator[View]:
        if self._painter is None or window.is_alpha:
            return offline.fill(window)
        return offline.fill(window, unstretched(self._painter, window.levels))
