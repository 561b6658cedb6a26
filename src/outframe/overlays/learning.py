"""The second pass: gathering frames of each candidate at full size, and learning its layer."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image
from outframe.common.boxes import Box
from outframe.engines.unblending import Layer
from outframe.media import Frame
from outframe.overlays.candidates import Candidate
from outframe.overlays.edges import EdgeSample, Thumbnail
from outframe.overlays.geometry import bounds, moved, padded
from outframe.overlays.layers import layer_of
from outframe.overlays.samples import Samples, median_of
from outframe.overlays.scan import as_bytes

_MOST_FRAMES = 11, 41  # of a caption and of a logo; odd, for the median's sake
_FEWEST_FRAMES = 7  # however large it is
_MOST_PIXELS = 8_000_000  # in all its frames
_AROUND_CAPTION = 2.0, 1.4  # heights of a line, across and down: room for a backing box
_AROUND_LOGO = 2.0, 1.0  # room for an emblem
_AROUND_MARK = 2.0, 0.3  # heights of a mark without text: room for the rest of its letters
_BOARD = 0.95  # the share of its box that is opaque, if it is a board
_SPANNED = 0.6  # the share of its box's columns that a whole matte has
_BRIGHT = 170  # levels that the brightest channel of an overlay's ink reaches
_DRIFT = 0.2  # px that a mark may seem to move by, in most frames
_ABSENT = 0.6  # of the usual contrast, to which a still scene adds: the most that a clean frame has
_FULL = 0.85  # of the usual contrast, under which a frame is fading


class Sampler:
    """A `Visitor`."""

    def __init__(self, candidate: Candidate, size: tuple[int, int]) -> None:
        self.candidate, self._size, seen = candidate, size, candidate.frames
        self.frames = range(min([seen[0], *candidate.clean]), max([seen[-1], *candidate.clean]) + 1)
        height = max(min(it.shape) for it in candidate.lines or [candidate.box])
        around = _AROUND_LOGO if candidate.is_logo else _AROUND_CAPTION
        across, down = around if candidate.lines else _AROUND_MARK
        self._box = padded(candidate.box, across * height, down * height, size)
        room = max(_MOST_PIXELS // math.prod(self._box.shape), _FEWEST_FRAMES)
        count = min(_MOST_FRAMES[not candidate.is_subtitle], room)
        self._wanted = set(np.linspace(seen[0], seen[-1], count).round().tolist())
        self._crops: list[Image] = []
        self._clean: list[Image] = []

    def visit(self, number: int, frame: Frame) -> None:
        if number in self._wanted:
            self._crops.append(as_bytes(frame.rgb(self._box)))
        elif number in self.candidate.clean:
            self._clean.append(as_bytes(frame.rgb(self._box)))

    def samples(self) -> Samples:
        left, top = self._box[:2]
        box, *lines = (moved(it, -left, -top) for it in (self.candidate.box, *self.candidate.lines))
        frames = _at_full_opacity(np.stack(self._crops), box)
        clean = [it for it in self._clean if _contrasts(frames, box, [it])[0] < _ABSENT]
        return Samples(frames, box, tuple(lines), clean)

    def layer(self) -> Layer | None:
        """In the frame's pixels. None if there is nothing to it."""
        samples, candidate = self.samples(), self.candidate
        is_shape = candidate.is_proven and not candidate.lines
        if (is_shape or candidate.is_faint) and _drifts(samples):
            return None
        layer = layer_of(samples, min(self._size), is_logo=candidate.is_logo)
        if not layer.alpha.any() or not (candidate.is_proven or _looks_laid_over(samples, layer)):
            return None
        if candidate.is_faint and layer.alpha.max() == 1:
            return None
        box = bounds(layer.error > 0)
        planes = (it[box.slices()] for it in (layer.alpha, layer.paint, layer.error))
        return Layer(moved(box, *self._box[:2]), *planes)


def _looks_laid_over(samples: Samples, layer: Layer) -> bool:
    """A sign in a still shot has a board, or paint that is as dimly lit as the rest."""
    solid = layer.alpha == 1
    # Where the matte has only some of the words, neither it nor its look can be trusted.
    if (layer.error[samples.box.slices()] > 0).any(0).mean() < _SPANNED:
        return False
    if not solid.any():
        return True
    is_board = solid[bounds(solid).slices()].mean() > _BOARD
    return bool(not is_board and np.quantile(samples.median[solid].max(1), 0.9) > _BRIGHT)


def _drifts(samples: Samples) -> bool:
    """Whether it is a subject that the camera follows, which is never quite still."""
    pictures = samples.median.astype(np.uint8), *samples.frames
    each = (Thumbnail.of(0, it).in_colour(it) for it in pictures)
    edges = EdgeSample.of(next(each), samples.zone & (samples.edges > 0))
    offsets = np.array([edges.offset_in(it) for it in each])
    return (
        not len(edges) or np.quantile(np.abs(offsets - np.median(offsets, 0)).max(1), 0.8) > _DRIFT
    )


def _at_full_opacity(frames: Array, box: Box) -> Array:
    """Less those at either end in which it is fading, or absent."""
    full = np.flatnonzero(_contrasts(frames, box, frames) >= _FULL)
    return frames[full[0] : full[-1] + 1] if len(full) else frames


def _contrasts(frames: Array, box: Box, others: Iterable[Image]) -> Floats:
    """How much each of the `others` has of the fine detail that `frames` have in common."""

    def details(images: Iterable[Image]) -> Floats:
        greys = (cv2.cvtColor(it[box.slices()], cv2.COLOR_RGB2GRAY) for it in images)
        return np.stack([cv2.Laplacian(it, cv2.CV_32F, ksize=3) for it in greys])

    common = median_of(own := details(frames))
    usual = np.median((own * common).sum((1, 2)))
    return np.asarray((details(others) * common).sum((1, 2)) / max(usual, 1))
