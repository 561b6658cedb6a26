"""Finding the black borders that stabilising leaves around a picture.

The picture is a warped rectangle, so on each side a border is pure black, and meets the picture in
a straight step that runs from edge to edge. A dark scene does not.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask, white_level
from outframe.media.clip import Clip
from outframe.media.frame import Frame
from outframe.media.mattes import frames_at, spread


@dataclass(frozen=True)
class BorderParameters:
    """Levels are shares of white."""

    black: float = 12 / 255  # the most that is not yet picture
    ringing: float = 0.3  # of the brightest pixel nearby: what a codec may spill onto black
    most_ringing: float = 28 / 255  # above this it is a dark part of a picture with bright lines
    ringing_reach: int = 4  # pixels: half a transform block
    mean_black: float = 3 / 255  # of a border, away from the picture; shadows are brighter
    step_reach: int = 3  # pixels after which the picture must be at its brightness
    step_share: float = 0.4  # of a border's length; the scene may be dark along the rest
    span_share: float = 0.75  # of it, from the first such step to the last; a curve touches less
    shortest: int = 8  # pixels of a border's length
    waver: float = 0.01  # of a side's length, and 2 pixels at least: how far a border may bend
    slant: float = 0.6  # the steepest slope of a border, about 30 degrees
    dimmed: float = 0.85  # of the next row: an outermost one that the picture only partly covers
    dimmed_share: float = 0.15  # of a side with no deeper border; less is the scene's own
    samples: int = 64  # frames in which bars are looked for
    bar_slack: int = 2  # pixels by which a bar's edge may waver
    bar_frames: float = 0.25  # the share of frames that reach it; a border hides it in the rest
    bar_length: float = 0.6  # the share of it that the picture must touch


PARAMETERS = BorderParameters()


@dataclass(frozen=True)
class Borders:
    """The moving borders of one clip. `bars` are its letterbox or pillarbox, which stay."""

    bars: Mask | None
    inside: tuple[slice, slice]

    @classmethod
    def of(cls, clip: Clip) -> "Borders":
        ever_lit, found = np.zeros(clip.size[::-1], bool), []
        for frame in frames_at(clip, spread(clip.frame_count, PARAMETERS.samples)):
            if (lit := _lit(_levels(frame))).any():
                ever_lit |= lit
                x, y, width, height = cv2.boundingRect(lit.view(np.uint8))
                found.append([(x, clip.size[0] - x - width), (y, clip.size[1] - y - height)])
        depths = np.array(found or [[(0, 0), (0, 0)]])
        left, right = _bars(depths[:, 0], ever_lit.mean(axis=0))
        top, bottom = _bars(depths[:, 1], ever_lit.mean(axis=1))
        inside = np.s_[top : -bottom or None, left : -right or None]
        bars = np.ones_like(ever_lit)
        bars[inside] = False
        return cls(bars if bars.any() else None, inside)

    def within(self, frame: Frame) -> Mask:
        mask = np.zeros(frame.size[::-1], bool)
        mask[self.inside] = borders_in(_levels(frame)[self.inside])
        return mask


def borders_in(levels: Floats) -> Mask:
    """Given each pixel's brightness, from 0 to 1."""
    lit, borders = _lit(levels), np.zeros(levels.shape, bool)
    for turns in range(4):
        turned = np.rot90(levels, turns)
        depths, dimmed = _left_border(turned, np.rot90(lit, turns)), _is_dimmed(turned)
        if depths.any() or dimmed.mean() >= PARAMETERS.dimmed_share:
            depths = np.maximum(depths, dimmed)
        side = np.rot90(borders, turns)[:, : depths.max()]
        side |= np.arange(side.shape[1]) < depths[:, None]
    return borders


def _left_border(levels: Floats, lit: Mask) -> Array:
    """Its depth in each row, in pixels."""
    (height, width), reach = lit.shape, PARAMETERS.step_reach
    first, rows = lit.argmax(axis=1), np.arange(height)
    has_picture, best, most = lit[rows, first], np.zeros(height, int), PARAMETERS.shortest - 1
    if not first.any():
        return best
    before, after, later = (
        levels[rows, (first + step).clip(0, width - 1)] for step in (-reach, reach, 2 * reach)
    )
    is_step = (
        has_picture & (first > 0) & (after > later * 0.7) & ((before < after / 4) | (first < reach))
    )
    waver = max(PARAMETERS.waver * height, 2)
    # The picture reaches its border and never crosses it, so that lies along its hull.
    hull = cv2.convexHull(np.c_[first, rows][has_picture].astype(np.int32))[:, 0]
    for (x, y), (across, down) in zip(hull, np.roll(hull, -1, axis=0) - hull, strict=True):
        if not down or abs(across / down) > PARAMETERS.slant:
            continue
        line = x + (rows - y) * across / down
        on_line, is_open = np.abs(first - line) <= waver, line > 0
        steps, length = np.flatnonzero(is_step & on_line), np.count_nonzero(is_open)
        if len(steps) <= max(most, PARAMETERS.step_share * length):
            continue
        if steps[-1] - steps[0] < PARAMETERS.span_share * length:
            continue
        depths = np.where(has_picture & on_line, first, np.rint(line)).clip(0, width).astype(int)
        deep = np.arange(depths.max()) < depths[:, None] - PARAMETERS.ringing_reach
        crosses = (first < line - 1)[has_picture].any()
        if (
            not crosses
            and levels[:, : depths.max()][deep].sum() <= PARAMETERS.mean_black * deep.sum()
        ):
            best, most = depths, len(steps)
    return best


def _is_dimmed(levels: Floats) -> Mask:
    """The rows where the left border is less than a pixel deep."""
    if levels.shape[1] < 3:
        return np.zeros(len(levels), bool)
    outer, inner, next_in = cv2.blur(levels[:, :3], (1, 2 * PARAMETERS.shortest + 1)).T
    is_level = (inner > PARAMETERS.black) & (inner > PARAMETERS.dimmed * next_in)
    dimmed: Mask = is_level & (outer < PARAMETERS.dimmed * inner)
    return dimmed


def _levels(frame: Frame) -> Floats:
    """Luma, as subsampled colour bleeds further into black."""
    image = frame.rgb()
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) / np.float32(white_level(image))


def _lit(levels: Floats) -> Mask:
    nearby = cv2.dilate(levels, np.ones((2 * PARAMETERS.ringing_reach + 1,) * 2, np.uint8))
    lit = levels > np.clip(PARAMETERS.ringing * nearby, PARAMETERS.black, PARAMETERS.most_ringing)
    return cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0


def _bars(depths: Array, lit: Floats) -> tuple[int, int]:
    """The depths of the bars on two opposite sides, or zeros.

    Args:
        depths: (frames, 2) the black lines on each side.
        lit: For each line, the share that any frame lights.
    """
    least, slack = depths.min(axis=0), PARAMETERS.bar_slack
    first, last = least.tolist()
    stays = (depths <= least + slack).mean(axis=0) >= PARAMETERS.bar_frames
    edges = lit.take([first + slack, len(lit) - 1 - last - slack], mode="clip")
    return (first, last) if (least * stays * (edges >= PARAMETERS.bar_length)).all() else (0, 0)
