"""Flow for every patch, hidden or plain, from those that could be matched.

A field is (h, w, 4) over the patches of `flow`: dx and dy in pixels, the error of its round trip,
and the speed that the camera's motion does not explain.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.grids import positions
from outframe.common.jit import inline, kernel
from outframe.common.simd import Vector, lane, load_pixel, pixel, sample_pixel, store, total
from outframe.fill.poisson import solve
from outframe.motion.flow import STRIDE, Matches, certainty

_BLOCK = 3  # patches a side, for each witness
_SURE = 0.1  # a patch matched with less certainty counts as hidden


class Flow(NamedTuple):
    """Measured flow, split into the camera's share and the rest."""

    camera: Floats  # (h, w, 4)
    rest: Floats  # (h, w, 4): dx, dy, a hidden patch's rank, and the certainty
    hidden: Mask


def split(matches: Matches, reverse: Matches) -> Flow:
    """Weigh matches by how well the `reverse` ones undo them, and find the camera's share."""
    weights = _trust(matches, cv2.merge([reverse.flow, reverse.flow]))
    camera, rest = np.zeros((2, *weights.shape, 4), np.float32)
    camera[..., :2] = _dominant_flow(matches.flow, weights)
    rest[..., :2], rest[..., 3] = matches.flow - camera[..., :2], weights
    return Flow(camera, rest, weights < _SURE)


@kernel
def _trust(matches: Matches, reverse: Floats) -> Floats:
    weights = np.empty_like(matches.contrast)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            dx, dy = matches.flow[i, j, 0], matches.flow[i, j, 1]
            back = sample_pixel(reverse, i + dy / STRIDE, j + dx / STRIDE)
            doubt = 1 + ((dx + lane(back, 0)) ** 2 + (dy + lane(back, 1)) ** 2) / 0.2
            sure = certainty(load_pixel(matches.information, i, j))
            weights[i, j] = sure / (doubt * np.sqrt(doubt))
    return weights


class Follower:
    """Gives hidden patches the flow that their contents had when last seen.

    It is shown consecutive flows, in the order that they point in or, with `against`, the reverse.
    """

    def __init__(self, *, against: bool) -> None:
        self._direction = -1 if against else 1
        self._particles = np.zeros((0, 5), np.float32)
        self._last: Flow | None = None

    def visit(self, new: Flow) -> None:
        if (old := self._last) is not None:
            way = old, (old if self._direction > 0 else new).camera, self._direction, new
            self._particles = _advance(self._particles, *way, _witnesses(*way))
        self._last = new


def follow_into_holes(flows: Sequence[Flow]) -> None:
    """Visit consecutive flows in both orders. Each starts where the one before it ends."""
    for against in (False, True):
        follower = Follower(against=against)
        for flow in reversed(flows) if against else flows:
            follower.visit(flow)


@kernel
def _witnesses(old: Flow, camera: Floats, direction: int, new: Flow) -> Floats:
    """(7, n): the surest patch of each block that is seen in both flows.

    The rows are its x and y in the new one, its rest in the old, the change of that, and a weight.
    """
    height, width = new.hidden.shape
    across = -(-width // _BLOCK)
    found = np.zeros((7, -(-height // _BLOCK) * across), np.float32)
    for i in range(height):
        for j in range(width):
            dx, dy = old.rest[i, j, 0], old.rest[i, j, 1]
            y = int(i + direction * (camera[i, j, 1] + dy) / STRIDE + 0.5)
            x = int(j + direction * (camera[i, j, 0] + dx) / STRIDE + 0.5)
            if old.hidden[i, j] or not (0 <= y < height and 0 <= x < width) or new.hidden[y, x]:
                continue
            ddx, ddy = new.rest[y, x, 0] - dx, new.rest[y, x, 1] - dy
            weight = min(old.rest[i, j, 3], new.rest[y, x, 3]) / (1 + (ddx**2 + ddy**2) / 2)
            n = i // _BLOCK * across + j // _BLOCK
            if weight > found[6, n]:
                found[0, n], found[1, n], found[2, n], found[3, n] = x, y, dx, dy
                found[4, n], found[5, n], found[6, n] = ddx, ddy, weight
    found[6] = np.minimum(found[6], 2)
    return np.ascontiguousarray(found[:, found[6] > 0.05])


@inline
def _change(witnesses: Floats, x: float, y: float, dx: float, dy: float) -> Vector:
    """How a particle's rest changes: as does that of what is near it, and moved as it did."""
    one, sum_x, sum_y, support = np.float32(1), np.float32(0), np.float32(0), np.float32(0.3)
    reach, tolerance = np.float32(250), np.float32(0.15 + 0.1 * (dx * dx + dy * dy))
    for n in range(witnesses.shape[1]):
        far = one + ((witnesses[0, n] - x) ** 2 + (witnesses[1, n] - y) ** 2) / reach
        unlike = one + ((witnesses[2, n] - dx) ** 2 + (witnesses[3, n] - dy) ** 2) / tolerance
        share = witnesses[6, n] / (far * unlike * unlike) ** 2
        sum_x += share * witnesses[4, n]
        sum_y += share * witnesses[5, n]
        support += share
    return pixel(sum_x, sum_y, 0, 0) / support


@kernel
def _advance(
    particles: Floats, old: Flow, camera: Floats, direction: int, new: Flow, witnesses: Floats
) -> Floats:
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
            dx, dy, weight = old.rest[i, j, 0], old.rest[i, j, 1], old.rest[i, j, 3]
        shift = sample_pixel(camera, y, x)
        x += np.float32(direction * (lane(shift, 0) + dx) / STRIDE)
        y += np.float32(direction * (lane(shift, 1) + dy) / STRIDE)
        # Nothing keeps its velocity for long, least of all what is fast.
        weight = np.float32(0.975 / (1 / (weight + 1e-9) + 0.05 + 0.004 * (dx * dx + dy * dy)))
        if not (weight > 0.03 and -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5):
            continue
        i, j = int(y + 0.5), int(x + 0.5)
        if new.hidden[i, j]:
            change = _change(witnesses, x, y, dx, dy)
            dx, dy = dx + lane(change, 0), dy + lane(change, 1)
            moved[count] = x, y, dx, dy, weight
            count += 1
            _deposit(new.rest, i, j, dx, dy, float(weight))
    return moved[:count]


@inline
def _deposit(rest: Floats, i: int, j: int, dx: float, dy: float, weight: float) -> None:
    """Average particles that agree. Of others, what moves against the background is in front."""
    held = load_pixel(rest, i, j)
    rank = weight * (1 + 3 * min(np.sqrt(dx * dx + dy * dy), 3.0))
    gap = (lane(held, 0) - dx) ** 2 + (lane(held, 1) - dy) ** 2
    if lane(held, 2) > 0 and gap < 0.2 + 0.1 * (dx * dx + dy * dy):
        share = rank / (rank + lane(held, 2))
        mean = pixel(dx - lane(held, 0), dy - lane(held, 1), 0, 0) * share
        store(rest, i, j, held + mean + pixel(0, 0, rank, weight * 0.54))
    elif rank > lane(held, 2):
        store(rest, i, j, pixel(dx, dy, rank, weight * 0.54))


def complete(measured: Flow, grey: Floats) -> Floats:
    """The field of this flow. `grey` is the picture over the same grid, NaN where hidden.

    The camera's share is continued exactly. The rest spreads, but not across the picture's edges
    nor, after the first round, across its own.
    """
    field = np.zeros_like(measured.rest)
    for reweigh in (False, True, True):
        anchors, across, down, values = _weights(measured.rest, field, grey, reweigh)
        field = solve(values, anchors, across, down, None, None, 0.03)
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
                jump = lane(step, 0) ** 2 + lane(step, 1) ** 2
                link = 1 / np.sqrt(1 + jump / 0.003) / (1 + jump * 5)
                links[axis, y, x] = link / (1 + edge / 200) if edge == edge else link
    return anchors, links[0], links[1], values


@kernel
def reconciled(field: Floats, reverse: Floats) -> Floats:
    """A field that meets `reverse` half way where they nearly agree, and notes their difference."""
    result = np.empty_like(field)
    for y in range(field.shape[0]):
        for x in range(field.shape[1]):
            here = load_pixel(field, y, x)
            back = sample_pixel(reverse, y + lane(here, 1) / STRIDE, x + lane(here, 0) / STRIDE)
            miss = (here + back) * pixel(1, 1, 0, 0)
            squared = total(miss * miss)
            store(
                result, y, x, here - miss * (0.5 / (1 + squared)) + pixel(0, 0, np.sqrt(squared), 0)
            )
    return result
