"""The commonest mark: white or black, with one alpha throughout.

It adds -log(1 - alpha) to the depth, -log|ink - picture|, in all channels and whatever the scene.
So its outline is a closed curve along which the depth has just that step, and a minimum cut finds
it. That needs no motion, though motion helps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask
from outframe.fill import poisson
from outframe.overlays.blends import Ink
from outframe.overlays.geometry import (
    border_of,
    components,
    dilated,
    disc,
    distance_to,
    eroded,
    padded,
)
from outframe.overlays.samples import Samples, median_steps

_ALPHAS = np.arange(0.12, 0.86, 0.02)
_MOST_FRAMES, _MOST_PIXELS = 9, 1_500_000  # that are compared, in all
_MOST_STEPS = 6000  # from which alpha is chosen
_FLOOR = 2  # levels beyond the ink, which keep the logarithm finite
_NOISE, _ROUGHNESS = 2.5, 0.03  # of a step: in levels, and in depth
_SLACK = 0.12  # in depth, by which ringing may make a covered pixel darker than it can be
# Costs and gains are logarithms of a step's likelihood.
_OUTLINE = 0.01, 0.3, 0.9  # the cost of a pixel of outline: per px of height, at least and at most
_STEEPEST = 0.5  # the gain for lying on the steepest of the steps that an edge is spread over
_AREA = 0.004  # the cost of a covered pixel
_ITERATIONS = 300
_SURE, _LIKE = (
    1.0,
    0.65,
)  # the least mean gain along a part's outline; and a loose one's over the rest's
_STREAK = 0.3  # of the width of the strokes, under which a part is judged by itself
_INSIDE = 0.6  # the share of a part that is where the mark was seen, unless it is loose
_ALIKE = 0.15  # in alpha
_TOLERANCE = 1e-3  # in depth, of a Poisson solve
_EMBLEM = 2.0, 0.25  # heights of the mark, across and down, in which the rest of it may be
_SOFT = 1.5  # px on both sides of the outline, which may be partly covered

Limits = tuple[Floats, Floats]  # down and across; see `_limits`


class Veil(NamedTuple):
    covered: Mask
    alpha: Floats  # (H, W)
    ink: int  # 255 or 0

    @property
    def outline(self) -> Mask:
        return dilated(self.covered, 2) & ~eroded(self.covered, 2)

    @property
    def added(self) -> Floats:
        """The (H, W, 3) colour that it adds to a grey scene."""
        return np.dstack([self.alpha * (self.ink - 255 / 2)] * 3)

    def is_like(self, blend: Ink) -> bool:
        return bool((blend.ink == self.ink).all() and abs(blend.alpha - self.alpha.max()) < _ALIKE)


class _Steps(NamedTuple):
    """In depth, over three pixels so as to span a soft edge. Each is (T, ...)."""

    mean: Floats  # of the channels, each weighted by its...
    precision: Floats  # ...inverse variance
    misfit: Floats  # what they differ by

    def cost(self, step: float) -> Floats:
        """Of the scene's own step, if the veil has this one."""
        return np.asarray(np.log1p(self.misfit + self.precision * (self.mean - step) ** 2).mean(0))


def veil_of(samples: Samples) -> Veil | None:
    across, down = (it * samples.height for it in _EMBLEM)
    box = padded(samples.box, across, down, samples.shape[::-1])
    count = np.clip(_MOST_PIXELS // np.prod(box.shape), 3, _MOST_FRAMES)
    frames = samples.frames[(slice(None), *box.slices())]
    some = frames[np.linspace(0, len(frames) - 1, count).round().astype(int)]
    zone = samples.zone[box.slices()]
    _, step, ink = max((*_likeliest_step(some, zone, it), it) for it in (255, 0))
    rank = len(frames) // 8  # not the very least, which is the codec's ringing
    least = np.sort(frames, 0)[rank if ink else -1 - rank]
    floor = cv2.morphologyEx(_depths(least, ink).min(2), cv2.MORPH_CLOSE, disc(1))
    outline = float(np.clip(_OUTLINE[0] * samples.height, *_OUTLINE[1:]))
    covered = np.zeros(samples.shape, bool)
    limits = _limits(some, step, ink), _limits(some.swapaxes(1, 2), step, ink).swapaxes(1, 2)
    allowed = (floor > step - _SLACK) & ~border_of(floor.shape)  # the scene's depth is not negative
    covered[box.slices()] = _cut(limits, allowed, zone, outline)
    return Veil(covered, _alpha(samples, covered, ink, step), ink) if covered.any() else None


def _depths(colours: Array, ink: int) -> Floats:
    """0 where the colour is the ink's opposite."""
    table = -np.log((np.abs(ink - np.arange(256)) + _FLOOR) / (255 + _FLOOR))
    return np.asarray(table.astype(np.float32)[colours])


def _steps(before: Array, after: Array, ink: int) -> _Steps:
    one, other = _depths(before, ink), _depths(after, ink)
    noise = _NOISE / 255 * np.exp(np.maximum(one, other))
    steps, weights, third = (
        other - one,
        1 / (noise**2 + _ROUGHNESS**2),
        np.full(3, 1 / 3, np.float32),
    )
    precision = weights @ third
    mean = (steps * weights) @ third / precision
    return _Steps(mean, precision, ((steps - mean[..., None]) ** 2 * weights) @ third)


def _likeliest_step(frames: Array, zone: Mask, ink: int) -> tuple[float, float]:
    """The step that the zone has more of than its surroundings, after its score."""
    heights = -np.log(1 - _ALPHAS)

    def scores(where: Mask) -> Floats:
        places = np.argwhere(where[:-3, :-3])
        rows, columns = np.random.default_rng(0).permutation(places)[:_MOST_STEPS].T
        after = np.concatenate([frames[:, rows + 3, columns], frames[:, rows, columns + 3]], 1)
        steps = _steps(np.tile(frames[:, rows, columns], (1, 2, 1)), after, ink)
        steps = steps._replace(mean=steps.mean * np.sign(steps.mean.sum(0)))
        none = steps.cost(0)
        sums = [(np.maximum(none - steps.cost(it), 0) ** 2).sum() for it in heights.tolist()]
        return np.asarray(np.array(sums) / max(len(rows), 1))

    return max(zip((scores(zone) - scores(~zone)).tolist(), heights.tolist(), strict=True))


def _cut(limits: Limits, allowed: Mask, zone: Mask, outline: float) -> Mask:
    """The least costly shape, less its doubtful parts."""
    down, across = (np.ascontiguousarray([low - outline, high + outline]) for low, high in limits)
    shape = _least_costly(down, across, allowed)
    if not shape.any():
        return shape
    # A line in the scene may join the mark, or cut through it.
    radius = _STREAK * np.quantile(distance_to(~shape)[shape], 0.95)
    closed = cv2.morphologyEx(shape.view(np.uint8), cv2.MORPH_CLOSE, disc(min(radius / 2, _SOFT)))
    thick = cv2.morphologyEx(closed * allowed, cv2.MORPH_OPEN, disc(radius)) > 0
    (labels, boxes), (thin_labels, thin_boxes) = components(thick), components(shape & ~thick)
    labels = np.where(thin_labels, thin_labels + len(boxes), labels)
    count = len(boxes) + len(thin_boxes)
    gains, lengths = np.zeros((2, count))
    for axis, (low, high) in enumerate(limits):
        sign = np.diff((labels > 0).astype(np.int8), axis=axis)
        owners = np.maximum(np.delete(labels, 0, axis), np.delete(labels, -1, axis))[sign != 0]
        gains += np.bincount(owners, np.where(sign > 0, -high, low)[sign != 0], count)
        lengths += np.bincount(owners, minlength=count)
    usual, gains = gains.sum() / lengths.sum(), gains / np.maximum(lengths, 1)
    areas = np.maximum(np.bincount(labels.ravel(), minlength=count), 1)
    is_inside = np.bincount(labels[zone], minlength=count) / areas > _INSIDE
    is_emblem = np.array([it.shape[0] > zone.any(1).sum() / 3 for it in boxes + thin_boxes])
    is_thick, is_like = np.arange(count) < len(boxes), gains > _LIKE * usual
    is_kept = np.where(is_thick, is_inside | (is_emblem & is_like), is_inside & is_like)
    return np.asarray((is_kept & (gains > _SURE))[labels])


def _limits(frames: Array, step: float, ink: int) -> Floats:
    """(2, H - 1, W) between each row and the next: the gain of leaving and cost of entering."""
    wide = np.concatenate([frames[:, :1], frames, frames[:, -1:]], 1)
    steps, narrow = (
        _steps(wide[:, :-3], wide[:, 3:], ink),
        _steps(frames[:, :-1], frames[:, 1:], ink),
    )
    none, slope = steps.cost(0), _STEEPEST * np.clip(narrow.mean / step, -1, 1).mean(0)
    low, high = none - steps.cost(-step) - slope, steps.cost(step) - none - slope
    # Entering and leaving at once must gain nothing.
    return np.where(low > high, np.where(low > -high, low, high), [low, high])


def _least_costly(down: Floats, across: Floats, allowed: Mask) -> Mask:
    """A minimum cut with these `_limits`, by Chambolle and Pock's (2011) primal-dual algorithm."""

    def stepped(values: Floats, change: Floats, rate: float, limits: Sequence[Floats]) -> Floats:
        return cv2.min(cv2.max(cv2.scaleAdd(change, rate, values), limits[0]), limits[1])

    shape, falling, passing = (
        np.zeros(it.shape, np.float32) for it in (allowed, down[0], across[0])
    )
    ahead, room = shape, (shape, allowed.astype(np.float32))
    for _ in range(_ITERATIONS):
        falling = stepped(falling, ahead[1:] - ahead[:-1], 1 / 2, list(down))
        passing = stepped(passing, ahead[:, 1:] - ahead[:, :-1], 1 / 2, list(across))
        flow = np.full_like(shape, -_AREA)
        flow[1:-1] += falling[1:] - falling[:-1]
        flow[:, 1:-1] += passing[:, 1:] - passing[:, :-1]
        new = stepped(shape, flow, 1 / 4, room)
        shape, ahead = new, cv2.addWeighted(new, 2, shape, -1, 0)
    return shape > 0.5


def _alpha(samples: Samples, covered: Mask, ink: int, step: float) -> Floats:
    """Along the outline it follows the steps that the frames have in common."""
    inner, outer = eroded(covered, _SOFT), ~dilated(covered, _SOFT)
    if (rim := inner & dilated(outer, 3 * _SOFT)).any():
        inside, outside = samples.pairs(rim, outer)
        step = max(float(np.median(_steps(outside, inside, ink).mean)), step / 2)
    greys = np.stack([cv2.cvtColor(it, cv2.COLOR_RGB2GRAY) for it in samples.frames])
    across, down = (it[..., None] for it in median_steps(_depths(greys, ink)))
    start = step * covered[..., None].astype(np.float32)
    field = poisson.blend(start, ~inner & ~outer, across, down, tolerance=_TOLERANCE)
    return np.asarray((1 - np.exp(-field[..., 0].clip(0, step))) * (1 + _FLOOR / 255))
