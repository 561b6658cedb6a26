"""The Inception-I3D video network (Carreira and Zisserman, 2017), up to the features of VFID.

The parts are named as in the published `i3d_rgb_imagenet.pt`.
"""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

Triple = tuple[int, int, int]
# The widths of a block's convolutions: b0, b1a, b1b, b2a, b2b and b3b.
_STAGES = {
    3: [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
    4: [
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ],
    5: [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
}
_POOLS = {3: ((1, 3, 3), (1, 2, 2)), 4: ((3, 3, 3), (2, 2, 2)), 5: ((2, 2, 2), (2, 2, 2))}


def _same(video: Tensor, kernel: Triple, stride: Triple) -> Tensor:
    """TensorFlow's "same" padding, which puts an odd sample at the end."""
    sides: list[int] = []
    for length, size, step in zip(video.shape[2:], kernel, stride, strict=True):
        total = max(size - (length % step or step), 0)
        sides = [total // 2, total - total // 2, *sides]
    return functional.pad(video, sides)


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int = 1, step: int = 1) -> None:
        super().__init__()
        self.kernel, self.stride = (size, size, size), (step, step, step)
        self.conv3d = nn.Conv3d(inputs, outputs, size, step, bias=False)
        # The published scores leave I3D in training mode: each video is normalised by itself.
        self.bn = nn.BatchNorm3d(outputs, eps=0.001, track_running_stats=False)

    def forward(self, video: Tensor) -> Tensor:
        return torch.relu_(self.bn(self.conv3d(_same(video, self.kernel, self.stride))))


class _MaxPool(nn.Module):
    def __init__(self, kernel: Triple, stride: Triple) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride

    def forward(self, video: Tensor) -> Tensor:
        padded = _same(video, self.kernel, self.stride)
        return functional.max_pool3d(padded, self.kernel, self.stride)


class _Mixed(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        b0, b1a, b1b, b2a, b2b, b3b = widths
        self.b0 = _Unit(inputs, b0)
        self.b1a, self.b1b = _Unit(inputs, b1a), _Unit(b1a, b1b, 3)
        self.b2a, self.b2b = _Unit(inputs, b2a), _Unit(b2a, b2b, 3)
        self.b3a, self.b3b = _MaxPool((3, 3, 3), (1, 1, 1)), _Unit(inputs, b3b)
        self.outputs = b0 + b1b + b2b + b3b

    def forward(self, x: Tensor) -> Tensor:
        branches = self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))
        return torch.cat(branches, dim=1)


def build_i3d() -> nn.Sequential:
    """Takes (1, 3, T, H, W) RGB in 0..1, and gives (1, 1024)."""
    parts: OrderedDict[str, nn.Module] = OrderedDict(
        Conv3d_1a_7x7=_Unit(3, 64, 7, 2),
        MaxPool3d_2a=_MaxPool((1, 3, 3), (1, 2, 2)),
        Conv3d_2b_1x1=_Unit(64, 64),
        Conv3d_2c_3x3=_Unit(64, 192, 3),
    )
    channels = 192
    for stage, blocks in _STAGES.items():
        parts[f"MaxPool3d_{stage}a"] = _MaxPool(*_POOLS[stage])
        for letter, widths in zip("bcdef", blocks, strict=False):
            parts[f"Mixed_{stage}{letter}"] = block = _Mixed(channels, widths)
            channels = block.outputs
    parts.update(mean=nn.AdaptiveAvgPool3d(1), flatten=nn.Flatten())
    return nn.Sequential(parts)
