"""Running any detector or segmenter on views."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from outframe.cameras import Camera
from outframe.common.arrays import Array, Image, as_type, white_level
from outframe.common.errors import InputError
from outframe.common.extras import require_extra
from outframe.expansion import Expander, ExpanderOptions
from outframe.perception.detections import Detection, Found, Graded, traced
from outframe.view import View

# Both take (H, W, 3) uint8 RGB. A detector gives (box, label, score) for each object, and a
# segmenter (H, W) class numbers. Either may name its classes in an attribute `labels`.
# A detector may have a method `graded`, which gives its sure findings and its weak ones.
Detector = Callable[[Image], Iterable[Found]]
Segmenter = Callable[[Image], ArrayLike]

MAX_INVENTED = 0.5
ASSUMED_INTERVAL = 1 / 30  # seconds between frames that have no times, as in `Expander.step`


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
        """One view on its own. `camera` is the canvas's, as `Expander.camera` gives it."""
        image = _in_8_bits(view.image)
        found = () if self.detector is None else self.detector(image)
        detections = _kept((traced(view, camera, *it) for it in found), self.max_invented)
        return Percept(view, detections, self._classes(image))

    def follow(self, camera: Camera) -> Callable[[View, float], Percept]:
        """A function of one camera's views and their seconds, which tracks the objects in them."""
        if (detector := self.detector) is None:
            return lambda view, _: self(view, camera)
        track = tracking(camera, self.max_invented)

        def step(view: View, seconds: float) -> Percept:
            image = _in_8_bits(view.image)
            objects = track(view, seconds, graded_by(detector, image))
            return Percept(view, objects, self._classes(image))

        return step

    def _classes(self, image: Image) -> Array | None:
        return None if self.segmenter is None else classes_of(image, self.segmenter)


def graded_by(detector: Detector, image: Image) -> Graded:
    if hasattr(detector, "graded"):
        return Graded(*detector.graded(image))
    return Graded(list(detector(image)), [])


def tracking(
    camera: Camera, max_invented: float = MAX_INVENTED
) -> Callable[[View, float, Graded], list[Detection]]:
    """A function that gives the objects in each view, from its seconds and what was detected."""
    require_extra("tracking", "Tracking objects needs", "stonesoup")
    from outframe.perception.tracks import ObjectTracker

    tracker = ObjectTracker(camera)

    def track(view: View, seconds: float, graded: Graded) -> list[Detection]:
        sure, weak = (
            _kept((traced(view, camera, *it) for it in found), max_invented) for found in graded
        )
        return _kept(tracker.step(view, seconds, sure, weak), max_invented)

    return track


def _kept(detections: Iterable[Detection | None], max_invented: float) -> list[Detection]:
    return [each for each in detections if each and each.invented <= max_invented]


def _in_8_bits(image: Image) -> Image:
    if image.dtype == np.uint8:
        return image
    return as_type(image * (255 / white_level(image)), np.dtype(np.uint8))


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
    views = expander.views(frames, lookahead=lookahead)

    def percepts() -> Iterator[Percept]:
        step = None
        for view, seconds in zip(views, count(0, ASSUMED_INTERVAL)):
            step = step or perceiver.follow(expander.camera)  # which the first frame may decide
            yield step(view, seconds)

    return percepts()


def classes_of(image: Image, segmenter: Segmenter) -> Array:
    classes = np.asarray(segmenter(image))
    if classes.shape != image.shape[:2] or classes.dtype.kind not in "iu" or classes.min() < 0:
        raise InputError(
            f"The segmenter gave {classes.dtype} of shape {classes.shape}. "
            f"It must give a class number, 0 or more, for each pixel: {image.shape[:2]}."
        )
    return classes
