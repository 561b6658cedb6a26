"""A frame in its file's own samples, which gives RGB on demand."""

from dataclasses import dataclass, replace
from fractions import Fraction

import av
import cv2
import numpy as np

from outframe.common.arrays import Array, Image, as_type, white_level
from outframe.common.boxes import Box
from outframe.media.layout import Layout


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright picture and its time.

    Attributes:
        planes: 2-D arrays, as `layout` describes. Not to be modified.
        time: When it is shown, in seconds. The first frame's need not be 0.
        duration: For how long, in seconds.
    """

    planes: tuple[Array, ...]
    layout: Layout
    time: Fraction = Fraction(0)
    duration: Fraction = Fraction(0)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        height, width = self.planes[0].shape
        return width, height

    @property
    def taken(self) -> float:
        """When it was taken, in seconds on its source's clock."""
        return float(self.time)

    def rgb(self, box: Box | None = None) -> Image:
        """A new RGB image of the frame, or of `box` inside it, at a cost that follows the area.

        It is uint8 for 8-bit samples, full-scale uint16 for deeper ones, and float32 for floats.
        """
        box, layout = box or Box(0, 0, *self.size), self.layout
        colours = zip(self.planes[: layout.colour_planes], layout.steps, strict=False)
        planes = [_per_pixel(plane, step, box, layout) for plane, step in colours]
        if layout.model != "yuv":
            planes = [planes[2], *planes[:2]] if layout.model == "rgb" else planes * 3
        merged = cv2.merge(planes)
        if layout.floating:
            return merged
        white = np.iinfo(layout.image_type).max
        if layout.model == "yuv":
            return cv2.transform(merged, layout.to_rgb * white)
        if white == layout.peak:
            return merged
        return cv2.transform(merged, np.eye(3) * white / layout.peak)

    def crop(self, box: Box | None = None) -> Image:
        """Like `rgb`, but with alpha as a fourth channel if the frame has one."""
        image = self.rgb(box)
        if not self.layout.alpha:
            return image
        alpha = self.planes[-1][(box or Box(0, 0, *self.size)).slices()]
        scale = np.float32(white_level(image) / self.layout.peak)
        return np.dstack([image, as_type(alpha * scale, image.dtype)])

    def with_full_chroma(self) -> "Frame":
        """The same samples, with chroma repeated for every pixel."""
        width, height = self.size
        planes = tuple(
            plane.repeat(down, axis=0).repeat(across, axis=1)[:height, :width]
            for plane, (across, down) in zip(self.planes, self.layout.steps, strict=True)
        )
        return replace(self, planes=planes, layout=replace(self.layout, chroma_step=(1, 1)))


def planes_of(frame: av.VideoFrame, layout: Layout) -> tuple[Array, ...]:
    """Views of the planes of an FFmpeg frame that is stored in `layout`."""
    return tuple(
        np.frombuffer(memoryview(plane), layout.sample_type).reshape(plane.height, -1)[
            :, : plane.width
        ]
        for plane in frame.planes
    )


def _per_pixel(plane: Array, step: tuple[int, int], box: Box, layout: Layout) -> Array:
    """One value for each pixel of `box`, interpolated where the plane is subsampled."""
    if step == (1, 1):
        return plane[box.slices()].astype(layout.image_type, copy=False)
    # One more sample on each side makes a region equal to its part of the whole picture.
    across, down = step
    left, top = max(box.left - across, 0), max(box.top - down, 0)
    around = Box(left, top, box.right + across, box.bottom + down)
    enlarged = cv2.resize(
        plane[around.slices(step)], None, fx=across, fy=down, interpolation=cv2.INTER_LINEAR_EXACT
    )
    x, y = left - left % across, top - top % down
    return enlarged[box.top - y : box.bottom - y, box.left - x : box.right - x]
