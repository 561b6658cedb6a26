"""The flow that counts as the truth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from outframe.common.arrays import Array, Image
from outframe.engines.learned.fgt.flows import between
from outframe.motion.dis import dis_flow
from outframe.networks import RAFT, probes
from outframe.networks.runtime import Placed, place


@dataclass(frozen=True)
class Teacher:
    """RAFT, or without it dense inverse search."""

    raft: Placed[RAFT] | None

    @classmethod
    def open(cls, name: str, device: torch.device) -> "Teacher":
        """`name` is "dis", "raft" for torchvision's weights, or the path of a RAFT checkpoint."""
        if name == "dis":
            return cls(None)
        network = RAFT.download() if name == "raft" else RAFT.load(name)
        return cls(place(network, device, "float32", probes.raft))

    def flows(self, firsts: Iterable[Image], seconds: Iterable[Image]) -> Array:
        """(N, H, W, 2) flows in pixels, from each of the first frames to its second."""
        if self.raft is None:
            return np.stack(list(map(dis_flow, firsts, seconds)))
        return between(self.raft, list(firsts), list(seconds))
