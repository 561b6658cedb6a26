"""The clip-recurrent hub: this clip's queries read the keys and values of the clip before."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.flowlens.ablations import (
    AxialAttention,
    FocalCrossAttention,
    WindowAttention,
)
from outframe.networks.flowlens.config import FlowLensConfig
from outframe.networks.flowlens.focal import HEADS, TokenPooling
from outframe.networks.layers import Linear, attend, from_windows


class TimeAttention(nn.Module):
    """At each place on the grid, across the frames."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.output = Linear(width, width)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        # In the released model, channel c belongs to head c mod 4.
        head_width = queries.shape[-1] // HEADS
        q, k, v = (_shuffled(x.movedim(1, 3), head_width) for x in (queries, keys, values))
        output: Tensor = self.output(_shuffled(attend(q, k, v, HEADS), HEADS).movedim(3, 1))
        return output


class StripPooling(TokenPooling):
    """Adds to a row's n tokens one pooled token from each of the n rows round it."""

    def forward(self, rows: Tensor) -> Tensor:
        count = self.in_features
        # Rows off the grid are zeros that still take part in the softmax, as in the released model.
        pooled = F.pad(super().forward(rows), (0, 0, count // 2, count // 2 - 1))
        return torch.cat([rows, pooled.unfold(2, count, 1).transpose(3, 4).to(rows.dtype)], 3)


class StripAttention(nn.Module):
    """Along each row of each frame. Columns are transposed to rows by the caller."""

    def __init__(self, width: int, length: int, *, pooled: bool) -> None:
        super().__init__()
        self.pooling: nn.Module = StripPooling(length) if pooled else nn.Identity()
        self.position = nn.Conv2d(width, width, 3, groups=width)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        attended = attend(queries, self.pooling(keys), self.pooling(values), HEADS // 2)
        # Each row is convolved alone, so only the kernel's middle row meets any values.
        weight, bias = self.position.weight[:, :, 1:2], self.position.bias
        maps = values.flatten(0, 1).permute(0, 3, 1, 2)
        position = F.conv2d(maps, weight, bias, padding=(0, 1), groups=len(weight))
        return attended + position.permute(0, 2, 3, 1).reshape(attended.shape)


class DecoupledAttention(nn.Module):
    """Cross attention in 3D as three in 1D: along time, columns and rows."""

    def __init__(self, width: int, grid: tuple[int, int], *, pooled: bool) -> None:
        super().__init__()
        self.time = TimeAttention(width)
        self.columns = StripAttention(width // 2, grid[0], pooled=pooled)
        self.rows = StripAttention(width // 2, grid[1], pooled=pooled)
        self.merge = Linear(width, width)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        halves = [tokens.chunk(2, 4) for tokens in (queries, keys, values)]
        columns = self.columns(*(first.transpose(2, 3) for first, _ in halves)).transpose(2, 3)
        rows = self.rows(*(second for _, second in halves))
        read: Tensor = self.merge(torch.cat([columns, rows], 4)) + self.time(queries, keys, values)
        return read


class ReleasedPairing(nn.Module):
    """Takes tokens in raster order for tokens in window order, as the trained weights expect."""

    def __init__(self, window: tuple[int, int]) -> None:
        super().__init__()
        self.window = window

    def forward(self, tokens: Tensor) -> Tensor:
        return from_windows(tokens, *self.window, tokens.shape[2], tokens.shape[3])


class Hub(nn.Module):
    def __init__(self, config: FlowLensConfig) -> None:
        super().__init__()
        width = config.token_width
        self.key = Linear(width, width)
        self.value = Linear(width, width)
        self.attention = _cross_attention(config)
        self.pairing = ReleasedPairing(config.window) if config.misaligned_hub else nn.Identity()
        self.fusion = Linear(2 * width, width)

    def forward(self, attended: Tensor, queries: Tensor, cache: Tensor) -> Tensor:
        """Add to a block's attention what its queries find in the cached keys and values."""
        keys, values = cache.chunk(2, 4)
        read = self.pairing(self.attention(queries, self.key(keys), self.value(values)))
        fused: Tensor = attended + self.fusion(torch.cat([attended, read], 4))
        return fused


def _cross_attention(config: FlowLensConfig) -> nn.Module:
    width = config.token_width
    match config.cross_attention:
        case "decoupled":
            return DecoupledAttention(width, config.grid, pooled=config.strip_pooling)
        case "vanilla":
            return WindowAttention(width, config.grid)
        case "local":
            return WindowAttention(width, config.window)
        case "axial":
            return AxialAttention(width, config.grid)
        case "focal":
            return FocalCrossAttention(width, config.window)
    raise ValueError(f"unknown cross attention {config.cross_attention!r}")


def _shuffled(tokens: Tensor, groups: int) -> Tensor:
    """Interleave this many runs of consecutive channels."""
    return tokens.reshape(*tokens.shape[:-1], groups, -1).transpose(-1, -2).flatten(-2)
