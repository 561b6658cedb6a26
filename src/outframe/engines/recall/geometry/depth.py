"""Depth from matches and a known motion, fused over frames by its certainty.

A depth map is (h, w, 4) over nodes: nearness (inverse distance, in a unit that keeps its mean
near 1), the precision of that, and the flow (x, y; nodes per step, forward in time) that the
camera's motion does not explain. That last part belongs to things which move by themselves.
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.jit import inline, kernel
from outframe.common.simd import lane, load_pixel, pixel, sample_pixel, store
from outframe.engines.recall.geometry.rays import Lens, dot, moved, project, ray_and_axes
from outframe.motion.smoothing import spread

_IGNORANCE = 0.5  # the precision of a depth that was never measured
_NEAREST, _FARTHEST = 5.0, -0.1  # flow that needs a nearness beyond these is a thing's own
_MATCH_FLOOR = 0.025  # px^2: no match is surer than this
_NOWHERE = -99.0  # the position of a point that the lens cannot show


def unknown_depth(shape: tuple[int, ...]) -> Floats:
    return np.tile(np.array([1, _IGNORANCE, 0, 0], np.float32), (*shape[:2], 1))


@kernel
def sources(lens: Lens, back: Floats, depth: Floats, carry: bool) -> Floats:
    """(h, w, 2): where each node was in the earlier frame, to which `back` moves points.

    `depth` is the later frame's or, with `carry`, the earlier frame's.
    """
    positions = np.empty((*depth.shape[:2], 2), np.float32)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            ray, state = load_pixel(lens.rays, i, j), load_pixel(depth, i, j)
            x, y, stretch = project(lens, moved(back, ray, lane(state, 0)))
            if carry and x == x:
                state = sample_pixel(depth, y - lane(state, 3), x - lane(state, 2))
                x, y, _ = project(lens, moved(back, ray, lane(state, 0) * min(stretch, 1.5)))
            positions[i, j, 0] = x - lane(state, 2) if x == x else _NOWHERE
            positions[i, j, 1] = y - lane(state, 3) if x == x else _NOWHERE
    return positions


def fuse(
    lens: Lens, back: Floats, earlier: Floats, there: Floats, information: Floats, grey: Floats
) -> Floats:
    """The later frame's depth, from the earlier one's and each node's match `there` in it."""
    # With little travel there is little to learn, and what is known must not wash out.
    travel = float(np.linalg.norm(back[3]))
    novelty = travel / (travel + 0.02)
    beliefs = _measure(lens, back, earlier, there, information, grey, novelty)
    rough = cv2.medianBlur(beliefs[..., 0] / beliefs[..., 3], 5)
    shared = spread(beliefs, *_links(beliefs, rough, grey, novelty))
    depth, unexplained = _conclude(lens, back, earlier, there, information, beliefs, shared)
    # Flow counts as a thing's own only where its neighbours show some too. Sharing it also
    # carries it over plain bodywork, and up to the edge where matches fail.
    _keep_own_motion(spread(unexplained, *_flow_links(unexplained, grey)), depth)
    return depth


def pace(earlier: Floats, later: Floats, steps: float) -> float:
    """How fast the things that move by themselves now go, over how fast they went.

    The later map's flow spans `steps` times the time of the earlier one's.
    """
    speeds = [np.abs(depth[::2, ::2, 2:]).sum(axis=2) for depth in (earlier, later)]
    moving = np.minimum(*speeds) > 0.1
    if np.count_nonzero(moving) < 100:
        return 1.0
    return float(np.clip(np.median(speeds[1][moving] / speeds[0][moving]) / steps, 0.7, 1.3))


@inline
def _whitened(information: Floats, i: int, j: int, x: float, y: float) -> float:
    xx, xy, yy = information[i, j, 0], information[i, j, 1], information[i, j, 2]
    return float(xx * x * x + 2 * xy * x * y + yy * y * y)


@kernel
def _measure(
    lens: Lens,
    back: Floats,
    earlier: Floats,
    there: Floats,
    information: Floats,
    grey: Floats,
    novelty: float,
) -> Floats:
    """Beliefs, as `spread` takes them: the carried depth updated by each node's own match."""
    beliefs = np.empty_like(earlier)
    travel = load_pixel(back, 3, 0)
    drift = 0.001 + 0.55 * np.sqrt(dot(travel, travel))  # relative variance added by one step
    for i in range(len(earlier)):
        for j in range(earlier.shape[1]):
            x, y = there[i, j, 0], there[i, j, 1]
            ray, along_x, along_y = ray_and_axes(lens.rays, y, x)
            turned = moved(back, load_pixel(lens.rays, i, j), 0.0)
            state = sample_pixel(earlier, y, x)
            prior = lane(state, 0) / max(1 - lane(state, 0) * dot(ray, travel), 0.4)
            prior = min(prior, _NEAREST)
            variance = 1 / lane(state, 1) + drift * (prior + 0.1) ** 2

            # The match's error, in pixels, is (miss + nearness * slope).
            scale = 2 / max(dot(ray, turned + travel * prior), 0.3)
            miss_x, miss_y = dot(along_x, turned) * scale, dot(along_y, turned) * scale
            slope_x, slope_y = dot(along_x, travel) * scale, dot(along_y, travel) * scale
            xx, xy, yy = information[i, j, 0], information[i, j, 1], information[i, j, 2]
            pull_x, pull_y = xx * slope_x + xy * slope_y, xy * slope_x + yy * slope_y
            precision = pull_x * slope_x + pull_y * slope_y + 1e-9
            measured = -(pull_x * miss_x + pull_y * miss_y) / precision
            measured = min(max(measured, _FARTHEST), _NEAREST)
            off_x, off_y = miss_x + measured * slope_x, miss_y + measured * slope_y
            astray = _whitened(information, i, j, off_x, off_y)
            parallax = slope_x * slope_x + slope_y * slope_y + 1e-9
            floor = _MATCH_FLOOR / parallax
            precision = 1 / ((1 + 0.7 * astray + 8 * information[i, j, 3]) / precision + floor)

            # A surprise is more often a new surface than a bad match.
            surprise = (measured - prior) ** 2 / (variance + 1 / precision)
            variance *= 1 + 0.72 * surprise * novelty
            weight = precision + 1 / variance
            value = precision * measured + prior / variance
            if grey[i, j] == grey[i, j] and value == value:
                store(beliefs, i, j, pixel(value, 0, 0, weight))
            else:
                store(beliefs, i, j, pixel(1e-6, 0, 0, 1e-6))
    return beliefs


@kernel
def _links(beliefs: Floats, rough: Floats, grey: Floats, novelty: float) -> tuple[Floats, Floats]:
    """Tie neighbours together except across edges, and weaken beliefs far from the median."""
    height, width = grey.shape
    links = np.ones((2, height, width), np.float32)
    for i in range(height - 1):
        for j in range(width - 1):
            size = (rough[i, j] + 0.9) ** 2
            outlier = (beliefs[i, j, 0] / beliefs[i, j, 3] - rough[i, j]) ** 2 / size
            store(beliefs, i, j, load_pixel(beliefs, i, j) / (1 + 50 * outlier))
            for axis in range(2):
                edge = (grey[i + axis, j + 1 - axis] - grey[i, j]) ** 2
                jump = (rough[i + axis, j + 1 - axis] - rough[i, j]) ** 2
                variance = size * (0.002 + 4e-06 * edge) + 0.3 * jump
                links[axis, i, j] = (novelty + 1e-3) / (variance + 1e-6) if edge == edge else 100
    return links[0], links[1]


@kernel
def _conclude(
    lens: Lens,
    back: Floats,
    earlier: Floats,
    there: Floats,
    information: Floats,
    beliefs: Floats,
    shared: Floats,
) -> tuple[Floats, Floats]:
    """The depth map, and beliefs about its unexplained flow: x, y, and how sure it is."""
    depth, unexplained = np.zeros_like(earlier), np.zeros_like(earlier)
    for i in range(len(earlier)):
        for j in range(earlier.shape[1]):
            nearness = shared[i, j, 0] / shared[i, j, 3]
            x, y, _ = project(lens, moved(back, load_pixel(lens.rays, i, j), nearness))
            own_x, own_y = x - there[i, j, 0], y - there[i, j, 1]
            state = sample_pixel(earlier, there[i, j, 1], there[i, j, 0])
            squared = own_x**2 + own_y**2 + 1e-6
            evidence = min(4 * _whitened(information, i, j, own_x, own_y), 100 * squared)
            evidence /= 1 + 20 * information[i, j, 3]
            persistence = (own_x * lane(state, 2) + own_y * lane(state, 3)) / squared
            evidence *= 1 + 10 * min(max(0.0, persistence), 1.0)
            xx, xy, yy = information[i, j, 0], information[i, j, 1], information[i, j, 2]
            weight = min((xx * yy - xy * xy) / (xx + yy + 1e-6) + 0.03 * (xx + yy), 10)
            weight /= 1 + 30 * information[i, j, 3] ** 2
            if evidence == evidence:
                store(
                    unexplained, i, j, pixel(own_x, own_y, evidence / (evidence + 15), 1) * weight
                )
            unexplained[i, j, 3] += 1e-3
            depth[i, j, 0] = nearness
            depth[i, j, 1] = max(beliefs[i, j, 3] + 0.01 * shared[i, j, 3], _IGNORANCE)
    return depth, unexplained


@kernel
def _flow_links(unexplained: Floats, grey: Floats) -> tuple[Floats, Floats]:
    links = np.full((2, *grey.shape), 30, np.float32)
    for i in range(grey.shape[0] - 1):
        for j in range(grey.shape[1] - 1):
            here = load_pixel(unexplained, i, j)
            for axis in range(2):
                beside = load_pixel(unexplained, i + axis, j + 1 - axis)
                step = here / lane(here, 3) - beside / lane(beside, 3)
                jump = (lane(step, 0) ** 2 + lane(step, 1) ** 2) * min(
                    lane(here, 3), lane(beside, 3)
                )
                edge = (grey[i + axis, j + 1 - axis] - grey[i, j]) ** 2
                if edge == edge:
                    links[axis, i, j] /= 1 + edge / 400 + 100 * jump
    return links[0], links[1]


@kernel
def _keep_own_motion(shared: Floats, depth: Floats) -> None:
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            mean = load_pixel(shared, i, j) / shared[i, j, 3]
            mean = mean * min(max(5 * (lane(mean, 2) - 0.12), 0.0), 1.0)
            depth[i, j, 2], depth[i, j, 3] = lane(mean, 0), lane(mean, 1)
