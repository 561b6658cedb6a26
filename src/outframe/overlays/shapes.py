"""The matte of any mark, from the edges that stay while the scene's come and go.

The median over time of the gradient is the mark's own, and a Poisson solve turns it back into a
picture. See Dekel et al., "On the Effectiveness of Visible Watermarks" (2017).
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.boxes import Box
from outframe.overlays.geometry import border_of, bounds, dilated, painted, touching
from outframe.overlays.samples import Samples, integrated, size_of

_WEAK = 0.15  # of the mark's strongest edges, under which an edge is not its own
_CLEAR = 0.2  # the density of standing edges around a mark, over that in it, for it to stand out
_GAP = 0.5  # heights of the mark, across which its parts are joined
_COVERED = 0.22  # of its usual contrast, from which a pixel is covered
_FAINTEST = 5.0  # levels, likewise
_FROZEN = 0.35  # the change over time in a covered pixel, over that in the scene around it
_MOVING = 4.0  # levels that the scene must change by, for that to tell


def stands_out(samples: Samples) -> bool:
    """Whether the scene around it has left few edges."""
    strong = _strong_edges(samples)
    inside = dilated(_parts(strong, samples), 2) | samples.zone
    scene = touching(dilated(strong, 1), border_of(samples.shape)) | ~inside
    return bool((strong & scene).mean() < _CLEAR * strong[samples.zone].mean() * (~inside).mean())


def shape_of(samples: Samples) -> tuple[Mask, Floats]:
    """What the mark covers, and the (H, W, 3) colour that it adds to the median scene."""
    edges = _parts(_strong_edges(samples), samples)
    if not edges.any():
        return edges, np.zeros_like(samples.median)
    inner, outline = ~border_of(samples.shape), np.zeros(samples.shape, np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(cv2.findNonZero(edges.view(np.uint8))), [1])
    room = dilated(outline > 0, 2)
    frozen = _frozen(samples, room) & ~touching(~dilated(edges, 1), ~room)
    for _ in range(3):  # each time, more of the scene is known to add nothing
        added = integrated(samples.steps, room & inner)
        contrast = size_of(added)
        usual = np.quantile(contrast[dilated(edges, 1)], 0.8)
        covered = (contrast > max(_COVERED * usual, _FAINTEST)) | frozen
        covered = touching(covered, edges)
        room = dilated(covered | edges, 2)
    return covered, added


def _strong_edges(samples: Samples) -> Mask:
    own = samples.edges[samples.box.slices()]
    return np.asarray(samples.edges > _WEAK * (np.quantile(own[own > 0], 0.9) if own.any() else 1))


def _parts(edges: Mask, samples: Samples) -> Mask:
    """Those in the mark's box, and those of its emblem or its other words."""
    box = painted([samples.box], samples.shape)
    own = edges & (dilated(box, 1) | ~touching(dilated(edges, 1), border_of(samples.shape)))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(dilated(own, 1).view(np.uint8))
    parts, gap = touching(labels > 0, box) & own, _GAP * samples.height
    large = np.zeros(count, bool)
    large[1:] = np.minimum(stats[1:, cv2.CC_STAT_WIDTH], stats[1:, cv2.CC_STAT_HEIGHT]) > gap / 2
    while True:
        seen: Box = bounds(parts)
        near = dilated(painted([seen], samples.shape), gap) if parts.any() else box
        more = parts | (touching(large[labels], near) & own)
        if np.array_equal(more, parts):
            return parts | (own & painted([seen], samples.shape))
        parts = more


def _frozen(samples: Samples, room: Mask) -> Mask:
    """What hides a moving scene, though it may have that scene's median colour."""
    ring = dilated(room, 4) & ~room
    around = float(np.median(samples.deviation[ring])) if ring.any() else 0
    return np.asarray((samples.deviation < _FROZEN * around) & (around > _MOVING))
