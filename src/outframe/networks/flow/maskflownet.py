"""MaskFlowNetS (Zhao et al., 2020), the flow network of FlowLens.

Inside it, flows are (y, x) and a twentieth of the displacement. FlowLens never scales them back.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.flow.pairs import PairFlow, partners
from outframe.networks.layers import Conv
from outframe.networks.sampling import deformed_conv

_SLOPE = 0.1
_RADIUS = 4  # of the correlation
_FLOW_UNIT = 20
_HINTS = 16  # channels that a level hands down

RENAMES = [
    (r"maskflownetS\.encoder\.layers\.(\d)\.layers\.(\d)\.conv", r"pyramid.\1.\2"),
    (r"maskflownetS\.decoder\.post_processor\.layers\.(\d)(\.conv)?", r"context.\1"),
    (r"maskflownetS\.decoder\.corr_block\.level(\d)\.warp", r"levels.\1.matching"),
    (r"maskflownetS\.decoder\.decoders\.level(\d)", r"levels.\1"),
    (r"dense_net\.layers\.(\d)\.layers\.conv", r"dense.\1"),
    (r"deconv\.weight", "shifted.weight"),
    ("deconv_bias", "shifted.bias"),
    ("tradeoff_conv", "trade_off"),
    (r"upfeat_layer\.0", "predict_hints"),
]


class MaskedMatching(nn.Module):
    """Moves the second picture's features along the flow, and replaces what is occluded."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.shifted = nn.Conv2d(channels, channels, 3)
        self.trade_off = Conv(_HINTS, channels, slope=1)

    def forward(self, second: Tensor, shift: Tensor, mask: Tensor, hints: Tensor) -> Tensor:
        offsets = shift.permute(0, 2, 3, 1)[:, :, :, None, None].expand(-1, -1, -1, 1, 9, 2)
        moved = deformed_conv(second, offsets, None, self.shifted.weight, self.shifted.bias)
        return F.leaky_relu(moved * mask.sigmoid() + self.trade_off(hints), _SLOPE)


class Level(nn.Module):
    """Refines the flow at one level of the pyramid, from 6 (coarsest) to 2."""

    def __init__(self, number: int, channels: int, widths: list[int]) -> None:
        super().__init__()
        self.cells_per_unit = _FLOW_UNIT / 2**number
        self.correlation = Correlation()
        self.width = (2 * _RADIUS + 1) ** 2
        if number < 6:
            self.matching = MaskedMatching(channels)
            self.width += channels + _HINTS + 2
        self.dense = nn.ModuleList()
        for width in widths:
            self.dense.append(Conv(self.width, width, slope=_SLOPE))
            self.width += width
        self.predict_flow = Conv(self.width, 2, slope=1)
        if number > 2:
            self.predict_mask = Conv(self.width, 1, slope=1)
            self.predict_hints = nn.ConvTranspose2d(self.width, _HINTS, 4, 2, 1)

    def forward(self, first: Tensor, above: tuple[Tensor, ...] | None) -> tuple[Tensor, Tensor]:
        """This level's features and flow. `above` is the coarser level's `hand_down`."""
        if above is None:
            flow = torch.zeros_like(first[:, :2], dtype=torch.float32)
            maps = self.correlation(first, partners(first))
        else:
            flow, mask, hints = above
            second = self.matching(partners(first), flow * self.cells_per_unit, mask, hints)
            parts = self.correlation(first, second), first, hints, flow
            maps = torch.cat([part.to(first.dtype) for part in parts], 1)
        for layer in self.dense:
            maps = torch.cat([layer(maps), maps], 1)
        return maps, flow + self.predict_flow(maps)

    def hand_down(self, maps: Tensor, flow: Tensor) -> tuple[Tensor, ...]:
        hints = F.leaky_relu(self.predict_hints(maps), _SLOPE)
        return _doubled(flow), _doubled(self.predict_mask(maps)), hints


class Correlation(nn.Module):
    """The summed products of features, for each of 9x9 displacements in raster order."""

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        height, side = first.shape[2], 2 * _RADIUS + 1
        first = first.permute(0, 2, 3, 1)[:, :, :, None]
        padded = F.pad(second.permute(0, 2, 3, 1), (0, 0, *[_RADIUS] * 4))
        shifted = padded.unfold(2, side, 1).transpose(3, 4)
        rows = [(first * shifted[:, dy : dy + height]).sum(4) for dy in range(side)]
        return F.leaky_relu(torch.cat(rows, 3), _SLOPE).permute(0, 3, 1, 2)


class MaskFlowNet(PairFlow):
    multiple = 64

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        channels = [3, *(count * width // 32 for count in (16, 32, 64, 96, 128, 196))]
        self.pyramid = nn.ModuleList(
            nn.Sequential(
                Conv(inputs, outputs, stride=2, slope=_SLOPE),
                Conv(outputs, outputs, slope=_SLOPE),
                Conv(outputs, outputs, slope=_SLOPE),
            )
            for inputs, outputs in pairwise(channels)
        )
        dense = [factor * width for factor in (4, 4, 3, 2, 1)]
        levels = {str(n): Level(n, channels[n], dense) for n in range(6, 1, -1)}
        self.levels = nn.ModuleDict(levels)
        context = zip(
            pairwise([levels["2"].width, dense[0], *dense]), (1, 2, 4, 8, 16, 1), strict=True
        )
        self.context = nn.Sequential(
            *(Conv(*sizes, dilation=dilation, slope=_SLOPE) for sizes, dilation in context),
            Conv(width, 2, slope=1),
        )

    def both_ways(self, pictures: Tensor) -> Tensor:
        means = pictures.mean((2, 3), keepdim=True)
        pyramid = [pictures - (means + partners(means)) / 2]
        for stage in self.pyramid:
            pyramid.append(stage(pyramid[-1]))
        above = None
        for number, level in self.levels.items():
            assert isinstance(level, Level)
            maps, flow = level(pyramid[int(number)], above)
            above = level.hand_down(maps, flow) if number != "2" else None
        refined: Tensor = flow + self.context(maps)
        return refined.flip(1)


def _doubled(maps: Tensor) -> Tensor:
    """Twice the size: each cell, and then its mean with the next."""
    height, width = maps.shape[2:]
    padded = F.pad(maps.float(), (0, 1, 0, 1), "replicate")
    size = 2 * height + 1, 2 * width + 1
    fine: Tensor = F.interpolate(padded, size, mode="bilinear", align_corners=True)
    return fine[..., :-1, :-1]
