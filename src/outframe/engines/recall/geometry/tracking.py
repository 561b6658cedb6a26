"""Following a camera from frame to frame: its motion first, and then the depth of what it sees.

Matching always starts from the earlier frame warped by what is known so far, so that the flow
has only a small, unstretched remainder to find.
"""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.common.grids import downsample, positions, remap, upsample
from outframe.engines.recall.geometry import depth as depths
from outframe.engines.recall.geometry import egomotion
from outframe.engines.recall.geometry.rays import Lens, columns
from outframe.motion import flow

# Predictions are smooth, so they are made on nodes twice as far apart. These convert to those.
_TO_COARSE = np.array([1, 1, 0.5, 0.5], np.float32)
_COARSE_INFORMATION = np.array([4, 4, 4, 1], np.float32)
_SURPRISE = 0.025  # radians
_SUPPORT = attrgetter("support")


@dataclass(frozen=True)
class Track:
    """What is known of the latest frame."""

    levels: list[Floats]  # its grey pyramid
    depth: Floats
    motion: Doubles | None  # that led to it, as measured at full size
    rescale: float  # the unit of `depth` over that of `motion` and of the frame before
    points: Floats  # the matches that the motion was fitted to


@dataclass(frozen=True)
class Link:
    """How a new frame relates to the last."""

    motion: Doubles  # 4x4, from the last camera's frame to the new one's
    predicted: Floats  # (h, w, 2): each node's position in the last frame, before matching
    warped: Floats  # the last frame's grey at those positions
    matches: flow.Matches  # from the new frame to `warped`
    agreement: float  # the share of textured patches that found their match
    gain: float  # of exposure
    restarted: bool  # the old depth was found wrong, and `motion` owes nothing to it
    held: bool  # to a measured rotation
    support: float  # the number of matches that `motion` explains


def first_track(levels: list[Floats]) -> Track:
    depth = depths.unknown_depth(flow.unpadded(levels[1]).shape)
    return Track(levels, depth, None, 1.0, np.zeros(0, np.float32))


def link(
    lens: Lens, track: Track, levels: list[Floats], guess: Doubles | None, *, measured: bool = False
) -> Link:
    """Find the motion from the tracked frame to the one with pyramid `levels`, at half size.

    A guess that was `measured` by other means is held to only where the pictures match poorly
    and do not speak against it. Good matches beat any real odometry.
    """
    attempt = partial(_link_from, lens, lens.halved(), track, levels)
    fresh, start = track.motion is None, np.eye(4) if guess is None else guess
    best = attempt(start, blind=fresh)
    if measured and best.agreement < 0.7:
        held = attempt(start, blind=fresh, firm=True)
        if held.support > 0.995 * best.support:
            return held
    # Matches found far from their prediction are rough, and let a turn pass for a sidestep.
    surprise = np.linalg.norm(cv2.Rodrigues(best.motion[:3, :3] @ start[:3, :3].T)[0])
    if surprise > _SURPRISE and not fresh:
        turned = start.copy()
        turned[:3, :3] = best.motion[:3, :3]
        best = max(best, attempt(turned, blind=True), key=_SUPPORT)
    if best.agreement < 0.7 or fresh:
        best = max(best, attempt(best.motion, blind=best.restarted and not fresh), key=_SUPPORT)
    if best.agreement < 0.5 and guess is not None:
        best = max(best, attempt(np.eye(4), blind=True), key=_SUPPORT)
    return best


def _link_from(
    lens: Lens,
    coarse: Lens,
    track: Track,
    levels: list[Floats],
    guess: Doubles,
    *,
    blind: bool,
    firm: bool = False,
) -> Link:
    smooth = (
        upsample(cv2.GaussianBlur(downsample(track.depth, 4), (0, 0), 1.4), 2, coarse.rays.shape)
        * _TO_COARSE
    )
    flows = _flows(coarse, columns(np.linalg.inv(guess)), smooth, carry=True)
    predicted = positions(track.depth.shape) + upsample(2 * flows, 2, track.depth.shape)
    warped = flow.pyramid(flow.warped(track.levels[1], predicted))
    matches = flow.match(levels[1:], warped, reach=3)
    here = positions(matches.flow.shape) * flow.STRIDE + (flow.STRIDE - 1) / 2
    there = remap(predicted, here + matches.flow)
    matches.information[..., :3] *= 0.25  # for each pixel at full size
    points = _points(lens, track.depth, here, there, matches.information)
    fit, restarted = _choose_fit(points, track, guess, blind=blind, firm=firm)
    return Link(
        motion=fit.motion,
        predicted=predicted,
        warped=warped[0],
        matches=matches,
        agreement=matches.agreement,
        gain=_gain(flow.warped(levels[1], here), flow.warped(track.levels[1], there)),
        restarted=restarted,
        held=firm,
        support=len(points) * (1 - fit.cost),
    )


def _flows(lens: Lens, back: Floats, depth: Floats, *, carry: bool) -> Floats:
    return depths.sources(lens, back, depth, carry) - positions(depth.shape)


def _points(lens: Lens, depth: Floats, *grids: Floats) -> Floats:
    lists = (np.ascontiguousarray(grid).reshape(-1, grid.shape[2]) for grid in grids)
    return egomotion.gather_points(lens.rays, depth, *lists)


def _choose_fit(
    points: Floats, track: Track, guess: Doubles, *, blind: bool, firm: bool
) -> tuple[egomotion.Fit, bool]:
    """The best motion, and whether it was found by setting the known depth aside."""
    fit = egomotion.fit_motion(points, guess, firm=firm)
    if fit.cost > 0.1:  # false matches may have led it away from a good guess
        fit = min(
            fit, egomotion.fit_motion(points, guess, steps=4, firm=firm), key=attrgetter("cost")
        )

    # A wrong depth map and a wrong motion can keep each other alive. The signs are many
    # unexplained points, or brisk travel that shows almost no relief.
    flat = np.linalg.norm(fit.motion[:3, 3]) > 0.02 and track.depth[::4, ::4, 0].std() < 0.2
    restarted = False
    if blind or flat or fit.cost > 0.25:
        rival = egomotion.fit_blind(points, guess, firm=firm)
        theirs, ours = (egomotion.blind_cost(points, each.motion) for each in (rival, fit))
        if restarted := (blind and track.motion is None) or theirs < 0.75 * ours:
            fit = rival
    return egomotion.unless_standing(points, fit), restarted


def _gain(now: Floats, before: Floats) -> float:
    clipped = 0.95 * np.fmax.reduce(now, None)
    usable = (np.minimum(now, before) > 15) & (np.maximum(now, before) < clipped)
    return float(np.median(now[usable] / before[usable])) if usable.sum() > 50 else 1.0


def advance(lens: Lens, track: Track, levels: list[Floats], found: Link) -> Track:
    """Measure the new frame's motion and depth at full size, and fuse that depth with the old."""
    motion, grey = found.motion, np.ascontiguousarray(flow.unpadded(levels[1]))
    nodes, full = positions(grey.shape), flow.unpadded(levels[0]).shape
    earlier = depths.unknown_depth(grey.shape) if found.restarted else track.depth
    predicted = nodes + upsample(
        2 * _rough_flows(lens.halved(), earlier, levels[1], found), 2, grey.shape
    )
    pixels = positions(full) + upsample(2 * (predicted - nodes), 2, full)
    warped = flow.pyramid(flow.warped(track.levels[0], pixels) * found.gain, 2)
    matches = flow.match(levels[:2], warped)
    remainder = downsample(flow.densify(levels[0], warped[0], matches), 2)
    there = remap(predicted, nodes + remainder / 2)
    information = upsample(matches.information, flow.STRIDE // 2, grey.shape)
    points = _points(lens, earlier, *(grid[2::4, 2::4] for grid in (nodes, there, information)))
    if motion[:3, 3].any() and not (found.restarted or found.held):
        motion = egomotion.fit_motion(points, motion, steps=2).motion
    depth = depths.fuse(lens, columns(np.linalg.inv(motion)), earlier, there, information, grey)

    rescale = float(np.clip(1 / max(np.abs(depth[::4, ::4, 0]).mean(), 1e-3), 0.5, 2))
    depth[..., 0] *= rescale
    depth[..., 1] /= rescale**2
    return Track(levels, depth, motion, rescale, points)


def _rough_flows(coarse: Lens, earlier: Floats, level: Floats, found: Link) -> Floats:
    """Over coarse nodes: the flow of the smoothed depth that the link's own matches give."""
    remainder = flow.densify(level, found.warped, found.matches)
    there = remap(found.predicted, positions(remainder.shape) + remainder)
    grey, back = downsample(flow.unpadded(level), 2), columns(np.linalg.inv(found.motion))
    information = upsample(found.matches.information * _COARSE_INFORMATION, 2, grey.shape)
    earlier = downsample(earlier, 2) * _TO_COARSE
    depth = depths.fuse(coarse, back, earlier, downsample(there, 2) / 2 - 0.25, information, grey)
    return _flows(coarse, back, cv2.GaussianBlur(depth, (0, 0), 0.6), carry=False)
