"""The third pass: each overlay's opacity in every frame that may show it."""

from array import array
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.media import Frame
from outframe.overlays.candidates import Candidate
from outframe.overlays.findings import load_layer
from outframe.overlays.geometry import dilated, nearest
from outframe.overlays.scan import as_bytes

_SLACK = 1.0  # s before and after a caption, in which it may be fading
_CROSSING = 2  # frames, likewise, where another comes at once
_MOST_PAIRS = 600
_VISIBLE = 10.0  # levels: the step at its edge under which it cannot be seen
_FULL, _PRESENT, _TRACE = 0.85, 0.6, 0.06  # opacities: as good as 1; surely there; as good as 0
_STEEPEST = 0.6  # the most that opacity falls from one frame to the next in a fade
_AGREEING = 0.5  # the share of pairs within half of the opacity, if it is there and no likeness
_LEAST_RUN = 0.3  # s that a logo must show for, away from where it was found


class Timer:
    """A `Visitor`. It looks through all `frame_count` frames, or else just around a candidate."""

    def __init__(
        self, candidate: Candidate, file: Path, frame_count: int, rate: float, *, everywhere: bool
    ) -> None:
        self.candidate, self.file, self._rate, self.everywhere = candidate, file, rate, everywhere
        slack, seen = frame_count if everywhere else round(_SLACK * rate), candidate.frames
        if candidate.is_logo and candidate.is_edited:  # a clock, whose next time looks the same
            slack = 1
        before = after = slack
        if not candidate.is_logo:  # without a gap, what lies beyond is its neighbour
            before = slack if any(it < seen.start for it in candidate.clean) else _CROSSING
            after = slack if any(it >= seen.stop for it in candidate.clean) else _CROSSING
        self.frames = range(
            max(seen.start - before, 0), min(seen.stop + after, max(frame_count, seen.stop))
        )
        self._measured = array("f")  # in turn, a frame's level and whether its pairs agree

    @cached_property
    def _gauge(self) -> "Gauge":
        return Gauge(self.file)

    def visit(self, number: int, frame: Frame) -> None:
        self._measured.extend(self._gauge(frame))

    def opacities(self) -> Floats:
        """For each of `frames`."""
        levels, agrees = np.array(self._measured, np.float32).reshape(-1, 2).T
        numbers, seen = np.arange(len(levels)) + self.frames.start, self.candidate.frames
        was_seen = (numbers >= seen.start) & (numbers < seen.stop)
        levels = _median_of_three(np.where(np.isnan(levels), was_seen, levels))
        present = (levels > _PRESENT) & ((agrees > 0) | was_seen)
        opacities = np.zeros_like(levels)
        # A logo may seem to weaken over some scenes. A caption may be followed by one much like it.
        for start, stop in _runs(levels > _PRESENT / 2 if self.everywhere else present):
            is_long = self.everywhere and present[start:stop].sum() >= _LEAST_RUN * self._rate
            if is_long or (present & was_seen)[start:stop].any():
                opacities[start:stop] = 1
        if self.candidate.lines and len(shown := np.flatnonzero(was_seen & (opacities > 0))):
            # It was tracked throughout, though a logo's ends are known only roughly.
            opacities[slice(shown[0], shown[-1]) if self.candidate.is_logo else was_seen] = 1
        for start, stop in _runs(opacities > 0):
            middle = (start + stop) // 2
            _fade(opacities[middle:], levels[middle:], stop - middle)
            _fade(opacities[: middle + 1][::-1], levels[: middle + 1][::-1], middle + 1 - start)
        return np.asarray(opacities)


class Gauge:
    """Measures opacity from pairs of pixels, one under the overlay and one beside it.

    With the same scene behind both, their difference is opacity * (paint - alpha * scene).
    """

    def __init__(self, file: Path) -> None:
        layer = load_layer(file)
        self._box, alpha = layer.box, layer.alpha
        # Letters are measured against their backing box, which the next line may share.
        is_backed = (alpha == 1).any() and layer.is_translucent()
        solid = (
            alpha == 1
            if is_backed
            else alpha > 0.8 * np.quantile(alpha[alpha > alpha.max() / 5], 0.8)
        )
        outside = ~dilated(solid, 1) if is_backed else alpha < _TRACE * alpha.max()
        if not outside.any():
            outside = ~solid if not solid.all() else solid
        solid &= dilated(outside, max(4, min(alpha.shape) / 8))
        if solid.any():  # those that never changed are covered in full
            solid &= layer.error <= np.median(layer.error[solid])
        step = int(solid.sum()) // _MOST_PAIRS + 1
        self._inside, self._outside = (
            (rows[::step], columns[::step])
            for rows, columns in (np.nonzero(solid), nearest(outside, solid))
        )
        self._alpha, self._paint = alpha[self._inside][:, None], layer.paint[self._inside]

    def __call__(self, frame: Frame) -> tuple[float, bool]:
        """The opacity, or NaN if the scene has the same colour; and whether the pairs agree."""
        image = as_bytes(frame.rgb(self._box))
        scene = image[self._outside].astype(np.float32)
        full, seen = self._paint - self._alpha * scene, image[self._inside] - scene
        weights = (full * full).sum(1)
        if not len(weights) or weights.mean() < 3 * _VISIBLE**2:
            return np.nan, False
        ratios = (seen * full).sum(1) / np.maximum(weights, 1)
        order = np.argsort(ratios)
        level = ratios[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]
        agreeing = np.average(np.abs(ratios - level) < level / 2, weights=weights)
        return float(level), bool(agreeing > _AGREEING)


def _fade(opacities: Floats, levels: Floats, shown: int) -> None:
    """Give the end of a run of `shown` frames its measured levels, for as long as they fall."""

    def falls_to(index: int) -> bool:
        return bool(_TRACE / 2 < min(levels[index - 1], 1) - levels[index] < _STEEPEST)

    index = shown
    while index > 1 and levels[index - 1] < _FULL and falls_to(index - 1):
        index -= 1
    opacities[index:shown] = levels[index:shown]
    for index in range(shown, len(levels)):
        if opacities[index] or levels[index] < _TRACE or not falls_to(index):
            break
        opacities[index] = min(levels[index], 1)


def _median_of_three(values: Floats) -> Floats:
    return cv2.medianBlur(np.asarray(values, np.float32)[None], 3).ravel()


def _runs(flags: Array) -> list[list[int]]:
    """The start and the stop of each."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(changes.reshape(-1, 2).tolist())
