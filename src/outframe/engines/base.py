"""What every engine offers, and what it is given."""

import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Protocol

from outframe.cameras import Camera
from outframe.common.arrays import Image, Mask
from outframe.engines.levels import FULL_RANGE, Levels
from outframe.engines.streams import Stream
from outframe.view import View


@dataclass(frozen=True, eq=False)
class Canvas:
    """A picture with one fixed hole, and the camera that it belongs to."""

    camera: Camera
    hole: Mask
    calibrated: bool  # False if the camera is a guessed pinhole
    max_age: float  # seconds after which a frame is to be forgotten
    max_lead: float = math.inf  # seconds by which a later frame may be ahead, and still be used


@dataclass(frozen=True, eq=False)
class Window:
    """Consecutive frames, or one region of them, with a hole in each. The holes hold anything."""

    frames: Sequence[Image]
    masks: Sequence[Mask]
    times: Sequence[float]  # in seconds
    frame_size: tuple[int, int]  # the width and height of the whole frames
    wanted: range  # the frames to fill; the others are only to be copied from
    plates: Set[int] = frozenset()  # frames that are a user's clean picture, with an empty mask
    opening: Image | None = None  # the first wanted frame as the last window filled it, less grain
    # The video's first frame likewise, in the first window of a later part. If the view is much
    # the same, what was invented then can be kept.
    first_fill: Image | None = None
    first_number: int = 0  # that of `frames[0]` in the video, for seeding what is random
    max_age: float = math.inf  # seconds, either way, within which frames may be copied from
    levels: Levels = FULL_RANGE  # by which the user's frames were stretched
    is_alpha: bool = False  # whether the frames are the pass that fills alpha, and so no pictures


@dataclass(frozen=True, eq=False)
class GrainyView(View):
    """A view whose fill was given fresh grain. The next window opens with the `clean` image."""

    clean: Image


def clean_image(view: View) -> Image:
    return view.clean if isinstance(view, GrainyView) else view.image


class Engine(Protocol):
    """Holds what can be shared, such as weights. All state is in the streams that it returns."""

    @property
    def local(self) -> bool:
        """Whether `fill` needs only the surroundings of a hole, rather than whole frames."""

    def stream(self, canvas: Canvas, lookahead: int | None) -> Stream | None:
        """A new stream that fills the canvas's hole, with a delay of `lookahead` at most.

        With no limit, what `fill` would do better may be left to it: single frames by giving them
        no fills, or all of them by returning no stream.
        """

    def fill(self, window: Window) -> Iterable[View]:
        """A view of each wanted frame, in order. The window's arrays are not modified."""
