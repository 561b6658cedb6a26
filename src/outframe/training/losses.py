"""The published losses. Masks are 1 in the hole, and broadcast over the channels."""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))  # across, down, and the two diagonals
_GREY = (0.299, 0.587, 0.110)  # the authors' last weight, where 0.114 is usual


def composite(prediction: Tensor, truth: Tensor, masks: Tensor) -> Tensor:
    return torch.lerp(truth, prediction, masks)


def masked_l1(prediction: Tensor, truth: Tensor, masks: Tensor) -> Tensor:
    """The mean absolute error where `masks` is 1; 0 if it never is."""
    return _masked_mean((prediction - truth).abs(), masks)


def discriminator_hinge(real: Tensor, fake: Tensor) -> Tensor:
    return (F.relu(1 - real).mean() + F.relu(1 + fake).mean()) / 2


def smoothness(flow: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Charbonnier penalties on the first and second differences of a (B, 2, H, W) flow."""

    def penalty(differences: list[Tensor]) -> Tensor:
        return 2 * (masks * (torch.stack(differences).square() + 1e-6) ** 0.45).mean()

    around = _neighbours(flow)
    first = [flow - around[step] for step in _STEPS[:2]]
    second = [around[-y, -x] - 2 * flow + around[y, x] for y, x in _STEPS]
    return penalty(first), penalty(second)


def warp_loss(flow: Tensor, truth: Tensor, masks: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """The census distance from `start` to `end` pulled along `flow`, where `truth` finds a match.

    The frames are (B, 3, H, W) in 0..1.
    """
    misfit = (start - _pulled(end, truth)).abs().sum(1, keepdim=True)
    difference = (_census(start) - _census(_pulled(end, flow))).square()
    distance = (difference / (0.1 + difference)).sum(1, keepdim=True)
    return _masked_mean(distance * torch.exp(-50 * misfit.square()), masks)


def edge_loss(prediction: Tensor, edges: Tensor, masks: Tensor) -> Tensor:
    """Balanced cross-entropy. As published, the predicted probabilities are taken for logits."""
    share = edges.mean((1, 2, 3), keepdim=True)
    weights = torch.where(edges > 0, 1 - share, share)
    whole, hole = (
        F.binary_cross_entropy_with_logits(values, edges, weights)
        for values in (prediction, composite(prediction, edges, masks))
    )
    return whole + 5 * hole


def _masked_mean(values: Tensor, masks: Tensor) -> Tensor:
    return (values * masks).mean() / masks.mean().clamp(min=1e-8)


def _neighbours(maps: Tensor) -> dict[tuple[int, int], Tensor]:
    """The maps read at each (y, x) step of a 3x3 window, with zeros outside."""
    height, width = maps.shape[2:]
    padded = F.pad(maps, (1, 1, 1, 1))
    return {
        (y - 1, x - 1): padded[..., y : y + height, x : x + width]
        for y, x in product(range(3), repeat=2)
    }


def _census(frames: Tensor) -> Tensor:
    # As numbers, since a copy of them to a GPU would wait for all its work.
    grey = 255 * (frames[:, :1] * _GREY[0] + frames[:, 1:2] * _GREY[1] + frames[:, 2:] * _GREY[2])
    differences = torch.cat(list(_neighbours(grey).values()), 1) - grey
    return differences * (0.81 + differences.square()).rsqrt()


def _pulled(frames: Tensor, flow: Tensor) -> Tensor:
    """The authors' warp, which scales for aligned corners and samples without them."""
    height, width = frames.shape[2:]
    x = (flow[:, 0] + torch.arange(width, device=flow.device)) / (width - 1)
    y = (flow[:, 1] + torch.arange(height, device=flow.device)[:, None]) / (height - 1)
    return F.grid_sample(frames, 2 * torch.stack([x, y], 3) - 1, align_corners=False)
