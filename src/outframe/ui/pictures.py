"""What the viewer shows: frames and masks, in forms that any browser reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array, Image
from outframe.common.progress import Progress
from outframe.jobs import Report
from outframe.jobs.preview import PREVIEWING
from outframe.media import Frame, open_clip
from outframe.media.layout import Layout
from outframe.media.scrubbing import Scrubber, thumbnail
from outframe.media.staging import frame_stem
from outframe.media.stills import write_pixels
from outframe.media.video import Video
from outframe.overlay import colour_origins
from outframe.selection import Click
from outframe.ui.brush import Stroke, painted
from outframe.ui.edits import Edit, selector
from outframe.ui.storage import Folder
from outframe.view import View

_LONGEST_SIDE = 2048  # so 1080p is shown whole, and 4K at half size
_DECODING_SECONDS = 0.05  # before a request is answered with the frame reached so far
_MASK_BGRA = (94, 63, 244, 115)

# Shared by all tabs, so that memory does not grow with the tabs that were ever open.
scrubber = lru_cache(maxsize=6)(Scrubber)


@dataclass(frozen=True)
class Rendering:
    """A finished job, or without `video` and `report` a preview, which is kept as pictures."""

    edit: Edit
    folder: Folder
    frames: range
    video: Video | None = None
    report: Report | None = None

    @classmethod
    def of_run(cls, edit: Edit, folder: Folder, progress: Progress) -> "Rendering":
        report = edit.run(folder.path, progress)
        return cls(edit, folder, range(report.frames), Video.open(Path(report.output)), report)

    @classmethod
    def of_preview(
        cls, edit: Edit, frames: range, folder: Folder, progress: Progress
    ) -> "Rendering":
        outcome = cls(edit, folder, frames)
        outcome._origin_path(0).parent.mkdir(parents=True)
        for done, view in enumerate(edit.preview(frames, folder.path, progress)):
            layout = Layout("rgb", 8 * view.image.itemsize)
            frame = Frame(tuple(view.image[..., channel] for channel in (1, 2, 0)), layout)
            outcome._preview_path(frames[done]).write_bytes(jpeg(thumbnail(frame, _LONGEST_SIDE)))
            write_pixels(outcome._origin_path(frames[done]), view.origin)
            PREVIEWING.report(progress, done + 1, len(frames))
        return outcome

    def picture(self, number: int) -> tuple[int, Image]:
        if self.video:
            return picture_toward(self.video, number)
        return number, next(open_clip(self._preview_path(number)).frames()).rgb()

    def origins(self, number: int) -> tuple[int, Image]:
        number, image = self.picture(number)
        stored = next(open_clip(self._origin_path(number)).frames()).planes[0]
        origin: Array = cv2.resize(
            stored, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        return number, colour_origins(replace(View.of_seen(image), origin=origin))

    def _preview_path(self, number: int) -> Path:
        return self.folder.path / f"{frame_stem(number)}.jpg"

    def _origin_path(self, number: int) -> Path:
        return self.folder.path / "maps" / "origin" / f"{frame_stem(number)}.png"


def picture_toward(video: Video, number: int) -> tuple[int, Image]:
    """A frame, or an earlier one if it takes long to reach, with its number."""
    reached, frame = scrubber(video).toward(number, _DECODING_SECONDS)
    return reached, thumbnail(frame, _LONGEST_SIDE)


def mask_overlay(video: Video, strokes: Sequence[Stroke], clicks: Sequence[Click]) -> bytes:
    """A PNG that tints what is brushed and what the clicks, all of one frame, select."""
    mask = painted(strokes, video.display_size)
    if any(click.positive for click in clicks):
        image = cv2.resize(scrubber(video).frame(clicks[0].frame).rgb(), video.display_size)
        mask[selector().select(image, clicks)] = 255
    if (scale := _LONGEST_SIDE / max(mask.shape)) < 1:
        mask = cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT)
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((2 + max(mask.shape) // 900,) * 2))
    layers = [np.where(mask, np.uint8(level), np.uint8(0)) | rim for level in _MASK_BGRA]
    return cv2.imencode(".png", cv2.merge(layers))[1].tobytes()


def jpeg(image: Image) -> bytes:
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
