"""One camera's frames on their way through an `Expander`."""

import logging
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from outframe.arrays import Image
from outframe.engines.parts import Span
from outframe.expansion import Expander
from outframe.jobs.framing import outliner
from outframe.media import Clip, Frame, ahead
from outframe.media.poses import PoseOf
from outframe.view import View

log = logging.getLogger(__name__)

_Decoded = tuple[Frame, Image | None]  # None for an image that was not worth keeping


@dataclass(frozen=True)
class Feed:
    """A clip with what widens it. Poses are used only without look-ahead."""

    clip: Clip
    expander: Expander
    calibrated: bool
    pose_of: PoseOf | None = None
    lookahead: int | Literal["all"] = 0
    outline: bool = False

    def views(self) -> Generator[tuple[Frame, View], None, None]:
        """Each frame with its view. Frames are decoded ahead, on another thread."""
        with closing(_decoded(self.clip.frames())) as decoded:
            pairs = self._posed(decoded, self.pose_of) if self.pose_of else self._plain(decoded)
            yield from self._outlined(pairs)

    def parts(
        self, frames: Iterator[Frame], first_part: int
    ) -> Generator[Iterator[tuple[Frame, View]], None, None]:
        """The same, looking ahead without limit, and part by part as `Cuts.parts` describes."""

        def fill(items: Iterator[_Decoded], span: Span) -> Iterator[tuple[Frame, View]]:
            waiting: deque[Frame] = deque()

            def timed() -> Iterator[tuple[Image, float]]:
                for number, (frame, image) in enumerate(items, span.first):
                    if number >= span.start:
                        waiting.append(frame)
                    yield frame.rgb() if image is None else image, frame.taken

            views = self.expander.part(timed(), span)
            return self._outlined((waiting.popleft(), view) for view in views)

        def keep(item: _Decoded) -> _Decoded:
            return item[0], None

        with closing(_decoded(frames)) as decoded:
            items: Iterator[_Decoded] = decoded
            yield from self.expander.cuts.parts(items, fill, keep, first_part)

    def _outlined(self, pairs: Iterator[tuple[Frame, View]]) -> Iterator[tuple[Frame, View]]:
        draw = outliner(self.expander.hole) if self.outline else None
        for frame, view in pairs:
            if draw:
                draw(view.image)
            yield frame, view

    def _plain(self, decoded: Iterator[tuple[Frame, Image]]) -> Iterator[tuple[Frame, View]]:
        waiting: deque[Frame] = deque()

        def images() -> Iterator[Image]:
            for frame, image in decoded:
                waiting.append(frame)
                yield image

        times = iter(lambda: waiting[-1].taken, None)  # each is asked for just after its image
        for view in self.expander.views(images(), times, lookahead=self.lookahead):
            yield waiting.popleft(), view

    def _posed(
        self, decoded: Iterator[tuple[Frame, Image]], pose_of: PoseOf
    ) -> Iterator[tuple[Frame, View]]:
        missing = 0
        for index, (frame, image) in enumerate(decoded):
            pose = pose_of(index, frame)
            missing += pose is None
            yield frame, self.expander.step(image, frame.taken, pose)
        if missing > 2:  # the first and last often lie just outside a trajectory
            log.warning(
                "%d of the %d frames of %s have no pose, and were tracked by sight alone.",
                missing,
                self.clip.frame_count,
                self.clip.path,
            )


def _decoded(frames: Iterator[Frame]) -> Generator[tuple[Frame, Image], None, None]:
    return ahead((frame, frame.rgb()) for frame in frames)
