"""Drawing the keyframes of a rig's other cameras.

Each is moved to its own camera's present by that camera's odometry, and from there to ours by the
extrinsics. Their translation can be used only once the other camera knows its scale.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Doubles
from outframe.engines.recall.geometry.dead_reckoning import Location, extrapolated, scaled
from outframe.engines.recall.geometry.grid import WorkingGrid
from outframe.engines.recall.geometry.ground import grounded
from outframe.engines.recall.geometry.keyframes import Keyframe, KeyframeStore, SlotPictures
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import LensTable
from outframe.engines.recall.geometry.splatting import SplatBuffers, splat

_P = PARAMETERS.neighbours


class SharedKeyframes(NamedTuple):
    """What a camera shows the others. It holds until that camera's next frame."""

    keyframes: list[Keyframe]  # the present one last
    pictures: SlotPictures
    lens: LensTable

    @classmethod
    def of(cls, store: KeyframeStore, lens: LensTable) -> "SharedKeyframes":
        """Those of a store that has admitted the present frame."""
        *past, present = store.past
        if not present.measured:
            present = replace(present, depth=grounded(lens, present.depth, present.ground))
        return cls([*past, present], store.pictures, lens)


def draw_neighbours(
    grid: WorkingGrid,
    own: SharedKeyframes,
    others: list[tuple[SharedKeyframes, Doubles]],
    max_age: float,
    splats: SplatBuffers,
) -> list[SlotPictures]:
    """Add other cameras' keyframes to `splats`. Each comes with the motion from it to ours.

    Returns:
        Their pictures, with slots that go on from our own.
    """
    present, drawn, sources = own.keyframes[-1], [], []
    now, first_slot = present.frame, len(own.pictures.ages)
    for other, mounting in others:
        theirs = other.keyframes[-1]
        lag = now.time - theirs.frame.time
        if abs(lag) > _P.max_lag:
            continue
        motion, unit = _to_our_present(present, theirs.location, mounting, lag)
        doubt = 0.0 if theirs.location.metric else _P.unscaled_variance
        lens = own.lens._replace(rays=other.lens.rays)
        ages = np.zeros_like(other.pictures.ages)
        for key in other.keyframes:
            seconds = now.time - key.frame.time
            if seconds > max_age:
                continue
            moved = replace(
                key,
                motion=scaled(motion, key.unit) @ key.motion,
                unit=key.unit * unit,
                object_steps=key.object_steps + key.object_speed * lag / key.frame.interval,
            )
            age = theirs.frame.number - key.frame.number + round(abs(lag) / now.interval)
            ages[key.slot] = min(age, np.iinfo(ages.dtype).max)
            live = key is theirs and abs(lag) <= _P.live_lag
            source = moved.source(lens, other.pictures, age, 0.0 if live else abs(seconds))
            sources.append(source._replace(slot=first_slot + key.slot, doubt=doubt))
        drawn.append(other.pictures._replace(ages=ages, first_slot=first_slot))
        first_slot += len(ages)
    splat(splats, grid, sources)
    return drawn


def _to_our_present(
    present: Keyframe, theirs: Location, mounting: Doubles, lag: float
) -> tuple[Doubles, float]:
    """The motion from another camera's latest frame to ours, which is `lag` seconds later.

    Returns:
        That motion in their scene unit, and our splats' unit over theirs.
    """
    ours = present.location
    length = ours.unit / present.rescale  # of our scene unit, before this frame was mapped
    unit = length / theirs.unit if ours.metric and theirs.metric else 1.0
    since = scaled(extrapolated(present.step, lag / present.frame.interval), unit)
    return since @ scaled(mounting, theirs.metric / theirs.unit), unit
