"""The temporal PatchGAN discriminator that both generators are trained against."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.networks.checkpoints import Network, State, renamed
from outframe.networks.layers import initialise

_KERNEL, _STRIDE = (3, 5, 5), (1, 2, 2)


@dataclass(frozen=True)
class DiscriminatorConfig:
    width: int = 32
    first_padding: int = 1  # in space: 1 for FlowLens, 2 for FGT


class SpectralConv(nn.Conv3d):
    """Divides its weight by its largest singular value, refined once in each training pass."""

    left: Tensor
    right: Tensor

    def __init__(self, inputs: int, outputs: int, padding: int) -> None:
        super().__init__(inputs, outputs, _KERNEL, _STRIDE, (1, padding, padding), bias=False)
        self.register_buffer("left", F.normalize(torch.randn(outputs), dim=0))
        self.register_buffer("right", F.normalize(torch.randn(self.weight[0].numel()), dim=0))

    def forward(self, clips: Tensor) -> Tensor:
        matrix = self.weight.flatten(1)
        with torch.autocast(clips.device.type, enabled=False):
            if self.training:
                with torch.no_grad():
                    self.right.copy_(F.normalize(self.left @ matrix, dim=0))
                    self.left.copy_(F.normalize(matrix @ self.right, dim=0))
            # Copies, since a second pass may change the vectors before this one's backward.
            weight = self.weight / (self.left.clone() @ matrix @ self.right.clone())
        return F.leaky_relu(self._conv_forward(clips, weight, None), 0.2)


class Discriminator(Network):
    """Scores (B, T, 3, H, W) clips in -1..1 by patches: (B, T, C, H / 64, W / 64)."""

    config: DiscriminatorConfig
    config_type = DiscriminatorConfig
    file_pattern = r"(^|/)dis[^/]*$"
    source = "Give the discriminator file of a training run."

    def __init__(self, config: DiscriminatorConfig) -> None:
        super().__init__()
        self.config = config
        widths = [3, config.width, 2 * config.width, *[4 * config.width] * 3]
        self.layers = nn.Sequential(
            *(
                SpectralConv(inputs, outputs, 2 if index else config.first_padding)
                for index, (inputs, outputs) in enumerate(pairwise(widths))
            ),
            nn.Conv3d(widths[-1], widths[-1], _KERNEL, _STRIDE, (1, 2, 2)),
        )
        initialise(self)

    def forward(self, clips: Tensor) -> Tensor:
        scores: Tensor = self.layers(clips.transpose(1, 2))
        return scores.transpose(1, 2)

    @classmethod
    def from_published(cls, state: State) -> tuple[DiscriminatorConfig, State]:
        # The two systems' tensors are alike. Only FGT wraps them in an entry.
        padding = 2 if any(key.startswith("dist_state_dict.") for key in state) else 1
        state = renamed(state, [(r"^dist_state_dict\.", "")])
        config = DiscriminatorConfig(len(state["conv.0.weight_orig"]), padding)
        layers = [(rf"^conv\.{2 * index}\.", f"layers.{index}.") for index in range(6)]
        vectors = [("weight_orig", "weight"), ("weight_u", "left"), ("weight_v", "right")]
        return config, renamed(state, layers + vectors)
