"""Showing classes and boxes on a view."""

import colorsys
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from outframe.common.arrays import Image, as_type, white_level
from outframe.overlay import ORIGIN_COLOURS
from outframe.perception.detections import Detection
from outframe.perception.percepts import Percept
from outframe.view import Origin

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_TINT = 0.4
_LEGEND_SHARE = 0.002  # of the picture, below which a class is not listed


def drawn(percept: Percept, labels: Mapping[int, str]) -> Image:
    """A new image like the view's. Classes tint it, and a box has its main origin's colour."""
    source = percept.view.image
    image = cv2.convertScaleAbs(source, alpha=255 / white_level(source))
    scale = max(0.35, max(image.shape) / 2400)
    if percept.classes is not None:
        shares = np.bincount(percept.classes.ravel().astype(np.intp)) / percept.classes.size
        palette = np.array([_colour(number) for number in range(len(shares))], np.uint8)
        image = cv2.addWeighted(image, 1 - _TINT, palette[percept.classes], _TINT, 0)
        x, y = 0, 0
        for number in np.flatnonzero(shares >= _LEGEND_SHARE).tolist():
            _, y = _tag(image, labels.get(number, str(number)), x, y, _colour(number), scale)
    for detection in percept.detections:
        _draw_box(image, detection, scale)
    if source.dtype == np.uint8:
        return image
    return as_type(image * np.float32(white_level(source) / 255), source.dtype)


def _draw_box(image: Image, detection: Detection, scale: float) -> None:
    origin = Origin(int(np.argmax([detection.seen, detection.recalled, detection.invented])))
    colour = (255, 255, 255) if origin == Origin.SEEN else ORIGIN_COLOURS[origin]
    left, top, right, bottom = map(round, detection.box)
    cv2.rectangle(image, (left, top), (right - 1, bottom - 1), colour, round(3 * scale))
    name = detection.label if detection.id is None else f"{detection.label} #{detection.id}"
    text = f"{name} {'?' if detection.predicted else format(detection.score, '.2f')}"
    _tag(image, text, left, top - round(34 * scale), colour, scale)


def _tag(
    image: Image, text: str, x: int, y: int, colour: Sequence[int], scale: float
) -> tuple[int, int]:
    """Write on a patch of colour, kept inside the picture, and return its far corner."""
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, 1)
    x, y = max(min(x, image.shape[1] - width - 4), 0), max(y, 0)
    corner = x + width + 4, y + height + descent + 2
    cv2.rectangle(image, (x, y), corner, colour, cv2.FILLED)
    cv2.putText(image, text, (x + 2, y + height), _FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)
    return corner


def _colour(number: int) -> list[int]:
    hue = (0.58 + number * 0.382) % 1  # steps of the golden angle keep neighbours apart
    return [round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.85 - number % 3 / 5, 1)]
