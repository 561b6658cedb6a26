"""How far a blurred object reaches past a matte that was drawn too tight.

A fill is matched to the rim of its hole, so a fringe that is left there tints all of it.
"""

import cv2
import numpy as np

from outframe.common.arrays import Image, Mask, white_level
from outframe.common.boxes import Box
from outframe.engines.regions import default_growth
from outframe.engines.streams import Picture

_REACH = 5  # times the usual growth: how far around a matte the picture is needed
_SECTORS = 12
_SAMPLES = 60  # pixels for each ring of a sector, beyond which they are thinned out
_VISIBLE = 5 / 255  # a step in colour, as a share of white
_AGREEMENT = 0.75  # the share of sectors that must show it


def growth_past_fringe(picture: Picture, matte: Mask) -> int:
    """The usual pixels, or more for as long as the object's colour is still fading all around."""
    height, width = matte.shape
    usual = default_growth(width, height)
    left, top, across, down = cv2.boundingRect(matte.view(np.uint8))
    if matte[top : top + down, left : left + across].all():  # nothing, or a plain box
        return usual
    room = _REACH * usual
    right, bottom = min(left + across + room, width), min(top + down + room, height)
    box = Box(max(left - room, 0), max(top - room, 0), right, bottom)
    return usual + _fringe_width(picture.crop(box), matte[box.slices()], usual)


def _fringe_width(image: Image, matte: Mask, usual: int) -> int:
    """How far it reaches past the usual growth."""
    distance = cv2.distanceTransform((~matte).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    rings = _REACH * usual
    ring = np.flatnonzero((distance > 0) & (distance < rings + 0.5))
    y, x = np.divmod(ring[:: len(ring) // (_SAMPLES * _SECTORS * rings) | 1], matte.shape[1])
    angle = np.arctan2(y - matte.shape[0] / 2, x - matte.shape[1] / 2)
    sector = ((angle / (2 * np.pi) % 1) * _SECTORS).astype(int) % _SECTORS
    cell = sector * rings + np.rint(distance[y, x]).astype(int) - 1
    counts, *sums = (
        np.bincount(cell, values, _SECTORS * rings).reshape(_SECTORS, rings)
        for values in (None, *np.nan_to_num(image[y, x, :3].T / white_level(image)))
    )
    whole = counts.all(axis=1)
    if np.count_nonzero(whole) < _SECTORS / 2:
        return 0
    colours = np.dstack(sums)[whole] / counts[whole, :, None]  # (sector, ring, RGB)
    tint = np.median(colours[:, 0] - colours[:, -1], axis=0)
    profile = colours @ (tint / (np.linalg.norm(tint) + 1e-9))
    steps = profile[:, usual:-usual] - profile[:, 2 * usual :]
    fading = (np.median(steps, axis=0) > _VISIBLE) & (np.mean(steps > 0, axis=0) >= _AGREEMENT)
    extra = int(np.cumprod(fading).sum())
    return extra + (extra + 1) // 2  # the faint end is lost in the background's texture
