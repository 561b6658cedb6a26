"""Estimating the flow between frames with RAFT, and completing it in the holes with LAFC."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from outframe.common.arrays import Array, Floats, Mask
from outframe.common.parallel import parallel_map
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
# Working memory: for each two of RAFT's cells, two copies of the costs in either direction; and
# for each of LAFC's pixels.
_RAFT_BYTES, _LAFC_BYTES = 16, 3000


def estimate(
    raft: Placed[RAFT], pictures: Sequence[Floats], box: Box
) -> Iterator[tuple[Floats, Floats]]:
    """For each two neighbours, the (H, W, 2) flow forward and back. It is zero outside the box."""
    seen = [picture[box.slices()] for picture in pictures]
    last: list[Tensor] = []  # the picture before the batch, encoded
    for batch in raft.batches(seen, _pair_bytes(seen[0])):
        encoded = torch.cat([*last, _encoded(raft, batch)])
        last = [encoded[-1:]]
        if len(encoded) > 1:
            for both in _matched(raft, encoded[:-1], encoded[1:], seen[0]):
                yield _placed(both, pictures[0], box)


def between(raft: Placed[RAFT], firsts: Sequence[Array], seconds: Sequence[Array]) -> Floats:
    """(N, H, W, 2) flows from each of the first pictures to its second."""
    starts, ends = (raft.batches(each, _pair_bytes(firsts[0])) for each in (firsts, seconds))
    flows = [
        _matched(raft, _encoded(raft, start), _encoded(raft, end), firsts[0])[:, 0]
        for start, end in zip(starts, ends, strict=True)
    ]
    return np.concatenate(flows)


def search(pictures: Sequence[Floats], box: Box) -> Iterator[tuple[Floats, Floats]]:
    """Like `estimate`, by dense inverse search."""

    def both_ways(pair: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        return _placed(np.stack([dis_flow(*pair), dis_flow(*pair[::-1])]), pictures[0], box)

    return parallel_map(both_ways, pairwise(picture[box.slices()] for picture in pictures))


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
    filled = list(parallel_map(lambda pair: laplace_fill(*pair), zip(flows, holes, strict=True)))
    completed = [flow.copy() for flow in filled]
    holed = [index for index, hole in enumerate(holes) if hole.any()]
    for batch in lafc.batches(holed, _LAFC_BYTES * holes[0].size) if holed else ():
        union = np.logical_or.reduce([holes[index] for index in batch])
        left, top, right, bottom = bounds(union)
        x, y = (max(edge - _REACH, 0) // 4 * 4 for edge in (left, top))
        crop = np.s_[y : (bottom + _REACH + 3) // 4 * 4, x : (right + _REACH + 3) // 4 * 4]
        chosen = [_mirrored(i + step * _INTERVAL, len(flows)) for i in batch for step in (-1, 0, 1)]
        given = {i: lafc.tensor(np.dstack([filled[i][crop], holes[i][crop]])) for i in set(chosen)}
        maps = torch.stack([given[i] for i in chosen])
        maps = maps.view(len(batch), -1, *maps.shape[1:]).permute(0, 4, 1, 2, 3)
        with lafc.running() as network:
            maps = maps[:, :, 1] if network.config.single else maps
            predicted = network(maps[:, :2], maps[:, 2:], boxes_over(union[crop]))
        for index, flow in zip(batch, predicted.permute(0, 2, 3, 1).cpu().numpy(), strict=True):
            np.copyto(completed[index][crop], flow, where=holes[index][crop][..., None])
    return completed


def _raft_size(picture: Array) -> list[int]:
    """The height and width at which RAFT sees it."""
    factor = 2 if len(picture) < _DOUBLED_BELOW else 1
    return [max(SMALLEST_SIDE, round(side * factor / 8) * 8) for side in picture.shape[:2]]


def _pair_bytes(picture: Array) -> int:
    return _RAFT_BYTES * (math.prod(_raft_size(picture)) // 8**2) ** 2


def _encoded(raft: Placed[RAFT], pictures: Sequence[Array]) -> Tensor:
    pixels = raft.tensor(np.stack(pictures)).permute(0, 3, 1, 2)
    with raft.running() as network:
        large = F.interpolate(pixels, _raft_size(pictures[0]), mode="bilinear")
        return network.encode(large * (2 / WHITE) - 1)


def _matched(raft: Placed[RAFT], firsts: Tensor, seconds: Tensor, like: Array) -> Floats:
    """(N, 2, H, W, 2) flows, forward and back, in the pixels of a picture `like` theirs."""
    size = like.shape[:2]
    with raft.running() as network:
        both = F.interpolate(torch.cat(network.match(firsts, seconds)), size, mode="bilinear")
    flows: Floats = torch.stack(both.chunk(2)).permute(1, 0, 3, 4, 2).cpu().numpy()
    return flows * np.divide(size, _raft_size(like))[::-1].astype(np.float32)


def _placed(both: Floats, like: Array, box: Box) -> tuple[Floats, Floats]:
    flows = np.zeros((2, *like.shape[:2], 2), np.float32)
    flows[:, *box.slices()] = both
    return flows[0], flows[1]


def _mirrored(index: int, count: int) -> int:
    index = abs(index)
    return (index if index < count else 2 * (count - 1) - index) % count
