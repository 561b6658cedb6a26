"""The matte of any mark, from the edges that stay while the scene's come and go.

The median over time of the gradient is the mark's own, and a Poisson solve turns it back into a
picture. See Dekel et al., "On the Effectiveness of Visible Watermarks" (2017).
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.overlays.geometry import (
    border_of,
    bounds,
    components,
    dilated,
    painted,
    touching,
)
from outframe.overlays.samples import Samples, integrated, size_of

# Tried in turn: the share of the mark's strongest edges under which an edge is not its own, and
# the density of stronger edges around it, over that in it, which that allows.
_ATTEMPTS = (0.05, 0.02), (0.15, 0.1), (0.3, 0.2)
_GAP = 0.5  # heights of the mark, across which its parts are joined
_COVERED = 0.22  # of its usual contrast, from which a pixel is covered
_UNLIKELY = 4.0  # or standard deviations of what is left of the scene, if that is less...
_FAINTEST = 4.0  # ...but so many levels at least
_RING = 8  # px around the mark, in which the scene is measured
_FROZEN = 0.35  # the change over time in a covered pixel, over that in the scene around it
_MOVING = 4.0  # levels that the scene must change by, for that to tell


def shape_of(samples: Samples) -> tuple[Mask, Floats] | None:
    """What the mark covers, and the (H, W, 3) colour that it adds to the median scene.

    None if a still scene has edges like the mark's own.
    """
    own = samples.edges[samples.box.slices()]
    if not own.any():
        return None
    for weak, clear in _ATTEMPTS:
        strong = samples.edges > weak * np.quantile(own[own > 0], 0.9)
        if (edges := _parts(strong, samples)).any() and _stands_out(edges, strong, samples, clear):
            return _shape(edges, samples)
    return None


def _stands_out(edges: Mask, strong: Mask, samples: Samples, clear: float) -> bool:
    inside = dilated(edges, 2) | samples.zone
    scene = touching(dilated(strong, 1), border_of(samples.shape)) | ~inside
    return bool((strong & scene).mean() <= clear * strong[samples.zone].mean() * (~inside).mean())


def _shape(edges: Mask, samples: Samples) -> tuple[Mask, Floats]:
    inner, outline = ~border_of(samples.shape), np.zeros(samples.shape, np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(cv2.findNonZero(edges.view(np.uint8))), [1])
    room = dilated(outline > 0, 2)
    ring = dilated(room, _RING) & ~room
    unlikely = _UNLIKELY * np.sqrt(samples.detail(ring)[ring].mean()) if ring.any() else np.inf
    frozen = _frozen(samples, ring) & ~touching(~dilated(edges, 1), ~room)
    for _ in range(3):  # each time, more of the scene is known to add nothing
        added = integrated(samples.steps, room & inner, dilated(edges, 1))
        contrast = size_of(added)
        usual = np.quantile(contrast[dilated(edges, 1)], 0.8)
        covered = (contrast > max(min(_COVERED * usual, unlikely), _FAINTEST)) | frozen
        covered = touching(covered, edges)
        room = dilated(covered | edges, 2)
    return covered, added


def _parts(edges: Mask, samples: Samples) -> Mask:
    """Those in the mark's box, and those of its emblem or its other words."""
    box = painted([samples.box], samples.shape)
    own = edges & (dilated(box, 1) | ~touching(dilated(edges, 1), border_of(samples.shape)))
    labels, boxes = components(dilated(own, 1))
    parts, gap = touching(labels > 0, box) & own, _GAP * samples.height
    large = np.array([min(it.shape) > gap / 2 for it in boxes])[labels] & (labels > 0)
    while True:
        seen = bounds(parts)
        near = dilated(painted([seen], samples.shape), gap) if parts.any() else box
        more = parts | (touching(large, near) & own)
        if np.array_equal(more, parts):
            return parts | (own & painted([seen], samples.shape))
        parts = more


def _frozen(samples: Samples, ring: Mask) -> Mask:
    """What hides a moving scene, though it may have that scene's median colour."""
    around = float(np.median(samples.deviation[ring])) if ring.any() else 0
    return np.asarray((samples.deviation < _FROZEN * around) & (around > _MOVING))
