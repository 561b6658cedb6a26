"""Telling which pixels a mask picture marks.

One frame cannot tell: level 1 is an object among labels, and residue in a soft matte. So a sample
of the source decides for all of its frames. The sample depends on the source alone, so every part
of a long job reads it alike. Levels are from 0 to 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Mask, white_level
from outframe.common.boxes import Box
from outframe.common.errors import InputError
from outframe.common.grids import connected_to
from outframe.media.clip import Clip
from outframe.media.frame import Frame

_FEW_LEVELS = 32  # more than this in a frame mean soft edges or noise, not labels
_RESIDUE, _NOISE = 1 / 16, 1 / 8  # the most that a keyer, and lossy compression, leave on black
_BRIGHT = 0.45  # the least that is drawn to be seen; palettes begin at a half
_CUT = 0.48  # just under half, so that a second object drawn at half brightness still counts
_VIDEO_BLACK, _VIDEO_WHITE = 16 / 255, 235 / 255
_FEW_FRAMES, _MANY_FRAMES = 4, 128  # sampled from a plain source, and from a doubtful one
_LONG_GOP = 250  # frames that a seek in lossy video may have to decode
_THUMBNAIL = 160, 160


@dataclass(frozen=True)
class Reading:
    """How the frames of one source become masks.

    Attributes:
        alpha: Whether opacity marks, or else brightness.
        threshold: The level above which a pixel is marked.
        faint: Whether the sample held only labels too dark to see, such as 0 and 1.
        ramp: The levels that stand for none and for all, if the edges are soft.
    """

    alpha: bool
    threshold: float
    faint: bool = False
    ramp: tuple[float, float] | None = None

    def marked(self, frame: Frame) -> Mask:
        levels, white = _levels(frame, alpha=self.alpha)
        threshold = self.threshold * white
        return levels > (threshold if frame.layout.floating else int(threshold))

    def shares(self, frame: Frame, *, invert: bool) -> Floats:
        """The soft matte. Only what reaches the threshold somewhere counts, and residue never."""
        assert self.ramp
        (levels, white), (low, high) = _levels(frame, alpha=self.alpha), self.ramp
        shares = (np.nan_to_num(levels / np.float32(white)) - low) / (high - low)
        marked = self.marked(frame)
        if invert:
            shares, marked = 1 - shares, ~marked
        objects = connected_to(shares > _RESIDUE, marked)
        return np.where(shares > 1 - _RESIDUE, 1, shares * objects).astype(np.float32)

    def check(self, frame: Frame, number: int, source: Clip) -> None:
        """Refuse a frame which shows that the sample's labels were residue."""
        if self.faint:
            levels, white = _levels(frame, alpha=self.alpha)
            if levels.max() >= _BRIGHT * white and Tones.of(frame).is_soft:
                raise InputError(
                    f"{source.path} is a soft matte in frame {number}, but elsewhere holds only "
                    "levels just above black, which may be labels or residue. Raise its black "
                    "point, or export it in black and white."
                )


@dataclass(frozen=True)
class Tones:
    """The levels of one frame: of its alpha if it is a cut-out, else of its brightness.

    Attributes:
        count: How many levels there are, of 256.
        grainy: Whether those between the lowest and the highest lie in specks and rims.
        blurred: Whether its edges are wider than compression would make those of a hard mask.
        exact: Whether a faint level can be meant, as a label. Not so in alpha or in floats.
    """

    alpha: bool
    lowest: float
    highest: float
    count: int
    grainy: bool
    blurred: bool
    exact: bool
    thumbnail: Floats

    @classmethod
    def of(cls, frame: Frame) -> "Tones":
        layout, opacity = frame.layout, frame.planes[-1]
        alpha = layout.alpha and bool(opacity.min() < min(layout.peak / 2, opacity.max()))
        levels, white = _levels(frame, alpha=alpha)
        if layout.floating:
            levels = np.nan_to_num(levels, posinf=1).clip(0)
        lowest, highest = float(levels.min()), float(levels.max())
        if highest > white:  # overshoot and hot pixels, unless all the mask is that bright
            highest = max(float(np.percentile(levels[levels > white / 2], 90)), white)
        small = cv2.resize(levels, _THUMBNAIL, interpolation=cv2.INTER_NEAREST) / np.float32(white)
        count, grainy = _shades(levels, lowest, highest)
        exact = not (alpha or layout.floating)
        return cls(
            alpha,
            lowest / white,
            highest / white,
            count,
            grainy,
            _is_blurred(levels, lowest, highest),
            exact,
            small,
        )

    @property
    def is_soft(self) -> bool:
        """Many dark, flat levels are the numbers of as many objects."""
        return self.count > _FEW_LEVELS and (self.grainy or self.highest >= _BRIGHT)

    @property
    def is_plain(self) -> bool:
        """Whether it is a bright shape on a ground that is mostly black."""
        return self.highest >= _BRIGHT and bool(np.mean(self.thumbnail < _NOISE) > 0.5)

    def is_blank(self, *, lossy: bool) -> bool:
        return self.highest - self.lowest <= _NOISE * lossy


def sample_of(source: Clip) -> list[Tones]:
    """The tones of a few frames, or of more until they tell how to read `source`."""
    count, lossy = source.frame_count, source.lossy
    few = spread(count if _seeks(source, 1) else min(count, 8 * _FEW_FRAMES), _FEW_FRAMES)
    many = [number for number in spread(count, _MANY_FRAMES) if number not in few]
    if _seeks(source, 1):  # coarse to fine, so that a sample that ends early is spread too
        many = [number for offset in range(8) for number in many[offset::8]]
    sample: list[Tones] = []
    for frame in chain(frames_at(source, few), frames_at(source, many)):
        sample.append(Tones.of(frame))
        plain = sum(tones.is_plain for tones in sample)
        visible = sum(tones.highest - tones.lowest > _NOISE for tones in sample)
        if plain == _FEW_FRAMES or visible == 4 * _FEW_FRAMES:
            break
    if count > _MANY_FRAMES and all(tones.is_blank(lossy=lossy) for tones in sample):
        drawn = (each for each in map(Tones.of, source.frames()) if not each.is_blank(lossy=lossy))
        sample += islice(drawn, _FEW_FRAMES)
    return sample


def reading_of(sample: Sequence[Tones], *, lossy: bool) -> Reading:
    cut_outs = [tones for tones in sample if tones.alpha]
    alpha = len(cut_outs) > sum(tones.is_plain and not tones.alpha for tones in sample)
    sample = cut_outs if alpha else sample
    white = max(tones.highest for tones in sample)
    black = min(tones.lowest for tones in sample)
    if black > 2 * _NOISE:
        black = 0
    elif abs(white - _VIDEO_WHITE) < 0.005:  # with bars or empty frames that are darker still
        lifted = any((abs(tones.thumbnail - _VIDEO_BLACK) < 0.001).any() for tones in sample)
        black = max(black, (_VIDEO_BLACK + 0.001) * lifted)
    if lossy or any(tones.is_soft for tones in sample):
        is_soft = white >= _BRIGHT and any(
            tones.is_soft and tones.highest >= _BRIGHT and (tones.blurred or not lossy)
            for tones in sample
        )
        threshold = black + max(_CUT * (white - black), _NOISE * lossy)
        return Reading(alpha, threshold, ramp=(black, white) if is_soft else None)
    if white >= _BRIGHT and any(tones.grainy or not tones.exact for tones in sample):
        return Reading(alpha, black + _RESIDUE)
    return Reading(alpha, black + 1e-6, faint=white - black < _NOISE)


def spread(count: int, most: int) -> list[int]:
    return sorted({round(number) for number in np.linspace(0, count - 1, most)})


def _seeks(source: Clip, gap: int) -> bool:
    """Whether to pass `gap` frames by a seek, or else by decoding them."""
    return source.can_seek and (source.path.is_dir() or not source.lossy or gap > _LONG_GOP)


def frames_at(source: Clip, numbers: list[int]) -> Iterator[Frame]:
    frames, position = source.frames(), 0
    for number in numbers:
        if number != position and _seeks(source, number - position):
            frames, position = source.frames_from(number), number
        yield from islice(frames, number - position, number - position + 1)
        position = number + 1


def _levels(frame: Frame, *, alpha: bool) -> tuple[Array, float]:
    """Each pixel's opacity, or its brightness over black; and the value of white."""
    layout = frame.layout
    if alpha and layout.alpha:
        return frame.planes[-1].astype(layout.image_type, copy=False), layout.peak
    if layout.model == "grey":
        levels, white = frame.planes[0].astype(layout.image_type, copy=False), float(layout.peak)
    else:
        levels = np.zeros(frame.size[::-1], layout.image_type)
        white = white_level(levels)
        if box := _drawn_part(frame):
            red, green, blue = cv2.split(frame.rgb(box))
            levels[box.slices()] = np.maximum(np.maximum(red, green), blue)
    if alpha:  # an optimiser drops it from an opaque frame, but a black one is a placeholder
        return np.full_like(levels, white if levels.any() else 0), white
    return levels * (frame.planes[-1] > 0) if layout.alpha else levels, white


def _drawn_part(frame: Frame) -> Box | None:
    """A box outside which all is black. Most of a mask is, and need not be converted."""
    layout, corners = frame.layout, []
    for plane, black, step in zip(frame.planes, layout.from_rgb[:, 3], layout.steps, strict=False):
        x, y, width, height = cv2.boundingRect((plane != int(black)).view(np.uint8))
        if width:  # one sample more, for what interpolation spreads
            corners += [
                np.multiply((x - 1, y - 1), step),
                np.multiply((x + width + 1, y + height + 1), step),
            ]
    if not corners:
        return None
    inside = np.clip(corners, 0, frame.size)
    return Box(*inside.min(axis=0).tolist(), *inside.max(axis=0).tolist())


def _is_blurred(levels: Array, lowest: float, highest: float) -> bool:
    faint, bright = (
        levels > lowest + it * (highest - lowest) for it in (2 * _NOISE, 1 - 2 * _NOISE)
    )
    near_bright = cv2.dilate(bright.view(np.uint8), np.ones((3, 3), np.uint8))
    rim = np.count_nonzero(near_bright) - np.count_nonzero(bright)
    return bool(np.count_nonzero(faint & ~bright) > rim > 0)


def _shades(levels: Array, lowest: float, highest: float) -> tuple[int, bool]:
    """The `count` and `grainy` of `Tones`."""
    between = (levels > lowest) & (levels < highest)
    x, y, width, height = cv2.boundingRect(between.view(np.uint8))
    if not width:
        return 1 + (highest > lowest), False
    levels, between = (each[y : y + height, x : x + width] for each in (levels, between))
    shades = cv2.convertScaleAbs(levels.astype(np.float32), alpha=255 / highest)
    count = np.count_nonzero(cv2.calcHist([shades], [0], None, [256], [0, 256]))
    steps = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    uneven = np.count_nonzero(between & (steps > 0))
    return int(count), bool(uneven > max(np.count_nonzero(between) / 2, _FEW_LEVELS))
