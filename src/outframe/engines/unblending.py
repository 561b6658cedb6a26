"""Undoing an overlay's blend, and merging the result with the engine's fill.

A frame shows (1 - opacity * alpha) * scene + opacity * paint. Solving for the scene divides the
noise by the same share. Where little is added the result is a source like any other pixel. The
rest is a hole, and its fill and the result are weighed by their expected errors.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image, Mask, as_type, white_level
from outframe.common.boxes import Box
from outframe.engines.regions import Hole
from outframe.engines.streams import Fill, Picture, Result, overlaid
from outframe.fill import poisson
from outframe.view import Origin, View

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_CHROMA_BLUR = 0.9  # px, as a standard deviation
# Errors are standard deviations, in levels of 255.
_TRUSTED = 5.0  # up to this, a pixel is no hole
_USELESS = 40.0  # from this on, it is left to the engine
_LEAST_FILL_ERROR = 1.0
_OVER_CONTRAST = 2.0  # the most variance of a fill's error, over that of the picture around it
_PLAIN, _GHOST = 3.5, 8.0  # the spread of a plain scene, and the most that an overlay leaves in it
_CELL, _CELL_POOLING = 4, 1.5  # px a side, and cells, over which those are measured
_POOLING = 3.0  # px, the standard deviation of the window in which a fill's error is estimated
_TOLERANCE = 0.3  # of a Poisson solve
_SHEER = 0.25  # the share of an overlay's alpha that can be undone, if it is called translucent
_RIGHT = 25.5  # confidence is the chance of an error under this


@dataclass(frozen=True, eq=False)
class Layer:
    """What an overlay does to its box at full opacity.

    Attributes:
        alpha: (h, w) from 0 to 1.
        paint: (h, w, 3) RGB in levels of 255, times alpha.
        error: (h, w) how far a frame may be from this model. 0 where the overlay changes nothing.
    """

    box: Box
    alpha: Floats
    paint: Floats
    error: Floats

    @cached_property
    def chroma_alpha(self) -> Floats:
        return as_chroma(self.alpha)

    def error_at(self, opacity: float) -> Floats:
        """That of the scene, once it is solved for."""
        return np.asarray(self.error / np.maximum(1 - opacity * self.alpha, 1e-3))

    def is_translucent(self) -> bool:
        return bool(self.alpha[self.error_at(1) < _USELESS / 2].sum() > _SHEER * self.alpha.sum())


def as_chroma(alpha: Floats) -> Floats:
    """As it acts on chroma, which nearly all video has at half the resolution."""
    return cv2.GaussianBlur(alpha, (0, 0), _CHROMA_BLUR, borderType=cv2.BORDER_CONSTANT)


def amplified(colours: Floats, luma_gain: Floats, chroma_gain: Floats) -> Floats:
    """(..., 3) RGB, with each gain of the shape (...)."""
    grey = (colours @ LUMA) * (luma_gain - chroma_gain)
    return np.asarray(colours * chroma_gain[..., None] + grey[..., None])


class Unblended(NamedTuple):
    """A picture less its overlays, each of which has an opacity.

    Attributes:
        hidden: What is to be removed anyway, so that nothing in it is restored.
    """

    picture: Picture
    layers: list[tuple[Layer, float]]
    hidden: Hole | None = None

    @property
    def box(self) -> Box:
        return hull(layer.box for layer, _ in self.layers)

    def crop(self, box: Box) -> Image:
        image = self.picture.crop(box)
        unit = white_level(image) / 255
        for layer, opacity in self.layers:
            if shared := _overlap(layer.box, box):
                ours, theirs = (_slices(shared, it) for it in (layer.box, box))
                colours = image[theirs][..., :3]
                luma, chroma = (
                    np.maximum(1 - opacity * it[ours], 1e-3)
                    for it in (layer.alpha, layer.chroma_alpha)
                )
                scene = colours - np.float32(opacity * unit) * layer.paint[ours]
                scene = as_type(amplified(scene, 1 / luma, 1 / chroma), image.dtype)
                np.copyto(colours, scene, where=layer.error[ours][..., None] > 0)
        return image

    def error(self, box: Box) -> Floats:
        """For each pixel of `box`. 0 where there is no overlay."""
        total = np.zeros(box.shape, np.float32)
        for layer, opacity in self.layers:
            if shared := _overlap(layer.box, box):
                new, old = (
                    layer.error_at(opacity)[_slices(shared, layer.box)],
                    total[_slices(shared, box)],
                )
                # Which of two overlays lies on top is not known.
                old[:] = np.where((old > 0) & (new > 0), _USELESS, old + new)
        return total

    def masks(self, size: tuple[int, int]) -> tuple[Mask, Mask]:
        """Of a whole frame: all that the overlays change, and the hole among that."""
        box, (changed, hole) = self.box, np.zeros((2, *size[::-1]), bool)
        error = self.error(box)
        changed[box.slices()], hole[box.slices()] = error > 0, error > _TRUSTED
        return changed, hole


def restored(result: Result) -> Result:
    """With what lay under translucent overlays merged into the fills."""
    frame, fills = result
    if not isinstance(picture := frame.picture, Unblended):
        return result
    merged = []
    for box in _disjoint([*(it.box for it in fills), *(layer.box for layer, _ in picture.layers)]):
        view = next((it.view for it in fills if it.box == box), None)
        view = view or overlaid(View.of_seen(picture.crop(box)), box, fills)
        if inside := [layer.box for layer, _ in picture.layers if _overlap(layer.box, box)]:
            (left, top, right, bottom), room = hull(inside), 2 * _CELL
            shared = _overlap(box, Box(left - room, top - room, right + room, bottom + room))
            assert shared
            error = picture.error(shared)
            if picture.hidden:
                error[picture.hidden.within(shared)] = 0
            if ((error > 0) & (error < _USELESS)).any():
                part = View(*(plane[_slices(shared, box)] for plane in view.planes))
                _merge(part, picture.crop(shared), error)
                _level(part, error)
        merged.append(Fill(box, view))
    return Result(frame, merged)


def _merge(view: View, scene: Image, error: Floats) -> None:
    """Move the fill towards the `scene` that was solved for, in luma and in chroma apart.

    Where nothing was solved for, the fill moves with its rim. So a stroke across someone's arm
    takes the colour that the arm has on both sides of it.
    """
    usable, filled = (error > 0) & (error < _USELESS), view.origin != Origin.SEEN.value
    lost, both, unit = filled & (error >= _USELESS), usable & filled, white_level(scene) / 255
    fill = view.image[..., :3].astype(np.float32)
    grey = cv2.cvtColor(fill, cv2.COLOR_RGB2GRAY) / unit
    mean, square = (_windowed(it)[both] for it in (grey, grey * grey))
    ceiling = _OVER_CONTRAST * np.abs(
        square - mean**2
    )  # a fill is not far wrong where all is plain
    difference = (scene[..., :3][both] - fill[both]) / unit
    luma = (difference @ LUMA)[:, None]
    clear = 1 - as_chroma(lost.astype(np.float32))[both]
    share = _share(luma, error[both], both, ceiling)
    chroma_share = _share(difference - luma, error[both] / clear**3, both, ceiling)
    change = np.zeros_like(fill)
    change[both] = share[:, None] * luma + chroma_share[:, None] * (difference - luma)
    if lost.any():
        change = poisson.blend(change, lost, tolerance=_TOLERANCE)
    other, shares = View.of_seen(scene), np.ones_like(error)
    other.origin[:], shares[both] = Origin.RESTORED, share
    other.confidence[usable] = 1 / (1 + (2 * error[usable] / _RIGHT) ** 4)  # about a normal's tails
    view.mix(other, usable, shares[usable])
    moved = both | lost
    view.image[..., :3][moved] = as_type(fill[moved] + unit * change[moved], scene.dtype)


def _share(differences: Floats, errors: Floats, where: Mask, ceiling: Floats) -> Floats:
    """The weight of the solved scene at each of the N pixels `where`, from (N, C) differences.

    Its errors and the fill's are independent, so the fill's variance is the difference's excess.
    """
    variance, (excess, weight) = errors * errors, np.zeros((2, *where.shape), np.float32)
    squares = np.einsum("ij,ij->i", differences, differences) / differences.shape[1]
    weight[where] = weights = 1 / np.maximum(variance, 1)
    excess[where] = (squares - variance) * weights
    pooled = _windowed(excess)[where] / _windowed(weight)[where]
    fill_variance = np.clip(pooled, 0, ceiling) + _LEAST_FILL_ERROR**2
    return np.asarray(fill_variance / (fill_variance + variance))


def _windowed(values: Floats) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), _POOLING)


def _level(view: View, error: Floats) -> None:
    """Where the scene is plain, what is restored takes the colour that is seen around it.

    It is off by a few levels, and there the eye would read the overlay from that.
    """
    inside, where = (error > 0) & (error <= _TRUSTED), (error > 0) & (error < _USELESS)
    if min(error.shape) < 2 * _CELL or not inside.any():
        return
    unit = white_level(view.image) / 255
    colours = view.image[..., :3].astype(np.float32) / unit
    squares = cv2.transform(colours * colours, np.full((1, 3), 1 / 3))
    moments, ones = cv2.merge([colours, squares]), np.ones_like(error)

    def mean_and_variance(side: Mask) -> tuple[Floats, Floats]:
        sums, total = (_pooled(cv2.copyTo(it, side.view(np.uint8))) for it in (moments, ones))
        mean, doubt = sums / (total[..., None] + 1e-6), 0.005 / (total + 1e-6)
        return mean[..., :3], np.abs(mean[..., 3] - (mean[..., :3] ** 2).mean(2)) + doubt

    (ours, own_variance), (theirs, variance) = map(mean_and_variance, (where, error == 0))
    # What differs by more than an error could is something in the scene.
    excess = np.maximum(own_variance + ((ours - theirs) ** 2).mean(2) - _GHOST**2, 0)
    flat = 1 / (1 + ((variance + excess) / _PLAIN**2) ** 2)
    level = (1 - flat) / (1 + (variance + own_variance + excess) / _PLAIN**2)  # then only the mean
    target = flat[..., None] * theirs + level[..., None] * (theirs - ours)
    both = cv2.resize(cv2.merge([target, flat]), error.shape[::-1])[where]
    shift = both[:, :3] - both[:, 3:] * colours[where]
    view.image[..., :3][where] = as_type((colours[where] + shift) * unit, view.image.dtype)


def _pooled(values: Floats) -> Floats:
    cells = cv2.resize(values, None, None, 1 / _CELL, 1 / _CELL, cv2.INTER_AREA)
    near, far = (cv2.GaussianBlur(cells, (0, 0), it * _CELL_POOLING) for it in (1, 2.5))
    return cv2.addWeighted(near, 1, far, 0.05, 0)  # the far cells count where none are near


def _disjoint(boxes: list[Box]) -> list[Box]:
    """Boxes that hold these, and do not overlap."""
    done: list[Box] = []
    for box in boxes:
        while near := [it for it in done if _overlap(it, box)]:
            done, box = [it for it in done if it not in near], hull([box, *near])
        done.append(box)
    return done


def hull(boxes: Iterable[Box]) -> Box:
    left, top, right, bottom = zip(*boxes, strict=True)
    return Box(min(left), min(top), max(right), max(bottom))


def _overlap(one: Box, other: Box) -> Box | None:
    box = Box(*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:]))
    return box if min(box.shape) > 0 else None


def _slices(part: Box, box: Box) -> tuple[slice, slice]:
    """Where `part` is in an array that covers `box`."""
    return np.s_[
        part.top - box.top : part.bottom - box.top, part.left - box.left : part.right - box.left
    ]
