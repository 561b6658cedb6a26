"""Reading maps between their cells: warping, and deformable convolution.

Displacements are in cells, and stay in float32 whatever the precision of the maps.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def warp(maps: Tensor, flow: Tensor, *, clamp: bool = False) -> Tensor:
    """out[y, x] = maps[y + flow_y, x + flow_x], bilinearly. Outside is 0, or the edge if `clamp`.

    Args:
        maps: (N, C, H, W).
        flow: (N, 2, H, W) as (x, y).
    """
    height, width = maps.shape[2:]
    x = flow[:, 0].float() + torch.arange(width, device=flow.device)
    y = flow[:, 1].float() + torch.arange(height, device=flow.device)[:, None]
    if clamp:  # by hand, as not every device has border padding
        x, y = x.clamp(0, width - 1), y.clamp(0, height - 1)
    return _sample(maps, x, y)


def deformed_conv(
    maps: Tensor,
    offsets: Tensor,
    modulation: Tensor | None,
    weight: Tensor,
    bias: Tensor | None = None,
) -> Tensor:
    """A 3x3 convolution whose taps are displaced and scaled, by groups of consecutive channels.

    Args:
        maps: (N, C, H, W).
        offsets: (N, H, W, groups, 9, 2) as (y, x), the taps in raster order.
        modulation: (N, H, W, groups, 9).
        weight: (outputs, C, 3, 3).
    """
    count, _, height, width = maps.shape
    groups = offsets.shape[3]
    taps = torch.arange(9, device=maps.device)[:, None, None]
    y, x = offsets.float().permute(5, 0, 3, 4, 1, 2).flatten(1, 2)
    x = x + (taps % 3 - 1 + torch.arange(width, device=maps.device))
    y = y + (taps // 3 - 1 + torch.arange(height, device=maps.device)[:, None])
    grouped = maps.reshape(count * groups, -1, height, width)
    samples = _sample(grouped, x.flatten(1, 2), y.flatten(1, 2))
    if modulation is not None:
        samples = samples * modulation.permute(0, 3, 4, 1, 2).reshape(count * groups, 1, -1, width)
    columns = samples.reshape(count, -1, height, width)
    return F.conv2d(columns, weight.flatten(1)[..., None, None], bias)


def _sample(maps: Tensor, x: Tensor, y: Tensor) -> Tensor:
    height, width = maps.shape[2:]
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    return F.grid_sample(maps.float(), grid, align_corners=False)
