"""The relative pose of a new frame, from matches at half size against the frame before it.

Matching starts from the earlier frame warped by its depth and a guessed motion, so that the flow
has only a small, unstretched remainder to find. Tracking and `mapping` take turns as in Engel,
Sturm and Cremers, 2013, "Semi-Dense Visual Odometry for a Monocular Camera", but the pose is
fitted to matches, and not to grey levels.
"""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import cv2
import numpy as np

from outframe.common.arrays import Doubles, Floats
from outframe.common.grids import downsample, positions, remap, upsample
from outframe.engines.recall.geometry import egomotion
from outframe.engines.recall.geometry.depth_map import INVERSE_DEPTH, TO_COARSE, backward_flow
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.rays import LensTable, as_columns
from outframe.motion import flow

_P = PARAMETERS.tracking
_PER_NODE = np.array([4, 4, 4, 1], np.float32)  # information in 1 / nodes^2, over that in 1 / px^2
_INLIERS, _COST = attrgetter("inliers"), attrgetter("cost")


@dataclass(frozen=True)
class ReferenceFrame:
    """The latest frame with a depth map, against which the next is tracked."""

    levels: list[Floats]  # its grey pyramid
    depth: Floats  # its depth map
    motion: Doubles | None  # 4x4 from the frame before, as refined at full size; None for a first
    rescale: float  # the scene unit of `depth` over that of `motion` and of the frame before
    points: Floats  # the matches that `motion` was fitted to
    metres: float | None = None  # the scene unit of `depth`, if a sensor measured that
    ground: Doubles | None = None  # its plane, if one was found

    @property
    def lacks_depth(self) -> bool:
        return self.motion is None and self.metres is None


@dataclass(frozen=True)
class RelativePose:
    """How a new frame relates to the reference frame."""

    motion: Doubles  # 4x4, from the reference camera's frame to the new one's
    predicted: Floats  # (h, w, 2): each node's position in the reference frame, before matching
    warped: Floats  # the reference frame's grey at those positions
    matches: flow.Matches  # from the new frame to `warped`, in nodes
    agreement: float  # the share of textured patches that found their match
    gain: float  # the new frame's grey levels over the reference frame's
    restarted: bool  # the old depth was found wrong, and `motion` owes nothing to it
    rotation_held: bool  # to a measured one
    inliers: float  # the number of matches that `motion` explains


def track(
    lens: LensTable,
    reference: ReferenceFrame,
    levels: list[Floats],
    guess: Doubles | None,
    *,
    measured: bool = False,
) -> RelativePose:
    """Find the motion from the reference frame to the one with the grey pyramid `levels`.

    A guess that was `measured` by other means is held to only where the pictures match poorly
    and do not speak against it. Good matches beat any real odometry.
    """
    attempt = partial(_track_from, lens, lens.halved(), reference, levels)
    first, start = reference.lacks_depth, np.eye(4) if guess is None else guess
    best = attempt(start, doubt_depth=first)
    if measured and best.agreement < _P.good_agreement:
        held = attempt(start, doubt_depth=first, hold_rotation=True)
        if held.inliers > _P.measured_support * best.inliers:
            return held
    # Matches found far from their prediction are rough, and let a turn pass for a sidestep.
    rotation_error = np.linalg.norm(cv2.Rodrigues(best.motion[:3, :3] @ start[:3, :3].T)[0])
    if rotation_error > _P.max_rotation_error and not first:
        rotated = start.copy()
        rotated[:3, :3] = best.motion[:3, :3]
        best = max(best, attempt(rotated, doubt_depth=True), key=_INLIERS)
    if best.agreement < _P.good_agreement or reference.motion is None:
        again = attempt(best.motion, doubt_depth=best.restarted and not first)
        best = max(best, again, key=_INLIERS)
    if best.agreement < _P.poor_agreement and guess is not None:
        best = max(best, attempt(np.eye(4), doubt_depth=True), key=_INLIERS)
    return best


def _track_from(
    lens: LensTable,
    coarse: LensTable,
    reference: ReferenceFrame,
    levels: list[Floats],
    guess: Doubles,
    *,
    doubt_depth: bool,
    hold_rotation: bool = False,
) -> RelativePose:
    # Predictions are smooth, so they are made on nodes twice as far apart.
    depth = reference.depth
    blurred = cv2.GaussianBlur(downsample(depth, 4), (0, 0), _P.depth_blur)
    smooth = upsample(blurred, 2, coarse.rays.shape) * TO_COARSE
    expected = backward_flow(coarse, as_columns(np.linalg.inv(guess)), smooth, of_earlier=True)
    predicted = positions(depth.shape) + upsample(2 * expected, 2, depth.shape)
    warped = flow.pyramid(flow.warped(reference.levels[1], predicted))
    matches = flow.match(levels[1:], warped, reach=_P.search_reach)
    here = positions(matches.flow.shape) * flow.STRIDE + (flow.STRIDE - 1) / 2
    there = remap(predicted, here + matches.flow)
    information = matches.information / _PER_NODE
    points = egomotion.gather_points(lens.rays, depth, here, there, information)
    fit, restarted = _choose_fit(points, reference, guess, doubt_depth, hold_rotation)
    return RelativePose(
        motion=fit.motion,
        predicted=predicted,
        warped=warped[0],
        matches=matches,
        agreement=matches.agreement,
        gain=_gain(flow.warped(levels[1], here), flow.warped(reference.levels[1], there)),
        restarted=restarted,
        rotation_held=hold_rotation,
        inliers=len(points) * (1 - fit.cost),
    )


def _choose_fit(
    points: Floats, reference: ReferenceFrame, guess: Doubles, doubt_depth: bool, hold: bool
) -> tuple[egomotion.PoseFit, bool]:
    """The best motion, and whether it was found by setting the known depth aside."""
    fit = egomotion.fit_motion(points, guess, hold_rotation=hold)
    if fit.cost > _P.retry_cost:
        retry = egomotion.fit_motion(points, guess, steps=_P.retry_steps, hold_rotation=hold)
        fit = min(fit, retry, key=_COST)

    # A wrong depth map and a wrong motion can keep each other alive. The signs are many
    # outliers, a brisk translation that shows almost no relief, or one that a rotation undoes.
    brisk = np.linalg.norm(fit.motion[:3, 3]) > _P.brisk_translation
    flat = brisk and reference.depth[::4, ::4, INVERSE_DEPTH].std() < _P.flat_relief
    suspect = flat or fit.cost > _P.suspect_cost or egomotion.cancels_itself(points, fit.motion)
    restarted = False
    if reference.metres is None and (doubt_depth or suspect):
        rival = egomotion.fit_epipolar(points, guess, hold_rotation=hold)
        rival_cost, cost = (egomotion.epipolar_cost(points, each.motion) for each in (rival, fit))
        no_depth = doubt_depth and reference.lacks_depth
        if restarted := no_depth or rival_cost < _P.restart_ratio * cost:
            fit = rival
    fit = egomotion.prefer_pure_rotation(points, fit, guess)
    return fit, restarted and bool(fit.motion[:3, 3].any())  # a rotation disproves no depth


def _gain(now: Floats, before: Floats) -> float:
    """The median ratio of matched grey levels."""
    clipped = _P.gain_white * np.fmax.reduce(now, None)
    usable = (np.minimum(now, before) > _P.gain_black) & (np.maximum(now, before) < clipped)
    if usable.sum() <= _P.gain_min_samples:
        return 1.0
    return float(np.median(now[usable] / before[usable]))
