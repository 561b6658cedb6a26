"""What an engine made of one region of a frame, and fading from one such result to another."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from outframe.arrays import Image
from outframe.engines.regions import paste
from outframe.media.frame import Box
from outframe.view import Origin, View


class Fill(NamedTuple):
    """The result in one region of a frame."""

    box: Box
    view: View


def covered(image: Image, box: Box, fills: Iterable[Fill]) -> Image:
    """A copy of the picture of `box`, with `fills` on it."""
    image = image.copy()
    for fill in fills:
        paste(fill.view.image, fill.box, image, box)
    return image


def fade_in(earlier: list[Fill], later: list[Fill], share: float) -> list[Fill]:
    """Mix two results for one frame, into `later`. Their regions need not be the same."""
    for box, view in later:
        other = view.copy()
        for fill in earlier:
            for source, target in zip(fill.view.planes, other.planes, strict=True):
                paste(source, fill.box, target, box)
        view.mix(other, view.origin != Origin.SEEN.value, np.float32(1 - share))
    return later
