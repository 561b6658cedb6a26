"""Fixed trial runs that tell whether a checkpoint tolerates half precision."""

import cv2
import numpy as np
import torch
from torch import Tensor

from outframe.networks.fgt.lafc import FLOWS, LAFC
from outframe.networks.fgt.model import FGT
from outframe.networks.flow.raft import RAFT, SMALLEST_SIDE
from outframe.networks.flowlens.model import FlowLens

_PICTURE_ERROR = 2 * 10 ** (-45 / 20)  # 45 dB, for values in -1..1
_FLOW_ERROR = 0.05  # pixels
_SIDE = 96


def flowlens(network: FlowLens, device: torch.device) -> Tensor:
    frames, holes = _clip(2, network.config.height, network.config.width, device)
    filled: Tensor = network((frames * (1 - holes))[None], 2).frames
    return filled * holes / _PICTURE_ERROR


def fgt(network: FGT, device: torch.device) -> Tensor:
    frames, holes = _clip(2, _SIDE, _SIDE, device)
    filled: Tensor = network((frames * (1 - holes))[None], frames[None, :, :2], holes[None])
    return filled * holes / _PICTURE_ERROR


def lafc(network: LAFC, device: torch.device) -> Tensor:
    frames, holes = (clip.transpose(0, 1)[None] for clip in _clip(FLOWS, _SIDE, _SIDE, device))
    if network.config.single:
        frames, holes = frames[:, :, 0], holes[:, :, 0]
    flow: Tensor = network(4 * frames[:, :2], holes)
    return flow / _FLOW_ERROR


def raft(network: RAFT, device: torch.device) -> Tensor:
    frames, _ = _clip(2, SMALLEST_SIDE, SMALLEST_SIDE, device)
    return torch.cat(network(frames[:1], frames[1:])) / _FLOW_ERROR


def _clip(count: int, height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """A pan over clouds, (T, 3, H, W) in -1..1, and holes: a border of half the area."""
    rng, size = np.random.default_rng(0), (width + 3 * count, height)
    octaves = [cv2.resize(rng.uniform(-0.4, 0.4, (n, n, 3)), size) for n in (4, 16, 64)]
    clouds = torch.from_numpy(np.sum(octaves, 0).clip(-1, 1)).float().permute(2, 0, 1)
    frames = torch.stack([clouds[..., 3 * time : 3 * time + width] for time in range(count)])
    holes = torch.ones(count, 1, height, width)
    holes[..., height // 7 : -(height // 7), width // 7 : -(width // 7)] = 0
    return frames.to(device), holes.to(device)
