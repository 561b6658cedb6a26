"""The parts that the paper compares its own with. No code was released for them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.flowlens.focal import HEADS, FocalWindows
from outframe.networks.layers import Conv, Linear, attend, from_windows, to_windows
from outframe.networks.patches import AREA, FusionFeedForward, MixedConv, Size
from outframe.networks.sampling import warp


class WindowAttention(nn.Module):
    """Cross attention within windows, across all frames. One window over the grid is vanilla."""

    def __init__(self, width: int, window: tuple[int, int]) -> None:
        super().__init__()
        self.window = window
        self.output = Linear(width, width)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        q, k, v = (to_windows(x, *self.window).flatten(2, 3) for x in (queries, keys, values))
        read = from_windows(attend(q, k, v, HEADS), *self.window, *queries.shape[2:4])
        output: Tensor = self.output(read)
        return output


class AxialAttention(nn.Module):
    """Cross attention along each row and along each column, across all frames."""

    def __init__(self, width: int, grid: tuple[int, int]) -> None:
        super().__init__()
        self.rows = WindowAttention(width, (1, grid[1]))
        self.columns = WindowAttention(width, (grid[0], 1))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        read: Tensor = self.rows(queries, keys, values) + self.columns(queries, keys, values)
        return read


class FocalCrossAttention(FocalWindows):
    """Cross attention to a window, its ring and the pooled windows."""

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        keys_values = torch.cat([keys, values], 4)
        return self.read(queries, keys_values, self.pooled(keys_values))


class FlowAlignment(nn.Module):
    """Aligns the last one or two results by the flow alone, with no deformable compensation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.merge = Conv(2 * channels, channels, slope=1)

    def forward(self, frame: Tensor, earlier: list[Tensor], flows: list[Tensor]) -> Tensor:
        warped = [warp(maps, flow) for maps, flow in zip(earlier, flows, strict=True)]
        merged: Tensor = self.merge(torch.cat([*warped, torch.zeros_like(warped[0])][:2], 1))
        return merged


class _Unfused(nn.Module):
    """Leaves overlapping patches as they are."""

    def forward(self, patches: Tensor, size: Size) -> Tensor:
        return patches


class _DepthwiseConv(Conv):
    """Mix-FFN's 3x3 convolution over the token grid."""

    def __init__(self, channels: int) -> None:
        super().__init__(AREA * channels, AREA * channels, groups=AREA * channels, slope=1)

    def forward(self, patches: Tensor) -> Tensor:
        return super().forward(patches.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def feed_forward(kind: str, width: int, channels: int) -> FusionFeedForward:
    """MixF3N, or that without its convolutions (F3N), its fusion (Mix-FFN) or both (FFN)."""
    mix = {"mixf3n": MixedConv, "mix-ffn": _DepthwiseConv}.get(kind, nn.Identity)(channels)
    layer = FusionFeedForward(width, channels, activation=F.gelu, mix=mix)
    if kind.endswith("ffn"):
        layer.average = _Unfused()
    return layer
