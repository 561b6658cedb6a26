"""Overlapping 7x7 patches at stride 3, and the layers that are built on them.

A patch's vector runs over rows, then columns, then channels, so that cutting and pasting move
long runs of memory. The authors' runs over channels first; `channels_innermost` converts.
"""

from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.layers import Conv, Linear, each_frame

PATCH, STRIDE, PADDING = 7, 3, 3
AREA = PATCH * PATCH
Size = tuple[int, int]  # height, width


class SoftSplit(Conv):
    """Embed the patches of (B, T, C, H, W) maps as tokens."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(channels, width, PATCH, stride=STRIDE, slope=1)

    def forward(self, maps: Tensor) -> Tensor:
        tokens = super().forward(maps.flatten(0, 1)).permute(0, 2, 3, 1)
        return tokens.reshape(*maps.shape[:2], *tokens.shape[1:])


class SoftComposite(Linear):
    """Turn tokens into patches, and sum those into (B, T, C, H, W) maps."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__(width, AREA * channels)

    def forward(self, tokens: Tensor, size: Size) -> Tensor:  # type: ignore[override]
        embed = super().forward
        maps = each_frame(lambda frames: _inside(_paste(embed(frames)), size), tokens)
        return maps.permute(0, 1, 4, 2, 3)


class PatchAverage(nn.Module):
    """Replace each entry of a patch by the mean of all the patches that cover its pixel."""

    def forward(self, patches: Tensor, size: Size) -> Tensor:
        rows, columns = patches.shape[1:3]
        cover = _paste(patches.new_ones(1, rows, columns, AREA, dtype=torch.float32))
        share = torch.zeros_like(cover)
        _inside(share, size).copy_(1 / _inside(cover, size))
        canvas = _paste(patches).mul_(share.to(patches.dtype))
        cut = canvas.unfold(1, PATCH, STRIDE).unfold(2, PATCH, STRIDE)
        return cut.permute(0, 1, 2, 4, 5, 3).reshape(patches.shape)


class MixedConv(nn.Module):
    """Depthwise over the token grid: 3x3 for the first half of a patch's channels, else 5x5."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = AREA * channels // 2
        self.narrow = Conv(half, half, 3, groups=half)
        self.wide = Conv(half, half, 5, groups=half)

    def forward(self, patches: Tensor) -> Tensor:
        # One 5x5 convolution does both, which spares parting and joining the channels.
        kernels = F.pad(self.narrow.weight, (1, 1, 1, 1)), self.wide.weight
        assert self.narrow.bias is not None
        assert self.wide.bias is not None
        weight, bias = (
            torch.cat([half.reshape(AREA, -1) for half in halves], 1).flatten()
            for halves in (kernels, (self.narrow.bias, self.wide.bias))
        )
        maps = patches.permute(0, 3, 1, 2)
        mixed = F.conv2d(maps, weight.view(-1, 1, 5, 5), bias, padding=2, groups=len(bias))
        return mixed.permute(0, 2, 3, 1)


class FusionFeedForward(nn.Module):
    """Feed-forward, with hidden vectors that are overlapping patches: F3N, or MixF3N."""

    def __init__(
        self,
        width: int,
        channels: int,
        *,
        activation: Callable[[Tensor], Tensor],
        mix: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.expand = Linear(width, AREA * channels)
        self.average: nn.Module = PatchAverage()
        self.mix = mix or nn.Identity()
        self.activation = activation
        self.reduce = Linear(AREA * channels, width)

    def forward(self, tokens: Tensor, size: Size) -> Tensor:
        """`size` is that of the map that the tokens were split from."""

        def feed(frames: Tensor) -> Tensor:
            hidden = self.mix(self.average(self.expand(frames), size))
            reduced: Tensor = self.reduce(self.activation(hidden))
            return reduced

        return each_frame(feed, tokens)


def channels_innermost(tensor: Tensor, axis: int = 0) -> Tensor:
    """Reorder an axis of patch entries from the authors' order to ours."""
    entries = tensor.movedim(axis, -1)
    reordered = entries.reshape(*entries.shape[:-1], -1, AREA).transpose(-1, -2).flatten(-2)
    return reordered.movedim(-1, axis)


def _paste(patches: Tensor) -> Tensor:
    """Sum (N, rows, columns, 49 C) patches on an (N, H, W, C) canvas that includes the padding."""
    count, rows, columns = patches.shape[:3]
    patches = patches.reshape(count, rows, columns, PATCH, PATCH, -1).transpose(2, 3)
    canvas = patches.new_zeros(count, rows + 2, STRIDE, columns + 2, STRIDE, patches.shape[-1])
    for (i, band), j in product(enumerate(patches.split_with_sizes((3, 3, 1), 2)), range(3)):
        part = band[:, :, :, :, STRIDE * j : STRIDE * (j + 1)]
        canvas[:, i : i + rows, : part.shape[2], j : j + columns, : part.shape[4]].add_(part)
    return canvas.flatten(3, 4).flatten(1, 2)


def _inside(canvas: Tensor, size: Size) -> Tensor:
    return canvas[:, PADDING : PADDING + size[0], PADDING : PADDING + size[1]]
