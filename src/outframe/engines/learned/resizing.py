"""Frames at the size that a network works at, and the way back to their own."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask, as_type, white_level
from outframe.view import Origin, View

WHITE = 255  # of working pictures, so that bytes stay exact
INVENTED_CONFIDENCE = 0.1  # the networks give no estimate of their own


class Painted(NamedTuple):
    """A result at the working size. Only what lies in the hole counts."""

    picture: Floats
    age: Array | None = None  # 0 where nothing was recalled
    confidence: Floats | None = None


@dataclass(frozen=True, eq=False)
class Resized:
    """A frame with its mask, and both at the working size, where the hole is black."""

    image: Image
    mask: Mask
    picture: Floats
    hole: Mask
    time: float

    @classmethod
    def of(cls, image: Image, mask: Mask, size: tuple[int, int], time: float = 0) -> "Resized":
        picture: Floats = np.where(mask[..., None], 0, image).astype(np.float32)
        if image.dtype.kind == "f":
            picture = np.nan_to_num(picture).clip(0, 1)
        picture *= WHITE / white_level(image)
        if mask.shape[::-1] == size:
            return cls(image, mask, picture, mask, time)
        # Means over the seen pixels alone, so that the hole's black does not bleed out.
        method = cv2.INTER_AREA if mask.size > size[0] * size[1] else cv2.INTER_LINEAR
        cover = cv2.resize((~mask).astype(np.float32), size, interpolation=method)
        hole = cover < 0.5
        sums = cv2.resize(picture, size, interpolation=method)
        picture = sums / np.where(hole, np.inf, cover)[..., None]
        return cls(image, mask, picture, hole, time)

    def view(self, painted: Painted) -> View:
        """The frame with the result in its mask, and every other pixel as it was."""
        view, mask = View.of_seen(self.image.copy()), self.mask
        picture = np.where(self.hole[..., None], painted.picture, self.picture)
        values = self._full_size(picture, cv2.INTER_CUBIC)[mask].clip(0, WHITE)
        view.image[mask] = as_type(values * (white_level(self.image) / WHITE), self.image.dtype)
        view.mark_invented(mask, INVENTED_CONFIDENCE)
        if painted.age is not None and painted.confidence is not None:
            age = self._full_size(painted.age, cv2.INTER_NEAREST_EXACT)
            confidence = self._full_size(painted.confidence, cv2.INTER_NEAREST_EXACT)
            recalled = mask & (age > 0)
            view.origin[recalled], view.age[recalled] = Origin.RECALLED, age[recalled]
            view.confidence[recalled] = confidence[recalled]
        return view

    def _full_size(self, values: Array, method: int) -> Array:
        return cv2.resize(values, self.mask.shape[::-1], interpolation=method)
