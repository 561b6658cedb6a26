"""The first pass: through small copies of all frames, for whatever stands still."""

from contextlib import closing
from dataclasses import replace

import cv2

from outframe.common.arrays import Image, white_level
from outframe.common.boxes import Box
from outframe.common.parallel import parallel_map, submit
from outframe.common.progress import Progress, Stage
from outframe.media import Clip, Frame, TimedBox, ahead
from outframe.overlays.candidates import Candidate, Judge
from outframe.overlays.detector import TextDetector
from outframe.overlays.edges import Thumbnail
from outframe.overlays.geometry import padded, scaled
from outframe.overlays.lines import LineFinder
from outframe.overlays.marks import MarkFinder
from outframe.overlays.watermarks import WatermarkFinder

SEARCHING = Stage("Searching")
_SHORT_SIDE = 360, 540  # px of a thumbnail; between these it is half the frame's


def scan(
    clip: Clip, detector: TextDetector, within: TimedBox | None, progress: Progress | None
) -> list[Candidate]:
    """Their boxes are in the clip's samples, as is `within`."""
    size, rate = _thumbnail_size(clip), float(clip.rate)
    across, down = clip.size[0] / size[0], clip.size[1] / size[1]
    lines, marks = LineFinder(detector, rate), MarkFinder(rate)
    watermarks = WatermarkFinder(detector, rate)
    count = 0
    with closing(ahead(clip.frames())) as frames:
        shrunk = parallel_map(lambda it: _shrunk(it[0], it[1], size), enumerate(frames))
        for count, (thumbnail, coloured, image) in enumerate(shrunk, 1):
            marked = submit(marks.push, coloured)
            lines.push(thumbnail, image)
            watermarks.push(image)
            marked()
            SEARCHING.report(progress, min(count, clip.frame_count), clip.frame_count)

    def enlarged(box: Box) -> Box:
        return padded(scaled(box, across, down), 0, 0, clip.size)

    judge = Judge(size, rate, count, scaled(within.box, 1 / across, 1 / down) if within else None)
    return [
        replace(it, box=enlarged(it.box), lines=tuple(map(enlarged, it.lines)))
        for it in judge.candidates(lines.flush(), marks.flush(), watermarks.flush())
    ]


def as_bytes(image: Image) -> Image:
    if image.itemsize == 1:
        return image
    return cv2.convertScaleAbs(image.clip(0), alpha=255 / white_level(image))


def _thumbnail_size(clip: Clip) -> tuple[int, int]:
    short, (least, most) = min(clip.display_size), _SHORT_SIDE
    scale = min(max(short / 2, least), most, short) / short
    width, height = (max(round(side * scale), 1) for side in clip.display_size)
    return width, height


def _shrunk(number: int, frame: Frame, size: tuple[int, int]) -> tuple[Thumbnail, Thumbnail, Image]:
    layout = replace(frame.layout, chroma_step=(1, 1))
    planes = tuple(
        cv2.resize(it.astype(layout.image_type, copy=False), size, interpolation=cv2.INTER_AREA)
        for it in frame.planes
    )
    image = as_bytes(Frame(planes, layout).rgb())
    thumbnail = Thumbnail.of(number, image)
    return thumbnail, thumbnail.in_colour(image), image
