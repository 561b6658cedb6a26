"""Small copies of the frames, and whether the edges of one are still there in another."""

from dataclasses import dataclass

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask
from outframe.common.boxes import Box

EDGE = 12  # levels: the least step that is told from noise
_CHROMA = 1.5  # levels of luma that one of chroma is worth, as codecs blur its edges
_MOST_POINTS = 1500
_LEAST_GAIN, _LEAST_COSINE = 0.4, 0.8  # of an edge that is still there


@dataclass(frozen=True, eq=False)
class Thumbnail:
    number: int
    grey: Array  # (H, W) uint8
    gradient: Floats  # (H, W, 2): across and down, each the height of a step in levels
    strength: Floats  # its length

    @classmethod
    def of(cls, number: int, image: Image) -> "Thumbnail":
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        return cls(number, grey, *_gradient(grey, 1))

    def in_colour(self, image: Image) -> "Thumbnail":
        """With chroma's edges where they are stronger, for a mark as bright as the scene.

        That would not suit white letters, whose chroma edges are the scene's and keep changing.
        """
        _, *chroma = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
        gradient, strength = self.gradient.copy(), self.strength.copy()
        for plane in chroma:
            other, length = _gradient(plane, _CHROMA)
            is_stronger = ((length > strength) & (length > EDGE)).view(np.uint8)
            cv2.copyTo(other, is_stronger, gradient)
            cv2.copyTo(length, is_stronger, strength)
        return Thumbnail(self.number, self.grey, gradient, strength)

    @property
    def size(self) -> tuple[int, int]:
        return self.grey.shape[1], self.grey.shape[0]


def _gradient(plane: Array, gain: float) -> tuple[Floats, Floats]:
    both = [cv2.Sobel(plane, cv2.CV_32F, *way, scale=gain / 4) for way in ((1, 0), (0, 1))]
    return cv2.merge(both), cv2.magnitude(*both)


def length_of(vectors: Floats) -> Floats:
    """Of (H, W, 2) vectors."""
    return cv2.magnitude(*cv2.split(vectors))


@dataclass(frozen=True, eq=False)
class EdgeSample:
    """Some edge pixels of one thumbnail."""

    rows: Array
    columns: Array
    vectors: Floats

    @classmethod
    def of(cls, thumbnail: Thumbnail, where: Mask, box: Box | None = None) -> "EdgeSample":
        """`where` covers `box`, or else the whole thumbnail."""
        rows, columns = np.nonzero(where)
        step = len(rows) // _MOST_POINTS + 1
        left, top = box[:2] if box else (0, 0)
        rows, columns = rows[::step] + top, columns[::step] + left
        return cls(rows, columns, thumbnail.gradient[rows, columns])

    def __len__(self) -> int:
        return len(self.rows)

    def matches(self, thumbnail: Thumbnail) -> Mask:
        """For each, whether it is there too."""
        theirs, own = thumbnail.gradient[self.rows, self.columns], self.vectors
        along = np.einsum("ij,ij->i", theirs, own)
        squared, theirs_squared = (np.einsum("ij,ij->i", it, it) for it in (own, theirs))
        is_parallel = along * along > _LEAST_COSINE**2 * squared * theirs_squared
        return np.asarray((along > _LEAST_GAIN * squared) & is_parallel)

    def kept_in(self, thumbnail: Thumbnail) -> float:
        """The share that is there too. 1 if there are none."""
        return float(self.matches(thumbnail).mean()) if len(self) else 1

    def offset_in(self, thumbnail: Thumbnail) -> Floats:
        """Where they fit best, in px across and down: the peak of a parabola, so within about 1."""
        width, height = thumbnail.size

        def fit(across: int, down: int) -> float:
            rows = np.clip(self.rows + down, 0, height - 1)
            columns = np.clip(self.columns + across, 0, width - 1)
            return float((thumbnail.gradient[rows, columns] * self.vectors).sum())

        before, after = np.array([fit(-1, 0), fit(0, -1)]), np.array([fit(1, 0), fit(0, 1)])
        return np.asarray((after - before) / np.maximum(2 * (2 * fit(0, 0) - before - after), 1))
