"""Finding the frames that show a hole's contents, and how far to trust each part of them."""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.arrays import Floats, Image, Mask
from outframe.engines.recall.reel import Reel
from outframe.jit import kernel
from outframe.motion import chains, flow

_RING = 14  # working pixels around a hole, in which other frames are aligned with it
_MOST_EACH_WAY = 14
_PLATE_WEIGHT = 50
_ENOUGH = 1.6  # good views of a pixel, in each direction
_SHADOW = 14  # working pixels from a moving mask, within which a source has little say in a vote
_NEARBY = np.ones((13, 13), np.uint8)  # in patches


class Site(NamedTuple):
    """The box of a frame, at working size, that holds its hole and the ring around it."""

    frame: int
    box: tuple[slice, slice]
    hole: Mask
    colour: Floats

    @property
    def corner(self) -> chains.Corner:
        return self.box[1].start, self.box[0].start

    def over_patches(self, values: Floats) -> Floats:
        """A copy of this box's part of a whole frame's patches."""
        rows, columns = (slice(s.start // flow.STRIDE, s.stop // flow.STRIDE) for s in self.box)
        return values[rows, columns].copy()


class Source(NamedTuple):
    pixels: Image  # at full size
    colour: Floats  # at working size
    chain: Floats  # to it, with its say in a vote and then its weight in the last two channels
    age: int  # how many frames away it is; 0 if its pixels did not come from the camera


def site_of(reel: Reel, frame: int) -> Site:
    still = reel.stills[frame]
    left, top, width, height = cv2.boundingRect(still.hole.view(np.uint8))
    rows, columns = (
        slice(max(start - _RING, 0) // 8 * 8, min((start + length + _RING + 7) // 8 * 8, side))
        for start, length, side in zip((top, left), (height, width), reel.shape, strict=True)
    )
    return Site(
        frame, (rows, columns), still.hole[rows, columns].copy(), still.colour[rows, columns].copy()
    )


def find_sources(reel: Reel, site: Site) -> list[Source]:
    """The frames to fill from, without the parts of them that others far outweigh."""
    sources = [source for direction in (-1, 1) for source in _walk(reel, site, direction)]
    least = np.max([source.chain[..., 2:] for source in sources], axis=0, initial=0) * 0.15
    for source in sources:
        strong = source.chain[..., 2:] > least
        source.chain[..., 3] *= strong[..., 0] | strong[..., 1]
    return sources


def _walk(reel: Reel, site: Site, direction: int) -> list[Source]:
    """Follow the flow, trying ever sparser frames until each hidden pixel has been seen well."""
    target, plates = reel.stills[site.frame], reel.excerpt.plates
    clearance = site.over_patches(target.clearance)
    hidden, ring = clearance < 1, clearance < _RING
    chain = np.zeros((*hidden.shape, 4), np.float32)
    found = np.zeros(hidden.shape, np.float32)
    plate_ahead = any((plate - site.frame) * direction > 0 for plate in plates)
    sources: list[Source] = []
    frame, due = site.frame, 1.0
    while (field := reel.step(frame, direction)) is not None:
        chains.extend(chain, site.corner, field)
        if frame == site.frame:
            own_speed = chain[..., 3].copy()
        frame += direction
        age, is_plate = abs(frame - site.frame), frame in plates
        need = np.maximum(_ENOUGH - found[hidden], 0) ** 3
        satisfied = need.sum() < 0.02 * need.size or len(sources) >= _MOST_EACH_WAY
        if satisfied and not plate_ahead:
            break
        still = reel.stills[frame]
        moves = still.differs_from(target)
        halo = 1.1 if moves else 0.5
        quality = _quality(chain, site.corner, still.clearance, reel.size, halo)
        # Between the ages that are due, a frame is taken only for what none has shown yet.
        if age >= due or reel.step(frame, direction) is None:
            due, worthwhile = age * 1.4 + 0.5, need @ quality[hidden] > 0.05 * need.size
        else:
            worthwhile = moves and (found[hidden] < 0.1) @ quality[hidden] > 0.05 * need.size
        if not is_plate and (satisfied or not worthwhile):
            continue
        useful = hidden & (quality > 0) & ((found < _ENOUGH) | is_plate)
        active = ring & (cv2.dilate(useful.view(np.uint8), _NEARBY) > 0)
        greys = flow.unpadded(target.levels[0]), flow.unpadded(still.levels[0])
        chain = chains.realigned(chain, site.corner, *greys, target.boost / still.boost, active)
        aloof = _quality(chain, site.corner, still.clearance, reel.size, _SHADOW * halo) ** 2
        found += 0.7 * quality + 0.3 * aloof
        # A chain that starts on the background and ends on a moving thing has jumped between them.
        if (back := reel.step(frame, -direction)) is not None and not moves:
            jump = np.maximum(
                chains.arriving(chain, site.corner, back)[..., 3] - own_speed - 0.7, 0
            )
            quality /= 1 + (jump * age / 4) ** 2
        weighted = _weighted(chain, quality * (_PLATE_WEIGHT if is_plate else 1), aloof, age)
        sources.append(Source(still.pixels, still.colour, weighted, 0 if is_plate else age))
        plate_ahead &= not is_plate
    return sources


def _weighted(chain: Floats, quality: Floats, aloof: Floats, age: int) -> Floats:
    """A `Source`'s chain: trust falls with age, failed round trips and misfit around the hole."""
    round_trips, misfit = chain[..., 2], chain[..., 3]
    weight = quality / (0.6 + 0.28 * age + 0.8 * round_trips**2 + 0.07 * misfit)
    weight *= chains.unsmeared(chain)
    return np.dstack([chain[..., :2], weight * aloof, weight])


@kernel
def _quality(
    chain: Floats, corner: chains.Corner, clearance: Floats, size: tuple[int, int], halo: float
) -> Floats:
    """From 0 to 1: whether each patch lands in the other frame, and well clear of its hole."""
    quality = np.zeros(chain.shape[:2], np.float32)
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            y, x = chains.destination(chain, corner, i, j)
            if -2 < y < size[0] + 1 and -2 < x < size[1] + 1:
                row = min(max(int(y / flow.STRIDE), 0), clearance.shape[0] - 1)
                column = min(max(int(x / flow.STRIDE), 0), clearance.shape[1] - 1)
                quality[i, j] = 1 - halo**2 / (clearance[row, column] ** 2 + halo**2)
    return quality
