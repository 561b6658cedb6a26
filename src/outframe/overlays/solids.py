"""The layer of an opaque overlay. What it covers is lost, and the tint around that is undone."""

import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.engines.unblending import LUMA, amplified, as_chroma
from outframe.overlays.geometry import dilated, touching
from outframe.overlays.rims import GREY, Rim, darkening
from outframe.overlays.samples import Samples, local_mean, size_of
from outframe.overlays.translucency import NOISE, Planes

HALO = 5.1  # levels: the least error of the pixels next to it, which makes them a hole
_FAINTEST, _STRONG = 1.0, 8.0  # levels of tint from which a pixel is corrected, and is a hole too
_FEWEST_PIXELS = 30  # of a layer whose tint is measured
_ALIKE = 100  # a tint must be twice its standard error, and 25 pixels tell as much as one
_NEARBY = 8.0  # px within which the scene's detail is measured
_STRAY = 20.0, 3.0  # levels, and times that detail, from which a pixel is a piece that was missed


def opaque(samples: Samples, rim: Rim, halo: float) -> Planes:
    """All within `halo` pixels of it is a hole too."""
    covered, median = rim.covered, samples.median
    room = dilated(covered, halo)
    whole = np.logical_or.reduce([room, *rim.layers])
    scene = samples.behind(whole)
    alpha, paint = _tinted(rim, median, scene)
    tint = np.maximum(GREY * alpha, size_of(paint))

    def misfit(scene: Floats) -> Floats:
        return size_of(median - paint - _dimmed(scene, alpha))

    detail = np.sqrt(local_mean(samples.detail(~whole), ~whole, _NEARBY))
    strays = whole & (misfit(scene) > np.maximum(_STRAY[0], _STRAY[1] * detail))
    room |= (tint > _STRONG) | dilated(touching(strays | room, room) & ~room, 1)
    error = np.where(room, np.hypot(HALO, misfit(samples.behind(room))), NOISE * (tint > _FAINTEST))
    # While it fades, the pixels that it only partly covers show the scene's changes.
    error[covered] = np.hypot(HALO, samples.deviation[covered] / 2)
    return alpha * (error > 0), paint * (error > 0)[..., None], error


def _tinted(rim: Rim, seen: Floats, scene: Floats) -> tuple[Floats, Floats]:
    """The alpha and the paint. Each layer has one shadow and one glow."""
    alpha, paint = rim.covered.astype(np.float32), seen * rim.covered[..., None]
    layers = [it for it in rim.layers if it.sum() >= _FEWEST_PIXELS]
    for layer in layers:
        share = max(darkening(seen[layer], scene[layer]), 0)
        alpha[layer] = share * _trust(share * scene[layer].mean(0), seen[layer] - scene[layer])
    shift = seen - _dimmed(scene, alpha)
    paint += _bleed(paint, shift, dilated(rim.covered, 2) & ~rim.covered)
    shift -= paint
    for layer in layers:
        mean = shift[layer].mean(0)
        paint[layer] += mean * _trust(mean, shift[layer])
    return alpha, paint


def _bleed(paint: Floats, shift: Floats, halo: Mask) -> Floats:
    """The part of the `shift` in the halo that is the paint's chroma, spread by subsampling."""
    spread = as_chroma(paint - (paint @ LUMA)[..., None]) * halo[..., None]
    gain = (spread * shift).sum() / ((spread * spread).sum() + NOISE**2 * halo.sum() + 1)
    return np.asarray(max(gain, 0) * spread)


def _dimmed(scene: Floats, alpha: Floats) -> Floats:
    return amplified(scene, 1 - alpha, 1 - as_chroma(alpha))


def _trust(colour: Floats, shifts: Floats) -> float:
    """How much to believe of a `colour` that is measured on (N, 3) `shifts`, from 0 to 1."""
    doubt = _ALIKE * shifts.var(0).mean() / len(shifts)
    return float(max(1 - doubt / (np.mean(colour**2) + 1e-6), 0))
