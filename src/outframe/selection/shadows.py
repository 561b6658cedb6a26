"""Adding to masks the shadows that their objects cast on the ground.

The ground is aligned between frames. What is lit at other times is shadow; what stays dark when
the object has gone is not. Where neither shows, a dark patch at the object's foot counts as its
shadow if it ends nearby. Whatever stands on the ground is left alone, down to its feet.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import cv2
import numpy as np

from outframe.common.arrays import Array, Doubles, Floats, Image, Mask
from outframe.common.grids import connected_to
from outframe.media import Box
from outframe.selection.ground import ground_motion
from outframe.selection.neighbours import standing

_SIDE = 480  # pixels along the longer side of the pictures that are compared
_OFFSETS = (3, 6, 12, 24)  # frames before and after, with which each is compared
# In the logarithm of brightness: the least dimming that counts, over time and within one picture.
_FAINTEST, _DARK = 0.1, 0.4
_CHANGED = 0.2  # in the logarithm of any channel: the least change that shows something passing
# The most that shade changes the tint of grey ground, and the share of its own that it can fade.
_TINTED, _FADED = 0.12, 0.4
_STEP = 1 / 45  # of the logarithms that are kept as bytes
_REACH = 4  # how far a shadow may extend beside its object, in object sizes
_SMALLEST = 20  # pixels of an object that can have a shadow
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True)
class _SmallFrame:
    """A frame, reduced. `packed` is its mask at full size, one bit a pixel."""

    grey: Array
    colour: Array  # the logarithm of each channel, in `_STEP`s
    light: Floats  # the logarithm of brightness
    tint: Floats  # green against purple, which sun and shade share
    floor: Floats  # the least light nearby, which forgives poor alignment; NaN on objects
    mask: Mask
    packed: Array
    from_previous: Doubles | None  # the ground's homography; None after a cut


@dataclass(frozen=True)
class _Other:
    """Another frame, and the homography that takes the ground from this frame to it."""

    moment: _SmallFrame
    homography: Doubles

    def seen(self, values: Array, box: Box, outside: float) -> Array:
        shift = np.array([[1, 0, box.left], [0, 1, box.top], [0, 0, 1]])
        size = box.right - box.left, box.bottom - box.top
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        matrix = self.homography @ shift
        return cv2.warpPerspective(values, matrix, size, flags=flags, borderValue=outside)


@dataclass(frozen=True)
class _Comparison:
    """What another frame shows at each place around an object."""

    lit: Mask  # clearly brighter there
    unlit: Mask  # as dark there
    same_tint: Mask
    changed: Mask  # in any channel, either way
    travel: tuple[int, int] | None


def with_shadows(pairs: Iterable[tuple[Image, Mask]]) -> Iterator[Mask]:
    """Yield the mask of each uint8 picture with the shadows added, reading a second ahead."""
    reach = _OFFSETS[-1]
    window: deque[_SmallFrame | None] = deque([None] * reach, 2 * reach + 1)
    shape = (0, 0)

    def moments() -> Iterator[_SmallFrame]:
        nonlocal shape
        previous = None
        for picture, mask in pairs:
            shape, previous = mask.shape, _moment(picture, mask, previous)
            yield previous

    for newest in chain(moments(), repeat(None, reach)):
        window.append(newest)
        if len(window) == window.maxlen and (now := window[reach]):
            shadows = _shadows(now, _others(window, reach))
            mask = np.unpackbits(now.packed, axis=1, count=shape[1]).view(bool)
            yield mask | (cv2.resize(shadows * np.uint8(255), shape[::-1]) > 64)


def _moment(picture: Image, mask: Mask, previous: _SmallFrame | None) -> _SmallFrame:
    scale = min(_SIDE / max(mask.shape), 1)
    size = [max(round(side * scale), 1) for side in mask.shape[::-1]]
    colour = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    logs = np.log(cv2.blur(colour, (3, 3)) + np.float32(8))
    tint = cv2.transform(logs, np.array([[-1, 2, -1]]) / 2)
    small = cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 0
    light = cv2.blur(np.log(grey + np.float32(8)), (3, 3))
    floor = np.where(_grown(small, 3), np.float32(np.nan), cv2.erode(light, _CROSS))
    motion = ground_motion(previous.grey, grey, previous.mask | small) if previous else None
    steps, packed = cv2.convertScaleAbs(logs, alpha=1 / _STEP), np.packbits(mask, axis=1)
    return _SmallFrame(grey, steps, light, tint, floor, small, packed, motion)


def _others(window: Sequence[_SmallFrame | None], now: int) -> list[_Other]:
    others = []
    for direction in (-1, 1):
        homography = np.eye(3)
        for offset in range(1, _OFFSETS[-1] + 1):
            index = now + direction * offset
            moment, later = window[index], window[index + (direction < 0)]
            if moment is None or later is None or later.from_previous is None:
                break
            homography = np.linalg.matrix_power(later.from_previous, direction) @ homography
            if offset in _OFFSETS:
                others.append(_Other(moment, homography))
    return others


def _shadows(now: _SmallFrame, others: list[_Other]) -> Mask:
    shadows = np.zeros_like(now.mask)
    height, width = shadows.shape
    # Pieces that lie close together are one object, with something thin in front of it.
    _, labels, stats, _ = cv2.connectedComponentsWithStats(_grown(now.mask, 4).view(np.uint8))
    for label, (x, y, across, down, _) in enumerate(stats[1:].tolist(), 1):
        reach = round(_REACH * max(across, down))
        right, bottom = min(x + across + reach, width), min(y + down + reach, height)
        box = Box(max(x - reach, 0), y + down // 4, right, bottom)
        body = (labels[box.slices()] == label) & now.mask[box.slices()]
        if np.count_nonzero(body) >= _SMALLEST:
            shadows[box.slices()] |= _shadow_of(body, box, now, others)
    return shadows


def _shadow_of(body: Mask, box: Box, now: _SmallFrame, others: list[_Other]) -> Mask:
    """`box` begins a quarter of the way down the object, of which `body` is the rest."""
    left, _, width, height = cv2.boundingRect(body.view(np.uint8))
    rows, free = np.arange(len(body))[:, None], ~now.mask[box.slices()]
    ground = free & (rows >= 0.75 * height)
    foot = _grown(body & (rows >= 0.6 * height), 4)
    beside = ground & (cv2.blur(foot.astype(np.float32), (height // 2 + 9,) * 2) > 1e-4)
    if not beside.any():
        return np.zeros_like(body)

    views = [view for other in others if (view := _compared(now, other, box, ground, body))]
    none = np.zeros(body.shape, np.uint8)
    lit = sum((view.lit for view in views), none)
    unlit = sum((view.unlit for view in views), none) >= 2
    proven = free & (sum((view.lit & view.same_tint for view in views), none) >= 2)
    proven = _opened(proven) | _opened(proven & ground, np.ones((2, 2), np.uint8))

    # The shadow of an object in the air lies apart from it.
    under = np.zeros_like(body)
    under[height - 1 : height * 3 // 2, left : left + width] = True
    seeds = foot | under & _opened(proven, np.ones((2, max(width // 4, 3)), np.uint8))
    guessed = _dark_patches(now, box, beside) & free
    flat = ~_upright(proven | guessed, height // 2)
    # A post or a stripe is always dark, so it does not explain a dimming that runs across it.
    steady = (lit == 0) & unlit
    proven = _runs_from(proven & flat, proven & ~_upright(proven | guessed & ~steady, height // 2))

    apart = ~_grown(~free, 3)  # the rim that a mask misses is no neighbour
    odd, off = (_unlike_ground(now, box, beside, least) for least in (_DARK, _CHANGED))
    changed = sum((view.changed for view in views), none) >= 2
    passing = standing(apart & (off & changed | odd & ~unlit), height // 2, height / 0.75)
    staying = standing(apart & odd, height // 2, height / 0.75)
    proven &= ~passing
    guessed = connected_to(_opened(guessed & flat & ~passing & ~staying), seeds)
    for _ in range(6):  # each round wears away a strip of what is dark without the object
        cast = _grown(guessed | proven | body, 5)
        refuted = sum(view.unlit & ~_moved(cast, view.travel) for view in views)
        guessed = connected_to(_opened(guessed & (refuted <= lit + 1)), seeds)
    guessed = _bounded(guessed & ~proven, int(body.sum()))
    return connected_to(_grown(proven | guessed, 2) & ~passing, seeds)  # with its half shade


def _compared(
    now: _SmallFrame, other: _Other, box: Box, ground: Mask, body: Mask
) -> _Comparison | None:
    """None if the two share too little `ground` to match their exposures."""
    gain = other.seen(other.moment.floor, box, np.nan) - now.light[box.slices()]
    is_seen = ~np.isnan(gain)
    sample = (ground & is_seen)[::3, ::3]
    if np.count_nonzero(sample) < 20:
        return None
    low, exposure = np.percentile(gain[::3, ::3][sample], [16, 50])
    change = other.seen(other.moment.colour, box, 0).astype(np.int16) - now.colour[box.slices()]
    tint = other.seen(other.moment.tint, box, 0)
    return _Comparison(
        lit=gain > exposure + max(_FAINTEST, 2.5 * (exposure - low)),
        unlit=gain < exposure + _FAINTEST,
        same_tint=np.abs(tint - now.tint[box.slices()]) < _TINTED + _FADED * np.abs(tint),
        changed=is_seen & _outliers(change, change[::3, ::3][sample], _CHANGED),
        travel=_travel(body, box, other),
    )


def _unlike_ground(now: _SmallFrame, box: Box, beside: Mask, least: float) -> Mask:
    """What has not the colour of the lit ground `beside` the object."""
    light, colour = now.light[box.slices()], now.colour[box.slices()]
    return _outliers(colour, colour[beside & (light >= np.median(light[beside]))], least)


def _outliers(colour: Array, sample: Array, least: float) -> Mask:
    """Where any channel is further than `least` from the median of `sample`."""
    usual = np.median(sample, axis=0)
    outliers: Mask = cv2.inRange(colour, usual - least / _STEP, usual + least / _STEP) == 0
    return outliers


def _dark_patches(now: _SmallFrame, box: Box, beside: Mask) -> Mask:
    """What could be the ground `beside` the object in shade: darker, and of the same tint."""
    light, tint = now.light[box.slices()], now.tint[box.slices()]
    level = np.percentile(light[beside], 70)
    usual = np.median(tint[beside & (light >= level)])
    patches: Mask = (light < level - _DARK) & (np.abs(tint - usual) < 0.07)
    return patches


def _upright(dark: Mask, knee: int) -> Mask:
    """All above a row, and what hangs unbroken from it: someone else's legs, a trunk, a hedge."""
    upright = np.ones_like(dark)
    upright[knee:] = np.logical_and.accumulate(_grown(dark, 1)[knee:])
    return _grown(upright, 1)


def _runs_from(seeds: Mask, mask: Mask) -> Mask:
    """The unbroken stretches of the rows of `mask` that hold a seed."""
    runs = np.cumsum(np.pad(~mask, ((0, 0), (1, 0)), constant_values=True))
    runs = runs.reshape(len(mask), -1)[:, 1:]
    return mask & np.isin(runs, runs[seeds])


def _bounded(patches: Mask, object_area: int) -> Mask:
    """Without what goes on too far to be the object's shadow, as a verge or a kerb does."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(patches.view(np.uint8))
    x, _, width, _, area = stats.T
    is_open = (x == 0) | (x + width == patches.shape[1])
    is_band = patches[:, 0].any() and patches[:, -1].any()
    kept = area < object_area * np.where(is_open, 0 if is_band else 0.5, 1.5)
    bounded: Mask = patches & kept.take(np.asarray(labels, np.int32))
    return bounded


def _travel(body: Mask, box: Box, other: _Other) -> tuple[int, int] | None:
    """How far over the ground the object has moved; None if it is out of sight."""
    later = other.seen(other.moment.mask.view(np.uint8), box, 0)
    count, _, _, centres = cv2.connectedComponentsWithStats(later)
    if count < 2:
        return None
    rows, columns = np.nonzero(body)
    x, y = min(centres[1:] - (columns.mean(), rows.mean()), key=np.linalg.norm)
    return round(x), round(y)


def _moved(mask: Mask, travel: tuple[int, int] | None) -> Mask:
    if travel is None:
        return np.zeros_like(mask)
    shift = np.array([[1, 0, travel[0]], [0, 1, travel[1]]], float)
    # What comes in from beyond the frame may be shadow too.
    size, flags = mask.shape[::-1], cv2.INTER_NEAREST
    return cv2.warpAffine(mask.view(np.uint8), shift, size, flags=flags, borderValue=1) > 0


def _grown(mask: Mask, radius: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return cv2.dilate(mask.view(np.uint8), disc) > 0


def _opened(mask: Mask, shape: Array = _CROSS) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, shape) > 0
