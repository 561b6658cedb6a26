"""Finding faint lettering, which the scene's detail hides from the detector in any one frame.

A pale overlay keeps its pixels from ever getting dark. So it stands out in the darkest that each
pixel gets over time, in any channel; and a dark one in the brightest.
"""

from functools import reduce

import cv2
import numpy as np

from outframe.common.arrays import Array, Image
from outframe.overlays.detector import TextDetector
from outframe.overlays.marks import StandingMark

_WINDOW = 10.0  # s
_SHORTEST = 1.0  # s, of the last window
_CLIP = 170  # levels above which the scene's own light is cut off


class WatermarkFinder:
    """Takes a video's frames in order."""

    def __init__(self, detector: TextDetector, rate: float) -> None:
        self._detector, self._rate = detector, rate
        self._frames = range(0)
        self._extremes: tuple[Array, Array] | None = None
        self._marks: list[StandingMark] = []

    def push(self, image: Image) -> None:
        darkest, brightest = self._extremes or (image, image)
        self._extremes = cv2.min(darkest, image), cv2.max(brightest, image)
        self._frames = range(self._frames.start, self._frames.stop + 1)
        if len(self._frames) >= _WINDOW * self._rate:
            self.flush()

    def flush(self) -> list[StandingMark]:
        if self._extremes and len(self._frames) >= _SHORTEST * self._rate:
            for picture in self._extremes[0], 255 - self._extremes[1]:
                floor = reduce(np.minimum, cv2.split(picture)).clip(0, _CLIP)
                texts = self._detector(cv2.cvtColor(floor, cv2.COLOR_GRAY2RGB))
                self._marks += [
                    StandingMark(it.box, self._frames, False) for it in texts if it.is_plain
                ]
        self._frames, self._extremes = range(self._frames.stop, self._frames.stop), None
        return self._marks
