"""The flow-guided transformer."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.common.errors import InputError
from outframe.networks.checkpoints import Network, State, count_of, renamed
from outframe.networks.fgt.attention import SpatialAttention, TemporalAttention
from outframe.networks.fgt.lafc import SOURCE
from outframe.networks.layers import ALL, Conv, each_frame, initialise
from outframe.networks.patches import (
    FusionFeedForward,
    Size,
    SoftComposite,
    SoftSplit,
    channels_innermost,
)
from outframe.networks.stem import SCALE, Decoder, FrameEncoder, encoder_renames

_RENAMES = [
    (r"^net\.|(\.conv)?\.featureConv", ""),
    *encoder_renames("frame_endoder"),  # so spelt in the files
    *((rf"^flow_encoder\.{index + 1}", f"flow_encoder.{index}") for index in range(4)),
    (r"^patch2vec", "split"),
    (r"^f_patch2vec", "flow_split"),
    (r"^add_pos_emb\.proj", "position"),
    (r"^first_t_transformer", "temporal.0"),
    (r"^first_s_transformer", "spatial.0"),
    (r"_embedding|_linear", ""),
    (r"global_extract_k", "global_keys"),
    (r"global_extract_v", "global_values"),
    (r"q_norm", "query_norm"),
    (r"k_norm", "key_norm"),
    (r"v_norm", "value_norm"),
    (r"reweightFlow\.0", "flow_gate"),
    (r"\.norm1", ".attention_norm"),
    (r"\.norm2?\.", ".feed_forward_norm."),
    (r"ffn\.conv1", "feed_forward.expand"),
    (r"ffn\.conv2\.2", "feed_forward.reduce"),
    (r"^vec2patch\.embedding", "composite"),
    (r"^decoder\.layer1", "decoder.coarse.0"),
    (r"^decoder\.layer2", "decoder.coarse.1"),
    (r"^decoder\.layer3", "decoder.fine.0"),
    (r"^decoder\.final", "decoder.fine.1"),
]


@dataclass(frozen=True)
class FGTConfig:
    channels: int = 128  # of the features; a multiple of 8
    token_width: int = 512  # a multiple of 4
    flow_token_width: int = 256
    pairs: int = 4  # of a temporal and a spatial block
    hidden_channels: int = 40  # of the feed-forward layers' patches


class Encoded(NamedTuple):
    """What depends on one frame alone. Each starts with the axes of batch and time."""

    features: Tensor  # channels last, like the tokens
    tokens: Tensor
    flow_tokens: Tensor


class _TransformerBlock(nn.Module):
    def __init__(self, config: FGTConfig) -> None:
        super().__init__()
        self.feed_forward_norm = nn.LayerNorm(config.token_width)
        self.feed_forward = FusionFeedForward(
            config.token_width, config.hidden_channels, activation=F.relu
        )

    def feed(self, tokens: Tensor, size: Size) -> Tensor:
        fed: Tensor = tokens + self.feed_forward(self.feed_forward_norm(tokens), size)
        return fed


class TemporalBlock(_TransformerBlock):
    def __init__(self, config: FGTConfig) -> None:
        super().__init__(config)
        self.attention_norm = nn.LayerNorm(config.token_width)
        self.attention = TemporalAttention(config.token_width)

    def forward(self, tokens: Tensor, size: Size, wanted: slice) -> Tensor:
        attended = self.attention(self.attention_norm(tokens), wanted)
        return self.feed(tokens[:, wanted] + attended, size)


class SpatialBlock(_TransformerBlock):
    def __init__(self, config: FGTConfig) -> None:
        super().__init__(config)
        self.attention = SpatialAttention(config.token_width, config.flow_token_width)

    def forward(self, tokens: Tensor, flow_tokens: Tensor, size: Size) -> Tensor:
        return self.feed(tokens + self.attention(tokens, flow_tokens), size)


class FGT(Network):
    """Fills the holes of frames that may come in any order and number, and at any size."""

    config: FGTConfig
    config_type = FGTConfig
    file_pattern = r"(^|/)fgt[./][^/]*$"
    source = SOURCE

    def __init__(self, config: FGTConfig) -> None:
        super().__init__()
        self.config = config
        c, width = config.channels, config.token_width
        self.encoder = FrameEncoder(4, c)
        self.flow_encoder = nn.Sequential(
            Conv(2, c // 2, 5, padding_mode="replicate"),
            Conv(c // 2, c, stride=2),
            Conv(c, c),
            Conv(c, c, stride=2),
        )
        self.split = SoftSplit(c, width)
        self.flow_split = SoftSplit(c, config.flow_token_width)
        self.position = Conv(width, width, groups=width, slope=1)
        self.temporal = nn.ModuleList(TemporalBlock(config) for _ in range(config.pairs))
        self.spatial = nn.ModuleList(SpatialBlock(config) for _ in range(config.pairs))
        self.composite = SoftComposite(width, c)
        self.decoder = Decoder(c, c // 2, bilinear=False)
        initialise(self)

    @classmethod
    def from_published(cls, state: State) -> tuple[FGTConfig, State]:
        width, channels = state["net.patch2vec.weight"].shape[:2]
        pairs = count_of(state, r".*t_transformer\.norm1\.weight")
        config = FGTConfig(channels, width, len(state["net.f_patch2vec.weight"]), pairs)
        later = [
            (rf"^transformer\.{index - 1}\.{kind[0]}_transformer", f"{kind}.{index}")
            for index in range(1, pairs)
            for kind in ("temporal", "spatial")
        ]
        state = renamed(state, _RENAMES + later)
        for key, value in state.items():
            if re.search(r"^composite\.|\.expand\.|\.reduce\.weight", key):
                state[key] = channels_innermost(value, axis=int("reduce" in key))
        return config, state

    def forward(self, frames: Tensor, flows: Tensor, masks: Tensor) -> Tensor:
        """(B, T, 3, H, W) frames in -1..1, not composited with the input.

        Args:
            frames: (B, T, 3, H, W) RGB in -1..1, 0 in the holes. H and W are multiples of 4.
            flows: (B, T, 2, H, W) completed forward flows, through `normalise_flows`.
            masks: (B, T, 1, H, W), 1 in the holes.
        """
        return each_frame(self.decoder, self.complete(self.encode(frames, flows, masks)))

    def encode(self, frames: Tensor, flows: Tensor, masks: Tensor) -> Encoded:
        if frames.ndim != 5 or any(side % SCALE for side in frames.shape[3:]):
            raise InputError(
                f"The frames have shape {tuple(frames.shape)}. "
                "Give (batch, time, 3, height, width), with sides that are multiples of 4."
            )
        features = each_frame(self.encoder, torch.cat([frames, masks], 2))
        flow_tokens = self.flow_split(each_frame(self.flow_encoder, flows))
        return Encoded(features.permute(0, 1, 3, 4, 2), self.split(features), flow_tokens)

    def complete(self, encoded: Encoded, wanted: slice = ALL) -> Tensor:
        """The decoder's (B, T, C, h, w) input, for the wanted frames."""
        size = encoded.features.shape[2], encoded.features.shape[3]
        tokens = encoded.tokens.float()  # the residual stream keeps its precision
        for index, (temporal, spatial) in enumerate(zip(self.temporal, self.spatial, strict=True)):
            kept = wanted if index == len(self.temporal) - 1 else ALL
            tokens = temporal(tokens, size, kept)
            if index == 0:  # after the first block, as the trained weights expect
                position = each_frame(self.position, tokens.permute(0, 1, 4, 2, 3))
                tokens = tokens + position.permute(0, 1, 3, 4, 2)
            tokens = spatial(tokens, encoded.flow_tokens[:, kept], size)
        completed: Tensor = self.composite(tokens, size)
        return completed + encoded.features[:, wanted].permute(0, 1, 4, 2, 3)


def normalise_flows(flows: Tensor) -> Tensor:
    """Divide each channel of (..., H, W) flows by its signed maximum, as FGT was trained.

    A channel whose maximum is zero, or nearly, is left in pixels rather than made infinite.
    """
    largest = flows.amax((-2, -1), keepdim=True)
    return flows / torch.where(largest.abs() < 1e-3, 1, largest)
