"""Frames in a form that any browser reads."""

from functools import lru_cache

import cv2

from outframe.common.arrays import Image
from outframe.media.scrubbing import Numbered, Scrubber
from outframe.media.video import Video

# Before a request is answered with the frame reached so far: while the pointer moves, and at rest.
_HASTY_SECONDS, _PATIENT_SECONDS = 0.02, 0.08

# Shared by all projects, so that memory does not grow with the videos that are open.
scrubber = lru_cache(maxsize=6)(Scrubber)


def frame_toward(video: Video, number: int, *, patient: bool) -> Numbered:
    """A frame, or an earlier one if it takes long to reach, with its number."""
    return scrubber(video).toward(number, _PATIENT_SECONDS if patient else _HASTY_SECONDS)


def jpeg(image: Image) -> bytes:
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
