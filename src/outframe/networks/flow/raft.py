"""RAFT (Teed and Deng, 2020), on torchvision's parts, from its weights or the original's."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from outframe.common.errors import InputError
from outframe.networks.checkpoints import Network, State, renamed
from outframe.networks.flow.pairs import partners
from outframe.networks.layers import channels_last

SMALLEST_SIDE = 128

_RENAMES = [
    (r"^fnet\.", "feature_encoder."),
    (r"^cnet\.", "context_encoder."),
    (r"_encoder\.conv1\.", "_encoder.convnormrelu.0."),
    (r"_encoder\.norm1\.", "_encoder.convnormrelu.1."),
    (r"_encoder\.conv2\.", "_encoder.conv."),
    (r"(layer\d\.\d)\.conv(\d)\.", r"\1.convnormrelu\2.0."),
    (r"(layer\d\.\d)\.norm(\d)\.", r"\1.convnormrelu\2.1."),
    (r"\.encoder\.convc(\d)\.", r".motion_encoder.convcorr\1.0."),
    (r"\.encoder\.convf(\d)\.", r".motion_encoder.convflow\1.0."),
    (r"\.encoder\.conv\.", ".motion_encoder.conv.0."),
    (r"\.gru\.conv([zrq])\.", r".gru.conv\g<1>1."),
    (r"\.gru\.conv([zrq])(\d)\.", r".recurrent_block.convgru\2.conv\1."),
    (r"^update_block\.mask\.0\.", "mask_predictor.convrelu.0."),
    (r"^update_block\.mask\.2\.", "mask_predictor.conv."),
]


@dataclass(frozen=True)
class RAFTConfig:
    small: bool = False


class RAFT(Network):
    """Optical flow both ways between neighbouring frames, encoding each frame once."""

    config: RAFTConfig
    config_type = RAFTConfig
    file_pattern = r"(^|/)raft[^/]*$"
    source = "Give raft-things.pth from github.com/princeton-vl/RAFT, or a torchvision RAFT file."

    def __init__(self, config: RAFTConfig) -> None:
        from torchvision.models import optical_flow  # takes a second, and only RAFT needs it

        super().__init__()
        self.config = config
        with torch.device("cpu"):
            self.parts: Any = (
                optical_flow.raft_small if config.small else optical_flow.raft_large
            )()

    @classmethod
    def download(cls) -> "RAFT":
        """RAFT large with torchvision's port of raft-things, fetched once into PyTorch's cache."""
        from torchvision.models.optical_flow import Raft_Large_Weights

        weights = Raft_Large_Weights.C_T_V1
        try:
            state = weights.get_state_dict(progress=False, check_hash=True, weights_only=True)
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"Cannot fetch RAFT's weights from {weights.url} ({error}). "
                "Put that file, or raft-things.pth, in the folder of checkpoints."
            ) from error
        network = cls(RAFTConfig())
        network.parts.load_state_dict(state)
        return network.eval()

    @classmethod
    def from_published(cls, state: State) -> tuple[RAFTConfig, State]:
        state = renamed(state, _RENAMES)
        small = len(state["feature_encoder.convnormrelu.0.weight"]) == 32
        # The original large model lists its shortcuts' norms a second time.
        kept = [key for key in state if small or "convnormrelu3" not in key]
        return RAFTConfig(small), {f"parts.{key}": state[key] for key in kept}

    def forward(self, first: Tensor, second: Tensor, updates: int = 20) -> tuple[Tensor, Tensor]:
        """(N, 2, H, W) flows (x, y) in pixels: from first to second, and from second to first.

        The pictures are (N, 3, H, W) in -1..1, with sides that are multiples of 8 and at least 128.
        """
        return self.match(self.encode(first), self.encode(second), updates)

    def encode(self, pictures: Tensor) -> Tensor:
        """All that `match` needs to know about a picture."""
        height, width = pictures.shape[2:]
        if height % 8 or width % 8 or min(height, width) < SMALLEST_SIDE:
            raise InputError(
                f"RAFT cannot take {width}x{height} pictures. "
                f"Give sides that are multiples of 8, and at least {SMALLEST_SIDE}."
            )
        encoders = self.parts.feature_encoder, self.parts.context_encoder
        return torch.cat([encoder(channels_last(pictures)) for encoder in encoders], 1)

    def match(self, first: Tensor, second: Tensor, updates: int = 20) -> tuple[Tensor, Tensor]:
        """Like a call, from encoded pictures."""
        from torchvision.models.optical_flow._utils import make_coords_grid, upsample_flow

        parts = self.parts
        encoded = torch.cat([first, second])
        ends = self.parts.feature_encoder.conv.out_channels, parts.update_block.hidden_state_size
        features, hidden, context = encoded.tensor_split((ends[0], sum(ends)), 1)
        hidden, context = hidden.tanh(), F.relu(context)
        # The block keeps its pyramid, so each call has its own and threads can share the network.
        costs = type(parts.corr_block)(
            num_levels=parts.corr_block.num_levels, radius=parts.corr_block.radius
        )
        with torch.autocast(encoded.device.type, enabled=False):
            costs.build_pyramid(
                features.float().contiguous(), partners(features).float().contiguous()
            )
        cells = make_coords_grid(len(encoded), *encoded.shape[2:]).to(encoded.device)
        flow = torch.zeros_like(cells)
        for _ in range(updates):
            looked_up = channels_last(costs.index_pyramid(cells + flow))
            hidden, step = parts.update_block(hidden, context, looked_up, channels_last(flow))
            flow = flow + step
        mask = parts.mask_predictor and parts.mask_predictor(hidden).float().contiguous()
        flow = upsample_flow(flow.contiguous(), mask)
        return flow[: len(first)], flow[len(first) :]
