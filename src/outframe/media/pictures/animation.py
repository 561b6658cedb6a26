"""Animated PNG and WebP. OpenImageIO reads one frame of the first, and composes the second wrongly.

Here it decodes each rectangle as a picture of its own.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array
from outframe.common.boxes import Box
from outframe.common.errors import InputError, reading
from outframe.media.clip import Clip
from outframe.media.frame import Frame
from outframe.media.pictures import png, webp
from outframe.media.pictures.header import Header, size_of, union
from outframe.media.pictures.library import open_picture, unreadable
from outframe.media.pictures.updates import Update

_UNTIMED = Fraction(1, 10)  # what browsers give a frame that lasts no time


@dataclass(frozen=True)
class Animation(Clip):
    updates: tuple[Update, ...]

    @classmethod
    def open(cls, path: Path) -> "Animation":
        with open_picture(path) as picture:
            header = Header.of(picture)
        size = header.orientation.turn(header.size)  # browsers do not turn an animation
        with reading(path), path.open("rb") as file:
            try:
                found = list((png if header.format == "png" else webp).updates(file))
            except ValueError as error:
                raise unreadable(path) from error
        canvas = Box(0, 0, *size)
        if not found or any(union(update.box, canvas) != canvas for update in found):
            raise unreadable(path)
        updates = tuple(it._replace(duration=it.duration or _UNTIMED) for it in found)
        rate = len(updates) / Fraction(sum(update.duration for update in updates))
        return cls(
            path=path,
            files=(path,),
            size=size,
            layout=header.layout,
            frame_count=len(updates),
            rate=rate.limit_denominator(1001) or rate,
            pixel_aspect=Fraction(1),
            lossy=header.lossy,
            updates=updates,
        )

    def frames(self) -> Iterator[Frame]:
        layout, time = self.layout, Fraction(0)
        canvas = np.zeros((*self.size[::-1], 4), layout.sample_type)
        for update in self.updates:
            under, over = canvas[update.box.slices()], self._decoded(update)
            before = under.copy()
            under[:] = _blended(under, over, layout.peak) if update.blended else over
            red, green, blue, alpha = cv2.split(canvas)
            yield Frame(
                (green, blue, red, alpha)[: len(layout.steps)], layout, time, update.duration
            )
            time += update.duration
            if update.disposal != "keep":
                under[:] = before if update.disposal == "restore" else 0

    def _decoded(self, update: Update) -> Array:
        """As RGBA."""
        with reading(self.path), self.path.open("rb") as file, tempfile.TemporaryDirectory() as tmp:
            still = Path(tmp, self.path.name)
            still.write_bytes(update.as_still(file))
            try:
                with open_picture(still) as picture:
                    count = picture.spec(0).nchannels
                    pixels = picture.read(0, range(count), self.layout.sample_type)
            except InputError as error:
                raise unreadable(self.path) from error
        if pixels.shape[1::-1] != size_of(update.box):
            raise unreadable(self.path)
        alpha = (
            pixels[..., -1] if count in (2, 4) else np.full_like(pixels[..., 0], self.layout.peak)
        )
        return np.dstack([pixels[..., [0, 1, 2] if count > 2 else [0, 0, 0]], alpha])


def is_animated(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return png.is_animated(file) or webp.is_animated(file)


def _blended(under: Array, over: Array, peak: int) -> Array:
    """Straight alpha, as both formats specify."""
    weight = over[..., 3:].astype(np.float32)
    rest = under[..., 3:] * (1 - weight / peak)
    colour = (over[..., :3] * weight + under[..., :3] * rest) / np.maximum(weight + rest, 1e-3)
    return np.where(weight > 0, np.rint(np.dstack([colour, weight + rest])), under)
