"""What videos and folders of frames have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import ClassVar

from outframe.cameras import Camera
from outframe.common.errors import InputError
from outframe.media.frame import Frame
from outframe.media.layout import Layout

MAX_SIDE = 16384
MAX_PIXELS = 16384 * 8192
MAX_FILES = 1_000_000


@dataclass(frozen=True)
class Clip(ABC):
    """Frames on disk, checked as far as they can be without decoding them all.

    Attributes:
        files: The files that hold the frames.
        size: Width and height in samples, upright.
        frame_count: From the file's packets; a damaged or field-coded stream can show fewer.
        rate: Frames a second; the average if it varies.
        pixel_aspect: The shown width of a pixel over its height, upright.
        lossy: Whether compression may have disturbed the samples.
    """

    path: Path
    files: tuple[Path, ...]
    size: tuple[int, int]
    layout: Layout
    frame_count: int
    rate: Fraction
    pixel_aspect: Fraction
    lossy: bool
    stamped: ClassVar[bool] = False  # its frames carry the time of a robot's clock

    @property
    def display_size(self) -> tuple[int, int]:
        """Width and height as a player shows them."""
        width, height = self.size
        return round(width * self.pixel_aspect), height

    @property
    def frame_bytes(self) -> int:
        """The memory that one decoded frame takes."""
        width, height = self.size
        samples = sum(width * height // (across * down) for across, down in self.layout.steps)
        return samples * self.layout.sample_type.itemsize

    def camera(self) -> Camera | None:
        """The calibration that is stored with the frames, if any."""
        return None

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Decode from the start, one frame at a time. Each call is a pass of its own."""

    @property
    def can_seek(self) -> bool:
        """Whether `frames_from` is quick, because it need not decode the frames before."""
        return False

    def frames_from(self, start: int) -> Iterator[Frame]:
        """Decode from frame `start` on. A seek counts the frames that the file lists."""
        return islice(self.frames(), start, None)

    def is_listed(self, frame: Frame, number: int) -> bool:
        """Whether a seek to `number` finds this frame. Not so after one that did not decode."""
        return True


def check_size(what: Path | str, size: tuple[int, int]) -> None:
    width, height = size
    if max(size) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{what} is {width}x{height}, past the limit of {MAX_SIDE} pixels a side and "
            f"{MAX_PIXELS // 10**6} megapixels. Scale it down."
        )


def parse_rate(rate: float | Fraction | str) -> Fraction:
    """A frame rate as a fraction, from 25, 29.97 or "30000/1001"."""
    try:
        parsed = Fraction(rate).limit_denominator(1001)
    except (ValueError, ZeroDivisionError, OverflowError):
        parsed = Fraction(0)
    if not 0 < parsed <= 1000:
        raise InputError(
            f"{rate} is not a frame rate. Give one up to 1000, such as 10, 29.97 or 30000/1001."
        )
    return parsed
