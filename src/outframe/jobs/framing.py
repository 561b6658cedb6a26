"""From the options of `outframe expand` to an `Expander` for a clip."""

from collections.abc import Callable

import cv2
import numpy as np

from outframe.cameras import Camera, inner_mask
from outframe.common.arrays import Image, Mask, white_level
from outframe.common.errors import InputError
from outframe.expansion import Expander, default_camera
from outframe.media import Clip, open_masks
from outframe.options import Framing

_OUTLINE_RGBA = (1.0, 0.85, 0.0, 1.0)


def lens_of(clip: Clip, options: Framing) -> Camera | None:
    """The camera of the clip's frames, or None if it is unknown."""
    if options.calibration is not None:
        return Camera.load(options.calibration, options.camera_name, size=clip.size)
    if options.fov is not None:  # round on the screen, whatever the pixels' shape
        return Camera.from_fov(*clip.display_size, options.fov).resized(*clip.size)
    return clip.camera()


def expander_for(clip: Clip, options: Framing, lens: Camera | None) -> Expander:
    camera = lens or default_camera(*clip.display_size).resized(*clip.size)
    hole = None if options.blind_spot is None else inner_mask(camera, options.blind_spot)
    if options.mask is not None:
        masks = open_masks(clip, options.mask, invert=options.invert, image_circle=True)
        if (drawn := masks.constant) is None:
            raise InputError(
                f"{options.mask} holds a mask for each frame, but expand fills one fixed hole. "
                "Give a single picture, or use outframe inpaint."
            )
        hole = drawn if hole is None else hole | drawn
    return Expander(
        camera,
        by=options.by,
        aspect=None if options.aspect is None else options.aspect / clip.pixel_aspect,
        size=options.size and (round(options.size[0] / clip.pixel_aspect), options.size[1]),
        mask=hole,
        max_age=options.max_age,
        calibrated=lens is not None,
        engine=options.engine,
        weights=options.weights,
        device=options.device,
        painter=options.painter,
    )


def outliner(hole: Mask) -> Callable[[Image], None]:
    """A function that draws a line just inside the hole, covering nothing that the sensor saw."""
    width = 2 * max(1, round(max(hole.shape) / 1500))  # even, to fill whole chroma samples
    near_seen = cv2.dilate((~hole).view(np.uint8), np.ones((2 * width + 1,) * 2, np.uint8))
    edge = np.nonzero(hole & (near_seen > 0))

    def draw(image: Image) -> None:
        image[edge] = np.multiply(_OUTLINE_RGBA[: image.shape[2]], white_level(image))

    return draw
