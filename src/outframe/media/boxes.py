"""Rectangles that mask a run of frames."""

import math
import re
from dataclasses import dataclass

from outframe.common.boxes import Box
from outframe.common.errors import InputError
from outframe.media.clip import Clip


@dataclass(frozen=True)
class TimedBox:
    """A box in pixels as shown, from frame `first` to frame `last`, both counted from 0."""

    box: Box
    first: int = 0
    last: int | None = None  # None: to the end

    @classmethod
    def parse(cls, text: str) -> "TimedBox":
        """Read `X,Y,W,H`, followed or not by `@FRAME`, `@FIRST-LAST` or `@FIRST-`."""
        number = r"(\d{1,9})"
        form = rf"(-?\d{{1,9}}),(-?\d{{1,9}}),{number},{number}(?:@{number}(-{number}?)?)?"
        found = re.fullmatch(form, re.sub(r"\s*([,@-])\s*", r"\1", text.strip()))
        if found:
            x, y, width, height, first = (int(part or 0) for part in found.groups()[:5])
            last_text = found[7] if found[6] else found[5]
            last = None if last_text is None else int(last_text)
            if width and height and (last is None or first <= last):
                return cls(Box(x, y, x + width, y + height), first, last)
        raise InputError(
            f"{text!r} is not a box. Give X,Y,W,H in pixels, and if you like a range of frames, "
            "as in 40,20,200,60@0-99."
        )

    def covers(self, index: int) -> bool:
        return self.first <= index and (self.last is None or index <= self.last)


def fitted(timed: TimedBox, clip: Clip) -> TimedBox:
    """`timed` in the clip's samples, cut to the frame."""
    (left, top, right, bottom), (width, height) = timed.box, clip.size
    name = f"The box {left},{top},{right - left},{bottom - top}"
    left, right = math.floor(left / clip.pixel_aspect), math.ceil(right / clip.pixel_aspect)
    box = Box(max(left, 0), max(top, 0), min(right, width), min(bottom, height))
    if box.left >= box.right or box.top >= box.bottom:
        raise InputError(
            f"{name} lies outside {clip.path}, which is {sizes_of(clip)}. "
            "Give X,Y from its top left corner."
        )
    if timed.first >= clip.frame_count:
        raise InputError(
            f"{name} starts at frame {timed.first} but {clip.path} has {clip.frame_count} frames. "
            "Count them from 0."
        )
    return TimedBox(box, timed.first, timed.last)


def sizes_of(clip: Clip) -> str:
    """The size for a message: both sizes, if the pixels are not square."""
    shown, stored = ("{}x{}".format(*size) for size in (clip.display_size, clip.size))
    return shown if shown == stored else f"{shown} as shown ({stored} as stored)"
