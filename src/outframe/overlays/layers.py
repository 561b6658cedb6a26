"""An overlay's alpha, paint and expected error, from frames that show it."""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.boxes import Box
from outframe.engines.unblending import Layer
from outframe.overlays.backing import backing_of
from outframe.overlays.blends import Ink, fit_blend
from outframe.overlays.geometry import border_of, dilated, disc, eroded, nearest
from outframe.overlays.letters import ink_of, with_rim
from outframe.overlays.samples import Samples, integrated, median_steps, size_of
from outframe.overlays.shapes import shape_of, stands_out

# Errors are in levels, before un-blending amplifies them.
_NOISE = 1.5  # of any coded pixel
_RINGING = 0.06  # more, as a share of the overlay's steps nearby
_HALO = 8.0  # in the pixels next to an opaque overlay
_HALO_WIDTH = 1.5, 1 / 300  # px at least, and as a share of the frame's short side
_SOLID = 0.7  # of the contrast nearby, from which a pixel is taken to be fully covered
_MOST_PAIRS = 2000


def layer_of(samples: Samples, short_side: int, *, is_logo: bool) -> Layer:
    """It covers the whole of the samples' crop."""
    halo = max(_HALO_WIDTH[0], _HALO_WIDTH[1] * short_side)
    ink = ink_of(samples)
    if ink.any() and (backing := backing_of(samples, ink)) is not None:
        return _backed(samples, with_rim(ink, samples, eroded(backing, 1)), backing, halo)
    if not ink.any() or stands_out(samples):
        covered, added = shape_of(samples)
        if covered.any() and (blend := _blend_of(samples, covered, added)):
            if is_logo or not ink.any() or _blend_of(samples, ink, samples.median):
                return _translucent(samples, covered, added, blend)
        elif is_logo or not ink.any():
            return _opaque(samples, covered | ink, halo)
    return _opaque(samples, with_rim(ink, samples, ~border_of(samples.shape)), halo)


def _opaque(samples: Samples, covered: Mask, halo: float) -> Layer:
    # While it fades, the pixels that it only partly covers show the scene's changes.
    error = np.where(
        covered, np.hypot(_HALO / 2, samples.deviation / 2), _HALO * dilated(covered, halo)
    )
    return _layer(covered.astype(np.float32), samples.median * covered[..., None], error)


def _backed(samples: Samples, letters: Mask, backing: Mask, halo: float) -> Layer:
    inside, outside = eroded(backing, 1.5), ~dilated(backing, 1.5)
    rim = inside & ~eroded(backing, 3) & ~dilated(letters, halo)
    pairs = _pairs(samples, rim, outside) if rim.any() and outside.any() else None
    if not (blend := pairs and fit_blend(*pairs)):
        return _opaque(samples, backing | letters, halo)
    text, box = _opaque(samples, letters, halo), backing.astype(np.float32) * blend.alpha
    error = np.where(inside, _NOISE, _HALO) * ~outside
    paint = np.where(letters[..., None], text.paint, box[..., None] * blend.ink)
    return _layer(np.maximum(box, text.alpha), paint, np.maximum(error, text.error))


def _blend_of(samples: Samples, covered: Mask, added: Floats) -> Ink | None:
    contrast, outside = size_of(added), ~dilated(covered, 1)
    solid = covered & (contrast >= _SOLID * cv2.dilate(contrast, disc(3)))
    if (inner := solid & eroded(covered, 1)).sum() > solid.sum() / 4:
        solid = inner
    solid &= dilated(outside, 5)
    return fit_blend(*_pairs(samples, solid, outside)) if solid.any() and outside.any() else None


def _pairs(samples: Samples, inside: Mask, outside: Mask) -> tuple[Floats, Floats]:
    step = int(inside.sum()) // _MOST_PAIRS + 1
    here, there = np.nonzero(inside), nearest(outside, inside)
    ours, theirs = (
        samples.frames[:, rows[::step], columns[::step]] for rows, columns in (here, there)
    )
    return ours, theirs


def _translucent(samples: Samples, covered: Mask, added: Floats, blend: Ink) -> Layer:
    room, contrast = dilated(covered, 2) & ~border_of(samples.shape), size_of(added)
    coverage = np.minimum(contrast / (cv2.dilate(contrast, disc(2)) + 1e-3), 1)
    alpha = blend.alpha * np.where(eroded(covered, 1.5), 1, coverage * dilated(covered, 1))
    clear = (1 - alpha[..., None]).astype(np.float32)
    paint = integrated(median_steps(samples.frames / clear), room) * clear
    steps = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, disc(1.5))
    return _layer(alpha, paint, (_NOISE + _RINGING * steps) * room)


def _layer(*planes: Floats) -> Layer:
    height, width = planes[0].shape
    return Layer(Box(0, 0, width, height), *(it.astype(np.float32) for it in planes))
