"""Scale from a rig's extrinsics, for a camera that is given neither poses nor depth.

The baseline to another camera is known in metres. So the scene unit is the length at which our
keyframes, seen from there, best match that camera's picture. Cameras need not overlap, as long as
what leaves one's view enters the other's.
"""

import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import Vector, lane, load_pixel, sample_pixel, total
from outframe.engines.recall.geometry.dead_reckoning import extrapolated, scaled
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, is_ranged
from outframe.engines.recall.geometry.grid import ALPHA
from outframe.engines.recall.geometry.neighbours import SharedKeyframes
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import (
    NODE_PX,
    TRANSLATION,
    LensTable,
    as_columns,
    project,
    transform,
)
from outframe.engines.recall.geometry.splatting import Cells

_P = PARAMETERS.rig_scale
_UNITS = np.geomspace(*_P.unit_limits, _P.candidates, dtype=np.float32)
_SUM, _SQUARES = 0, 1


def scene_unit(own: SharedKeyframes, others: list[tuple[SharedKeyframes, Doubles]]) -> float | None:
    """The present frame's in metres, if it can be told. The arguments are `draw_neighbours`'s."""
    present = own.keyframes[-1]
    votes, by_speed = np.zeros((len(_UNITS), 2), np.float32), []
    for other, mounting in others:
        theirs = other.keyframes[-1]
        lag = present.frame.time - theirs.frame.time
        if abs(lag) > PARAMETERS.neighbours.live_lag:
            continue
        to_them = np.linalg.inv(mounting)
        back = scaled(
            extrapolated(present.step, -lag / present.frame.interval), 1 / present.rescale
        )
        picture, baseline = other.pictures.colours[theirs.slot], as_columns(to_them)
        for key in own.keyframes[-_P.keyframes :]:
            motion = as_columns(scaled(to_them, 0) @ scaled(back, key.unit) @ key.motion)
            cells = np.ascontiguousarray(key.cells[:: 1 + len(key.cells) // _P.points])
            source = own.lens.rays, key.depth, own.pictures.colours[key.slot], cells
            _vote(
                *source, motion, baseline * np.float32(key.unit), other.lens, picture, _UNITS, votes
            )
        if theirs.location.metric and theirs.frame.relative:
            step = scaled(theirs.step, theirs.location.unit / theirs.rescale)
            metres = np.linalg.norm((mounting @ step @ to_them)[:3, 3])
            by_speed.append(metres * present.frame.interval / theirs.frame.interval)
    best = int(np.argmax(votes[:, _SUM]))
    if votes[best, _SUM] > _P.min_significance * np.sqrt(votes[best, _SQUARES]):
        return float(_UNITS[best])
    # All cameras move as one, so one that knows its scale knows how far we went.
    distance = np.linalg.norm(present.step[:3, 3]) / present.rescale
    return float(np.median(by_speed) / distance) if by_speed and distance > _P.min_step else None


@inline
def _likeness(colour: Vector, picture: Floats, y: float, x: float) -> float:
    """From 0 to 1; NaN where the picture is not seen."""
    sample = sample_pixel(picture, y, x)
    squared = total((sample - colour) * (sample - colour))
    inside = 0 < y < picture.shape[0] - 1 and 0 < x < picture.shape[1] - 1
    return float(
        1 / (1 + squared / _P.tolerance) if inside and lane(sample, ALPHA) > 0.99 else np.nan
    )


@kernel
def _vote(
    rays: Floats,
    depth: Floats,
    colours: Floats,
    cells: Cells,
    motion: Floats,
    baseline: Floats,
    lens: LensTable,
    picture: Floats,
    units: Floats,
    votes: Floats,
) -> None:
    """For each unit, add up how much better a keyframe's nodes match `picture` than near misses do.

    So plain surfaces, which match anywhere, have no say.
    """
    for n in range(len(cells)):
        i, j = int(cells[n, 0]), int(cells[n, 1])
        node = load_pixel(depth, i, j)
        colour = sample_pixel(colours, NODE_PX * i + 0.5, NODE_PX * j + 0.5)
        if lane(colour, ALPHA) < 1 or not is_ranged(node, False):
            continue
        point = transform(motion, load_pixel(rays, i, j), lane(node, INVERSE_DEPTH))
        shift = load_pixel(baseline, TRANSLATION, 0) * lane(node, INVERSE_DEPTH)
        for k in range(len(units)):
            x, y, _ = project(lens, point + shift / units[k])
            if x != x:
                continue
            x, y = NODE_PX * x + 0.5, NODE_PX * y + 0.5
            miss_x, miss_y = _P.miss * (1 - n % 2 * 2), _P.miss * (1 - n // 2 % 2 * 2)
            vote = _likeness(colour, picture, y, x) - _likeness(
                colour, picture, y + miss_y, x + miss_x
            )
            if vote == vote:
                votes[k, _SUM] += vote
                votes[k, _SQUARES] += vote * vote
