"""The second pass: gathering frames of each candidate at full size, and learning its layer."""

import math

import cv2
import numpy as np

from outframe.common.arrays import Array, Image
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
_AROUND_MARK = 0.5  # heights of a mark that has no text
_DRIFT = 0.2  # px that a mark may seem to move by, in most frames
_FULL = 0.85  # of the usual contrast, under which a frame is fading


class Sampler:
    """A `Visitor`."""

    def __init__(self, candidate: Candidate, size: tuple[int, int]) -> None:
        self.candidate, self.frames, self._size = candidate, candidate.frames, size
        height = max(min(it.shape) for it in candidate.lines or [candidate.box])
        around = _AROUND_LOGO if candidate.is_logo else _AROUND_CAPTION
        across, down = around if candidate.lines else (_AROUND_MARK, _AROUND_MARK)
        self._box = padded(candidate.box, across * height, down * height, size)
        room = max(_MOST_PIXELS // math.prod(self._box.shape), _FEWEST_FRAMES)
        count = min(_MOST_FRAMES[not candidate.is_subtitle], room)
        self._wanted = set(np.linspace(self.frames[0], self.frames[-1], count).round().tolist())
        self._crops: list[Image] = []

    def visit(self, number: int, frame: Frame) -> None:
        if number in self._wanted:
            self._crops.append(as_bytes(frame.rgb(self._box)))

    def samples(self) -> Samples:
        left, top = self._box[:2]
        box, *lines = (moved(it, -left, -top) for it in (self.candidate.box, *self.candidate.lines))
        return Samples(_at_full_opacity(np.stack(self._crops), box), box, tuple(lines))

    def layer(self) -> Layer | None:
        """In the frame's pixels. None if there is nothing to it."""
        samples, candidate = self.samples(), self.candidate
        if not candidate.lines and candidate.is_proven and _drifts(samples):
            return None
        layer = layer_of(samples, min(self._size), is_logo=candidate.is_logo)
        if not layer.alpha.any():
            return None
        box = bounds(layer.error > 0)
        planes = (it[box.slices()] for it in (layer.alpha, layer.paint, layer.error))
        return Layer(moved(box, *self._box[:2]), *planes)


def _drifts(samples: Samples) -> bool:
    """Whether it is a subject that the camera follows, which is never quite still."""
    common = Thumbnail.of(0, samples.median.astype(np.uint8))
    edges = EdgeSample.of(common, samples.zone & (samples.edges > 0))
    offsets = np.array([edges.offset_in(Thumbnail.of(0, it)) for it in samples.frames])
    return (
        not len(edges) or np.quantile(np.abs(offsets - np.median(offsets, 0)).max(1), 0.8) > _DRIFT
    )


def _at_full_opacity(frames: Array, box: Box) -> Array:
    """Less those at either end in which it is fading, or absent."""
    greys = (cv2.cvtColor(it[box.slices()], cv2.COLOR_RGB2GRAY) for it in frames)
    details = np.stack([cv2.Laplacian(it, cv2.CV_32F, ksize=3) for it in greys])
    common = median_of(details)
    contrasts = (details * common).sum((1, 2))
    full = np.flatnonzero(contrasts >= min(_FULL * np.median(contrasts), contrasts.max()))
    return frames[full[0] : full[-1] + 1]
