"""Laying out a seeded town, and lighting it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Doubles
from outframe.scenes import solids
from outframe.scenes.plan import BLOCK, BLOCKS, FRONTAGE, KERB, PARKING, SUN, TOWN
from outframe.scenes.shading import Atlas, pack_atlas
from outframe.scenes.solids import HIGH, LOW, TEXTURE, placed
from outframe.scenes.textures import LAMP, LEAVES, Colour, noise, paint_textures
from outframe.scenes.tracing import Grid, Things, index_things, pack_things

_CAR_COLOURS = [
    (0.95, 0.95, 0.95), (0.68, 0.7, 0.74), (0.2, 0.21, 0.24), (0.6, 0.12, 0.12),
    (0.16, 0.27, 0.5), (0.42, 0.45, 0.48), (0.2, 0.42, 0.36), (0.8, 0.74, 0.6),
]  # fmt: skip
_LIGHT_MAP_SIZE = 1024
_CORNER = 11.0  # the depth of every building, so that those on corners are square


class Town(NamedTuple):
    things: Things
    grid: Grid
    atlas: Atlas


@lru_cache(maxsize=4)
def build_town(seed: int, night: bool) -> Town:
    """The same seed gives the same layout by day and by night."""
    rng = np.random.default_rng(seed)
    layout = [
        placed(thing, (column + 0.5) * BLOCK, (row + 0.5) * BLOCK, side)
        for column, row, side in product(range(BLOCKS), range(BLOCKS), range(4))
        for thing in _side_of_block(rng)
    ]
    things = pack_things(layout)
    light = _lamplight(things) if night else _sunlight(things)
    light *= (1 + 0.025 * noise(rng, _LIGHT_MAP_SIZE, 64, 0.7))[..., None]
    light_map = cv2.cvtColor(cv2.convertScaleAbs(light, alpha=128), cv2.COLOR_RGB2RGBA)
    return Town(things, index_things(things), pack_atlas([*paint_textures(), light_map]))


def _side_of_block(rng: np.random.Generator) -> Iterator[Doubles]:
    """What lines the street to the left of a block whose centre is the origin."""
    street = -BLOCK / 2
    start, end = street + FRONTAGE, -street - FRONTAGE - _CORNER
    walls = [start, start + _CORNER, (start + _CORNER + end) / 2 + rng.uniform(-1, 1), end]
    for near, far in pairwise(walls):
        setback = 0.0 if near == start else rng.uniform(0, 1.2)
        yield placed(solids.building(rng, _CORNER, far - near), start + setback, near)
    for z in (-16.0, -5.0, 5.0, 16.0):
        if rng.random() < 0.65:
            yield placed(solids.tree(rng), street + KERB + 0.8, z + rng.uniform(-2, 2))
    for z in (-20.0, 0.0, 20.0):
        yield placed(solids.street_lamp(), street + KERB + 0.5, z)
    for z in (-14, -8.4, -2.8, 2.8, 8.4, 14):
        if rng.random() < 0.5:
            colour = _CAR_COLOURS[rng.integers(len(_CAR_COLOURS))]
            yield placed(solids.car(colour), street + PARKING, z + rng.uniform(-0.4, 0.4))


def _texels(points: Array) -> Array:
    """Ground points (..., 2) as light-map coordinates with four fractional bits."""
    return np.asarray(np.rint((points * _LIGHT_MAP_SIZE / TOWN - 0.5) * 16), np.int32)


def _sunlight(things: Things) -> Array:
    """The light on the ground by day, as RGB gains."""
    low, high = things.solids[:, LOW : LOW + 3], things.solids[:, HIGH : HIGH + 3]
    corners = np.stack([np.where(pick, high, low) for pick in product((0, 1), repeat=3)], axis=1)
    cast = (corners - corners[..., 1:2] * np.divide(SUN, SUN[1]))[..., ::2]
    # The town repeats, so shadows that leave by one edge come back at the other.
    margin = _LIGHT_MAP_SIZE // 16
    shade: Array = np.zeros((_LIGHT_MAP_SIZE + 2 * margin,) * 2, np.uint8)
    for outline, solid in zip(_texels(cast) + 16 * margin, things.solids, strict=True):
        width = solid[HIGH] - solid[LOW]
        if solid[TEXTURE] == LEAVES and width > 1:
            radius = round(8 * width * _LIGHT_MAP_SIZE / TOWN)
            centre = (outline.sum(axis=0) // 8).tolist()
            cv2.circle(shade, centre, radius, 255, cv2.FILLED, cv2.LINE_8, 4)
        else:
            cv2.fillConvexPoly(shade, cv2.convexHull(outline), 255, cv2.LINE_8, 4)
    for _ in range(2):
        inside = shade[margin:-margin]
        inside[:margin] |= shade[-margin:]
        inside[-margin:] |= shade[:margin]
        shade = inside.T.copy()
    shadow = cv2.GaussianBlur(shade.astype(np.float32) / 255, (0, 0), 0.8)
    return _between((1.12, 1.09, 1.02), (0.6, 0.63, 0.72), shadow)


def _lamplight(things: Things) -> Array:
    """The light on the ground by night, as RGB gains."""
    lamps = things.solids[(things.solids[:, TEXTURE] == LAMP) & (things.solids[:, LOW + 1] < -2)]
    x, z = _texels(lamps[:, [LOW, LOW + 2]]).T // 16
    bulbs = np.zeros((_LIGHT_MAP_SIZE,) * 2, np.float32)
    bulbs[z, x] = 1
    pools = cv2.GaussianBlur(bulbs, (0, 0), 13)
    return _between((0.14, 0.16, 0.23), (1.0, 0.82, 0.58), pools / pools.max())


def _between(first: Colour, second: Colour, share: Array) -> Array:
    """A picture that is `first` where `share` is 0 and `second` where it is 1."""
    return cv2.merge([a + (b - a) * share for a, b in zip(first, second, strict=True)])
