"""The things in a street, each an array with one row for each of its solids.

Every solid is the overlap of an axis-aligned box and an ellipsoid. Infinite radii make the
ellipsoid a cylinder, or leave the plain box. Things stand at the origin, with the road along z
and to their left.
"""

import math

import numpy as np

from outframe.common.arrays import Doubles
from outframe.scenes.plan import STOREY, STOREYS
from outframe.scenes.textures import FIRST_FRONT, FRONTS, GRAIN, LAMP, LEAVES, PAINT, Colour

Vector = tuple[float, float, float]

# Where each field starts in a row. All but the last are vectors.
LOW, HIGH, CENTRE, INVERSE_RADII, REPEATS, TINT, TEXTURE = range(0, 19, 3)

_ENDLESS = (math.inf, math.inf, math.inf)
_IRON = (0.2, 0.23, 0.23)


def placed(thing: Doubles, x: float, z: float, quarter_turns: int = 0) -> Doubles:
    """A copy of `thing`, turned to the right about the origin and then moved."""
    thing = thing.copy()
    for _ in range(quarter_turns % 4):
        thing[:, 0:TINT:3], thing[:, 2:TINT:3] = (
            thing[:, 2:TINT:3].copy(),
            thing[:, 0:TINT:3].copy(),
        )
        thing[:, [LOW + 2, HIGH + 2, CENTRE + 2]] = -thing[:, [HIGH + 2, LOW + 2, CENTRE + 2]]
    thing[:, 0:INVERSE_RADII:3] += x
    thing[:, 2:INVERSE_RADII:3] += z
    return thing


def building(rng: np.random.Generator, depth: float, width: float) -> Doubles:
    """A building that reaches from the origin to x = `depth`, z = `width`."""
    height = STOREY * rng.integers(2, STOREYS + 1)
    front = FIRST_FRONT + int(rng.integers(FRONTS))
    red, green, blue = rng.uniform(0.92, 1.05) + rng.uniform(-0.03, 0.03, 3)
    tile = (depth, STOREY * STOREYS, width)
    stone, slate = (1.6, 1.55, 1.45), (0.75, 0.62, 0.6)
    roof = (-0.3, -height - 0.35, -0.3), (depth + 0.3, -height, width + 0.3)
    chimney = rng.uniform(1, width - 2)
    return np.array([
        _solid((0, -height, 0), (depth, 0, width), (red, green, blue), front, tile=tile),
        _solid(*roof, stone, GRAIN),
        _solid((1, -height - 2, chimney), (2, -height, chimney + 1.1), slate, GRAIN),
    ])  # fmt: skip


def tree(rng: np.random.Generator) -> Doubles:
    trunk = (0.15, math.inf, 0.15)
    solids = [_solid((-0.15, -4, -0.15), (0.15, 0, 0.15), (0.7, 0.56, 0.44), LEAVES, radii=trunk)]
    size, yellow = rng.uniform(0.8, 1.1), rng.uniform(0, 0.25)
    for index in range(12):
        direction = rng.standard_normal(3)
        offset = direction / np.linalg.norm(direction) * (1.15, 1.4, 1.3) * (index > 0)
        x, y, z = size * offset + (0, -4.9, 0)
        r = size * (rng.uniform(0.65, 1.0) if index else 1.45)
        light = 1 - 0.1 * offset[1]
        tint = ((0.5 + yellow) * light, 0.86 * light, 0.3 * light)
        corners = (x - r, y - r, z - r), (x + r, y + r, z + r)
        solids.append(_solid(*corners, tint, LEAVES, radii=(r, r, r)))
    return np.array(solids)


def street_lamp() -> Doubles:
    return np.array([
        _solid((-0.07, -6, -0.07), (0.07, 0, 0.07), _IRON, radii=(0.07, math.inf, 0.07)),
        _solid((-1.7, -6.08, -0.05), (0.07, -6, 0.05), _IRON),
        _solid((-1.8, -6, -0.16), (-1.1, -5.86, 0.16), (1, 0.96, 0.85), LAMP),
    ])  # fmt: skip


def car(colour: Colour) -> Doubles:
    """A car 4.2 m long that faces along z."""
    glass, tyre, hub = (0.17, 0.23, 0.3), (0.09, 0.09, 0.1), (0.72, 0.73, 0.75)
    hull, hull_centre = (1.45, 0.68, 2.55), (0, -0.5, 0)
    cabin, frame, cabin_centre = (1.2, 0.98, 1.65), (1.21, 0.99, 1.66), (0, -0.65, -0.25)
    solids = [
        _solid((-0.86, -1, -2.1), (0.86, -0.24, 2.1), colour, radii=hull, centre=hull_centre),
        _solid((-0.74, -1.4, -2), (0.74, -0.8, 1.5), glass, radii=cabin, centre=cabin_centre),
        _solid((-0.75, -1.48, -2), (0.75, -1.38, 1.5), colour, radii=frame, centre=cabin_centre),
        _solid((-0.75, -1.4, -0.4), (0.75, -0.8, -0.28), colour, radii=frame, centre=cabin_centre),
        _solid((-0.8, -0.38, -2.13), (0.8, -0.22, 2.13), (0.16, 0.16, 0.17)),
        _solid((-0.24, -0.56, -2.12), (0.24, -0.44, 2.12), (1, 1, 0.95)),
    ]
    for z in (-1.3, 1.3):
        for r, x, tint in ((0.34, 0.88, tyre), (0.19, 0.89, hub)):
            corners = (-x, -0.34 - r, z - r), (x, -0.34 + r, z + r)
            solids.append(_solid(*corners, tint, radii=(math.inf, r, r)))
    for x in (-0.7, 0.36):
        solids.append(_solid((x, -0.74, 1.8), (x + 0.34, -0.6, 2.11), (1, 0.98, 0.9), LAMP))
        solids.append(_solid((x, -0.76, -2.11), (x + 0.34, -0.62, -1.8), (0.7, 0.05, 0.05), LAMP))
    return np.array(solids)


def _solid(
    low: Vector,
    high: Vector,
    tint: Colour,
    texture: int = PAINT,
    *,
    radii: Vector = _ENDLESS,
    centre: Vector | None = None,
    tile: Vector = (3.0, 3.0, 3.0),
) -> list[float]:
    middle = centre or [(a + b) / 2 for a, b in zip(low, high, strict=True)]
    return [*low, *high, *middle, *(1 / length for length in (*radii, *tile)), *tint, texture]
