"""Estimating the flow between frames with RAFT, and completing it in the holes with LAFC."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from outframe.common.arrays import Floats, Mask
from outframe.engines.learned.resizing import WHITE
from outframe.fill.poisson import blend
from outframe.motion.dis import dis_flow
from outframe.networks import LAFC, RAFT
from outframe.networks.flow.raft import SMALLEST_SIDE
from outframe.networks.regions import Box, bounds, boxes_over
from outframe.networks.runtime import Placed

_DOUBLED_BELOW = 350  # pictures less high are doubled for RAFT
_INTERVAL = 3  # between the flows that LAFC takes together
_REACH = 96  # pixels that LAFC sees round a hole
_TOLERANCE = 2e-6  # pixels


def estimate(
    raft: Placed[RAFT], pictures: Sequence[Floats], box: Box
) -> Iterator[tuple[Floats, Floats]]:
    """For each two neighbours, the (H, W, 2) flow forward and back. It is zero outside the box."""
    size = box.bottom - box.top, box.right - box.left
    factor = 2 if size[0] < _DOUBLED_BELOW else 1
    large = [max(SMALLEST_SIDE, round(side * factor / 8) * 8) for side in size]
    scale = np.divide(size, large)[::-1]

    def encoded(picture: Floats) -> Tensor:
        pixels = raft.tensor(picture[box.slices()]).permute(2, 0, 1)[None]
        with raft.running() as network:
            return network.encode(F.interpolate(pixels, large, mode="bilinear") * (2 / WHITE) - 1)

    for first, second in pairwise(map(encoded, pictures)):
        with raft.running() as network:
            both = F.interpolate(torch.cat(network.match(first, second)), size, mode="bilinear")
        flows = np.zeros((2, *pictures[0].shape[:2], 2), np.float32)
        flows[:, *box.slices()] = both.permute(0, 2, 3, 1).cpu().numpy() * scale
        yield flows[0], flows[1]


def search(pictures: Sequence[Floats], box: Box) -> Iterator[tuple[Floats, Floats]]:
    """Like `estimate`, by dense inverse search."""
    for first, second in pairwise(picture[box.slices()] for picture in pictures):
        flows = np.zeros((2, *pictures[0].shape[:2], 2), np.float32)
        flows[:, *box.slices()] = dis_flow(first, second), dis_flow(second, first)
        yield flows[0], flows[1]


def distrusted(hole: Mask, box: Box, margin: int) -> Mask:
    """Where the flow is completed: the hole, and a margin round what RAFT saw of it in the box."""
    grown = hole.copy()
    seen = (~hole[box.slices()]).view(np.uint8)
    grown[box.slices()] = cv2.distanceTransform(seen, cv2.DIST_L1, 3) <= margin
    return grown


def laplace_fill(flow: Floats, hole: Mask) -> Floats:
    """An (H, W, 2) flow whose every value in the hole is the mean of its neighbours."""
    return blend(flow, hole, tolerance=_TOLERANCE)


def complete(lafc: Placed[LAFC], flows: Sequence[Floats], holes: Sequence[Mask]) -> list[Floats]:
    """The flows of one direction, each with LAFC's prediction in its hole."""
    filled = [laplace_fill(flow, hole) for flow, hole in zip(flows, holes, strict=True)]
    completed = [flow.copy() for flow in filled]
    for index, hole in enumerate(holes):
        if not hole.any():
            continue
        left, top, right, bottom = bounds(hole)
        x, y = (max(edge - _REACH, 0) // 4 * 4 for edge in (left, top))
        crop = np.s_[y : (bottom + _REACH + 3) // 4 * 4, x : (right + _REACH + 3) // 4 * 4]
        chosen = [_mirrored(index + step * _INTERVAL, len(flows)) for step in (-1, 0, 1)]
        stacked = np.stack([np.dstack([filled[i][crop], holes[i][crop]]) for i in chosen])
        maps = lafc.tensor(stacked).permute(3, 0, 1, 2)[None]
        with lafc.running() as network:
            maps = maps[:, :, 1] if network.config.single else maps
            flow = network(maps[:, :2], maps[:, 2:], boxes_over(hole[crop]))
        completed[index][hole] = flow[0].permute(1, 2, 0).cpu().numpy()[hole[crop]]
    return completed


def _mirrored(index: int, count: int) -> int:
    index = abs(index)
    return (index if index < count else 2 * (count - 1) - index) % count
