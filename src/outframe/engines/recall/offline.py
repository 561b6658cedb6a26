"""Recall by propagation: fill each hole from the frames before and after, along completed flow.

What no frame shows is synthesised once, on a key frame, and carried forward from there.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from outframe.arrays import Array, Floats, Image, Mask
from outframe.engines.base import Excerpt
from outframe.engines.recall.enlarging import enlarge, synthesise_in
from outframe.engines.recall.reel import Reel
from outframe.engines.recall.sources import Site, Source, find_sources, site_of
from outframe.fill import layers
from outframe.jit import in_order
from outframe.motion import chains, flow
from outframe.view import View

_RIM = np.ones((5, 5), np.uint8)
_STEADINESS = 0.5  # the last frame's share in the next, against flicker
_CRISPNESS = 0.1  # makes up for the fine detail that resampling and averaging lose


class _Gathered(NamedTuple):
    site: Site
    sources: list[Source]
    stack: Floats  # a layer for each source, and two spare for the key frame and the last frame
    trust: Floats
    dissent: Floats
    leader: Array


def fill(excerpt: Excerpt) -> Iterator[View]:
    reel = Reel(excerpt)
    masked = [frame for frame in excerpt.wanted if excerpt.masks[frame].any()]
    gathered = in_order(partial(_gather, reel), masked)
    key: Source | None = None  # these two chains cover the whole of the latest frame
    last: Source | None = None
    for frame in excerpt.wanted:
        if frame not in masked:
            key = last = None
            yield View.of_seen(excerpt.frames[frame].copy())
            continue
        step_back = reel.step(frame, -1)
        key, last = _carried(key, step_back), _carried(last, step_back)
        if frame == excerpt.wanted.start and excerpt.opening is not None:
            key = _as_source(reel, excerpt.opening)
        view, synthesised = _complete(reel, next(gathered), key, last)
        last = _as_source(reel, view.image.copy())
        key = last if synthesised else key
        yield view


def _gather(reel: Reel, frame: int) -> _Gathered:
    site = site_of(reel, frame)
    sources = find_sources(reel, site)
    wanted = _with_rim(site.hole)
    stack = np.zeros((*wanted.shape, len(sources) + 2, 4), np.float32)
    for k, source in enumerate(sources):
        layers.pull(source.colour, source.chain, site.corner, site.colour, wanted, stack, k)
    says = np.array([source.chain[..., 2] for source in sources], np.float32, ndmin=3)
    # Under a still mask, sources that disagree are equally likely, and their mean errs least.
    tolerance = 6000 if reel.mask_moves(frame) else np.inf
    return _Gathered(site, sources, stack, *layers.share_out(stack, says, wanted, float(tolerance)))


def _as_source(reel: Reel, filled: Image) -> Source:
    colour = reel.shrink(filled, np.zeros(filled.shape[:2], bool))
    rows, columns = (side // flow.STRIDE for side in reel.shape)
    return Source(filled, colour, np.zeros((rows, columns, 4), np.float32), 0)


def _carried(source: Source | None, step_back: Floats | None) -> Source | None:
    if source is None or step_back is None:
        return None
    chain = step_back.copy()
    chains.extend(chain, (0, 0), source.chain)
    return source._replace(chain=chain)


def _complete(
    reel: Reel, gathered: _Gathered, key: Source | None, last: Source | None
) -> tuple[View, bool]:
    """The view, and whether it needed new texture because the key frame failed too."""
    site, sources, stack, trust, dissent, leader = gathered
    ages = np.array([source.age for source in sources] + [0], np.uint16)[leader] * (trust > 0.5)

    def add(source: Source, where: Mask) -> int:
        chain = site.over_patches(source.chain)
        chain[..., 3] = _unstretched(chain)
        layers.pull(
            source.colour, chain, site.corner, site.colour, _with_rim(where), stack, len(sources)
        )
        sources.append(source._replace(chain=chain))
        return len(sources) - 1

    bare = site.hole & (trust < 0.3)
    if key is not None and (lacking := site.hole & (trust < 0.9)).any():
        weight = stack[..., add(key, lacking), 3]
        bare &= weight < 0.4
        weight *= 1 - trust
    if last is not None:
        layers.lean_on(stack, add(last, site.hole), _STEADINESS)

    picture = layers.merge(site.colour, stack, shadows=reel.mask_moves(site.frame))
    fine = picture - cv2.blur(picture, (3, 3))
    picture += fine * (site.hole[..., None] * np.float32(_CRISPNESS))
    odds = 1e-3 + 1e-4 * dissent + 4.5 * (1 - trust)  # fitted as in `fusion`
    picture[..., 3] = np.where(ages > 0, 1 / (1 + odds), 0.25)
    mask = reel.excerpt.masks[site.frame]
    view = View.of_seen(reel.excerpt.frames[site.frame].copy())
    enlarge(view, mask, reel.factor, site, picture, ages, sources, stack)

    # Slivers are left smooth, or a new key would be made on every frame.
    if synthesised := np.count_nonzero(cv2.erode(bare.view(np.uint8), _RIM)) > 12:
        synthesise_in(view.image, mask, bare, site.corner, reel.factor)
    return view, bool(synthesised)


def _with_rim(mask: Mask) -> Mask:
    return np.greater(cv2.dilate(mask.view(np.uint8), _RIM), 0)


def _unstretched(chain: Floats) -> Floats:
    """1 where a chain keeps shapes, and 0 where it would smear them."""
    strain = np.abs(np.gradient(chain[..., :2], 4, axis=(0, 1))).sum(axis=(0, 3))
    return np.asarray(np.clip(2 - 2 * strain, 0, 1))
