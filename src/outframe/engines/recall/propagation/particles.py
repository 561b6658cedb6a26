"""Following things that pass under a hole, so that hidden patches get their flow.

Each patch that is seen starts a particle, which keeps its residual flow while it is hidden and
accelerates as the seen parts of the same thing do. Positions are in patches, and flow in pixels.
"""

from collections.abc import Sequence

import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import Vector, lane, load_pixel, pixel, sample_pixel, store
from outframe.engines.recall.propagation.completion import CERTAINTY, RANK, MeasuredFlow
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.motion.flow import DX, DY, STRIDE

_P = PARAMETERS.particles
# The rows of the tracks: the position in the new flow, the residual in the old, and its change.
_X, _Y, _OLD_DX, _OLD_DY, _CHANGE_DX, _CHANGE_DY, _TRACK_WEIGHT = range(7)


class ParticleTracker:
    """Writes into hidden patches the residual flow that their contents had when last seen.

    It visits consecutive flows in the order that they point in or, with `against`, the reverse.
    """

    def __init__(self, *, against: bool) -> None:
        self._direction = -1 if against else 1
        self._particles = np.zeros((0, 5), np.float32)  # each is (x, y, dx, dy, weight)
        self._last: MeasuredFlow | None = None

    def visit(self, new: MeasuredFlow) -> None:
        if (old := self._last) is not None:
            way = old, (old if self._direction > 0 else new).homography, self._direction, new
            self._particles = _advance(self._particles, *way, _seen_tracks(*way))
        self._last = new


def follow_into_holes(flows: Sequence[MeasuredFlow]) -> None:
    """Visit consecutive flows in both orders. Each starts where the one before it ends."""
    for against in (False, True):
        tracker = ParticleTracker(against=against)
        for flow in reversed(flows) if against else flows:
            tracker.visit(flow)


def _seen_tracks(
    old: MeasuredFlow, homography: Floats, direction: int, new: MeasuredFlow
) -> Floats:
    """(7, n): the surest patch of each block that is seen in both flows."""
    tracks = _surest_tracks(old, homography, direction, new)
    tracks[_TRACK_WEIGHT] = np.minimum(tracks[_TRACK_WEIGHT], _P.most_track_weight)
    return tracks.compress(tracks[_TRACK_WEIGHT] > _P.least_track_weight, axis=1)


@kernel
def _surest_tracks(
    old: MeasuredFlow, homography: Floats, direction: int, new: MeasuredFlow
) -> Floats:
    height, width = new.hidden.shape
    across = -(-width // _P.block)
    tracks = np.zeros((7, -(-height // _P.block) * across), np.float32)
    for i in range(height):
        for j in range(width):
            dx, dy = old.residual[i, j, DX], old.residual[i, j, DY]
            y = int(i + direction * (homography[i, j, DY] + dy) / STRIDE + 0.5)
            x = int(j + direction * (homography[i, j, DX] + dx) / STRIDE + 0.5)
            if old.hidden[i, j] or not (0 <= y < height and 0 <= x < width) or new.hidden[y, x]:
                continue
            ddx, ddy = new.residual[y, x, DX] - dx, new.residual[y, x, DY] - dy
            sure = min(old.residual[i, j, CERTAINTY], new.residual[y, x, CERTAINTY])
            weight = sure / (1 + (ddx**2 + ddy**2) / _P.acceleration_scale)
            n = i // _P.block * across + j // _P.block
            if weight > tracks[_TRACK_WEIGHT, n]:
                tracks[_X, n], tracks[_Y, n], tracks[_TRACK_WEIGHT, n] = x, y, weight
                tracks[_OLD_DX, n], tracks[_OLD_DY, n] = dx, dy
                tracks[_CHANGE_DX, n], tracks[_CHANGE_DY, n] = ddx, ddy
    return tracks


@inline
def _acceleration(tracks: Floats, x: float, y: float, dx: float, dy: float) -> Vector:
    """How a particle's flow changes: as does that of the tracks that are near, and moved alike."""
    one, sum_x, sum_y, support = np.float32(1), np.float32(0), np.float32(0), np.float32(_P.inertia)
    reach = np.float32(_P.distance_scale)
    scale = np.float32(_P.velocity_scale + _P.velocity_scale_growth * (dx * dx + dy * dy))
    for n in range(tracks.shape[1]):
        far = one + ((tracks[_X, n] - x) ** 2 + (tracks[_Y, n] - y) ** 2) / reach
        unlike = one + ((tracks[_OLD_DX, n] - dx) ** 2 + (tracks[_OLD_DY, n] - dy) ** 2) / scale
        share = tracks[_TRACK_WEIGHT, n] / (far * unlike * unlike) ** 2
        sum_x += share * tracks[_CHANGE_DX, n]
        sum_y += share * tracks[_CHANGE_DY, n]
        support += share
    return pixel(sum_x, sum_y, 0, 0) / support


@kernel
def _advance(
    particles: Floats,
    old: MeasuredFlow,
    homography: Floats,
    direction: int,
    new: MeasuredFlow,
    tracks: Floats,
) -> Floats:
    """Move the particles and the seen patches on by a frame. Returns those that end up hidden."""
    height, width = new.hidden.shape
    moved = np.empty((len(particles) + height * width, 5), np.float32)
    count = 0
    for n in range(len(moved)):
        if n < len(particles):
            x, y, dx, dy, weight = particles[n]
        else:
            i, j = divmod(n - len(particles), width)
            if old.hidden[i, j]:
                continue
            x, y, weight = np.float32(j), np.float32(i), old.residual[i, j, CERTAINTY]
            dx, dy = old.residual[i, j, DX], old.residual[i, j, DY]
        shift = sample_pixel(homography, y, x)
        x += np.float32(direction * (lane(shift, DX) + dx) / STRIDE)
        y += np.float32(direction * (lane(shift, DY) + dy) / STRIDE)
        variance = 1 / (weight + 1e-9) + _P.process_noise
        weight = np.float32(_P.decay / (variance + _P.process_noise_growth * (dx * dx + dy * dy)))
        if not (weight > _P.least_weight and -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5):
            continue
        i, j = int(y + 0.5), int(x + 0.5)
        if new.hidden[i, j]:
            change = _acceleration(tracks, x, y, dx, dy)
            dx, dy = dx + lane(change, DX), dy + lane(change, DY)
            store(moved, count, 0, pixel(x, y, dx, dy))
            moved[count, 4] = weight
            count += 1
            _deposit(new.residual, i, j, dx, dy, float(weight))
    return moved[:count]


@inline
def _deposit(residual: Floats, i: int, j: int, dx: float, dy: float, weight: float) -> None:
    """Average particles that agree. Of others, what moves against the background is in front."""
    held = load_pixel(residual, i, j)
    rank = weight * (1 + _P.rank_per_speed * min(np.sqrt(dx * dx + dy * dy), _P.most_ranked_speed))
    gap = (lane(held, DX) - dx) ** 2 + (lane(held, DY) - dy) ** 2
    if lane(held, RANK) > 0 and gap < _P.agreement + _P.agreement_growth * (dx * dx + dy * dy):
        share = rank / (rank + lane(held, RANK))
        mean = pixel(dx - lane(held, DX), dy - lane(held, DY), 0, 0) * share
        store(residual, i, j, held + mean + pixel(0, 0, rank, weight * _P.certainty))
    elif rank > lane(held, RANK):
        store(residual, i, j, pixel(dx, dy, rank, weight * _P.certainty))
