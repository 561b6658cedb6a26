"""The FlowLens generator."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.common.errors import InputError
from outframe.networks.checkpoints import Network, State
from outframe.networks.flow.maskflownet import MaskFlowNet
from outframe.networks.flow.spynet import SPyNet
from outframe.networks.flowlens import ablations, published
from outframe.networks.flowlens.config import FLOW_SHRINKAGE, FlowLensConfig
from outframe.networks.flowlens.focal import FocalAttention
from outframe.networks.flowlens.hub import Hub
from outframe.networks.flowlens.propagation import DeformableAlignment, FeaturePropagation
from outframe.networks.layers import ALL, Conv, each_frame, initialise
from outframe.networks.patches import Size, SoftComposite, SoftSplit
from outframe.networks.stem import SCALE, Decoder, FrameEncoder


class FlowLensOutput(NamedTuple):
    """What a call returns.

    Attributes:
        frames: (B, T, 3, H, W) in -1..1, not composited with the input.
        cache: For the next call on the same videos. No gradient flows through it.
        flow_next: (B, L - 1, 2, H / 4, W / 4) from each local frame to the next. The released
            weights were taught a twentieth of the true motion, so this is not optical flow.
        flow_prev: Likewise from that next frame back.
    """

    frames: Tensor
    cache: Tensor | None
    flow_next: Tensor
    flow_prev: Tensor


class Block(nn.Module):
    """Focal attention, then the hub if it has one, then MixF3N."""

    def __init__(self, config: FlowLensConfig, hub: Hub | None) -> None:
        super().__init__()
        width, hidden = config.token_width, config.hidden_channels
        self.attention_norm = nn.LayerNorm(width)
        self.attention = FocalAttention(width, config.window)
        self.hub = hub
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = ablations.feed_forward(config.feed_forward, width, hidden)

    def forward(
        self, tokens: Tensor, size: Size, cache: Tensor | None, wanted: slice
    ) -> tuple[Tensor, Tensor | None]:
        """The wanted frames' tokens, and the new cache of its hub if it has one."""
        normed = self.attention_norm(tokens)
        keys_values = self.attention.key_value(normed)
        queries = self.attention.query(normed if self.hub else normed[:, wanted])
        attended = self.attention(normed, queries, keys_values)
        if self.hub:
            memory = keys_values.detach() if cache is None else cache
            attended, cache = self.hub(attended, queries, memory)[:, wanted], keys_values.detach()
        tokens = tokens[:, wanted] + attended
        return tokens + self.feed_forward(self.feed_forward_norm(tokens), size), cache


class FlowLens(Network):
    """Completes a clip from its own frames, from reference frames, and from the clip before."""

    config: FlowLensConfig
    config_type = FlowLensConfig
    file_pattern = r"(^|/)flowlens[^/]*$"
    source = "Get one from github.com/MasterHow/FlowLens, or make one with `outframe train`."

    def __init__(self, config: FlowLensConfig) -> None:
        super().__init__()
        self.config = config
        channels, width = config.channels, config.token_width
        self.encoder = FrameEncoder(3, channels)
        self.propagation = FeaturePropagation(
            channels, config.deform_groups if config.deformable else None
        )
        self.split = SoftSplit(channels, width)
        self.blocks = nn.ModuleList(
            Block(config, Hub(config) if index in config.hub_blocks else None)
            for index in range(config.blocks)
        )
        self.composite = SoftComposite(width, channels)
        self.smooth = Conv(channels, channels, slope=1)
        self.decoder = Decoder(channels, config.decoder_width, bilinear=True)
        initialise(self)
        for layer in self.modules():
            if isinstance(layer, DeformableAlignment):
                layer.reset_parameters()
        kind = {"maskflownet": MaskFlowNet, "spynet": SPyNet, "none": None}[config.flow_network]
        self.flow = kind(config.flow_width) if kind else None

    @classmethod
    def from_published(cls, state: State) -> tuple[FlowLensConfig, State]:
        return published.convert(state)

    def forward(
        self, frames: Tensor, num_local: int, cache: Tensor | None = None
    ) -> FlowLensOutput:
        """Complete all frames.

        Args:
            frames: (B, T, 3, H, W) RGB in -1..1 with the holes at 0: `num_local` consecutive
                frames, then the references.
            cache: From the call before, which had the same B and T. None starts a video.
        """
        self._check(frames, num_local, cache)
        flows = self.estimate_flows(frames[:, :num_local])
        features, cache = self.complete(each_frame(self.encoder, frames), flows, cache)
        return FlowLensOutput(each_frame(self.decoder, features), cache, *flows)

    def estimate_flows(self, local: Tensor) -> tuple[Tensor, Tensor]:
        """`flow_next` and `flow_prev` of (B, L, 3, H, W) frames."""
        batch, count = local.shape[:2]
        size = self.config.height // SCALE, self.config.width // SCALE
        if count == 1 or self.flow is None:
            none = local.new_zeros(batch, count - 1, 2, *size)
            return none, none
        small = F.interpolate(local.flatten(0, 1), size, mode="bilinear", align_corners=True)
        small = ((small + 1) / 2).view(batch, count, 3, *size)
        flow_next, flow_prev = self.flow(small[:, :-1].flatten(0, 1), small[:, 1:].flatten(0, 1))
        if isinstance(self.flow, MaskFlowNet) and not self.config.shrunk_flow:
            flow_next, flow_prev = FLOW_SHRINKAGE * flow_next, FLOW_SHRINKAGE * flow_prev
        return flow_next.view(batch, -1, 2, *size), flow_prev.view(batch, -1, 2, *size)

    def complete(
        self,
        features: Tensor,
        flows: tuple[Tensor, Tensor],
        cache: Tensor | None,
        wanted: slice = ALL,
    ) -> tuple[Tensor, Tensor | None]:
        """From the encoder's (B, T, C, h, w) features, the decoder's for the wanted frames."""
        num_local, size = flows[0].shape[1] + 1, (features.shape[3], features.shape[4])
        # The released weights expect each sweep to get the opposite flow to the paper's Eq. 2.
        guides = flows[::-1] if self.config.reversed_flow else flows
        local = self.propagation(features[:, :num_local], *guides)
        parts = [part.permute(0, 1, 3, 4, 2) for part in (local, features[:, num_local:])]
        features = torch.cat(parts, 1).permute(0, 1, 4, 2, 3)
        tokens = self.split(features).float()  # the residual stream keeps its precision
        hubs = self.config.hub_blocks  # the cache holds theirs side by side
        caches = {} if cache is None else dict(zip(hubs, cache.chunk(len(hubs), 4), strict=True))
        for index, block in enumerate(self.blocks):
            kept = wanted if block is self.blocks[-1] else ALL
            tokens, caches[index] = block(tokens, size, caches.get(index), kept)
        cache = torch.cat([caches[index] for index in hubs], 4) if hubs else None
        return features[:, wanted] + each_frame(self.smooth, self.composite(tokens, size)), cache

    def _check(self, frames: Tensor, num_local: int, cache: Tensor | None) -> None:
        shape = 3, self.config.height, self.config.width
        if frames.shape[2:] != shape:
            raise InputError(
                f"The frames have shape {tuple(frames.shape)}, but these weights fit only "
                f"{shape[2]}x{shape[1]}. Give (batch, time, 3, {shape[1]}, {shape[2]})."
            )
        if not 1 <= num_local <= frames.shape[1]:
            raise InputError(f"num_local is {num_local}. Give 1 to {frames.shape[1]}.")
        if cache is not None and cache.shape[:2] != frames.shape[:2]:
            raise InputError(
                f"The cache is for batch and time {tuple(cache.shape[:2])}, but the frames have "
                f"{tuple(frames.shape[:2])}. Keep both the same, or start afresh with cache=None."
            )
