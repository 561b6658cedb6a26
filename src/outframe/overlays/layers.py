"""An overlay's alpha, paint and expected error, from frames that show it."""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.boxes import Box
from outframe.engines.unblending import Layer
from outframe.overlays.backing import backing_of
from outframe.overlays.blends import fit_blend
from outframe.overlays.colours import distinct_part
from outframe.overlays.geometry import border_of, dilated, disc, eroded
from outframe.overlays.letters import ink_of, with_rim
from outframe.overlays.samples import Samples, size_of
from outframe.overlays.shapes import one_ink_shape, shape_of
from outframe.overlays.translucency import NOISE, blend_of, translucent

_HALO = 8.0  # levels: the least error of the pixels next to an opaque overlay
_HALO_WIDTH = 1.5, 1 / 300  # px at least, and as a share of the frame's short side
_VIVID = 120  # levels between channels, from which subsampled chroma bleeds a pixel further
_STRAY = 2.0  # the error of such a pixel, over the shift that it always has


def layer_of(samples: Samples, short_side: int, *, is_logo: bool) -> Layer:
    """It covers the whole of the samples' crop."""
    halo = max(_HALO_WIDTH[0], _HALO_WIDTH[1] * short_side)
    ink = ink_of(samples)
    if ink.any() and (backing := backing_of(samples, ink)) is not None:
        return _backed(samples, with_rim(ink, samples, eroded(backing, 1)), backing, halo)
    is_shape = is_logo or not ink.any()
    shape = shape_of(samples) if is_shape or blend_of(samples, ink, samples.median) else None
    if shape and blend_of(samples, *shape):
        shape = one_ink_shape(samples, *shape)
    if is_shape:
        shape = shape or _by_colour(samples, ink)
    if shape and (blend := blend_of(samples, *shape)):
        return _layer(*translucent(samples, *shape, blend))
    if shape and is_shape:
        ink = shape[0]
    return _opaque(samples, with_rim(ink, samples, ~border_of(samples.shape)), halo)


def _by_colour(samples: Samples, ink: Mask) -> tuple[Mask, Floats] | None:
    """As `shape_of`, for a still scene."""
    if not (covered := distinct_part(samples)).any():
        return None
    if (ink & covered).sum() > ink.sum() / 2:  # then it has the thin strokes too
        covered |= ink
    return covered, samples.median - samples.behind(dilated(covered, 1.5))


def _opaque(samples: Samples, covered: Mask, halo: float) -> Layer:
    is_vivid = np.ptp(samples.median, axis=2) > _VIVID
    room = dilated(covered, halo) | dilated(covered & is_vivid, halo + 1)
    shift = size_of(samples.median - samples.behind(room))
    # While it fades, the pixels that it only partly covers show the scene's changes.
    inside = np.hypot(_HALO / 2, samples.deviation / 2)
    error = np.where(covered, inside, np.hypot(_HALO, _STRAY * shift) * room)
    return _layer(covered.astype(np.float32), samples.median * covered[..., None], error)


def _backed(samples: Samples, letters: Mask, backing: Mask, halo: float) -> Layer:
    inside, outside = eroded(backing, 1.5), ~dilated(backing, 1.5)
    rim = inside & ~eroded(backing, 3) & ~dilated(letters, halo)
    pairs = samples.pairs(rim, outside) if rim.any() and outside.any() else None
    if not (blend := pairs and fit_blend(*pairs, guess=True)):
        return _opaque(samples, backing | letters, halo)
    text, box = _opaque(samples, letters, halo), backing.astype(np.float32) * blend.alpha
    step = cv2.morphologyEx(size_of(samples.median), cv2.MORPH_GRADIENT, disc(1))
    error = np.where(inside, NOISE, _HALO / 2 + step / 4) * ~outside
    paint = np.where(letters[..., None], text.paint, box[..., None] * blend.ink)
    return _layer(np.maximum(box, text.alpha), paint, np.maximum(error, text.error))


def _layer(*planes: Floats) -> Layer:
    height, width = planes[0].shape
    return Layer(Box(0, 0, width, height), *(it.astype(np.float32) for it in planes))
