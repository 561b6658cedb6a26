"""Reading maps between their cells: warping, and deformable convolution.

Displacements are in cells, and stay in float32 whatever the precision of the maps.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from outframe.common.arrays import Floats
from outframe.common.jit import kernel
from outframe.common.parallel import parallel_for
from outframe.common.simd import load_pixel, store
from outframe.networks.layers import cpu_inference

_BAND_BYTES = 8_000_000  # of samples at a time, so that they stay in the cache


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
    count, channels, height, width = maps.shape
    groups = offsets.shape[3]
    if modulation is not None and cpu_inference(maps) and channels % (4 * groups) == 0:
        return _deformed_conv_on_cpu(maps, offsets, modulation, weight, bias)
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


def _deformed_conv_on_cpu(
    maps: Tensor, offsets: Tensor, modulation: Tensor, weight: Tensor, bias: Tensor | None
) -> Tensor:
    """The same without gradients, several times as fast: a group's channels are read together."""
    count, channels, height, width = maps.shape
    padded = F.pad(maps.permute(0, 2, 3, 1).float(), (0, 0, 1, 2, 1, 2)).contiguous()
    shifts, scales = (x.float().flatten(1, 2).contiguous().numpy() for x in (offsets, modulation))
    by_tap = weight.permute(0, 2, 3, 1).flatten(1)[..., None, None]
    samples = np.empty((_BAND_BYTES // (36 * channels), 9 * channels), np.float32)
    results = []
    for image, shift, scale in zip(padded.flatten(2).numpy(), shifts, scales, strict=True):
        for first in range(0, height * width, len(samples)):
            band = samples[: height * width - first]
            parallel_for(_read_taps, len(band), first, width, image, shift, scale, band)
            column = torch.from_numpy(band)[None, :, None].permute(0, 3, 1, 2)
            results.append(F.conv2d(column, by_tap, bias)[0, :, :, 0].T)
    return torch.cat(results).view(count, height, width, -1).permute(0, 3, 1, 2)


@kernel
def _read_taps(
    start: int,
    stop: int,
    first: int,
    width: int,
    image: Floats,
    offsets: Floats,
    modulation: Floats,
    samples: Floats,
) -> None:
    """`image` is (H + 3, (W + 3) C): the maps with one zero before and two after on each axis."""
    height, channels, groups = len(image) - 3, samples.shape[1] // 9, offsets.shape[1]
    share, zero = channels // groups, np.float32(0)
    for index in range(start, stop):
        cell = first + index
        row, column = divmod(cell, width)
        for tap in range(9):
            tap_y, tap_x = np.float32(row + tap // 3), np.float32(column + tap % 3)
            for group in range(groups):
                y, x = tap_y + offsets[cell, group, tap, 0], tap_x + offsets[cell, group, tap, 1]
                # Written so that NaN is clamped too, and no read leaves the array.
                y = min(y, np.float32(height + 1)) if y > 0 else zero
                x = min(x, np.float32(width + 1)) if x > 0 else zero
                top, left = int(y), int(x)
                down, across = y - np.float32(top), x - np.float32(left)
                scale = modulation[cell, group, tap]
                for channel in range(group * share, (group + 1) * share, 4):
                    at = left * channels + channel
                    a, b = load_pixel(image, top, at), load_pixel(image, top, at + channels)
                    c, d = load_pixel(image, top + 1, at), load_pixel(image, top + 1, at + channels)
                    upper, lower = a + (b - a) * across, c + (d - c) * across
                    value = (upper + (lower - upper) * down) * scale
                    store(samples, index, tap * channels + channel, value)


def _sample(maps: Tensor, x: Tensor, y: Tensor) -> Tensor:
    height, width = maps.shape[2:]
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    return F.grid_sample(maps.float(), grid, align_corners=False)
