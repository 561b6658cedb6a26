"""Changing the field of view: margins that widen it, and masks that take part of it away."""

import math
from typing import NamedTuple

import numpy as np

from outframe.cameras.camera import Camera
from outframe.common.arrays import Doubles, Mask
from outframe.common.errors import InputError

MAX_AREA_GROWTH = 16


class Margins(NamedTuple):
    """Pixels added on each side of a picture."""

    left: int
    top: int
    right: int
    bottom: int


def margins_by(camera: Camera, by: float) -> Margins:
    """The margins that make each field angle `1 + by` times as large.

    The left and top ones are even, and so is the canvas, as 4:2:0 video needs.
    """
    if not 0 <= by < math.inf:
        raise InputError(f"Cannot widen by {by:.0%}. Give a share of 0 or more, such as 20%.")
    request = "Widening a field of {:.0f}x{:.0f} degrees by {:g}%".format(
        *camera.field_of_view, 100 * by
    )
    growth = _edge_shifts(camera, 1 + by) * (-1, 1)
    if np.isnan(growth).any():
        raise InputError(
            f"{request} is more than this lens can show: a pinhole ends 90 degrees from its axis, "
            "and a fisheye at 180. Widen by less."
        )
    least = 2 if by else 0
    (left, right), (top, bottom) = np.maximum(2 * np.rint(growth / 2), least).tolist()
    if by:
        right, bottom = right + camera.width % 2, bottom + camera.height % 2
    return _checked(camera.width, camera.height, (left, top, right, bottom), request)


def margins_to_aspect(width: int, height: int, aspect: float) -> Margins:
    """The even margins, on two opposite sides, that bring width / height nearest `aspect`."""
    if not 0 < aspect < math.inf:
        raise InputError(f"A picture cannot have the shape {aspect:g}:1. Give one such as 16:9.")
    wider, taller = np.maximum(
        2 * np.rint([(height * aspect - width) / 2, (width / aspect - height) / 2]), 0
    ).tolist()
    left, top = wider // 4 * 2, taller // 4 * 2
    request = f"Reframing {width}x{height} to {aspect:.3g}:1"
    return _checked(width, height, (left, top, wider - left, taller - top), request)


def margins_to_size(width: int, height: int, size: tuple[int, int]) -> Margins:
    """The margins that centre a picture, as nearly as even left and top ones allow, in `size`."""
    request = "Extending {}x{} to {}x{}".format(width, height, *size)
    wider, taller = size[0] - width, size[1] - height
    if wider < 0 or taller < 0:
        raise InputError(
            f"{request} would crop it, and the picture is never scaled. Give a size that holds "
            "it, or an aspect."
        )
    left, top = wider // 4 * 2, taller // 4 * 2
    return _checked(width, height, (left, top, wider - left, taller - top), request)


def outer_mask(camera: Camera, rate: float) -> Mask:
    """FlowLens's outward mask: True on the border that holds `rate` of each field angle."""
    _check_rate(rate)
    (left, right), (top, bottom) = _edge_shifts(camera, 1 - rate)
    x, y = np.arange(camera.width) + 0.5, np.arange(camera.height)[:, None] + 0.5
    kept = (x > left) & (x < camera.width + right) & (y > top) & (y < camera.height + bottom)
    return np.asarray(~kept)


def inner_mask(camera: Camera, rate: float) -> Mask:
    """FlowLens's inward mask: True on the central cone that spans `rate` of the narrower field."""
    _check_rate(rate)
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    half_angle = rate * math.radians(min(camera.field_of_view)) / 2
    return camera.unproject(pixels)[..., 2] > math.cos(half_angle)


def _edge_shifts(camera: Camera, factor: float) -> Doubles:
    """Pixels that [[left, right], [top, bottom]] move by when their angles are scaled, or NaN."""
    before = camera.edge_angles
    pivot = np.clip(0, before[:, :1], before[:, 1:])  # the axis, unless it was cropped away
    angles = np.stack([before, pivot + factor * (before - pivot)])
    angles[np.abs(angles) > np.pi] = np.nan
    axes = np.eye(3)[:2, None]
    pixels = camera.project(
        np.sin(angles)[..., None] * axes + np.cos(angles)[..., None] * (0, 0, 1)
    )
    shifts = pixels[1] - pixels[0]
    return np.stack([shifts[0, :, 0], shifts[1, :, 1]])


def _checked(width: int, height: int, sides: tuple[float, ...], request: str) -> Margins:
    left, top, right, bottom = sides
    canvas = width + left + right, height + top + bottom
    if not math.prod(canvas) <= MAX_AREA_GROWTH * width * height:
        raise InputError(
            f"{request} needs a canvas of {canvas[0]:g}x{canvas[1]:g} pixels, more than "
            f"{MAX_AREA_GROWTH} times the picture's area. Ask for less."
        )
    return Margins(*map(int, sides))


def _check_rate(rate: float) -> None:
    if not 0 <= rate <= 1:
        raise InputError(f"A mask cannot take {rate:.0%} of the field. Give a rate from 0 to 1.")
