"""Small side-by-side videos, for the report."""

import io
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import cv2
import numpy as np

from outframe.common.arrays import Image
from outframe.evaluation.scoring import Case, Moment, Scores, Tallies

# These keep a report small enough for a browser, whatever the data set.
MOST_VIDEOS, MOST_FRAMES = 30, 300
RATE = 10
_PANEL_SIDE = 480


class Previews:
    """A meter that measures nothing, but keeps an MP4 of each case's first frames."""

    def __init__(self) -> None:
        self.videos: dict[str, bytes] = {}

    def watch(self, case: Case, moments: Iterable[Moment]) -> Iterator[Moment]:
        remaining = iter(moments)
        if len(self.videos) < MOST_VIDEOS:
            file = io.BytesIO()
            with av.open(file, "w", format="mp4") as container:
                stream = container.add_stream("libx264", RATE, {"crf": "24", "preset": "veryfast"})
                context = stream.codec_context
                context.pix_fmt, context.thread_count = "yuv420p", 1
                for index, moment in zip(range(MOST_FRAMES), remaining, strict=False):
                    frame = av.VideoFrame.from_ndarray(_side_by_side(moment))
                    frame.pts, frame.time_base = index, Fraction(1, RATE)
                    if index == 0:
                        context.width, context.height = frame.width, frame.height
                    container.mux(stream.encode(frame))
                    yield moment
                container.mux(stream.encode(None))
            self.videos[case.name] = file.getvalue()
        yield from remaining

    def summary(self, tallies: Tallies) -> Scores:
        return {}


def _side_by_side(moment: Moment) -> Image:
    """The truth with its hole outlined, then each attempt."""
    height, width = moment.truth.shape[:2]
    size = [
        max(2, 2 * round(side * _PANEL_SIDE / max(height, width) / 2)) for side in (width, height)
    ]
    images = [moment.truth, *(attempt.image for attempt in moment.attempts.values())]
    panels = [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images]
    if moment.hole is not None:
        hole = cv2.resize(moment.hole.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        panels[0][cv2.dilate(hole, np.ones((3, 3), np.uint8)) > hole] = (255, 217, 0)
    return cv2.hconcat(panels)
