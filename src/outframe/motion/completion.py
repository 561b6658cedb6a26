"""Flow for every patch, hidden or plain, from those that could be matched.

A field is (h, w, 4) over the patches of `flow`: dx and dy in pixels, the error of its round trip,
and the speed that the camera's motion does not explain.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from outframe.arrays import Floats, Mask
from outframe.fill.poisson import solve
from outframe.grids import looked_up, positions
from outframe.jit import kernel
from outframe.motion.flow import STRIDE, Matches
from outframe.simd import lane, load_pixel, pixel, sample_pixel, store


def certainty(matches: Matches) -> Floats:
    """One weight for each match, high only if it is a good one and pinned down both ways."""
    xx, xy, yy, misfit = np.moveaxis(matches.information, 2, 0)
    sharpness = (xx * yy - xy * xy) / (xx + yy + 1e-6) + 0.05 * (xx + yy)
    return np.asarray(np.minimum(sharpness, 20) / (1 + 30 * misfit**2))


class Flow(NamedTuple):
    """Measured flow, split into the camera's share and the rest."""

    camera: Floats  # (h, w, 4)
    rest: Floats  # (h, w, 4): dx, dy, a hidden patch's rank, and the certainty
    hidden: Mask


def split(matches: Matches, reverse: Matches) -> Flow:
    """Weigh matches by how well the `reverse` ones undo them, and find the camera's share."""
    there = positions(matches.flow.shape) + matches.flow / STRIDE
    miss = np.sum((matches.flow + looked_up(reverse.flow, there)) ** 2, axis=2)
    weights = certainty(matches) / (1 + miss / 0.2) ** 1.5
    camera, rest = np.zeros((2, *weights.shape, 4), np.float32)
    camera[..., :2] = _dominant_flow(matches.flow, weights)
    rest[..., :2], rest[..., 3] = matches.flow - camera[..., :2], weights
    return Flow(camera, rest, weights < 0.01)


def follow_into_holes(flows: Sequence[Flow]) -> None:
    """Give hidden patches the flow that their contents had before or after they were hidden.

    The flows are consecutive: each starts from the frame where the one before it ends.
    """
    for direction in (1, -1):
        particles = np.zeros((0, 5), np.float32)
        for earlier, later in pairwise(flows[::direction]):
            camera = (earlier if direction > 0 else later).camera
            particles = _advance(particles, earlier, camera, direction, later)


@kernel
def _advance(particles: Floats, old: Flow, camera: Floats, direction: int, new: Flow) -> Floats:
    """Move hidden particles (x, y, dx, dy, weight) and seen patches; keep those that end hidden."""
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
            x, y = np.float32(j), np.float32(i)
            dx, dy, _, weight = old.rest[i, j]
        shift = sample_pixel(camera, y, x)
        x += np.float32(direction * (lane(shift, 0) + dx) / STRIDE)
        y += np.float32(direction * (lane(shift, 1) + dy) / STRIDE)
        # Nothing keeps its velocity for long, least of all what is fast.
        weight = np.float32(0.95 / (1 / (weight + 1e-9) + 0.1 + 0.0075 * (dx * dx + dy * dy)))
        if not (weight > 0.03 and -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5):
            continue
        i, j = int(y + 0.5), int(x + 0.5)
        if not new.hidden[i, j]:
            continue
        moved[count] = x, y, dx, dy, weight
        count += 1
        # What moves against the background is in front of it.
        held = load_pixel(new.rest, i, j)
        front = 1 + 3 * min(np.hypot(dx, dy), 3.0)
        if weight * front > lane(held, 2):
            store(new.rest, i, j, pixel(dx, dy, weight * front, weight * 0.54))
    return moved[:count]


def complete(measured: Flow, grey: Floats) -> Floats:
    """The field of this flow. `grey` is the picture over the same grid, NaN where hidden.

    The camera's share is continued exactly. The rest spreads, but not across the picture's edges
    nor, after the first round, across its own.
    """
    field = np.zeros_like(measured.rest)
    for reweigh in (False, True, True):
        anchors, across, down, values = _weights(measured.rest, field, grey, reweigh)
        field = solve(values, anchors, across, down, None, None, 0.02)
    field[..., 3] = np.hypot(field[..., 0], field[..., 1])
    return field + measured.camera


def _dominant_flow(flow: Floats, weights: Floats) -> Floats:
    """The flow of the one plane that explains most matches, to second order."""
    x, y = np.moveaxis(positions(flow.shape) / max(flow.shape) - 0.5, 2, 0)
    one, zero = np.ones_like(x), np.zeros_like(x)
    basis = np.array(
        [[one, x, y, zero, zero, zero, x * x, x * y], [zero, zero, zero, one, x, y, x * y, y * y]]
    )
    terms = _fit_plane(
        np.ascontiguousarray(basis[..., ::2, ::2]).reshape(2, 8, -1),
        flow[::2, ::2].reshape(-1, 2),
        np.minimum(weights[::2, ::2], 2).ravel(),
    )
    return np.asarray(np.einsum("ctyx,t->yxc", basis, terms))


def _fit_plane(basis: Floats, flow: Floats, weights: Floats) -> Floats:
    ridge = np.diag(np.array([1e-3, 1, 1, 1e-3, 1, 1, 10, 10], np.float32)) * 0.05
    trust = weights
    for tolerance in (16, 4, 2, 1, 0.5, 0.25):
        weighted = basis * trust
        system = (weighted @ basis.transpose(0, 2, 1)).sum(0) + ridge
        terms: Floats = np.linalg.solve(system, np.einsum("ctn,nc->t", weighted, flow)).astype(
            np.float32
        )
        trust = weights / (1 + ((terms @ basis - flow.T) ** 2).sum(0) / tolerance) ** 1.5
    return terms


@kernel
def _weights(
    rest: Floats, field: Floats, grey: Floats, reweigh: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    weights = rest[..., 3].copy()
    height, width = weights.shape
    anchors, values = np.empty_like(weights), field.copy()
    links = np.ones((2, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            here = load_pixel(field, y, x)
            miss = (lane(here, 0) - rest[y, x, 0]) ** 2 + (lane(here, 1) - rest[y, x, 1]) ** 2
            anchors[y, x] = weights[y, x] * 0.5 / (1 + miss * reweigh)
            if anchors[y, x] > 1e-3:
                values[y, x, 0], values[y, x, 1] = rest[y, x, 0], rest[y, x, 1]
            else:
                anchors[y, x] = 0.0001
                values[y, x, 0] = values[y, x, 1] = 0
            for axis in range(2):
                i, j = min(y + axis, height - 1), min(x + 1 - axis, width - 1)
                step, edge = load_pixel(field, i, j) - here, (grey[i, j] - grey[y, x]) ** 2
                link = 1 / np.sqrt(1 + (lane(step, 0) ** 2 + lane(step, 1) ** 2) / 0.003)
                links[axis, y, x] = link / (1 + edge / 200) if edge == edge else link
    return anchors, links[0], links[1], values


@kernel
def note_round_trips(field: Floats, reverse: Floats) -> None:
    """Write in a field's third channel by how many pixels `reverse` fails to undo it."""
    for y in range(field.shape[0]):
        for x in range(field.shape[1]):
            dx, dy = field[y, x, 0], field[y, x, 1]
            back = sample_pixel(reverse, y + dy / STRIDE, x + dx / STRIDE)
            field[y, x, 2] = np.sqrt((dx + lane(back, 0)) ** 2 + (dy + lane(back, 1)) ** 2)
