"""Painting the town's surfaces.

A texture is a square RGBA image that tiles, with a power of two for its side. Alpha says how
much a texel glows at night.
"""

from functools import cache

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.scenes.plan import BLOCK, FRONTAGE, KERB, STOP_LINE, STOREY, STOREYS

Colour = tuple[float, float, float]

# Indices into `paint_textures()`. The town's light map comes after the last front.
GROUND, GRAIN, CLOUDS, LEAVES, PAINT, LAMP, FIRST_FRONT = range(7)
FRONTS = 12
LIGHT_MAP = FIRST_FRONT + FRONTS

_WALLS = [
    (226, 208, 176), (172, 96, 74), (232, 226, 214), (216, 168, 104), (150, 168, 178),
    (146, 92, 76), (220, 172, 152), (176, 186, 158), (196, 128, 92), (236, 214, 150),
    (184, 178, 170), (204, 186, 160),
]  # fmt: skip
_TRIMS = [(36, 78, 66), (122, 38, 42), (36, 58, 98), (52, 50, 54), (168, 96, 36)]
_SHOPS = ["CAFE", "BOOKS", "BAKERY", "HOTEL", "MARKET", "FLOWERS", "CYCLES", "MUSIC", "DELI"]


class _Sheet:
    """A texture being painted, `metres` wide."""

    def __init__(self, size: int, metres: float, colour: tuple[int, ...]) -> None:
        self.pixels: Array = np.zeros((size, size, 4), np.uint8)
        self.scale = size / metres
        self.fill(0, 0, metres, metres, colour)

    def area(self, x: float, y: float, width: float, height: float) -> Array:
        left, top = round(max(x, 0) * self.scale), round(max(y, 0) * self.scale)
        right, bottom = round((x + width) * self.scale), round((y + height) * self.scale)
        return self.pixels[top : max(bottom, top + 1), left : max(right, left + 1)]

    def fill(
        self, x: float, y: float, width: float, height: float, colour: tuple[int, ...]
    ) -> None:
        area = self.area(x, y, width, height)
        cv2.rectangle(area, (0, 0), area.shape[1::-1], colour, cv2.FILLED)

    def dim(self, x: float, y: float, width: float, height: float, gain: float) -> None:
        area = self.area(x, y, width, height)
        area[:] = cv2.convertScaleAbs(area, alpha=gain)

    def weather(self, stains: Floats) -> Array:
        gain = cv2.merge([1 + stains] * 3 + [np.ones_like(stains)])
        return cv2.multiply(self.pixels, gain, dtype=cv2.CV_8U)


def noise(rng: np.random.Generator, size: int, coarsest: int, falloff: float) -> Floats:
    """Tiling noise of unit variance, from `coarsest` blobs across down to single texels.

    Each octave is `falloff` times as strong as the last.
    """
    field: Array = rng.standard_normal((coarsest, coarsest), np.float32)
    strength = 1.0
    while len(field) < size:
        strength *= falloff
        field = cv2.pyrUp(np.pad(field, 2, "wrap"))[4:-4, 4:-4]
        field += (rng.random(field.shape, np.float32) - 0.5) * (2.5 * strength)
    return np.asarray((field - field.mean()) / field.std(), np.float32)


@cache
def paint_textures() -> list[Array]:
    """The textures that every town shares."""
    rng = np.random.default_rng(0)
    grain = _Sheet(512, 1, (128, 128, 128)).weather(0.06 * noise(rng, 512, 8, 0.95))
    cover = np.clip(noise(rng, 512, 8, 0.55) * 0.5 + 0.05, 0, 1)
    brightness = 0.93 + 0.04 * noise(rng, 512, 16, 0.6)
    clouds = cv2.convertScaleAbs(cv2.merge([cover, brightness, cover, cover]), alpha=255)
    leaves = _Sheet(256, 1, (150, 150, 150)).weather(0.27 * noise(rng, 256, 8, 1.0))
    paint = _Sheet(64, 1, (235, 235, 235)).weather(0.025 * noise(rng, 64, 4, 0.7))
    lamp = _Sheet(1, 1, (255, 255, 255, 255)).pixels
    fronts = [_front(rng, wall) for wall in _WALLS]
    return [_ground(rng), grain, clouds, leaves, paint, lamp, *fronts]


def _ground(rng: np.random.Generator) -> Array:
    """One block, with half of each street around it."""
    sheet = _Sheet(2048, BLOCK, (108, 108, 112))
    for x, y, width, height in rng.uniform((0, 0, 0.5, 0.5), (BLOCK, BLOCK, 3, 3), (260, 4)):
        sheet.dim(x, y, width, height, rng.uniform(0.9, 1.07))
    side = BLOCK - 2 * KERB
    sheet.fill(KERB - 0.1, KERB - 0.1, side + 0.2, side + 0.2, (66, 64, 64))
    sheet.fill(KERB, KERB, side, side, (200, 197, 190))
    sheet.fill(KERB + 0.25, KERB + 0.25, side - 0.5, side - 0.5, (128, 121, 112))
    white = (228, 228, 222)
    for _ in range(4):
        for along in np.arange(KERB + 0.3, BLOCK - KERB - 1, 0.79):
            for across in np.arange(KERB + 0.3, FRONTAGE + 1.5, 0.79):
                tone = int(rng.integers(-11, 12))
                sheet.fill(along, across, 0.75, 0.75, (178 + tone, 169 + tone, 156 + tone))
        for across in np.arange(0.25, KERB - 0.5, 1.0):
            for along in (KERB + 0.5, BLOCK - KERB - 3.2):
                sheet.fill(along, across, 2.7, 0.5, white)
        for along in np.arange(STOP_LINE + 0.75, BLOCK - STOP_LINE, 6.0):
            sheet.fill(along, 0, 2.5, 0.07, white)
        sheet.fill(BLOCK - STOP_LINE, 0, 0.3, 3.7, white)
        sheet.fill(STOP_LINE + 2, 3.7, BLOCK - 2 * STOP_LINE - 4, 0.1, white)
        sheet.pixels = cv2.rotate(sheet.pixels, cv2.ROTATE_90_CLOCKWISE)
    stains = cv2.resize(0.035 * noise(rng, 1024, 32, 0.9), (2048, 2048))
    return sheet.weather(np.asarray(stains, np.float32))


def _front(rng: np.random.Generator, wall: tuple[int, int, int]) -> Array:
    """A building's front: two shops, and storeys of windows above them."""
    side = STOREY * STOREYS
    sheet = _Sheet(512, side, wall)
    if sum(wall) < 430:  # the dark walls are brick
        for course, y in enumerate(np.arange(0, side, 0.25)):
            sheet.dim(0, y, side, 0.03, 1.18)
            for x in rng.choice(25, 9, replace=False):
                sheet.dim(0.6 * x + 0.3 * (course % 2), y, 0.6, 0.25, rng.uniform(0.85, 1.12))
    bays, width, height = rng.integers(4, 7), rng.uniform(1.15, 1.45), rng.uniform(1.5, 1.95)
    shutters = _TRIMS[rng.integers(len(_TRIMS))] if rng.random() < 0.4 else None
    for top in STOREY * np.arange(STOREYS - 1):
        sheet.dim(0, top + STOREY - 0.2, side, 0.14, 1.12)
        sheet.dim(0, top + STOREY - 0.06, side, 0.08, 0.7)
        for x in side * (np.arange(bays) + 0.5) / bays - width / 2:
            if shutters:
                sheet.fill(x - 0.55, top + 0.65, width + 1.1, height, shutters)
            _window(sheet, rng, x, top + 0.65, width, height)
    for x in (0.4, side / 2 + 0.2):
        _shop(sheet, rng, x, side - STOREY, side / 2 - 0.6)
    sheet.dim(0, 0, 0.14, side, 0.6)
    return sheet.weather(0.04 * noise(rng, 512, 4, 0.85))


def _window(
    sheet: _Sheet, rng: np.random.Generator, x: float, y: float, width: float, height: float
) -> None:
    frame = (236, 232, 224)
    sheet.dim(x - 0.18, y + height + 0.1, width + 0.36, 0.16, 0.65)
    sheet.fill(x - 0.12, y - 0.12, width + 0.24, height + 0.26, frame)
    sky, glow = int(rng.integers(0, 60)), 255 * int(rng.random() < 0.4)
    sheet.fill(x, y, width, height, (44 + sky, 58 + sky, 76 + sky * 5 // 4, glow))
    if rng.random() < 0.3:
        sheet.fill(x, y, width, height * rng.uniform(0.2, 0.7), (200, 192, 172, glow))
    elif rng.random() < 0.4:
        for left in (x, x + 0.75 * width):
            sheet.fill(left, y, 0.25 * width, height, (172, 166, 160, glow))
    sheet.dim(x, y, width, 0.16, 0.55)
    sheet.dim(x, y, 0.1, height, 0.65)
    sheet.fill(x + width / 2 - 0.03, y, 0.07, height, frame)
    sheet.fill(x, y + 0.32 * height, width, 0.06, frame)


def _shop(sheet: _Sheet, rng: np.random.Generator, x: float, y: float, width: float) -> None:
    trim = _TRIMS[rng.integers(len(_TRIMS))]
    sheet.fill(x, y + 0.1, width, STOREY - 0.1, trim)
    sign, name = sheet.area(x, y + 0.1, width, 0.8), _SHOPS[rng.integers(len(_SHOPS))]
    (length, _), _ = cv2.getTextSize(name, cv2.FONT_HERSHEY_DUPLEX, 0.8, 2)
    corner = ((sign.shape[1] - length) // 2, 21)
    cv2.putText(sign, name, corner, cv2.FONT_HERSHEY_DUPLEX, 0.8, (244, 232, 200, 255), 2)
    pane, door = (width - 0.2) / 4, rng.integers(4)
    for index in range(4):
        left = x + 0.2 + index * pane
        sheet.fill(left, y + 1, pane - 0.2, 2.05 if index == door else 1.7, (62, 72, 82, 170))
        for _ in range(0 if index == door else 6):
            goods = (*(rng.integers(70, 150) + rng.integers(0, (80, 50, 30))).tolist(), 200)
            shelf, tall = y + rng.choice([2.0, 2.7]), rng.uniform(0.2, 0.55)
            sheet.fill(left + rng.uniform(0, pane - 0.55), shelf - tall, 0.35, tall, goods)
        sheet.dim(left, y + 1, pane - 0.2, 0.25, 0.6)
