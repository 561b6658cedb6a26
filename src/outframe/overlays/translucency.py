"""The alpha and the paint of a translucent mark, pixel by pixel."""

from dataclasses import replace

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.engines.unblending import amplified, as_chroma
from outframe.overlays.blends import Ink, fit_blend
from outframe.overlays.geometry import border_of, dilated, disc, eroded
from outframe.overlays.samples import Samples, integrated, local_mean, median_steps, size_of
from outframe.overlays.veils import Veil

_SOLID = 0.7  # of the contrast nearby, from which a pixel is taken to be fully covered
_PAIR_REACH = 5  # px: the farthest apart that two pixels have much the same scene
_SCENE_BLUR = 2.0  # px over which the scene behind a pixel is guessed from its neighbours
_ALPHA_DOUBT = (
    0.01,
    0.12,
)  # the standard deviation of the first alpha: inside the mark, and at its edge
_STILL_DETAIL = 2.0  # the most variance that is put down to the scene, over what it has nearby
_SWEPT = 10.0  # levels squared: the detail that even a moving scene leaves
_NEARBY = 8.0  # px within which both are measured
_FAINT = 0.25  # of the usual contrast, under which a part is a glow or a shadow
_THIN = 0.2  # the share of a mark that is well inside it, under which alpha is a guess
_INDEPENDENT = 0.3  # the share of frames that tell something new
_FLAT = 0.05  # the most that is left of the energy of a flat veil's edges
_MOST_ALPHA = 0.97
# Errors are in levels, before un-blending amplifies them.
NOISE = 1.5  # of any coded pixel
_THIN_ERROR = 6.0  # at least, in such a mark
_RINGING = 0.06  # more, as a share of the mark's steps nearby

Planes = tuple[Floats, Floats, Floats]  # the alpha, paint and error of a `Layer`


def blend_of(samples: Samples, covered: Mask, added: Floats) -> Ink | None:
    """None if it is opaque, or the scene is so plain that nothing is gained by restoring it."""
    contrast, outside = size_of(added), ~dilated(covered, 1)
    solid = covered & (contrast >= _SOLID * cv2.dilate(contrast, disc(3)))
    if (inner := solid & eroded(covered, 1)).sum() > solid.sum() / 4:
        solid = inner
    solid &= dilated(outside, _PAIR_REACH)
    if not (solid.any() and outside.any()):
        return None
    return fit_blend(*samples.pairs(solid, outside), guess=False)


def translucent(samples: Samples, covered: Mask, added: Floats, blend: Ink) -> Planes:
    room, contrast = dilated(covered, 2) & ~border_of(samples.shape), size_of(added)
    usual = np.quantile(contrast[covered], 0.8)
    inner, near = eroded(covered & (contrast > _FAINT * usual), 1.5), dilated(covered, 1)
    coverage = np.minimum(contrast / np.maximum(cv2.dilate(contrast, disc(2)), usual / 2), 1)
    alpha = (blend.alpha * np.where(inner, 1, coverage * near)).astype(np.float32)
    doubt = np.where(inner, *_ALPHA_DOUBT) * near
    alpha, misfit = _regressed(samples, alpha, doubt, ~near | inner)
    clear, gains = 1 - alpha[..., None], (1 / (1 - alpha), 1 / (1 - as_chroma(alpha)))
    steps = median_steps(amplified(samples.frames, *gains))
    paint = amplified(
        integrated(steps, room, ~inner | (samples.edges > 0)), 1 / gains[0], 1 / gains[1]
    )
    if inner.any():
        # A still scene has left its detail in the paint. One flat ink has none.
        flat = np.median(paint[inner], 0) * (alpha / np.median(alpha[inner]))[..., None]
        detail = local_mean(samples.detail(~room), ~room, _NEARBY)[inner]
        own = local_mean(size_of((paint - flat) / clear) ** 2, inner, _NEARBY)[inner]
        share = np.clip(_STILL_DETAIL * (detail - _SWEPT) / (own + 1e-3), 0, 1)
        paint[inner] += (flat - paint)[inner] * share[:, None]
    edges = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, disc(1.5))
    is_thin = inner.sum() < _THIN * covered.sum()
    noise = np.maximum(NOISE + _RINGING * edges, _THIN_ERROR * is_thin * near)
    return alpha, paint, np.hypot(noise, misfit) * room


def is_flat(samples: Samples, veil: Veil) -> bool:
    """Whether undoing it leaves no edges, as a shadow or a second colour would."""
    alpha = veil.alpha[..., None]
    left = replace(samples, frames=(samples.frames - alpha * veil.ink) / (1 - alpha), clean=())
    before, after = (np.sum(it.edges[veil.outline] ** 2) for it in (samples, left))
    return bool(after < _FLAT * before)


def flat(samples: Samples, veil: Veil) -> Planes:
    """A `veil` as it is. No detail of a still scene can get into its paint."""
    paint = np.dstack([veil.alpha * veil.ink] * 3)
    contrast = veil.alpha * size_of(samples.median - veil.ink) / (1 - veil.alpha)
    edges = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, disc(1.5)) * veil.outline
    return veil.alpha, paint, (NOISE + _RINGING * edges) * dilated(veil.covered, 2)


def _regressed(samples: Samples, alpha: Floats, doubt: Floats, sure: Mask) -> tuple[Floats, Floats]:
    """Alpha, corrected by how each pixel follows its `sure` neighbours; and the error that is left.

    A thin stroke has no inside, and only its changes over time tell how much of it is paint.
    """
    weight = sure.astype(np.float32)
    gain = (weight / (1 - alpha))[..., None]
    total = cv2.GaussianBlur(weight, (0, 0), _SCENE_BLUR)[..., None] + 1e-6
    mean, count = samples.frames.mean(0, dtype=np.float32), len(samples.frames)
    own, shared, scene = np.zeros((3, *mean.shape), np.float32)
    for frame in samples.frames:
        change = frame - mean
        behind = cv2.GaussianBlur(change * gain, (0, 0), _SCENE_BLUR) / total
        own += change * change
        shared += change * behind
        scene += behind * behind
    own, shared, scene = (it.mean(2) / count for it in (own, shared, scene))
    slope = shared / (scene + 1e-3)
    variance = (own - slope * shared + NOISE**2) / (_INDEPENDENT * count * scene + 1e-3)
    trust = doubt**2 / (doubt**2 + variance)
    better = np.clip(alpha + trust * (1 - slope - alpha), 0, _MOST_ALPHA)
    return better.astype(np.float32), doubt * np.sqrt((1 - trust) * scene)
