"""A logo that comes and goes, or lies over very different scenes, is found several times."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from outframe.common.arrays import Array, Mask
from outframe.common.boxes import Box, paste
from outframe.engines.unblending import Layer, hull
from outframe.overlays.findings import Finding, load_layer, save_layer
from outframe.overlays.geometry import share_inside
from outframe.overlays.solids import HALO

_SAME = 0.7  # the share of a finding's box that another has, if they are in one place
_TOGETHER = 0.3  # the share of the shorter one's frames that have both, if they are one logo
_SMALL = 1 / 5  # of the frame's short side: the height of a logo that can as well be filled
_UNSEEN = 0.15  # the share of a look that the best one lacks, if that has missed a part


def without_repeats(findings: Iterable[Finding], short_side: int) -> list[Finding]:
    """Each logo once. `findings` begin with the best learned, whose files may be rewritten."""
    groups: list[list[Finding]] = []
    for one in findings:
        same = [it for it in groups if any(_repeats(one, old) for old in it)]
        groups = [*(it for it in groups if it not in same), [*chain(*same), one]]
    return [_joined(it, short_side) if len(it) > 1 else it[0] for it in groups]


def _repeats(one: Finding, other: Finding) -> bool:
    is_there = max(share_inside(one.box, other.box), share_inside(other.box, one.box)) > _SAME
    is_like = 1 / 2 < one.box.shape[0] / other.box.shape[0] < 2
    shorter, longer = sorted((_shown(one), _shown(other)), key=len)
    return is_there and is_like and bool(np.isin(shorter, longer).mean() > _TOGETHER)


def _shown(finding: Finding) -> Array:
    return np.flatnonzero(finding.opacities) + finding.frames.start


def _joined(looks: list[Finding], short_side: int) -> Finding:
    """White hides over a bright scene, and shadow over a dark one. Then all looks are filled."""
    frames = range(min(it.frames.start for it in looks), max(it.frames.stop for it in looks))
    opacities = np.zeros(len(frames), np.float32)
    for look in looks:
        own = opacities[look.frames.start - frames.start : look.frames.stop - frames.start]
        np.maximum(own, look.opacities, out=own)
    best, box = replace(looks[0], frames=frames, opacities=opacities), hull(it.box for it in looks)
    if box.shape[0] > _SMALL * short_side:
        return best
    first, *others = mattes = [_matte(it, box) for it in looks]
    if all((it & ~first).sum() < _UNSEEN * it.sum() for it in others):
        return best
    matte = np.any(mattes, 0).astype(np.float32)
    save_layer(best.file, Layer(box, matte, np.zeros((*box.shape, 3), np.float32), HALO * matte))
    return replace(best, box=box, translucent=False, opacities=np.ceil(opacities))


def _matte(finding: Finding, box: Box) -> Mask:
    matte = np.zeros(box.shape, bool)
    paste(load_layer(finding.file).error > 0, finding.box, matte, box)
    return matte
