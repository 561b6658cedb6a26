"""Which frames the papers give their networks together."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

REFERENCES = 3  # online
REFERENCE_STEP = 10  # offline


class FrameGroup(NamedTuple):
    local: list[int]
    references: list[int]


def online_references(past: Sequence[T], local: Sequence[T], rng: np.random.Generator) -> list[T]:
    """FlowLens: three past frames at random, in order. If too few, the local ones may be drawn."""
    pool = past if len(past) >= REFERENCES else [*past, *local]
    drawn = rng.choice(len(pool), REFERENCES, replace=len(pool) < REFERENCES)
    return [pool[index] for index in sorted(drawn)]


def flowlens_windows(count: int, stride: int) -> Iterator[FrameGroup]:
    """FlowLens offline. All windows have one length, so that the hub's cache carries on."""
    length = 2 * stride + 1
    for centre in range(0, count if count > length else 1, stride):
        local = list(range(max(centre - stride, 0), min(centre + stride + 1, count)))
        if count <= length:
            local = list(range(count))
        elif fmean(local) < count // 2:
            local = sorted([*local, *range(count - length + len(local), count)])
        else:
            local = list(range(local[-1] + 1 - length, local[-1] + 1))
        spaced = range(0, count, REFERENCE_STEP)
        yield FrameGroup(local, sorted(_moved_out(index, local, count, stride) for index in spaced))


def fgt_windows(count: int) -> Iterator[FrameGroup]:
    """FGT: every fifth frame with the five on either side, and every tenth frame of the rest."""
    for centre in range(0, count, 5):
        local = list(range(max(centre - 5, 0), min(centre + 6, count)))
        yield FrameGroup(local, [i for i in range(0, count, REFERENCE_STEP) if i not in local])


def _moved_out(reference: int, local: list[int], count: int, stride: int) -> int:
    step = 1 if reference >= fmean(local) else -1
    while reference in local and reference < count - 1:
        if reference == 0:
            return min(REFERENCE_STEP + stride, count - 1)
        reference += step
    return reference
