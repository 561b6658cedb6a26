"""Finding the frames that show what a hole hides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Floats, Image, Mask
from outframe.common.grids import dilated
from outframe.common.jit import kernel
from outframe.engines.recall.propagation import chains, weighting
from outframe.engines.recall.propagation.completion import FB_ERROR, SPEED
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion

_P = PARAMETERS.sources


class Source(NamedTuple):
    """A picture to fill from. The (h, w) arrays cover the patches of the hole's region."""

    pixels: Image  # at full size
    colour: Floats  # (H, W, 4) RGBA of its whole frame, all 0 where hidden
    chain: Floats  # (h, w, 4), from the region to it
    weights: Floats  # (h, w); 0 where it is not used
    shadow_free: Floats  # (h, w): from 0 where the chain ends at its mask, to 1 far from it
    age: int  # how many frames away it is; 0 if its pixels did not come from the camera
    direction: int  # 1 if it is later, and -1 if earlier


def find_sources(buffer: FrameBuffer, region: HoleRegion) -> list[Source]:
    """The frames to fill from: along the flow, and where that fails along the homography.

    Flow that is completed beside a moving thing is often bent, but the homography never is.
    """
    hidden = region.crop_patches(buffer.frames[region.number].mask_distance) < 1
    sources = [s for way in (-1, 1) for s in _search(buffer, region, way, hidden, homography=False)]
    lacking = hidden & (sum(source.weights for source in sources) < _P.well_shown)
    if np.count_nonzero(lacking) >= _P.fewest_lacking:
        for way in (-1, 1):
            for source in _search(buffer, region, way, lacking, homography=True):
                source.weights[:] *= lacking * np.float32(_P.homography_weight)
                sources.append(source)
    return sources


def find_key_frames(buffer: FrameBuffer, region: HoleRegion, wanted: Mask) -> Iterator[Source]:
    """The nearest key frames that cover the `wanted` patches, along the homography."""
    target, p = buffer.frames[region.number], PARAMETERS.synthesis
    ring = (region.crop_patches(target.mask_distance) < _P.ring) & dilated(wanted, _P.ring_patches)
    for way in (-1, 1):
        chain = np.zeros((*wanted.shape, 4), np.float32)
        number, need = region.number, wanted.astype(np.float32)
        farthest = max((n - number) * way for n in buffer.key_frames)
        for age in range(farthest + 1):
            if (key := buffer.key_frames.get(number)) and (age or way < 0):
                if age and not buffer.is_locked(region.number, number):
                    pyramid = buffer.frames[number].pyramid
                    chains.realign(chain, region.corner, target.pyramid, pyramid, ring)
                shown = chains.at_end(chain, region.corner, wanted, key.freshness, buffer.size)
                shown *= need / (1 + age / p.age_scale)
                weights = weighting.where_rigid(shown, chain, region.patches)
                need *= 1 - np.minimum(2 * weights, 1)
                yield Source(
                    key.pixels, key.colour, chain.copy(), weights * p.weight, weights, 0, way
                )
                if need.max() <= p.least_need:
                    break
            if not (motion := buffer.motion(number, way)):
                break
            if not buffer.is_locked(number, number + way):
                chains.extend(chain, region.corner, motion.homography, ring)
            number += way


def _search(
    buffer: FrameBuffer, region: HoleRegion, direction: int, hidden: Mask, *, homography: bool
) -> Iterator[Source]:
    """Follow the flow, trying ever sparser frames until each hidden patch has been seen well."""
    corner, target = region.corner, buffer.frames[region.number]
    ring = (region.crop_patches(target.mask_distance) < _P.ring) & dilated(hidden, _P.ring_patches)
    chain = np.zeros((*hidden.shape, 4), np.float32)
    views = np.zeros(hidden.shape, np.float32)
    # Grain is averaged out of more sources, and closer ones.
    worth = 1 / (1 + max(buffer.grain_strength - _P.faint_grain, 0) / _P.grain_scale)
    plate_ahead = any((plate - region.number) * direction > 0 for plate in buffer.plates)
    due_age, last_age, taken, satisfied = 1.0, 0, 0, False
    for age, (number, motion) in enumerate(buffer.walk(region.number, direction), start=1):
        frame, is_plate = buffer.frames[number], number in buffer.plates
        if (satisfied and not plate_ahead) or abs(frame.time - target.time) > buffer.max_age:
            return
        chains.extend(chain, corner, motion.homography if homography else motion.flow, ring)
        if age == 1:
            first_speeds = chain[..., SPEED].copy()
        moves = frame.mask_differs(target)
        is_due = age >= due_age or not buffer.motion(number, direction)
        if not (is_due or is_plate or (moves and not homography)):
            continue
        halo = _P.moving_halo if moves else _P.fixed_halo
        distance = chains.at_end(chain, corner, ring, frame.mask_distance, buffer.size)
        useful, gain, new = _worth(distance, hidden, views, halo, is_plate)
        if is_due:
            due_age = age * (1 + _P.age_growth * worth) + _P.age_step
            worthwhile = gain > (_P.least_homography_gain if homography else _P.least_gain)
        else:  # between the ages that are due, a frame is taken only for what none has shown yet
            shows_more = new > _P.least_new + _P.least_new_per_frame * age
            is_spaced = age > _P.extra_age_factor * last_age
            worthwhile = moves and not homography and is_spaced and shows_more
        if not is_plate and (satisfied or not worthwhile):
            continue

        active = ring & dilated(useful, _P.ring_patches)
        misfits = chains.realign(chain, corner, target.pyramid, frame.pyramid, active)
        if buffer.is_locked(region.number, number):  # then only a subject really moves
            slight = np.abs(chain[..., :FB_ERROR]).sum(axis=2) < PARAMETERS.locking.least_motion
            chain[slight | is_plate | homography, :FB_ERROR] = 0
        weights, shadow_free = weighting.weigh(chain, misfits, distance * active, halo, float(age))
        if (homography or not moves) and (back := buffer.motion(number, -direction)):
            trust = weighting.on_one_layer(chain, corner, active, first_speeds, back.flow, age)
            weights *= trust
            distance *= trust > _P.least_trust  # what a subject hides is still to be found
        if is_plate:
            weights *= _P.plate_weight
        shown_age = 0 if is_plate else age
        yield Source(
            frame.pixels, frame.colour, chain.copy(), weights, shadow_free, shown_age, direction
        )
        last_age, taken, plate_ahead = age, taken + 1, plate_ahead and not is_plate
        need = _add_views(views, distance, hidden, halo, worth)
        satisfied = need < _P.least_need or taken >= _P.most_each_way


@kernel
def _worth(
    mask_distance: Floats, hidden: Mask, views: Floats, halo: float, is_plate: bool
) -> tuple[Mask, float, float]:
    """Where a frame helps; the mean need that it meets; the share of the hole it first shows."""
    useful = np.zeros_like(hidden)
    gain, new, count = 0.0, 0.0, 1e-9
    for i in range(hidden.shape[0]):
        for j in range(hidden.shape[1]):
            if hidden[i, j]:
                shown = weighting.clear_of(mask_distance[i, j], halo)
                lack = max(_P.enough_views - views[i, j], 0)
                useful[i, j] = shown > 0 and (lack > 0 or is_plate)
                gain += shown * lack**3
                new += shown * (views[i, j] < _P.unseen)
                count += 1
    return useful, gain / count, new / count


@kernel
def _add_views(
    views: Floats, mask_distance: Floats, hidden: Mask, halo: float, worth: float
) -> float:
    """Add what a frame shows to each patch's `views`, and return the mean need that is left."""
    need, count = 0.0, 1e-9
    for i in range(hidden.shape[0]):
        for j in range(hidden.shape[1]):
            if hidden[i, j]:
                unshaded = weighting.clear_of_shadow(mask_distance[i, j], halo)
                shown = weighting.clear_of(mask_distance[i, j], halo)
                views[i, j] += worth * (_P.view_worth * shown + _P.shadow_free_worth * unshaded)
                need, count = need + max(_P.enough_views - views[i, j], 0) ** 3, count + 1
    return need / count
