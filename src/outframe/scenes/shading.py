"""Colouring what the rays hit. Surfaces are matt: but for haze, they look alike from anywhere."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Doubles, Floats
from outframe.common.jit import inline, kernel
from outframe.scenes.plan import BLOCK, SIGHT, SUN, TOWN
from outframe.scenes.solids import CENTRE, HIGH, INVERSE_RADII, LOW, REPEATS, TEXTURE, TINT, Vector
from outframe.scenes.textures import CLOUDS, FIRST_FRONT, GRAIN, GROUND, LIGHT_MAP
from outframe.scenes.tracing import BLIND, CURVED, FLOOR, SKY

Texel = tuple[float, float, float, float]
Patch = tuple[float, float, float, float, float, float]  # u, v, and their steps across and down

# Rows of a lighting table, each an RGB colour.
_HORIZON, _ZENITH, _CLOUD, _AMBIENT, _SUNSHINE, _GLOW = range(6)
DAY = np.array([
    (0.8, 0.87, 0.94), (0.27, 0.5, 0.87), (1.05, 1.05, 1.05),
    (0.68, 0.7, 0.77), (0.56, 0.5, 0.34), (0, 0, 0),
])  # fmt: skip
NIGHT = np.array([
    (0.09, 0.09, 0.14), (0.01, 0.02, 0.06), (0.13, 0.12, 0.15),
    (0.19, 0.18, 0.22), (0.1, 0.08, 0.04), (2.0, 1.35, 0.6),
])  # fmt: skip

_LANES = 0x00FF00FF00FF00FF  # a texel's four bytes, spread out so that one product scales them all


class Atlas(NamedTuple):
    """Textures at every level of detail, each level half as wide as the last."""

    texels: Array  # RGBA, four bytes to an element
    starts: Array  # (textures, levels) offsets into `texels`
    powers: Array  # texture i is 2 ** powers[i] texels wide


def pack_atlas(textures: Sequence[Array]) -> Atlas:
    powers = np.array([len(texture).bit_length() - 1 for texture in textures])
    starts = np.zeros((len(textures), powers.max() + 1), np.int64)
    levels, total = [], 0
    for index, texture in enumerate(textures):
        for level in range(powers[index] + 1):
            size = 1 << (powers[index] - level)
            texture = cv2.resize(texture, (size, size), interpolation=cv2.INTER_AREA)
            levels.append(texture.view("<u4").ravel())
            starts[index, level], total = total, total + size * size
    return Atlas(np.concatenate(levels), starts, powers)


@inline
def _mix(a: int, b: int, share: int) -> int:
    return (a * (256 - share) + b * share + 0x0080008000800080) >> 8 & _LANES


@inline
def _bilinear(texels: Array, start: int, power: int, u: float, v: float) -> int:
    x, y = int(np.floor(u * (256 << power))) - 128, int(np.floor(v * (256 << power))) - 128
    wrap = (1 << power) - 1
    left, right = x >> 8 & wrap, (x >> 8) + 1 & wrap
    top, bottom = start + ((y >> 8 & wrap) << power), start + (((y >> 8) + 1 & wrap) << power)
    a, b = texels[np.uint64(top + left)], texels[np.uint64(top + right)]
    c, d = texels[np.uint64(bottom + left)], texels[np.uint64(bottom + right)]
    upper = _mix((a | np.int64(a) << 24) & _LANES, (b | np.int64(b) << 24) & _LANES, x & 255)
    lower = _mix((c | np.int64(c) << 24) & _LANES, (d | np.int64(d) << 24) & _LANES, x & 255)
    return _mix(upper, lower, y & 255)


@inline
def _sample(atlas: Atlas, texture: int, patch: Patch, scale: float, most_taps: int) -> Texel:
    """A texture's mean over a pixel's footprint: taps along its length, on two levels of detail."""
    u, v, du, dv, other_u, other_v = patch
    if du * du + dv * dv < other_u * other_u + other_v * other_v:
        du, dv, other_u, other_v = other_u, other_v, du, dv
    length = math.sqrt(du * du + dv * dv) + 1e-12
    width = max(abs(du * other_v - dv * other_u) / length, length / most_taps)
    power = atlas.powers[texture]
    span, level = width * scale * (1 << power), 0
    while span >= 2 and level < power:
        span, level = span / 2, level + 1
    coarser = int(256 * (span - 1)) if span > 1 and level < power else 0
    taps = int(length * scale * (1 << power - level) / max(span, 1.0) + 0.5)
    taps = min(max(taps, 1), most_taps)
    total = 0
    for tap in range(taps):
        along = (tap + 0.5) / taps - 0.5
        x, y = (u + along * du) * scale, (v + along * dv) * scale
        texel = _bilinear(atlas.texels, atlas.starts[texture, level], power - level, x, y)
        if coarser:
            start = atlas.starts[texture, level + 1]
            texel = _mix(texel, _bilinear(atlas.texels, start, power - level - 1, x, y), coarser)
        total += texel
    unit = 1 / (255 * taps)
    red, blue, green, alpha = (
        total & 0xFFFF,
        total >> 16 & 0xFFFF,
        total >> 32 & 0xFFFF,
        total >> 48,
    )
    return red * unit, green * unit, blue * unit, alpha * unit


@inline
def _footprint(
    rays: Floats, index: int, distance: float, normal: Vector, u: int, v: int
) -> tuple[float, float, float, float]:
    """How far the hit moves along axes `u` and `v`, for one pixel across and one down."""
    facing = across = down = 0.0
    for axis in range(3):
        facing += rays[0, index, axis] * normal[axis]
        across += rays[1, index, axis] * normal[axis]
        down += rays[2, index, axis] * normal[axis]
    across, down = across / (facing - 1e-9), down / (facing - 1e-9)
    return (
        distance * (rays[1, index, u] - across * rays[0, index, u]),
        distance * (rays[1, index, v] - across * rays[0, index, v]),
        distance * (rays[2, index, u] - down * rays[0, index, u]),
        distance * (rays[2, index, v] - down * rays[0, index, v]),
    )


@inline
def _normal(solids: Doubles, solid: int, face: int, point: Vector) -> Vector:
    x, y, z = point[0] - solids[solid, CENTRE], point[1], point[2] - solids[solid, CENTRE + 2]
    if face == CURVED:
        x *= solids[solid, INVERSE_RADII] ** 2
        y = (y - solids[solid, CENTRE + 1]) * solids[solid, INVERSE_RADII + 1] ** 2
        z *= solids[solid, INVERSE_RADII + 2] ** 2
        length = math.sqrt(x * x + y * y + z * z)
        return x / length, y / length, z / length
    side = 1.0 if 2 * point[face] > solids[solid, LOW + face] + solids[solid, HIGH + face] else -1.0
    return side * (face == 0), side * (face == 1), side * (face == 2)


@inline
def _under_cars(cars: Doubles, x: float, z: float) -> float:
    """The share of light that reaches the ground beneath moving cars with these bounds."""
    light = 1.0
    for car in range(len(cars)):
        outside_x = max(cars[car, LOW] - x, x - cars[car, HIGH])
        outside_z = max(cars[car, LOW + 2] - z, z - cars[car, HIGH + 2])
        light *= min(max(0.75 + max(outside_x, outside_z), 0.4), 1.0)
    return light


@kernel
def shade(
    start: int,
    stop: int,
    rays: Floats,
    eye: Vector,
    ranges: Floats,
    surfaces: Array,
    solids: Doubles,
    cars: Doubles,
    atlas: Atlas,
    lighting: Doubles,
    colours: Floats,
) -> None:
    """Write each ray's RGB, with white at 1.

    `rays` is (3, N, 3): the directions, and their change for one pixel across and one down.
    """
    for index in range(start, stop):
        solid, face = surfaces[index] >> 2, surfaces[index] & 3
        if solid == BLIND:
            for channel in range(3):
                colours[index, channel] = 0
            continue
        ray = (rays[0, index, 0], rays[0, index, 1], rays[0, index, 2])
        # Clouds lie on a plane that travels with the eye, so they are infinitely far.
        distance = 1 / (0.12 - ray[1]) if solid == SKY else ranges[index]
        x, y, z = distance * ray[0], eye[1] + distance * ray[1], distance * ray[2]
        normal, u_axis, v_axis, u_scale, v_scale = (0.0, -1.0, 0.0), 0, 2, 1.0, 1.0
        if solid == SKY:
            texture, scale, u, v = CLOUDS, 0.13, x, z
            normal = (0.12 * ray[0], 0.12 * ray[1] - 1, 0.12 * ray[2])
        elif solid == FLOOR:
            texture, scale, u, v = GROUND, 1 / BLOCK, eye[0] + x, eye[2] + z
        else:
            # Move the hit into the copy of the town that holds the solid.
            x, z = eye[0] + x, eye[2] + z
            x -= TOWN * np.floor((x - solids[solid, CENTRE]) / TOWN + 0.5)
            z -= TOWN * np.floor((z - solids[solid, CENTRE + 2]) / TOWN + 0.5)
            point = (x, y, z)
            normal = _normal(solids, solid, face, point)
            mirror = 1.0
            if abs(normal[1]) < 0.75:
                u_axis, v_axis = (2 if abs(normal[0]) > abs(normal[2]) else 0), 1
                mirror = 1.0 if (normal[0] if u_axis else -normal[2]) > 0 else -1.0
            u_scale = mirror * solids[solid, REPEATS + u_axis]
            v_scale = solids[solid, REPEATS + v_axis]
            u = (point[u_axis] - solids[solid, HIGH + u_axis]) * u_scale
            v = (point[v_axis] - solids[solid, HIGH + v_axis]) * v_scale
            texture, scale = int(solids[solid, TEXTURE]), 1.0
        steps = _footprint(rays, index, distance, normal, u_axis, v_axis)
        patch = (
            u,
            v,
            steps[0] * u_scale,
            steps[1] * v_scale,
            steps[2] * u_scale,
            steps[3] * v_scale,
        )
        texel = _sample(atlas, texture, patch, scale, 1 if solid == SKY else 3)

        if solid == SKY:
            blue = min(1.0, -2.6 * ray[1] / (1 - 1.6 * ray[1]))
            cover = texel[0] * min(1.0, -7.0 * ray[1])
            for channel in range(3):
                sky = lighting[_HORIZON, channel] * (1 - blue) + lighting[_ZENITH, channel] * blue
                colours[index, channel] = sky + cover * (texel[1] * lighting[_CLOUD, channel] - sky)
            continue

        gain, light = 1.0, texel
        if solid == FLOOR or texture >= FIRST_FRONT:
            gain = 2 * _sample(atlas, GRAIN, patch, 0.25 if solid == FLOOR else 3.0, 1)[0]
        if solid == FLOOR:
            light = _sample(atlas, LIGHT_MAP, patch, 1 / TOWN, 1)
            gain *= 2 * _under_cars(cars, u, v)
        sun = max(0.0, normal[0] * SUN[0] + normal[1] * SUN[1] + normal[2] * SUN[2])
        openness = (1 - 0.15 * normal[1]) * min(1.08, 0.94 - 0.02 * y)
        haze = min(1.0, distance / SIGHT)
        haze *= 0.7 + 0.3 * haze
        for channel in range(3):
            if solid == FLOOR:
                lit = light[channel]
            else:
                lit = openness * lighting[_AMBIENT, channel] + sun * lighting[_SUNSHINE, channel]
                lit = (lit + texel[3] * lighting[_GLOW, channel]) * solids[solid, TINT + channel]
            colour = texel[channel] * gain * lit
            colours[index, channel] = colour + haze * (lighting[_HORIZON, channel] - colour)
