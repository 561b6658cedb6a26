"""What FlowLens's two flow networks have in common."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class PairFlow(nn.Module):
    """The flow both ways between (N, 3, H, W) pictures in 0..1, of any size."""

    multiple: int  # what the sides must be a multiple of for `both_ways`

    def forward(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 2, H, W) flows (x, y): from first to second, and from second to first."""
        height, width = first.shape[2:]
        size = [-(-side // self.multiple) * self.multiple for side in (height, width)]
        pictures = F.interpolate(torch.cat([first, second]), size, mode="bilinear")
        flows = F.interpolate(self.both_ways(pictures).float(), (height, width), mode="bilinear")
        flows = torch.stack([flows[:, 0] * (width / size[1]), flows[:, 1] * (height / size[0])], 1)
        return flows[: len(first)], flows[len(first) :]

    def both_ways(self, pictures: Tensor) -> Tensor:
        """The flow from each picture to its partner, which is half the batch away."""
        raise NotImplementedError


def partners(batch: Tensor) -> Tensor:
    return batch.roll(len(batch) // 2, 0)
