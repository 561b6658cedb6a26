"""Finding the frames that show a hole's contents."""

from collections.abc import Iterator

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.simd import lane
from outframe.engines.recall.propagation import chains
from outframe.engines.recall.propagation.frames import Reel
from outframe.engines.recall.propagation.region import RING, Site, Source
from outframe.motion import flow

_MOST_EACH_WAY = 40
_ENOUGH = 1.6  # good views of a pixel, in each direction
_SHADOW = 14  # times the halo: within this of a mask, a view counts for less
_STILL_HALO, _MOVING_HALO = 0.5, 1.1  # working pixels that may be spoiled, around a mask
_WELL_SHOWN = 0.01  # a sum of weights
_PLATE_WEIGHT = 1e4
_NEARBY = np.ones((9, 9), np.uint8)  # in patches


def find_sources(reel: Reel, site: Site) -> list[Source]:
    """The frames to fill from: along the flow, and where that fails along the camera's share.

    Flow that is completed beside a moving thing is often bent, but the background's never is.
    """
    hidden = site.over_patches(reel.stills[site.frame].clearance) < 1
    sources = [source for way in (-1, 1) for source in _walk(reel, site, way, hidden, plane=False)]
    lacking = hidden & (sum(source.chain[..., 3] for source in sources) < _WELL_SHOWN)
    if np.count_nonzero(lacking) >= 8:
        for source in (
            each for way in (-1, 1) for each in _walk(reel, site, way, lacking, plane=True)
        ):
            source.chain[..., 3] *= lacking * np.float32(0.7)
            sources.append(source)
    return sources


def _walk(reel: Reel, site: Site, direction: int, hidden: Mask, *, plane: bool) -> Iterator[Source]:
    """Follow the flow, trying ever sparser frames until each hidden pixel has been seen well."""
    target, plates = reel.stills[site.frame], reel.plates
    ring = (site.over_patches(target.clearance) < RING) & _around(hidden)
    chain = np.zeros((*hidden.shape, 4), np.float32)
    found = np.zeros(hidden.shape, np.float32)
    plate_ahead = any((plate - site.frame) * direction > 0 for plate in plates)
    frame, due, latest, taken, satisfied = site.frame, 1.0, 0, 0, False
    while (plate_ahead or not satisfied) and (
        field := reel.step(frame, direction, plane=plane)
    ) is not None:
        chains.extend(chain, site.corner, field, ring)
        if frame == site.frame:
            speeds = chain[..., 3].copy()
        frame += direction
        age, is_plate, still = abs(frame - site.frame), frame in plates, reel.stills[frame]
        if abs(still.time - target.time) > reel.max_age:
            return
        moves = still.differs_from(target)
        halo = _MOVING_HALO if moves else _STILL_HALO
        clearance = _landing(chain, site.corner, ring, still.clearance, reel.size)
        useful, needed, new = _worth(clearance, hidden, found, halo, is_plate)
        # Between the ages that are due, a frame is taken only for what none has shown yet.
        if age >= due or reel.step(frame, direction) is None:
            due, worthwhile = age * 1.4 + 0.5, needed > (0.2 if plane else 0.02)
        else:
            worthwhile = moves and not plane and age > 1.04 * latest and new > 0.005 + 0.0002 * age
        if not is_plate and (satisfied or not worthwhile):
            continue
        active = ring & _around(useful)
        misfits = chains.realign(chain, site.corner, target.levels, still.levels, active)
        weighted = _weighted(chain, misfits, clearance * active, halo, age)
        if (plane or not moves) and (back := reel.step(frame, -direction)) is not None:
            _doubt_jumps(weighted, site.corner, speeds, back, age)
        if is_plate:
            weighted[..., 3] *= _PLATE_WEIGHT
        yield Source(still.pixels, still.colour, weighted, 0 if is_plate else age)
        latest, taken, plate_ahead = age, taken + 1, plate_ahead and not is_plate
        satisfied = _count(found, clearance, hidden, halo) < 0.002 or taken >= _MOST_EACH_WAY


def _around(patches: Mask) -> Mask:
    return cv2.dilate(patches.view(np.uint8), _NEARBY).view(bool)


@inline
def _quality(clearance: float, halo: float) -> float:
    """From 0 to 1: whether a patch is well clear of a hole."""
    return clearance**2 / (clearance**2 + halo**2)


@kernel
def _landing(
    shifts: Floats, corner: chains.Corner, where: Mask, clearance: Floats, size: tuple[int, int]
) -> Floats:
    landed = np.zeros(where.shape, np.float32)
    for i in range(where.shape[0]):
        for j in range(where.shape[1]):
            y, x = chains.destination(shifts, corner, i, j)
            if where[i, j] and -2 < y < size[0] + 1 and -2 < x < size[1] + 1:
                row = min(max(int(y / flow.STRIDE), 0), clearance.shape[0] - 1)
                column = min(max(int(x / flow.STRIDE), 0), clearance.shape[1] - 1)
                landed[i, j] = clearance[row, column]
    return landed


@kernel
def _worth(
    clearance: Floats, hidden: Mask, found: Floats, halo: float, is_plate: bool
) -> tuple[Mask, float, float]:
    """Where a frame helps; how much, on average; and the share of the hole that it first shows."""
    useful = np.zeros_like(hidden)
    needed, new, count = 0.0, 0.0, 1e-9
    for i in range(hidden.shape[0]):
        for j in range(hidden.shape[1]):
            if hidden[i, j]:
                shown, need = _quality(clearance[i, j], halo), max(_ENOUGH - found[i, j], 0)
                useful[i, j] = shown > 0 and (need > 0 or is_plate)
                needed, new, count = (
                    needed + shown * need**3,
                    new + shown * (found[i, j] < 0.1),
                    count + 1,
                )
    return useful, needed / count, new / count


@kernel
def _count(found: Floats, clearance: Floats, hidden: Mask, halo: float) -> float:
    """Add a frame's views to those `found`, and return the need that is left, on average."""
    left, count = 0.0, 1e-9
    for i in range(hidden.shape[0]):
        for j in range(hidden.shape[1]):
            if hidden[i, j]:
                aloof = _quality(clearance[i, j], _SHADOW * halo) ** 2
                found[i, j] += 0.7 * _quality(clearance[i, j], halo) + 0.3 * aloof
                left, count = left + max(_ENOUGH - found[i, j], 0) ** 3, count + 1
    return left / count


@kernel
def _weighted(chain: Floats, misfits: Floats, clearance: Floats, halo: float, age: int) -> Floats:
    """A `Source`'s chain: trust falls with age, failed round trips and misfit around the hole."""
    weighted = chain * np.array([1, 1, 0, 0], np.float32)
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            if clearance[i, j] > 0:
                # A chain that shrinks would draw a sliver of its source out over a wide area.
                area = chains.distortion(chain, i, j)[0]
                trust = _quality(clearance[i, j], halo) * min(max(area - 0.1, 0.01) / 0.3, 1) ** 2
                trust /= 0.6 + 0.28 * age + 0.8 * chain[i, j, 2] ** 2 + 0.07 * misfits[i, j]
                weighted[i, j, 2] = _quality(clearance[i, j], _SHADOW * halo) ** 2
                weighted[i, j, 3] = trust**2
    return weighted


@kernel
def _doubt_jumps(
    chain: Floats, corner: chains.Corner, speeds: Floats, back: Floats, age: int
) -> None:
    """A chain that starts on the background and ends on a moving thing has jumped between them."""
    for i in range(chain.shape[0]):
        for j in range(chain.shape[1]):
            if chain[i, j, 3] > 0:
                y, x = chains.destination(chain, corner, i, j)
                jump = max(lane(chains.at_pixel(back, y, x), 3) - speeds[i, j] - 0.7, 0)
                chain[i, j, 3] /= (1 + (jump * age / 4) ** 2) ** 2
