"""The convolutional encoder and decoder that FlowLens and FGT share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.layers import Conv, channels_last
from outframe.networks.regions import Box, only_in

SCALE = 4  # pixels to a cell of the features


class FrameEncoder(nn.Module):
    """Features of `channels` at a quarter of the size. `channels` is a multiple of 8."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        c = channels
        self.stem = nn.Sequential(
            Conv(inputs, c // 2, stride=2),
            Conv(c // 2, c // 2),
            Conv(c // 2, c, stride=2),
            Conv(c, 2 * c),
        )
        self.widen = Conv(2 * c, 3 * c)
        self.grouped = nn.ModuleList(
            Conv((2 + before) * c, after * c, groups=groups)
            for before, after, groups in ((3, 4, 2), (4, 3, 4), (3, 2, 8), (2, 1, 1))
        )

    def forward(self, pictures: Tensor) -> Tensor:
        skip = self.stem(pictures)
        maps: Tensor = self.widen(skip)
        for layer in self.grouped:  # each group sees its share of the skip, then of the maps
            shares = [x.permute(0, 2, 3, 1).unflatten(3, (layer.groups, -1)) for x in (skip, maps)]
            maps = layer(torch.cat(shares, 4).flatten(3).permute(0, 3, 1, 2))
        return maps


class DoublingConv(Conv):
    """Nearest-neighbour doubling and then a 3x3 convolution, in 4/9 of the multiplications."""

    def forward(self, maps: Tensor) -> Tensor:
        # Taps that read the same cell add up, which leaves a transposed 4x4 convolution.
        taps = F.pad(self.weight.float(), (1, 1, 1, 1)).flip(2, 3).transpose(0, 1)
        taps = taps[:, :, 1:] + taps[:, :, :-1]
        taps = taps[..., 1:] + taps[..., :-1]
        doubled = F.conv_transpose2d(channels_last(maps), taps, self.bias, stride=2, padding=1)
        return F.leaky_relu_(doubled, self.slope)


class Decoder(nn.Module):
    """Pictures in -1..1 from features. It doubles twice, bilinearly or by nearest neighbour."""

    def __init__(self, channels: int, width: int, *, bilinear: bool) -> None:
        super().__init__()
        first = Conv if bilinear else DoublingConv
        self.bilinear = bilinear
        self.coarse = nn.Sequential(first(channels, 2 * width), Conv(2 * width, width))
        self.fine = nn.Sequential(first(width, width), Conv(width, 3, slope=1))

    def forward(self, maps: Tensor, boxes: Sequence[Box] | None = None) -> Tensor:
        """With `boxes`, only the pixels in them are computed."""
        for layers, scale, margin in ((self.coarse, 4, 2), (self.fine, 2, 0)):
            if self.bilinear:
                maps, scale = doubled(maps), scale // 2
            maps = only_in(boxes, layers, maps, scale=scale, reach=2, margin=margin)
        return maps.float().tanh()


def doubled(maps: Tensor) -> Tensor:
    """Twice the size, bilinearly, with the corners aligned."""
    result: Tensor = F.interpolate(maps, scale_factor=2, mode="bilinear", align_corners=True)
    return result


def encoder_renames(prefix: str) -> list[tuple[str, str]]:
    """From the authors' numbered layers under `prefix` to ours under `encoder`."""
    names = [*(f"stem.{i}" for i in range(4)), "widen", *(f"grouped.{i}" for i in range(4))]
    return [(rf"^{prefix}\.layers\.{2 * i}\.", f"encoder.{name}.") for i, name in enumerate(names)]
