"""One camera's frames on their way through an `Expander`."""

import logging
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from outframe.common.arrays import Doubles, Image
from outframe.engines import Input, Result
from outframe.engines.driver import Driver
from outframe.expansion import Expander
from outframe.jobs.framing import outliner
from outframe.media import Clip, Frame, ahead
from outframe.media.poses import PoseOf
from outframe.view import View

log = logging.getLogger(__name__)


class Decoded(NamedTuple):
    number: int
    frame: Frame
    image: Image
    pose: Doubles | None


@dataclass(frozen=True)
class Feed:
    """A clip with what widens it. Poses are used only without look-ahead."""

    clip: Clip
    expander: Expander
    calibrated: bool
    pose_of: PoseOf | None = None
    lookahead: int | Literal["all"] = 0
    outline: bool = False
    plates: Mapping[int, Image] | None = None

    @property
    def driver(self) -> Driver:
        return self.expander.driver(self.lookahead, self.plates)

    def inputs(
        self, frames: Iterable[Frame], start: int = 0, *, alpha: bool = False
    ) -> Generator[Input, None, None]:
        """Each frame on the canvas, and as its own tag."""
        with closing(self.decoded(frames, start, alpha=alpha)) as decoded:
            for number, frame, image, pose in decoded:
                yield self.expander.place(number, image, frame.taken, pose, tag=frame)

    def decoded(
        self, frames: Iterable[Frame], start: int = 0, *, alpha: bool = False
    ) -> Generator[Decoded, None, None]:
        """Each frame with its pose, and with its image, which is made on another thread."""
        missing = 0
        decoded = ahead((frame, frame.crop() if alpha else frame.rgb()) for frame in frames)
        with closing(decoded):
            for number, (frame, image) in enumerate(decoded, start):
                pose = self.pose_of(number, frame) if self.pose_of else None
                missing += pose is None
                yield Decoded(number, frame, image, pose)
        if self.pose_of and missing > 2:  # the first and last often lie just outside a trajectory
            log.warning(
                "%d of the %d frames of %s have no pose, and were tracked by sight alone.",
                missing,
                self.clip.frame_count,
                self.clip.path,
            )

    def shown(self, result: Result) -> tuple[Frame, View]:
        return result.frame.tag, self.outlined(result.view())

    def outlined(self, view: View) -> View:
        if self.outline:
            self._draw_outline(view.image)
        return view

    def views(self) -> Generator[tuple[Frame, View], None, None]:
        """Each frame with its RGB view."""
        with closing(self.inputs(self.clip.frames())) as inputs:
            yield from map(self.shown, self.driver.results(inputs))

    @cached_property
    def _draw_outline(self) -> Callable[[Image], None]:
        return outliner(self.expander.hole)
