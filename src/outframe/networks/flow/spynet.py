"""SPyNet (Ranjan and Black, 2017), the flow network of FlowLens-s."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.flow.pairs import PairFlow, partners
from outframe.networks.layers import Conv
from outframe.networks.sampling import warp
from outframe.networks.stem import doubled

_LEVELS = 6
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

RENAMES = [(r"basic_module\.(\d)\.basic_module\.(\d)\.conv", r"levels.\1.\2")]


class SPyNet(PairFlow):
    multiple = 2 ** (_LEVELS - 1)

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        hidden = list(pairwise((8, width, 2 * width, width, width // 2)))
        self.levels = nn.ModuleList(
            nn.Sequential(
                *(Conv(inputs, outputs, 7, slope=0) for inputs, outputs in hidden),
                Conv(width // 2, 2, 7, slope=1),
            )
            for _ in range(_LEVELS)
        )

    def both_ways(self, pictures: Tensor) -> Tensor:
        channels = zip(pictures.unbind(1), _MEAN, _STD, strict=True)
        pyramid = [torch.stack([(channel - mean) / std for channel, mean, std in channels], 1)]
        while len(pyramid) < _LEVELS:
            pyramid.insert(0, F.avg_pool2d(pyramid[0], 2))
        flow = torch.zeros_like(pyramid[0][:, :2])
        for index, (level, first) in enumerate(zip(self.levels, pyramid, strict=True)):
            flow = 2 * doubled(flow) if index else flow
            second = warp(partners(first), flow, clamp=True)
            flow = flow + level(torch.cat([first, second, flow], 1))
        return flow
