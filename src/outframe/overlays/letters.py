"""The strokes of opaque letters, by the colour that stands out most in their line."""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.engines.unblending import LUMA
from outframe.overlays.geometry import dilated, disc, eroded, touching
from outframe.overlays.samples import Samples, size_of

# Lengths are in heights of a line's box.
_WIDEST_STROKE = 0.3
_SLACK = 0.2  # by which letters may reach out of their box
_STRONGEST = 0.04  # the share of a box's pixels that give the ink's colour
_LEAST_CONTRAST = 12  # levels
_INK = 0.3  # of the contrast: how far a pixel of ink may be from its colour
_HAIRLINE = 0.3  # of the contrast: how far a thin stroke stands out
_FROZEN = 0.5  # the change over time of ink, over that nearby
_STEADY = 2.0, 5.0  # the most that it changes: times as much as its core, and so many levels more
_THIN = 0.7  # the share of the ink that is in thin strokes, in a thin font
_BRIGHT = 2.0, 6.0  # the odds that ink is bright; and if it could be...
_BRILLIANT = 215  # ...brighter than so many levels


def ink_of(samples: Samples) -> Mask:
    """The strokes. Each line has its own colour."""
    ink, slack = np.zeros(samples.shape, bool), round(_SLACK * samples.height)
    # What is ink in nearly every frame is so in the darker, or the lighter, ones.
    ordered = np.sort(samples.frames, axis=0)
    darker, lighter = (ordered[it] for it in (len(ordered) // 6, -1 - len(ordered) // 6))
    for line in samples.lines:
        reach = max(round(min(line.shape) * 0.6), 4)
        top, left = max(line.top - reach, 0), max(line.left - reach, 0)
        around = np.s_[top : line.bottom + reach, left : line.right + reach]
        zone = np.zeros(samples.shape, bool)
        zone[line.slices()] = True
        pictures = darker[around], 255 - lighter[around]
        ink[around] |= _strokes(
            *pictures, zone[around], samples.deviation[around], min(line.shape), slack
        )
    return ink & ~samples.bare


def _strokes(
    bright: Floats, dark: Floats, zone: Mask, change: Floats, height: float, slack: int
) -> Mask:
    """`change` is each pixel's over time."""
    room = dilated(zone, slack)
    (white, white_score), (black, black_score) = (
        _bright_strokes(it.astype(np.float32), zone, room, change, height) for it in (bright, dark)
    )
    is_brilliant = white.any() and np.median(bright[white].max(1)) > _BRILLIANT
    if _BRIGHT[bool(is_brilliant)] * white_score >= black_score:
        return white
    # Over a bright scene, the dark strokes may be only the outline.
    return black | (white & ~touching(white | ~dilated(black, slack), ~room))


def _bright_strokes(
    picture: Floats, zone: Mask, room: Mask, change: Floats, height: float
) -> tuple[Mask, float]:
    """With how much commoner their colour is in the line than around it, times its contrast."""
    grey, widest = picture @ LUMA, disc(max(_WIDEST_STROKE * height / 2, 2))
    relief = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, widest)
    strongest = zone & (relief >= np.quantile(relief[zone], 1 - _STRONGEST))
    colour, contrast = np.median(picture[strongest], 0), float(np.median(relief[strongest]))
    if contrast < _LEAST_CONTRAST:
        return np.zeros_like(zone), 0
    distance = size_of(picture - colour)
    alike = distance < _INK * contrast
    # Not a patch of the scene that has much the same colour.
    is_purer = cv2.morphologyEx(distance, cv2.MORPH_BLACKHAT, widest) > _INK / 2 * contrast
    frozen = change < _FROZEN * (cv2.blur(change, widest.shape) - 1)
    stands_out = (relief > _INK * contrast) | is_purer | frozen
    for part in alike, distance < _INK / 2 * contrast:
        stands_out |= part & ~touching(part, ~room)
    steady = change < _STEADY[0] * np.median(change[strongest]) + _STEADY[1]
    ink = touching(alike & room & stands_out & steady, zone)
    hairlines = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, disc(1.5)) > _HAIRLINE * contrast
    hairlines &= cv2.morphologyEx(distance, cv2.MORPH_BLACKHAT, disc(1.5)) > _HAIRLINE * contrast
    hairlines &= zone & (distance < 2 * _INK * contrast)
    if (hairlines & ink).sum() < _THIN * ink.sum():  # then a loose one is the scene's
        hairlines = touching(hairlines, dilated(ink, 1))
    # The gaps between letters look like strokes too, but their colour fills and frames the line.
    share, frame = ink[zone].mean(), zone & ~eroded(zone, 1)
    stray = max((alike[it].mean() for it in (~room, frame) if it.any()), default=0)
    return ink | hairlines, float(max(min(share, 1 - share) - stray, 0) * contrast)
