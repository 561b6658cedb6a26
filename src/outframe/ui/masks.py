"""Masks as the app holds, paints and saves them."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np

from outframe.common.arrays import Mask
from outframe.common.boxes import Box, paste
from outframe.engines.mattes import BoxedMatte
from outframe.media import Clip
from outframe.selection.masks import as_png
from outframe.ui.marks import Stroke


@dataclass(frozen=True, eq=False)
class PackedMask:
    """A frame's mask in a kilobyte or two. It is false if it marks nothing."""

    box: Box
    data: bytes

    @classmethod
    def of(cls, mask: Mask) -> "PackedMask":
        box, values = BoxedMatte.of(mask)
        return cls(box, zlib.compress(np.packbits(values).tobytes(), 1))

    def __bool__(self) -> bool:
        return self.box.right > self.box.left

    def values(self) -> Mask:
        """Those of its box."""
        height, width = self.box.shape
        bits = np.frombuffer(zlib.decompress(self.data), np.uint8)
        return np.unpackbits(bits, count=height * width).reshape(height, width).view(bool)


@lru_cache(maxsize=16)
def union(parts: tuple[PackedMask, ...], size: tuple[int, int]) -> Mask:
    """A whole frame's mask. The same parts give the same array: do not modify it."""
    mask = np.zeros(size[::-1], bool)
    for part in parts:
        mask[part.box.slices()] |= part.values()
    return mask


@lru_cache(maxsize=256)
def painted(strokes: tuple[Stroke, ...], clip: Clip) -> PackedMask:
    """What the strokes leave, in the clip's samples."""
    mask = np.zeros(clip.display_size[::-1], np.uint8)
    for stroke in strokes:
        touched = _footprint(stroke, clip.display_size)
        mask[touched.box.slices()][touched.values()] = 0 if stroke.erases else 255
    return PackedMask.of(cv2.resize(mask, clip.size, interpolation=cv2.INTER_AREA) > 0)


@lru_cache(maxsize=4096)
def _footprint(stroke: Stroke, size: tuple[int, int]) -> PackedMask:
    """OpenCV's thick lines are up to a pixel too wide, so this measures from a thin one."""
    path = np.array([stroke.points[0], *stroke.points])  # one point draws nothing
    room, is_even = stroke.width // 2 + 1, stroke.width % 2 == 0
    start = np.clip(path.min(axis=0) - room, -room, size)
    stop = np.clip(path.max(axis=0) + room + 1, start + 1, np.add(size, room))
    line = np.ones((stop - start)[::-1], np.uint8)
    for offset in np.ndindex(1 + is_even, 1 + is_even):
        cv2.polylines(line, [(path - start + offset).astype(np.int32)], False, 0)
    distance = cv2.distanceTransform(line, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    mask = np.zeros(size[::-1], bool)
    paste(distance < (stroke.width - is_even) / 2, Box(*start, *stop), mask, Box(0, 0, *size))
    return PackedMask.of(mask)


def write_mask_video(path: Path, masks: Iterable[Mask], clip: Clip) -> None:
    """As one-bit PNG in QuickTime. A mask that is the same array as the last is encoded once."""
    with av.open(str(path), "w", format="mov") as container:
        stream = container.add_stream("png", rate=clip.rate)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        (context.width, context.height), context.pix_fmt = clip.size, "monob"
        previous, encoded = None, b""
        for number, mask in enumerate(masks):
            if mask is not previous:
                previous, encoded = mask, as_png(mask)
            packet = av.Packet(encoded)
            packet.stream, packet.time_base = stream, Fraction(1 / clip.rate)
            packet.pts, packet.dts, packet.duration, packet.is_keyframe = number, number, 1, True
            container.mux(packet)
