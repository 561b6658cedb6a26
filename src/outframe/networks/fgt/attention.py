"""FGT's two attentions. Neither masks its padding, which the trained weights expect."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.layers import Linear, attend, each_frame, from_windows, to_windows

_HEADS = 4
_ZONES = 2  # along each side
_WINDOW = 8
_GLOBAL_STRIDE = 4


class TemporalAttention(nn.Module):
    """Each quarter of the grid attends to itself in all frames."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (Linear(width, width) for _ in range(4))

    def forward(self, tokens: Tensor, wanted: slice) -> Tensor:
        padded = _padded(tokens, _ZONES)
        height, width = padded.shape[2:4]
        zone = height // _ZONES, width // _ZONES
        zones = to_windows(padded, *zone)
        queries = self.query(zones[:, :, wanted].flatten(2, 3))
        zones = zones.flatten(2, 3)
        attended = attend(queries, self.key(zones), self.value(zones), _HEADS)
        grid = from_windows(attended, *zone, height, width)
        output: Tensor = self.output(grid[:, :, : tokens.shape[2], : tokens.shape[3]])
        return output


class SpatialAttention(nn.Module):
    """Within a frame, each window attends to itself and to a summary of the whole.

    Flow steers the queries and keys, and never enters the values.
    """

    def __init__(self, width: int, flow_width: int) -> None:
        super().__init__()
        joint = width + flow_width
        self.flow_gate = Linear(joint, flow_width)
        self.global_keys, self.global_values = (
            nn.Conv2d(size, size, _GLOBAL_STRIDE, _GLOBAL_STRIDE, groups=size)
            for size in (joint, width)
        )
        self.query_norm, self.key_norm, self.value_norm = map(nn.LayerNorm, (joint, joint, width))
        self.query, self.key = Linear(joint, width), Linear(joint, width)
        self.value, self.output = Linear(width, width), Linear(width, width)

    def forward(self, tokens: Tensor, flow_tokens: Tensor) -> Tensor:
        return each_frame(self._attend, tokens, flow_tokens)

    def _attend(self, tokens: Tensor, flow_tokens: Tensor) -> Tensor:
        rows, columns = tokens.shape[1:3]
        gate = self.flow_gate(torch.cat([tokens, flow_tokens], 3)).sigmoid()
        guided = torch.cat([tokens, flow_tokens * gate], 3)
        queries = _windows(_padded(self.query(self.query_norm(guided)), _WINDOW))
        keys = _local_and_global(guided, self.global_keys, self.key_norm, self.key)
        values = _local_and_global(tokens, self.global_values, self.value_norm, self.value)
        height, width = (-(-side // _WINDOW) * _WINDOW for side in (rows, columns))
        attended = attend(queries, keys, values, _HEADS)
        grid = from_windows(attended, _WINDOW, _WINDOW, height, width)
        output: Tensor = self.output(grid[:, 0, :rows, :columns])
        return output


def _local_and_global(
    tokens: Tensor, summarise: nn.Module, norm: nn.Module, embed: nn.Module
) -> Tensor:
    """(N, windows, 64 + global, D) from (N, rows, columns, C), embedding each token once."""
    padded = _padded(tokens, _WINDOW)
    summary = summarise(padded.permute(0, 3, 1, 2)).flatten(2).transpose(1, 2)
    local = _windows(embed(norm(padded)))
    shared = embed(norm(summary.float()))[:, None].expand(-1, local.shape[1], -1, -1)
    return torch.cat([local, shared], 2)


def _windows(tokens: Tensor) -> Tensor:
    return to_windows(tokens[:, None], _WINDOW, _WINDOW)[:, :, 0]


def _padded(tokens: Tensor, multiple: int) -> Tensor:
    rows, columns = tokens.shape[-3:-1]
    return F.pad(tokens, (0, 0, 0, -columns % multiple, 0, -rows % multiple))
