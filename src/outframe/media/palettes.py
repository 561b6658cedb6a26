"""Reducing each frame of a GIF to the 256 colours that suit it best."""

from collections import deque
from collections.abc import Callable
from itertools import count, cycle

import av
import cv2
from av.filter import Graph

from outframe.common.parallel import submit

_MOST_AT_ONCE = 8  # frames


class Palettes:
    """Works on several frames at once, as dithering takes longer than filling them."""

    def __init__(self) -> None:
        self._at_once = min(cv2.getNumThreads() + 1, _MOST_AT_ONCE)
        # Used again, as an older PyAV frees a graph and its frames only in the garbage collector.
        self._reducers = cycle(_Reducer() for _ in range(self._at_once))
        self._waits: deque[Callable[[], av.VideoFrame]] = deque()

    def push(self, frame: av.VideoFrame | None) -> list[av.VideoFrame | None]:
        """The frames that are ready, in order. None ends the video, and comes back last."""
        if frame is None:
            return [*(self._waits.popleft()() for _ in range(len(self._waits))), None]
        self._waits.append(submit(next(self._reducers), frame))
        return [self._waits.popleft()()] if len(self._waits) == self._at_once else []


class _Reducer:
    """For one frame at a time."""

    def __init__(self) -> None:
        self._graph, self._numbers = Graph(), count()
        self._graph.threads = 1

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        if not self._graph.configured:
            self._link(frame)
        timing = frame.time_base, frame.pts, frame.duration
        frame.pts = next(self._numbers)  # by which it meets its palette
        self._graph.vpush(frame)
        reduced = self._graph.vpull()
        reduced.time_base, reduced.pts, reduced.duration = timing
        return reduced

    def _link(self, frame: av.VideoFrame) -> None:
        graph = self._graph
        source = graph.add_buffer(
            width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
        )
        split, choose = graph.add("split"), graph.add("palettegen", "stats_mode=single")
        apply = graph.add("paletteuse", "new=1")
        graph.link_nodes(source, split, apply, graph.add("buffersink"))
        split.link_to(choose, 1, 0)
        choose.link_to(apply, 0, 1)
        graph.configure()
