"""From the options of `outframe expand` to an `Expander` for a clip."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np

from outframe.cameras import Camera, inner_mask
from outframe.common.arrays import Image, Mask, white_level
from outframe.common.errors import InputError
from outframe.expansion import Expander, default_camera
from outframe.media import Clip, open_masks
from outframe.media.masks import check_invert

_OUTLINE_RGBA = (1.0, 0.85, 0.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class Framing:
    """The lens, what to fill, and what fills it; docs/command.md describes the options.

    `by` and `blind_spot` are fractions, and `aspect` is width over height as shown.
    """

    calibration: Path | str | None = None
    camera_name: str | None = None
    fov: float | None = None
    by: float | None = None
    aspect: float | None = None
    mask: Path | str | None = None
    invert: bool | None = None
    blind_spot: float | None = None
    max_age: float | None = None
    engine: str = "recall"
    weights: Path | str | None = None
    device: str | None = None
    FILES: ClassVar = ("calibration", "weights", "mask")  # the options that name inputs

    def __post_init__(self) -> None:
        if self.calibration is not None and self.fov is not None:
            raise InputError("Both a calibration and a field of view are given. Choose one.")
        check_invert(self.mask, self.invert)
        if self.camera_name is not None and self.calibration is None:
            raise InputError(
                f"The camera {self.camera_name} is named, but no calibration. Add --calib."
            )

    @property
    def files(self) -> tuple[Path, ...]:
        """The inputs that it reads."""
        named = [Path(each) for name in self.FILES if (each := getattr(self, name))]
        inside = Path(self.mask).glob("*") if self.mask else ()
        return (*named, *inside)

    def lens(self, clip: Clip) -> Camera | None:
        """The camera of the clip's frames, or None if it is unknown."""
        if self.calibration is not None:
            return Camera.load(self.calibration, self.camera_name, size=clip.size)
        if self.fov is not None:  # round on the screen, whatever the pixels' shape
            return Camera.from_fov(*clip.display_size, self.fov).resized(*clip.size)
        return clip.camera()

    def expander(self, clip: Clip, lens: Camera | None) -> Expander:
        camera = lens or default_camera(*clip.display_size).resized(*clip.size)
        hole = None if self.blind_spot is None else inner_mask(camera, self.blind_spot)
        if self.mask is not None:
            masks = open_masks(clip, self.mask, invert=self.invert, image_circle=True)
            if (drawn := masks.constant) is None:
                raise InputError(
                    f"{self.mask} holds a mask for each frame, but expand fills one fixed hole. "
                    "Give a single picture, or use outframe inpaint."
                )
            hole = drawn if hole is None else hole | drawn
        return Expander(
            camera,
            by=self.by,
            aspect=None if self.aspect is None else self.aspect / clip.pixel_aspect,
            mask=hole,
            max_age=self.max_age,
            calibrated=lens is not None,
            engine=self.engine,
            weights=self.weights,
            device=self.device,
        )


def outliner(hole: Mask) -> Callable[[Image], None]:
    """A function that draws a line just inside the hole, covering nothing that the sensor saw."""
    width = 2 * max(1, round(max(hole.shape) / 1500))  # even, to fill whole chroma samples
    near_seen = cv2.dilate((~hole).view(np.uint8), np.ones((2 * width + 1,) * 2, np.uint8))
    edge = np.nonzero(hole & (near_seen > 0))

    def draw(image: Image) -> None:
        image[edge] = np.multiply(_OUTLINE_RGBA[: image.shape[2]], white_level(image))

    return draw
