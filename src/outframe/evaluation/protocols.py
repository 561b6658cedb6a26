"""Running engines on frames whose holes have been blanked, under the papers' protocols."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from time import perf_counter
from typing import Literal

import cv2
import numpy as np

from outframe.cameras import Camera
from outframe.common.arrays import Image, Mask
from outframe.common.errors import InputError
from outframe.common.parallel import tee
from outframe.engines import Engine
from outframe.evaluation.baselines import BASELINES
from outframe.evaluation.scoring import Attempt, Moment
from outframe.expansion import Expander
from outframe.inpainting import inpaint
from outframe.view import View

ProtocolName = Literal["live", "online", "offline"]
Masked = tuple[Image, Mask]


@dataclass(frozen=True)
class Run:
    """How one video is given to engines. A method is an engine, or the name of a baseline."""

    name: str
    protocol: ProtocolName
    clip_length: int
    camera: Camera | None

    def moments(
        self, methods: dict[str, Engine | str], video: Iterable[Masked]
    ) -> Iterator[Moment]:
        """All methods advance together, so that the video is decoded and scored once."""
        truths, *copies = tee(video, len(methods) + 1)
        runs = [self._timed(*pair) for pair in zip(methods.values(), copies, strict=True)]
        for index, ((truth, hole), *attempts) in enumerate(zip(truths, *runs, strict=True)):
            yield Moment(index, truth, hole, dict(zip(methods, attempts, strict=True)))

    def views(self, method: Engine | str, blanked: Iterator[Masked]) -> Iterator[View]:
        if isinstance(method, str):
            yield from starmap(BASELINES[method], blanked)
        elif self.protocol == "offline":
            first, second = tee(blanked, 2)
            frames, holes = (frame for frame, _ in first), (hole for _, hole in second)
            yield from inpaint(frames, holes, grow=0, engine=method)
        else:
            frame, hole = next(blanked)
            ahead = self.clip_length - 1 if self.protocol == "online" else 0
            expander = Expander(self.camera, mask=hole, engine=method)
            yield from expander.views(self._fixed(frame, hole, blanked), lookahead=ahead)

    def _fixed(self, first: Image, hole: Mask, rest: Iterator[Masked]) -> Iterator[Image]:
        yield first
        for frame, other in rest:
            if other is not hole and not np.array_equal(other, hole):
                raise InputError(
                    f"The mask of {self.name} moves, but the {self.protocol} protocol fills one "
                    "fixed hole. Choose --protocol offline."
                )
            yield frame

    def _timed(self, method: Engine | str, video: Iterator[Masked]) -> Iterator[Attempt]:
        reading = 0.0

        def blanked() -> Iterator[Masked]:
            nonlocal reading
            asked = perf_counter()
            for pair in map(blank, video):
                reading += perf_counter() - asked
                yield pair
                asked = perf_counter()

        started = perf_counter()
        for view in self.views(method, blanked()):
            seconds, reading = perf_counter() - started - reading, 0.0
            yield Attempt(view.image, view, {"ms_per_frame": 1000 * seconds})
            started = perf_counter()


def blank(masked: Masked) -> Masked:
    """A copy of the frame with its hole black, so that no engine can see the answer."""
    frame, hole = masked
    blanked = np.zeros_like(frame)
    cv2.copyTo(frame, (~hole).view(np.uint8), blanked)
    return blanked, hole
