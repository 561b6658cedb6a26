"""Filling one frame's hole from the other frames of a reel."""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask
from outframe.common.grids import downsample
from outframe.common.jit import kernel
from outframe.engines.recall.propagation import blending, chains
from outframe.engines.recall.propagation.frames import Reel
from outframe.engines.recall.propagation.region import Site, Source, site_of
from outframe.engines.recall.propagation.sources import find_sources
from outframe.engines.recall.propagation.upsampling import enlarge
from outframe.engines.recall.propagation.weighing import settle
from outframe.motion import flow
from outframe.view import View

_RIM = np.ones((5, 5), np.uint8)
_INVENTION = 3e-4  # the weight of invented texture beside the sources'
_ENOUGH = 0.4 * _INVENTION  # a pixel with less fades to smooth
_STEADINESS = 1.4  # the last frame's weight over all the others', against flicker


class Gathered(NamedTuple):
    site: Site
    sources: list[Source]
    sums: blending.Sums
    support: Floats  # the sum of the sources' weights
    ages: Array
    dissent: Floats


def gather(reel: Reel, frame: int) -> Gathered:
    """The part of the work that owes nothing to how other frames were filled."""
    site = site_of(reel, frame)
    sources = find_sources(reel, site)
    exposures = [
        blending.exposure(source.colour, source.chain, site.corner, site.colour, site.patches)
        for source in sources
    ]
    if sources:
        settle(site, sources, exposures, vote=reel.mask_moves(frame))
    sums = blending.Sums.empty(site.hole.shape)
    for source, exposure in zip(sources, exposures, strict=True):
        blending.add(sums, source.colour, source.chain, site.corner, exposure, source.age)
    support = sums.colour[..., 3].copy()
    ages = sums.notes[..., 2].astype(np.uint16) * (support > _INVENTION)
    return Gathered(site, sources, sums, support, ages, blending.dissent(sums))


def as_source(reel: Reel, filled: Image) -> Source:
    colour = reel.shrink(filled, np.zeros(filled.shape[:2], bool))
    rows, columns = (side // flow.STRIDE for side in reel.shape)
    return Source(filled, colour, np.zeros((rows, columns, 4), np.float32), 0)


def carried(source: Source | None, step_back: Floats | None) -> Source | None:
    """A source with a chain over the whole frame, as seen from the next frame."""
    if source is None or step_back is None:
        return None
    chain = step_back.copy()
    chains.extend(chain, (0, 0), source.chain, np.ones(chain.shape[:2], bool))
    return source._replace(chain=chain)


def composite(
    reel: Reel, gathered: Gathered, key: Source | None, last: Source | None
) -> tuple[View, Mask]:
    """The view, and the part of the site that is left smooth.

    `key` stands in where the sources show nothing, and `last` is the last frame's result.
    """
    site, sources, sums, support, ages, dissent = gathered
    weight = sums.colour[..., 3]

    def add(source: Source, weights: Floats) -> None:
        shifts = site.over_patches(source.chain)
        _weigh_by_strain(shifts, site.patches, weights)
        exposure = blending.exposure(source.colour, shifts, site.corner, site.colour, site.patches)
        blending.add(sums, source.colour, shifts, site.corner, exposure, 0)
        sources.append(source._replace(chain=shifts))

    if key is not None:
        lacking = (site.hole & (support < 10 * _INVENTION)).view(np.uint8)
        add(
            key,
            (downsample(cv2.dilate(lacking, _RIM) * np.float32(1), flow.STRIDE) > 0)
            * np.float32(_INVENTION),
        )
    bare = site.hole & (weight < _ENOUGH)
    strength = np.minimum(weight / (support + _ENOUGH), 1)
    if last is not None:
        add(last, downsample(weight, flow.STRIDE) * _STEADINESS)

    picture = blending.merge(site.colour, sums, strength, shadows=reel.mask_moves(site.frame))
    picture[..., 3] = np.where(ages > 0, _confidence(picture, support, dissent), np.float32(0.25))
    mask = reel.stills[site.frame].mask
    view = View.of_seen(reel.stills[site.frame].pixels.copy())
    enlarge(view, mask, reel.factor, site, picture, ages, sources, strength / (weight + 1e-20))
    return view, bare


def _confidence(picture: Floats, support: Floats, dissent: Floats) -> Floats:
    """The chance of an error under 10% of white, fitted by maximum likelihood as in `fusion`."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY)
    contrast = np.maximum(cv2.blur(grey * grey, (7, 7)) - cv2.blur(grey, (7, 7)) ** 2, 0)
    return np.asarray(
        1 / (1 + 1.8e-4 * dissent + (5.4e-4 + 1.9e-6 * contrast) / (support + 0.0026))
    )


@kernel
def _weigh_by_strain(shifts: Floats, patches: Array, weights: Floats) -> None:
    """Give a chain these weights where it keeps shapes, and none where it would smear them."""
    shifts[..., 3] = 0
    for n in range(len(patches)):
        i, j = patches[n, 0], patches[n, 1]
        strain = chains.distortion(shifts, i, j)[1]
        shifts[i, j, 3] = weights[i, j] * min(max(2 - 3 * strain, 0), 1)
