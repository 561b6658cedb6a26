"""Where there is text in a picture: the PP-OCR detector that RapidOCR ships, run by OpenCV.

It is a DBNet (Liao et al., 2020), which marks a shrunken core of each line.
"""

from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Image
from outframe.common.boxes import Box
from outframe.common.extras import require_extra
from outframe.engines.unblending import hull
from outframe.overlays.geometry import gaps, padded

_MODEL = "models/PP-OCRv6_det_small.onnx"
_STRIDE = 32  # the network's, of which both sides must be multiples
_CORE, _SURE = 0.3, 0.5  # the probability at a pixel of a core, and its least mean; as RapidOCR's
_UNCLIP = 1.5  # a core grows by this times its area over its perimeter
_SMALLEST = 3  # px, a core's height
_PLAIN = 0.85  # the mean probability of plain text, which...
_LEVEL = 0.15  # ...rises by less than this many heights...
_LONG = 1.6  # ...and is longer than this many
_SPACE, _ALIGNED = 0.6, 0.7  # heights between two words of a line, and that they share


class TextBox(NamedTuple):
    box: Box
    is_plain: bool  # whether it is surely text, of several letters, and level


def check_detector() -> None:
    require_extra("overlays", "Finding subtitles and logos needs", "rapidocr")


def detector_version() -> str:
    return version("rapidocr")


class TextDetector:
    """Not to be shared between threads."""

    def __init__(self) -> None:
        check_detector()
        package = find_spec("rapidocr")  # not imported, as only its model is used
        assert package
        assert package.origin
        model = np.fromfile(Path(package.origin).parent / _MODEL, np.uint8)
        self._network = cv2.dnn.readNetFromONNX(model)

    def __call__(self, image: Image) -> list[TextBox]:
        """The lines in (H, W, 3) uint8 RGB."""
        height, width = image.shape[:2]
        whole = cv2.copyMakeBorder(
            image, 0, -height % _STRIDE, 0, -width % _STRIDE, cv2.BORDER_REPLICATE
        )
        self._network.setInput(
            cv2.dnn.blobFromImage(whole, 1 / 127.5, mean=[127.5] * 3, swapRB=True)
        )
        chance = self._network.forward()[0, 0, :height, :width]
        count, labels, stats, _ = cv2.connectedComponentsWithStats((chance > _CORE).view(np.uint8))
        found = []
        for label in range(1, count):
            left, top, across, down, area = stats[label].tolist()
            core = Box(left, top, left + across, top + down)
            inside = labels[core.slices()] == label
            if (
                min(across, down) < _SMALLEST
                or (score := chance[core.slices()][inside].mean()) < _SURE
            ):
                continue
            growth = _UNCLIP * area / (2 * (across + down))
            box, (rows, columns) = padded(core, growth, growth, (width, height)), np.nonzero(inside)
            rise, (tall, long) = abs(np.polyfit(columns, rows, 1)[0]) * across, box.shape
            found.append(
                TextBox(box, bool(score > _PLAIN and rise < _LEVEL * tall and long > _LONG * tall))
            )
        return _joined(found)


def _joined(words: list[TextBox]) -> list[TextBox]:
    """Wide spaces split a line into its words."""
    lines: list[TextBox] = []
    for word in sorted(words, key=lambda it: it.box.left):
        for index, line in enumerate(lines):
            (across, down), heights = (
                gaps(line.box, word.box),
                (line.box.shape[0], word.box.shape[0]),
            )
            is_next = across < _SPACE * min(heights) and -down > _ALIGNED * max(heights)
            if is_next and (line.is_plain or word.is_plain):
                lines[index] = TextBox(hull([line.box, word.box]), True)
                break
        else:
            lines.append(word)
    return lines
