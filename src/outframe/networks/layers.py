"""Small layers that every network uses.

Maps are (N, C, H, W), best stored channels last. Tokens are (B, T, rows, columns, D).
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ALL = slice(None)  # of the frames
_HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


class Conv(nn.Conv2d):
    """A convolution that keeps the size (stride aside), then a leaky ReLU; slope 1 is none."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        *,
        slope: float = 0.2,
        dilation: int = 1,
        **options: Any,
    ) -> None:
        padding = dilation * (kernel // 2)
        super().__init__(inputs, outputs, kernel, padding=padding, dilation=dilation, **options)
        self.slope = slope

    def forward(self, maps: Tensor) -> Tensor:
        maps = super().forward(channels_last(maps))
        return maps if self.slope == 1 else F.leaky_relu_(maps, self.slope)


class Linear(nn.Linear):
    """A linear layer that takes the faster route on the CPU."""

    def forward(self, tokens: Tensor) -> Tensor:
        if tokens.device.type != "cpu" or not _HAS_ONEDNN:
            return super().forward(tokens)
        # Convolutions go through oneDNN, which unlike MKL uses AMD's widest instructions too.
        column = tokens.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2)
        product = F.conv2d(column, self.weight[..., None, None], self.bias)
        return product.permute(0, 2, 3, 1).reshape(*tokens.shape[:-1], -1)


def channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


def cpu_inference(tensor: Tensor) -> bool:
    """Whether to take the routes that suit a CPU, and that neither autograd nor a compiler does."""
    traced = torch.is_grad_enabled() or torch.compiler.is_compiling()
    return tensor.device.type == "cpu" and not traced


def one_by_one(function: Callable[..., Tensor], *batches: Tensor) -> Tensor:
    """`function(*batches)`, an item at a time where that keeps the work in the CPU's cache."""
    if len(batches[0]) == 1 or not cpu_inference(batches[0]):
        return function(*batches)
    items = zip(*(batch.split(1) for batch in batches), strict=True)  # type: ignore[no-untyped-call]
    return torch.cat([function(*item) for item in items])


def each_frame(function: Callable[..., Tensor], *clips: Tensor) -> Tensor:
    """Apply a function of batches to clips, whose first two axes are batch and time."""
    result = one_by_one(function, *(clip.flatten(0, 1) for clip in clips))
    return result.view(*clips[0].shape[:2], *result.shape[1:])


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor | None = None
) -> Tensor:
    """Attention of (..., n, D) queries to (..., m, D) keys. A head's channels are consecutive.

    `bias` is added to the logits, and broadcasts to (batch, heads, n, m).
    """
    split = [
        tokens.reshape(-1, tokens.shape[-2], heads, tokens.shape[-1] // heads).transpose(1, 2)
        for tokens in (queries, keys, values)
    ]
    attended = F.scaled_dot_product_attention(split[0], split[1], split[2], bias)
    return attended.transpose(1, 2).reshape(queries.shape)


def to_windows(tokens: Tensor, rows: int, columns: int) -> Tensor:
    """Cut a token grid into windows of this size: (B, windows, T, rows * columns, D)."""
    batch, frames, height, width, channels = tokens.shape
    cut = tokens.reshape(batch, frames, height // rows, rows, width // columns, columns, channels)
    return cut.permute(0, 2, 4, 1, 3, 5, 6).reshape(batch, -1, frames, rows * columns, channels)


def from_windows(windows: Tensor, rows: int, columns: int, height: int, width: int) -> Tensor:
    """Undo `to_windows`, for a grid of this height and width."""
    batch, channels = len(windows), windows.shape[-1]
    cut = windows.reshape(batch, height // rows, width // columns, -1, rows, columns, channels)
    return cut.permute(0, 3, 1, 4, 2, 5, 6).reshape(batch, -1, height, width, channels)


def initialise(network: nn.Module, std: float | None = 0.02) -> None:
    """Draw normal weights, with variance 2 / fan-in if `std` is None, and zero the biases."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.Linear) and not layer.weight.is_meta:
            nn.init.normal_(layer.weight, std=std or (2 / layer.weight[0].numel()) ** 0.5)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
