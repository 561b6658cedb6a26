"""Following things that pass under a hole, so that hidden patches get their flow.

Each patch that is seen starts a particle, which keeps its residual flow while it is hidden and
accelerates as the seen parts of the same thing do. Positions are in patches, and flow in pixels.
"""

from collections.abc import Sequence

import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.jit import inline, kernel
from outframe.common.parallel import parallel_map
from outframe.common.simd import Vector, lane, load_pixel, pixel, sample_pixel, store, total
from outframe.engines.recall.propagation.completion import CERTAINTY, RANK, MeasuredFlow
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.motion.flow import DX, DY, STRIDE

_P = PARAMETERS.particles
# The rows of the tracks: the position in the new flow, the residual in the old, and its change.
_X, _Y, _OLD_DX, _OLD_DY, _CHANGE_DX, _CHANGE_DY, _TRACK_WEIGHT = range(7)


class ParticleTracker:
    """Carries into hidden patches the residual flow that their contents had when last seen.

    It visits consecutive flows in the order that they point in or, with `against`, the reverse.
    """

    def __init__(self, *, against: bool) -> None:
        self._direction = -1 if against else 1
        self._particles = np.zeros((0, 5), np.float32)
        self._last: MeasuredFlow | None = None

    def visit(self, new: MeasuredFlow) -> Floats:
        """(n, 5): the x, y, dx, dy and weight of each particle that is hidden in this flow."""
        if (old := self._last) is not None:
            homography = (old if self._direction > 0 else new).homography
            tracks = _seen_tracks(old, homography, self._direction, new)
            way = old.residual, old.hidden, homography, self._direction, new.hidden
            self._particles = _advance(self._particles, *way, tracks).copy()
        self._last = new
        return self._particles


def follow_into_holes(flows: Sequence[MeasuredFlow]) -> None:
    """Visit consecutive flows in both orders. Each starts where the one before it ends."""

    def followed(against: bool) -> list[Floats]:
        tracker, order = ParticleTracker(against=against), -1 if against else 1
        return [tracker.visit(flow) for flow in flows[::order]][::order]

    for flow, *both in zip(flows, *parallel_map(followed, (False, True)), strict=True):
        for particles in both:
            deposit(particles, flow.residual)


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
    residual: Floats,
    was_hidden: Mask,
    homography: Floats,
    direction: int,
    is_hidden: Mask,
    tracks: Floats,
) -> Floats:
    """Move the particles and the seen patches on by a frame. Returns those that end up hidden."""
    height, width = is_hidden.shape
    moved = np.empty((len(particles) + height * width, 5), np.float32)
    count, change, asked = 0, pixel(0, 0, 0, 0), pixel(np.inf, 0, 0, 0)
    units = pixel(_P.alike_distance, _P.alike_distance, _P.alike_velocity, _P.alike_velocity)
    for n in range(len(moved)):
        if n < len(particles):
            particle, weight = load_pixel(particles, n, 0), particles[n, 4]
        else:
            i, j = divmod(n - len(particles), width)
            if was_hidden[i, j]:
                continue
            particle = pixel(j, i, residual[i, j, DX], residual[i, j, DY])
            weight = residual[i, j, CERTAINTY]
        x, y, dx, dy = lane(particle, 0), lane(particle, 1), lane(particle, 2), lane(particle, 3)
        shift = (sample_pixel(homography, y, x) + pixel(dx, dy, 0, 0)) * (direction / STRIDE)
        x, y = x + lane(shift, DX), y + lane(shift, DY)
        variance = 1 / (weight + 1e-9) + _P.process_noise
        kept = _P.decay / (variance + _P.process_noise_growth * (dx * dx + dy * dy))
        is_inside = -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5
        if kept > _P.least_weight and is_inside and is_hidden[int(y + 0.5), int(x + 0.5)]:
            gap = (pixel(x, y, dx, dy) - asked) / units
            if total(gap * gap) > 1:
                change, asked = _acceleration(tracks, x, y, dx, dy), pixel(x, y, dx, dy)
            store(moved, count, 0, pixel(x, y, dx + lane(change, DX), dy + lane(change, DY)))
            moved[count, 4] = kept
            count += 1
    return moved[:count]


@kernel
def deposit(particles: Floats, residual: Floats) -> None:
    """Average particles that agree. Of others, what moves against the background is in front."""
    for n in range(len(particles)):
        i, j = int(particles[n, 1] + 0.5), int(particles[n, 0] + 0.5)
        dx, dy, weight = particles[n, 2], particles[n, 3], particles[n, 4]
        held, squared = load_pixel(residual, i, j), dx * dx + dy * dy
        rank = weight * (1 + _P.rank_per_speed * min(np.sqrt(squared), _P.most_ranked_speed))
        gap = (lane(held, DX) - dx) ** 2 + (lane(held, DY) - dy) ** 2
        if lane(held, RANK) > 0 and gap < _P.agreement + _P.agreement_growth * squared:
            share = rank / (rank + lane(held, RANK))
            mean = pixel(dx - lane(held, DX), dy - lane(held, DY), 0, 0) * share
            store(residual, i, j, held + mean + pixel(0, 0, rank, weight * _P.certainty))
        elif rank > lane(held, RANK):
            store(residual, i, j, pixel(dx, dy, rank, weight * _P.certainty))
