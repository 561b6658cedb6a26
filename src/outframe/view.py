"""A filled frame, with the provenance of each pixel."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from outframe.arrays import Floats, Image, Mask


class Origin(IntEnum):
    """Where a pixel came from."""

    SEEN = 0
    RECALLED = 1  # seen in another frame
    INVENTED = 2


@dataclass(frozen=True, eq=False)
class View:
    """One output frame. Its arrays are its own: no later call overwrites them.

    Attributes:
        image: (H, W, 3) RGB, of the input's type.
        origin: (H, W) values of `Origin`.
        age: (H, W) how many frames away the source is; 0 where seen or invented.
        confidence: (H, W) in 0..1; 1 where seen.
    """

    image: Image
    origin: NDArray[np.uint8]
    age: NDArray[np.uint16]
    confidence: Floats

    @classmethod
    def of_seen(cls, image: Image) -> "View":
        """A view that takes over `image`, with every pixel marked as seen."""
        shape = image.shape[:2]
        return cls(
            image, np.zeros(shape, np.uint8), np.zeros(shape, np.uint16), np.ones(shape, np.float32)
        )

    def mark_invented(self, where: Mask, confidence: float) -> None:
        self.origin[where], self.age[where], self.confidence[where] = Origin.INVENTED, 0, confidence
