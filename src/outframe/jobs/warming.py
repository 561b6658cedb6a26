"""Compiling, or loading compiled code, before frames come that will not wait."""

import cv2
import numpy as np
from numpy.typing import DTypeLike

from outframe.cameras import inner_mask
from outframe.common.arrays import white_level
from outframe.expansion import Expander, default_camera
from outframe.options import Framing

_STEPS = 4  # by then there is depth, and a keyframe to draw from
_STAND_IN = (160, 96)


def warm_up(expander: Expander, sample_type: DTypeLike, *, depth: bool = False) -> None:
    """Widen a few made-up frames of this type, with depth images if asked, and forget them."""
    (left, top, right, bottom), canvas = expander.margins, expander.camera
    width, height = canvas.width - left - right, canvas.height - top - bottom
    shift = max(width // 128, 1)
    noise = np.random.default_rng(0).random((24, 40, 3), np.float32)
    noise *= white_level(np.zeros(0, sample_type))
    picture = cv2.resize(noise, (width + shift * _STEPS, height)).astype(sample_type)
    metres = np.ones((height, width), np.float32) if depth else None
    for step in range(_STEPS):
        frame = np.ascontiguousarray(picture[:, step * shift :][:, :width])
        _ = expander.step(frame, depth=None if step % 2 else metres).depth  # made on demand
    expander.reset()


def warm_up_ahead(options: Framing, *sample_types: DTypeLike, depth: bool = False) -> None:
    """Do most of the warming up while the size of the frames is still unknown."""
    if options.engine != "recall":
        return
    camera = default_camera(*_STAND_IN)
    expanders = [Expander(camera)]
    if options.blind_spot or options.mask:
        expanders.append(Expander(camera, mask=inner_mask(camera, 0.2)))
    for expander in expanders:
        for sample_type in sample_types:
            warm_up(expander, sample_type, depth=depth)
