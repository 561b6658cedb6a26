"""Adding to masks the shadows that their objects cast on the ground.

The ground is aligned between frames. What is lit at other times is shadow; what stays dark when
the object has gone is not. Where neither shows, a dark patch at the object's foot counts as its
shadow if it ends nearby.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import cv2
import numpy as np

from outframe.arrays import Array, Doubles, Floats, Image, Mask
from outframe.media import Box
from outframe.selection.ground import ground_motion

_SIDE = 480  # pixels along the longer side of the pictures that are compared
_OFFSETS = (3, 6, 12, 24)  # frames before and after, with which each is compared
_DARKER = 0.25  # in the logarithm of brightness
_REACH = 1.5  # how far a shadow may extend beside its object, in object sizes
_SMALLEST = 20  # pixels of an object that can have a shadow


@dataclass(frozen=True)
class _Moment:
    """A frame, reduced. `packed` is its mask at full size, one bit a pixel."""

    grey: Array
    light: Floats  # the logarithm of brightness
    floor: Floats  # the least light nearby, which forgives poor alignment; NaN on objects
    mask: Mask
    packed: Array
    from_previous: Doubles | None  # the ground's homography; None after a cut


@dataclass(frozen=True)
class _Other:
    """Another frame, and the homography that takes the ground from this frame to it."""

    moment: _Moment
    homography: Doubles

    def seen(self, values: Array, box: Box, outside: float) -> Array:
        shift = np.array([[1, 0, box.left], [0, 1, box.top], [0, 0, 1]])
        size = box.right - box.left, box.bottom - box.top
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        matrix = self.homography @ shift
        return cv2.warpPerspective(values, matrix, size, flags=flags, borderValue=outside)


def with_shadows(pairs: Iterable[tuple[Image, Mask]]) -> Iterator[Mask]:
    """Yield the mask of each uint8 picture with the shadows added, reading a second ahead."""
    reach = _OFFSETS[-1]
    window: deque[_Moment | None] = deque([None] * reach, 2 * reach + 1)
    shape = (0, 0)

    def moments() -> Iterator[_Moment]:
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


def _moment(picture: Image, mask: Mask, previous: _Moment | None) -> _Moment:
    scale = min(_SIDE / max(mask.shape), 1)
    size = [max(round(side * scale), 1) for side in mask.shape[::-1]]
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    small = cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 0
    light = cv2.blur(np.log(grey + np.float32(8)), (3, 3))
    floor = np.where(_grown(small, 3), np.float32(np.nan), cv2.erode(light, _disc(2)))
    motion = ground_motion(previous.grey, grey, previous.mask | small) if previous else None
    return _Moment(grey, light, floor, small, np.packbits(mask, axis=1), motion)


def _others(window: Sequence[_Moment | None], now: int) -> list[_Other]:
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


def _shadows(now: _Moment, others: list[_Other]) -> Mask:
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
    return _grown(shadows, 2)  # the half shade around it


def _shadow_of(body: Mask, box: Box, now: _Moment, others: list[_Other]) -> Mask:
    light, free = now.light[box.slices()], ~now.mask[box.slices()]
    _, _, _, height = cv2.boundingRect(body.view(np.uint8))
    rows = np.arange(len(body))[:, None]
    foot = _grown(body & (rows >= 0.6 * height), 4)
    ground = free & (rows >= 0.75 * height)
    if not ground.any():
        return np.zeros_like(body)

    lit, alike, travels = np.zeros(body.shape, np.uint8), [], []
    for other in others:
        floor = other.seen(other.moment.floor, box, np.nan)
        gain = other.seen(other.moment.light, box, np.nan) - light
        sample = gain[ground & ~np.isnan(floor)][::7]
        if len(sample) < 20:
            continue
        exposure = np.median(sample)
        lit += floor - light - exposure > _DARKER
        alike.append(floor - light - exposure < _DARKER / 2)
        travels.append(_travel(body, other.seen(other.moment.mask.view(np.uint8), box, 0)))
    proven = _opened(free & (lit >= 2))

    beside = _grown(foot, max(height // 4, 4)) & ground
    level = np.percentile(light[beside if beside.any() else ground], 75)
    dark = _opened(free & (light < level - 1.5 * _DARKER) & (rows >= 0.6 * height))
    shadow = _touching(proven | dark, foot)
    for _ in range(6):
        caster = _grown(shadow | body, 2)
        refuted = np.zeros(body.shape, np.uint8)
        for same, travel in zip(alike, travels, strict=True):
            refuted += same & ~_moved(caster, travel)
        shadow = _touching(_opened(shadow & (refuted <= lit)) | shadow & proven, foot)
    rim = np.zeros_like(body)
    rim[:, 0], rim[:, -1] = box.left > 0, box.right < now.mask.shape[1]
    rim[-1] |= box.bottom < now.mask.shape[0]
    guessed = shadow & ~_touching(shadow & ~proven, rim)
    if np.count_nonzero(guessed & ~proven) > 1.5 * np.count_nonzero(body):
        guessed &= proven
    return _touching(guessed, foot)


def _travel(body: Mask, later: Array) -> tuple[int, int] | None:
    """How far over the ground the object has moved; None if it is out of sight."""
    _, _, stats, centres = cv2.connectedComponentsWithStats(later)
    if len(stats) < 2:
        return None
    rows, columns = np.nonzero(body)
    x, y = centres[1 + stats[1:, 4].argmax()] - (columns.mean(), rows.mean())
    return round(x), round(y)


def _moved(mask: Mask, travel: tuple[int, int] | None) -> Mask:
    if travel is None:
        return np.zeros_like(mask)
    shift = np.array([[1, 0, travel[0]], [0, 1, travel[1]]], float)
    return cv2.warpAffine(mask.view(np.uint8), shift, mask.shape[::-1], flags=cv2.INTER_NEAREST) > 0


def _touching(mask: Mask, seeds: Mask) -> Mask:
    """The connected parts of `mask` that hold a seed."""
    count, numbers = cv2.connectedComponents(mask.view(np.uint8))
    labels = np.asarray(numbers, np.int32)
    chosen = np.zeros(count, bool)
    chosen[labels[seeds & mask]] = True
    return chosen.take(labels)


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def _grown(mask: Mask, radius: int) -> Mask:
    return (
        cv2.dilate(
            mask.view(np.uint8),
            _disc(radius) if radius < 5 else np.ones((2 * radius + 1,) * 2, np.uint8),
        )
        > 0
    )


def _opened(mask: Mask) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(1)) > 0
