"""Inventing texture for what no frame reveals, from the rest of the same picture.

Patches are copied coarse to fine, as in Wexler et al., "Space-Time Completion of Video" (2007).
"""

from collections.abc import Callable

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.fill.chords import bridge
from outframe.fill.isophotes import continue_edges
from outframe.fill.parameters import TEXTURE as _P
from outframe.fill.patches import Scale, cover, whole_patches
from outframe.fill.pyramid import push_pull


def synthesise(
    image: Floats, hole: Mask, *, sources: Mask | None = None, guide: Floats | None = None
) -> Floats:
    """A copy of `image` whose hole is filled with texture from around it.

    The same input always gives the same result. Where no 8x8 patch can be copied, the fill is
    the guide.

    Args:
        image: (H, W, 3) float32, white at 255. What it holds in the hole is never read.
        hole: (H, W); True is filled.
        sources: (H, W); True may be copied from. By default, all but the hole.
        guide: (H, W, 3) smooth colours for the fill to follow loosely. By default, the hole's
            surroundings carried inward along their edges, and across it along lines.
    """
    result = image.copy()
    if hole.any():
        sources = ~hole if sources is None else sources & ~hole
        near = _surroundings(hole, sources)
        filled = _fill(
            image[near], hole[near], sources[near], None if guide is None else guide[near]
        )
        np.copyto(result[near], filled, where=hole[near][..., None])
    return result


def _depth(hole: Mask) -> float:
    """How far the hole's middle is from a known pixel."""
    distances = cv2.distanceTransform(hole.astype(np.uint8), cv2.DIST_L2, 3)
    return min(float(distances.max()), max(hole.shape))


def _around(hole: Mask, margin: int) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(hole.astype(np.uint8))
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def _surroundings(hole: Mask, sources: Mask) -> tuple[slice, slice]:
    """The part of the picture to work in: the hole, and enough around it to copy from."""
    margin = max(_P.margin, round(2 * _depth(hole[_around(hole, 1)])))
    while margin < max(hole.shape) and not _plenty(sources[_around(hole, margin)]):
        margin *= 2
    return _around(hole, margin)


def _plenty(sources: Mask) -> bool:
    return bool(np.count_nonzero(whole_patches(sources)) >= _P.fewest_patches)


def _fill(image: Floats, hole: Mask, sources: Mask, guide: Floats | None) -> Floats:
    known = ~hole & np.isfinite(cv2.transform(image, np.ones((1, 3)))).reshape(hole.shape)
    picture = cv2.copyTo(image, known.view(np.uint8))
    near = _around(~known, _P.rim)
    estimate = _estimate(picture[near], known[near], None if guide is None else guide[near])
    picture[near] = cv2.cvtColor(estimate, cv2.COLOR_RGBA2RGB)
    sources = sources & known
    if not whole_patches(sources).any():
        return picture

    scales = [Scale(cv2.merge([picture, _energy(picture)]), ~known, sources)]
    scales[0].picture[near] = estimate
    depth = _depth(~known)
    while depth > _P.coarsest_depth * 2 ** (len(scales) - 1):
        if not _plenty((half := _halved(scales[-1])).sources):
            break
        scales.append(half)

    coarser = cv2.pyrDown(cv2.cvtColor(scales[-1].picture, cv2.COLOR_RGBA2RGB))
    offsets = None
    for step, scale in enumerate(reversed(scales)):
        upsampled = cv2.pyrUp(coarser, dstsize=scale.hole.shape[::-1])
        tries = max(_P.most_tries >> step, _P.fewest_tries)
        sums, offsets = cover(scale, upsampled, offsets, tries)
        patchwork, reached = _normalised(sums)
        coarser = cv2.cvtColor(scale.picture, cv2.COLOR_RGBA2RGB)
        cv2.copyTo(patchwork, scale.hole.view(np.uint8), coarser)

    # Patches overhang the rim, which shows how far off their colour is there.
    weight = np.where(known, reached, np.float32(1 / (_P.looseness * max(depth, _P.least_depth))))
    patchwork[near] += _spread(picture[near] - patchwork[near], weight[near])
    return np.clip(patchwork, picture.min(), picture.max(), out=patchwork)


def _spread(colours: Floats, weight: Floats, *enrich: Callable[[Floats], None] | None) -> Floats:
    evidence = cv2.merge([*(plane * weight for plane in cv2.split(colours)), weight])
    return cv2.cvtColor(push_pull(evidence, *enrich), cv2.COLOR_RGBA2RGB)


def _normalised(sums: Floats) -> tuple[Floats, Mask]:
    *planes, weight = cv2.split(sums)
    return cv2.merge([plane / (weight + 1e-9) for plane in planes]), weight > _P.reached


def _energy(picture: Floats) -> Floats:
    """The size of the finest gradients."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return cv2.magnitude(*(cv2.Sobel(grey, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1))))


def _estimate(image: Floats, known: Mask, guide: Floats | None) -> Floats:
    """(H, W, 4) colour and texture energy, with smooth values of both where nothing is known."""
    if guide is None:
        colours = _spread(image, known * np.float32(_P.known_weight), None, continue_edges)
    else:
        colours = guide.copy()
    cv2.copyTo(image, known.view(np.uint8), colours)
    energy = _energy(colours)
    measured = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    # Averaging roots keeps one strong edge at the rim from asking for edges everywhere.
    roots = _spread(cv2.merge([np.sqrt(energy)] * 3), measured * np.float32(_P.energy_weight))
    estimate = cv2.merge([colours, roots[..., 0]])
    if guide is None:
        bridge(estimate, ~known)
    estimate[..., 3] = np.where(measured, energy, _P.energy_gain * estimate[..., 3] ** 2)
    return estimate


def _halved(scale: Scale) -> Scale:
    hole, sources = (cv2.pyrDown(mask * np.uint8(255)) for mask in (scale.hole, scale.sources))
    return Scale(cv2.pyrDown(scale.picture), hole > _P.hole_above, sources > _P.source_above)
