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
from outframe.overlays.letters import ink_of
from outframe.overlays.rims import Rim, rim_of
from outframe.overlays.samples import Samples, local_mean, size_of
from outframe.overlays.shapes import shape_of
from outframe.overlays.solids import HALO, opaque
from outframe.overlays.translucency import NOISE, Planes, blend_of, flat, is_flat, translucent
from outframe.overlays.veils import Veil, veil_of

_HALO_WIDTH = 1.5, 1 / 300  # px at least, and as a share of the frame's short side
_RINGING = 2.5  # px beyond that, in which the codec's ringing shows on a plain scene
_PLAIN = 1.5  # levels of fine detail in such a scene
_FINE, _NEARBY = 1.5, 8.0  # px: the size of that detail, and the window in which it is measured
_PLAIN_FRAMES = 7
_STILL = 0.25  # the share of the surroundings that are standing edges, in a still and busy scene
_EXPLAINED = 0.75, 0.4  # the share that a veil must have of a mark's edges, or else of its ink


def layer_of(samples: Samples, short_side: int, *, is_logo: bool) -> Layer:
    """It covers the whole of the samples' crop."""
    halo = max(_HALO_WIDTH[0], _HALO_WIDTH[1] * short_side)
    alpha, paint, error = _planes(samples, halo, is_logo=is_logo)
    rim = cv2.morphologyEx(alpha, cv2.MORPH_GRADIENT, disc(1)) > alpha.max() / 4
    rim = dilated(rim, halo + _RINGING)
    # Over a plain scene the faintest ringing would spell out the letters. There a fill is safe,
    # and what is restored is levelled.
    ringing = np.maximum(NOISE * (alpha.max() < 1), HALO * (1 - alpha) * _is_plain(samples, ~rim))
    error = np.maximum(error, ringing * rim)
    planes = (it.astype(np.float32) for it in (alpha, paint, error))
    return Layer(Box(0, 0, *samples.shape[::-1]), *planes)


def _planes(samples: Samples, halo: float, *, is_logo: bool) -> Planes:
    ink = ink_of(samples)
    if ink.any() and (backing := backing_of(samples, ink)) is not None:
        return _backed(samples, rim_of(ink, samples, eroded(backing, 2.5)), backing, halo)
    is_shape = is_logo or not ink.any()
    shape = shape_of(samples) if is_shape or blend_of(samples, ink, samples.median) else None
    if (is_shape or shape) and (veil := _veil(samples, shape[0] if shape else None, ink)):
        return flat(samples, veil)
    if is_shape:
        shape = shape or _by_colour(samples, ink)
    if shape and (blend := blend_of(samples, *shape)):
        return translucent(samples, *shape, blend)
    if shape and is_shape:
        ink = shape[0]
    return opaque(samples, rim_of(ink, samples, ~border_of(samples.shape)), halo)


def _veil(samples: Samples, shape: Mask | None, ink: Mask) -> Veil | None:
    """If the whole mark is one, with no opaque part, shadow or second colour."""
    if not (veil := veil_of(samples)):
        return None
    if not ((blend := blend_of(samples, veil.covered, veil.added)) and veil.is_like(blend)):
        return None
    if shape is None or (samples.edges > 0)[~samples.zone].mean() > _STILL:  # edges prove nothing
        is_whole = (ink & dilated(veil.covered, 1)).sum() >= _EXPLAINED[1] * ink.sum()
    else:
        energy = samples.edges**2 * dilated(shape, 1)
        is_whole = energy[veil.outline].sum() > _EXPLAINED[0] * energy.sum() and is_flat(
            samples, veil
        )
    return veil if is_whole else None


def _by_colour(samples: Samples, ink: Mask) -> tuple[Mask, Floats] | None:
    """As `shape_of`, for a still scene."""
    if not (covered := distinct_part(samples)).any():
        return None
    if (ink & covered).sum() > ink.sum() / 2:  # then it has the thin strokes too
        covered |= ink
    return covered, samples.median - samples.behind(dilated(covered, 1.5))


def _backed(samples: Samples, text_rim: Rim, backing: Mask, halo: float) -> Planes:
    letters = text_rim.covered
    inside, outside = eroded(backing, 1.5), ~dilated(backing, 1.5)
    rim = inside & ~eroded(backing, 3) & ~dilated(letters, halo)
    pairs = samples.pairs(rim, outside) if rim.any() and outside.any() else None
    if not (blend := pairs and fit_blend(*pairs, guess=True)):
        return opaque(samples, rim_of(backing | letters, samples, ~border_of(samples.shape)), halo)
    alpha, paint, text_error = opaque(samples, text_rim, halo)
    box = (1 - alpha) * backing * blend.alpha  # what shows of it
    step = cv2.morphologyEx(size_of(samples.median), cv2.MORPH_GRADIENT, disc(1))
    error = np.where(inside, NOISE, HALO + step / 4) * ~outside
    return alpha + box, paint + box[..., None] * blend.ink, np.maximum(error, text_error)


def _is_plain(samples: Samples, where: Mask) -> Mask:
    """Whether the scene nearby, `where` it is set, has no fine detail at any time."""
    frames = samples.frames[:: -(-len(samples.frames) // _PLAIN_FRAMES)]
    greys = (cv2.cvtColor(it, cv2.COLOR_RGB2GRAY).astype(np.float32) for it in frames)
    details = [np.abs(it - local_mean(it, where, _FINE)) for it in greys]
    return dilated(where, 2 * _NEARBY) & (local_mean(np.max(details, 0), where, _NEARBY) < _PLAIN)
