"""Running any detector or segmenter on a view, and tracing what it finds to the pixels' origin."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from outframe.cameras import Camera
from outframe.common.arrays import Array, Image, as_type, white_level
from outframe.common.errors import InputError
from outframe.expansion import Expander, ExpanderOptions
from outframe.view import Origin, View

# Both take (H, W, 3) uint8 RGB. A detector gives (box, label, score) for each object, and a
# segmenter (H, W) class numbers. It may name them in an attribute `labels`.
Detector = Callable[[Image], Iterable[tuple[Sequence[float], str, float]]]
Segmenter = Callable[[Image], ArrayLike]
Corners = tuple[float, float, float, float]  # left, top, right, bottom; the picture starts at 0, 0

MAX_INVENTED = 0.5


@dataclass(frozen=True)
class Detection:
    """An object on the canvas. `seen`, `recalled` and `invented` are shares of its box's pixels.

    `bearing` and `elevation` are the degrees by which the box's centre lies right of, and above,
    the optical axis. They are None where the lens has no ray.
    """

    box: Corners
    label: str
    score: float
    bearing: float | None
    elevation: float | None
    seen: float
    recalled: float
    invented: float


@dataclass(frozen=True, eq=False)
class Percept:
    """What was found in a view. `classes` is (H, W), or None without a segmenter."""

    view: View
    detections: list[Detection]
    classes: Array | None


@dataclass(frozen=True)
class Perceiver:
    """Runs models on views. Detections with more than `max_invented` of their box invented go."""

    detector: Detector | None = None
    segmenter: Segmenter | None = None
    max_invented: float = MAX_INVENTED

    def __post_init__(self) -> None:
        if self.detector is None and self.segmenter is None:
            raise InputError("There is no model to run. Give a detector, a segmenter or both.")
        if not 0 <= self.max_invented <= 1:
            raise InputError(f"{self.max_invented:.0%} is no share of a box. Give 0 to 100%.")

    def __call__(self, view: View, camera: Camera) -> Percept:
        """`camera` is the canvas's, as `Expander.camera` gives it."""
        image = view.image
        if image.dtype != np.uint8:
            image = as_type(image * (255 / white_level(image)), np.dtype(np.uint8))
        found = () if self.detector is None else self.detector(image)
        traced = (_traced(view, camera, *each) for each in found)
        kept = [each for each in traced if each and each.invented <= self.max_invented]
        classes = None if self.segmenter is None else classes_of(image, self.segmenter)
        return Percept(view, kept, classes)


def perceive(
    frames: Iterable[ArrayLike],
    camera: Camera | None = None,
    *,
    detector: Detector | None = None,
    segmenter: Segmenter | None = None,
    max_invented: float = MAX_INVENTED,
    lookahead: int | Literal["all"] = 0,
    **options: Unpack[ExpanderOptions],
) -> Iterator[Percept]:
    """Widen each frame, and yield what the models find in it. The options are `Expander`'s."""
    perceiver, expander = Perceiver(detector, segmenter, max_invented), Expander(camera, **options)
    return (
        perceiver(view, expander.camera) for view in expander.views(frames, lookahead=lookahead)
    )


def classes_of(image: Image, segmenter: Segmenter) -> Array:
    classes = np.asarray(segmenter(image))
    if classes.shape != image.shape[:2] or classes.dtype.kind not in "iu" or classes.min() < 0:
        raise InputError(
            f"The segmenter gave {classes.dtype} of shape {classes.shape}. "
            f"It must give a class number, 0 or more, for each pixel: {image.shape[:2]}."
        )
    return classes


def pixels_in(box: Sequence[float], plane: Array) -> Array:
    """The part of `plane` that the box touches."""
    left, top, right, bottom = (max(side, 0) for side in box)
    return plane[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)]


def clipped(box: Sequence[float], plane: Array) -> Corners:
    sides = np.asarray(box, float)
    if sides.shape != (4,) or not np.isfinite(sides).all():
        raise InputError(f"The detector gave the box {box}. It must be left, top, right, bottom.")
    left, top, right, bottom = sides.clip(0, plane.shape[1::-1] * 2).tolist()
    return left, top, right, bottom


def _traced(
    view: View, camera: Camera, box: Sequence[float], label: str, score: float
) -> Detection | None:
    left, top, right, bottom = corners = clipped(box, view.origin)
    if left >= right or top >= bottom:
        return None
    origins = pixels_in(corners, view.origin)
    seen, recalled, invented, restored = np.bincount(origins.ravel(), minlength=len(Origin))
    shares = np.array([seen + restored, recalled, invented]) / origins.size
    ((x, y, z),) = camera.unproject([((left + right - 1) / 2, (top + bottom - 1) / 2)])
    angles = math.atan2(x, z), math.atan2(-y, math.hypot(x, z))
    bearing, elevation = (None if math.isnan(each) else math.degrees(each) for each in angles)
    return Detection(corners, str(label), float(score), bearing, elevation, *shares.tolist())
