"""Mattes: for each pixel, how much of it is meant, from 0 to 1."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.boxes import Box, paste
from outframe.engines.regions import Hole
from outframe.engines.streams import Input

_OCTAGON = [cv2.getStructuringElement(it, (3, 3)) for it in (cv2.MORPH_CROSS, cv2.MORPH_RECT)]


class BoxedMatte(NamedTuple):
    """Held only in a box, outside which it is 0."""

    box: Box
    values: Array  # bool, or float16

    @classmethod
    def of(cls, values: Array) -> "BoxedMatte":
        """From the values of a whole frame."""
        left, top, across, down = cv2.boundingRect((values > 0).view(np.uint8))
        box = Box(left, top, left + across, top + down)
        return cls(box, values[box.slices()].astype(bool if values.dtype == bool else np.float16))

    def within(self, box: Box) -> Floats:
        """The values of any box of the frame."""
        values = np.zeros(box.shape, np.float32)
        paste(self.values, self.box, values, box)
        return values


NOTHING = BoxedMatte(Box(0, 0, 0, 0), np.zeros((0, 0), bool))


class KeptSubject(NamedTuple):
    """What is kept in a frame."""

    matte: BoxedMatte  # where it shows
    hidden: BoxedMatte  # where it may go on behind the object
    hole: Hole  # the object alone, for filling with the subject in view


@dataclass(frozen=True, eq=False, kw_only=True)
class MattedInput(Input):
    """A frame that takes only a share of its fill."""

    share: BoxedMatte
    subject: KeptSubject | None = None


def grown(matte: Array, grow: int, feather: int) -> tuple[Hole, BoxedMatte]:
    """A frame's hard or soft matte, enlarged and then faded outwards; and the hole that holds it.

    An object shows through a soft edge. So unless `grow` is 0, all that is half covered goes.
    """
    hole = Hole.of(matte > 0, grow + feather)
    if not hole.mask.size or (matte.dtype == bool and not feather):
        return hole, BoxedMatte(hole.box, hole.mask)
    values = matte[hole.box.slices()].astype(np.float32)
    if matte.dtype != bool:
        values = np.minimum(_opaque_at_peaks(values) * (2 if grow else 1), 1)
    distance = cv2.distanceTransform((values < 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    for step in range(0 if matte.dtype == bool else min(grow, max(values.shape))):
        values = np.asarray(cv2.dilate(values, _OCTAGON[step % 2]), np.float32)
    ramp = np.clip((grow + feather + 0.5 - distance) / max(feather, 1e-3), 0, 1)
    return hole, BoxedMatte(hole.box, (np.maximum(values, ramp) * hole.mask).astype(np.float16))


def solid_part(matte: Array) -> Mask:
    return matte if matte.dtype == bool else matte > matte.max() / 2


def _opaque_at_peaks(values: Floats) -> Floats:
    """An object that is drawn in grey is meant as much as a white one."""
    marked = values > 0
    count, labels = cv2.connectedComponents(marked.view(np.uint8))
    peaks = np.full(count, np.finfo(np.float32).tiny, np.float32)
    np.maximum.at(peaks, labels[marked].astype(np.intp), values[marked])
    return values / peaks.take(np.asarray(labels, np.int32))
