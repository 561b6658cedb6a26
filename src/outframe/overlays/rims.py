"""What goes with every stroke of an opaque overlay: an outline, a shadow, a glow or a bleed.

Each shifts the colour at some offsets from all the ink, while the scene's detail averages out
there. So the ink is dilated generously, and layers are peeled off each side for as long as they
look like the scene. That works over a still scene too.
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.engines.unblending import LUMA
from outframe.overlays.geometry import disc, eroded
from outframe.overlays.samples import Samples

_WIDEST = 0.2, 4  # in heights of a line's box, and in px at least
# Levels: the least mean shift of a layer that is covered, over a plain scene and over a busy one.
# Between these it is the layer's spread.
_SHIFT = 12.0, 25.0
_ROUGH = 2.5  # or its spread, over the scene's own
GREY = 128  # the level at which a shadow is judged, as the scene may brighten under it
_DARK = 12  # levels under which a scene cannot show one
_WAYS = (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)


class Rim(NamedTuple):
    covered: Mask  # with the ink
    layers: list[Mask]  # that were peeled off, and may still be tinted


def rim_of(ink: Mask, samples: Samples, bounds: Mask) -> Rim:
    """It stays within `bounds`."""
    element = disc(max(_WIDEST[0] * samples.height, _WIDEST[1]))
    offsets = np.moveaxis(np.indices(element.shape), 0, 2) - len(element) // 2
    rim, count = Rim(ink | (cv2.dilate(ink.view(np.uint8), element) > 0) & bounds, []), -1
    usual = None  # how far the scene itself is from its guess, in the outermost layer
    while count < (count := len(rim.layers)):
        scene = samples.behind(rim.covered)
        if usual is None:
            usual = _spread((samples.median - scene)[rim.covered & ~eroded(rim.covered, 1)])
        for way in _WAYS:
            if not (reach := (offsets @ way)[element > 0].max()):
                continue
            smaller = element * (offsets @ way < reach)
            layer = rim.covered & (cv2.dilate(ink.view(np.uint8), smaller) == 0)
            if not _is_covered(samples.median[layer], scene[layer], usual):
                element, rim = smaller, Rim(rim.covered & ~layer, [*rim.layers, layer])
    return rim


def darkening(seen: Floats, scene: Floats) -> float:
    """The alpha of a black shadow that turns (N, 3) colours of the `scene` into those `seen`."""
    light = scene @ LUMA
    return float((light - seen @ LUMA) @ light / (light @ light + _DARK**2 * len(light)))


def _is_covered(seen: Floats, scene: Floats, usual: float) -> bool:
    if not len(seen):
        return False
    shifts = seen - scene
    shift = max(abs(shifts.mean(0) @ LUMA), GREY * darkening(seen, scene))
    # A thin outline and the soft edge of its ink may cancel in the mean.
    is_rough = _spread(shifts) > max(_ROUGH * usual, _SHIFT[0])
    return is_rough or bool(shift > np.clip(_spread(shifts), *_SHIFT))


def _spread(shifts: Floats) -> float:
    return float((shifts @ LUMA).std()) if len(shifts) else 0
