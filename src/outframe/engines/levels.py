"""Bringing 16-bit frames that use little of their range to the contrast that engines expect.

Such are thermal pictures, and 10 or 12 bits stored without scaling. They are filled as floats,
so that nothing which later exceeds the range is clipped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Image, Mask, as_type

_NARROW = 1 << 14  # a span of values below this is stretched
_FLAT = 16  # and one below this tells nothing
_SLACK = 4  # the factor by which a stream's span may change before its levels are set afresh
_WHITES = (255, 1023, 4095, 16383, 65535)  # of the usual bit depths
_OFFSET = 2  # spans; data whose lowest value is more has no true black
_ROOM = 1 / 32  # of the span, left at each end of such data
_SAMPLES = 64  # along the shorter side


class Levels(NamedTuple):
    """The values that become 0 and 1. Frames that need no stretching have `FULL_RANGE`."""

    black: float
    white: float

    def stretched(self, image: Image) -> Image:
        if self == FULL_RANGE:
            return image
        return (image - np.float32(self.black)) / np.float32(self.white - self.black)

    def restored(self, image: Image) -> Image:
        if self == FULL_RANGE:
            return image
        values = image * np.float32(self.white - self.black) + np.float32(self.black)
        return as_type(values, np.dtype(np.uint16))


FULL_RANGE = Levels(0, 65535)


def levels_of(
    frames: Sequence[Image], holes: Sequence[Mask], current: Levels | None = None
) -> Levels:
    """Levels that suit the seen pixels: the `current` ones for as long as they will do."""
    step = max(1, min(holes[0].shape) // _SAMPLES)
    pairs = zip(frames, holes, strict=True)
    seen = np.concatenate([image[::step, ::step][~hole[::step, ::step]] for image, hole in pairs])
    low, high = np.percentile(seen, (1, 99)).tolist() if seen.size else (0, 0)
    if (span := high - low) < _FLAT:
        return current or FULL_RANGE
    if current:
        black, width = current.black, current.white - current.black
        most = black + _SLACK * width if black else width  # a bit depth's white is never passed
        if span > width / (2 * _SLACK) and black - width < low and high <= most:
            return current
    if span >= _NARROW:
        return FULL_RANGE
    if low < _OFFSET * span:
        return Levels(0, min(white for white in _WHITES if white >= high))
    return Levels(low - _ROOM * span, high + _ROOM * span)
