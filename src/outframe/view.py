"""A filled frame, with the provenance of each pixel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outframe.common.arrays import Array, Doubles, Floats, Image, Mask, as_type

_MOST_FOR_A_GUESS = 0.5  # of confidence


class Origin(IntEnum):
    """Where a pixel came from."""

    SEEN = 0
    RECALLED = 1  # seen in another frame
    INVENTED = 2
    RESTORED = 3  # seen in this frame, through a translucent overlay


class Geometry(NamedTuple):
    """What an engine that tracks the camera knows of a frame. `View` describes the fields."""

    pose: Doubles
    tracking: bool
    metric: bool
    depth: Callable[[], Floats]  # made only on demand, as it costs time at full size


@dataclass(frozen=True, eq=False)
class View:
    """One output frame. Its arrays are its own: no later call overwrites them.

    Attributes:
        image: (H, W, 3) RGB or (H, W, 4) RGBA, like the input.
        origin: (H, W) values of `Origin`.
        age: (H, W) how many frames away the source is; 0 unless recalled.
        confidence: (H, W) in 0..1; 1 where seen.
    """

    image: Image
    origin: NDArray[np.uint8]
    age: NDArray[np.uint16]
    confidence: Floats
    geometry: Geometry | None = field(default=None, kw_only=True, repr=False)

    @classmethod
    def of_seen(cls, image: Image) -> "View":
        """A view that takes over `image`, with every pixel marked as seen."""
        shape = image.shape[:2]
        return cls(
            image, np.zeros(shape, np.uint8), np.zeros(shape, np.uint16), np.ones(shape, np.float32)
        )

    @property
    def planes(self) -> tuple[Array, Array, Array, Array]:
        return self.image, self.origin, self.age, self.confidence

    @cached_property
    def depth(self) -> Floats | None:
        """(H, W): z through a pinhole lens, and range through any other; NaN where unknown."""
        return None if self.geometry is None else self.geometry.depth()

    @property
    def pose(self) -> Doubles | None:
        """4x4 camera-to-world. Like `depth`, it is None unless the engine tracks the camera."""
        return None if self.geometry is None else self.geometry.pose

    @property
    def tracking(self) -> bool:
        """Whether this frame was matched to the one before. If not, the memory starts afresh."""
        return self.geometry is not None and self.geometry.tracking

    @property
    def metric(self) -> bool:
        """Whether `depth` and `pose` are in the unit of the depths or poses that were given."""
        return self.geometry is not None and self.geometry.metric

    def copy(self) -> "View":
        return View(*(plane.copy() for plane in self.planes), geometry=self.geometry)

    def mix(self, other: "View", where: Mask, share: Floats | np.float32) -> None:
        """Blend in `other`, by a share for all or for each pixel of `where`.

        Colour and confidence are mixed. Origin and age are those of the greater part.
        """
        weight = np.reshape(share, (-1, 1))
        colours = self.image[where] * (1 - weight) + other.image[where] * weight
        self.image[where] = as_type(colours, self.image.dtype)
        for ours, theirs in (self.origin, other.origin), (self.age, other.age):
            ours[where] = np.where(share > 0.5, theirs[where], ours[where])
        confidence = self.confidence[where] * (1 - share) + other.confidence[where] * share
        ceiling = np.where(self.origin[where] == Origin.INVENTED.value, _MOST_FOR_A_GUESS, 1)
        self.confidence[where] = np.minimum(confidence, ceiling)

    def mark_invented(self, where: Mask, confidence: float) -> None:
        self.origin[where], self.age[where], self.confidence[where] = Origin.INVENTED, 0, confidence
