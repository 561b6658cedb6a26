"""A finished run or preview, and the pictures that the stage shows of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from outframe.common.arrays import Array, Image
from outframe.jobs import Report
from outframe.media import open_clip
from outframe.media.scrubbing import Numbered
from outframe.media.video import Video
from outframe.overlay import colour_origins
from outframe.ui.edits import Edit
from outframe.ui.pictures import frame_toward
from outframe.ui.rendering import origin_path, preview_path
from outframe.ui.storage import File
from outframe.view import Origin, View

_LEAST_PART = 0.1  # of the largest filled region: a smaller one may be a speck


@dataclass(frozen=True, eq=False)
class Rendering:
    """A run, or without `video` and `report` a preview, which is kept as pictures."""

    edit: Edit
    output: File
    frames: range
    video: Video | None = None
    report: Report | None = None

    @property
    def id(self) -> str:
        return self.output.folder.path.name

    def frame(self, number: int, *, patient: bool) -> Numbered:
        if self.video:
            return frame_toward(self.video, number, patient=patient)
        return number, next(open_clip(preview_path(self.output.folder.path, number)).frames())

    def with_origins(self, number: int, image: Image) -> Image:
        size = image.shape[1::-1]
        origin: Array = cv2.resize(
            self._origins(number), size, interpolation=cv2.INTER_NEAREST_EXACT
        )
        return colour_origins(replace(View.of_seen(image), origin=origin))

    def best_comparison(self, candidates: Iterable[int]) -> tuple[int, float]:
        """The first of these frames in which something is filled, and where to divide it.

        That is a share of the width, and leaves nothing wholly on the side that shows the source.
        """
        frames = [number for number in candidates if number in self.frames] or [self.frames[0]]
        for number in frames if self.edit.selection else ():
            filled = self._origins(number) != Origin.SEEN.value
            count, _, stats, centres = cv2.connectedComponentsWithStats(filled.view(np.uint8))
            if count > 1:
                areas = stats[1:, cv2.CC_STAT_AREA]
                columns = centres[1:, 0][areas >= _LEAST_PART * areas.max()]
                return number, float(columns.min() + 0.5) / filled.shape[1]
        return frames[0], 0.5

    def _origins(self, number: int) -> Array:
        return next(open_clip(origin_path(self.output.folder.path, number)).frames()).planes[0]
