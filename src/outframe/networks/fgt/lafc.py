"""LAFC, which completes flow from its neighbours in time, and LAFC-single, which has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.common.errors import InputError
from outframe.networks.checkpoints import Network, State, renamed
from outframe.networks.layers import Conv, initialise
from outframe.networks.regions import Box, only_in
from outframe.networks.stem import SCALE, DoublingConv

SOURCE = "Get the checkpoints from github.com/hitachinsk/FGT, or make them with `outframe train`."
FLOWS = 3  # that the full network takes at once
_LEAST_SPREAD = 0.01  # pixels

_RENAMES = [
    (r"^net\.|(\.conv)?\.featureConv", ""),
    (r"^encoder2\.1", "to_half.0"),
    (r"^encoder2\.2", "to_half.1"),
    (r"^encoder4", "to_quarter"),
    (r"^condense2", "condense_half"),
    (r"^condense4_pre", "condense_quarter"),
    (r"^condense4_post", "condense_deep"),
    (r"^middle", "dilated"),
    (r"^decoder2", "from_quarter"),
    (r"^decoder\.", "from_half."),
    (r"^edgeDetector", "edges"),
    (r"mid_layer_1", "residual.0"),
    (r"mid_layer_2", "residual.1"),
    (r"out_layer", "output"),
]
_P3D_RENAMES = [(r"^res_blocks\.0", "deep"), (r"\.conv1", ".space"), (r"\.conv2", ".time")]
_SINGLE_RENAMES = [(r"^res_blocks\.0\.conv1", "deep.0"), (r"^res_blocks\.0\.conv2", "deep.1")]


@dataclass(frozen=True)
class LAFCConfig:
    width: int = 48  # even
    single: bool = False
    edge_head: bool = True  # serves only the training loss
    residual: bool = False  # corrects the Laplace fill, which learns faster; not as published
    flow_source: Literal["raft", "dis"] = "raft"  # what estimated the flows that it learned from


class TimeConv(nn.Conv2d):
    """Across each three consecutive maps of a batch. Without padding, it condenses them to one."""

    def __init__(self, channels: int, padding: int) -> None:
        super().__init__(channels, channels, (FLOWS, 1), padding=(padding, 0))

    def forward(self, maps: Tensor) -> Tensor:
        channels, height, width = maps.shape[1:]
        clips = maps.permute(0, 2, 3, 1).reshape(-1, FLOWS, height * width, channels)
        mixed = F.leaky_relu_(super().forward(clips.permute(0, 3, 1, 2)), 0.2)
        return mixed.permute(0, 2, 3, 1).reshape(-1, height, width, channels).permute(0, 3, 1, 2)


class P3D(nn.Module):
    """A convolution in space, then one in time."""

    def __init__(self, space: Conv, *, residual: bool = False) -> None:
        super().__init__()
        self.space, self.time, self.residual = space, TimeConv(space.out_channels, 1), residual

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = self.time(self.space(maps))
        return maps + result if self.residual else result


class Residual(nn.Sequential):
    """Adds two convolutions to its input."""

    def __init__(self, channels: int) -> None:
        super().__init__(Conv(channels, channels), Conv(channels, channels, slope=1))

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = maps + self[1](self[0](maps))
        return result


class EdgeHead(nn.Module):
    """The (B, 1, H, W) probability of an edge in a (B, 2, H, W) flow."""

    def __init__(self) -> None:
        super().__init__()
        self.projection = Conv(2, 16)
        self.residual = Residual(16)
        self.output = Conv(16, 1, 1, slope=1)

    def forward(self, flow: Tensor) -> Tensor:
        return torch.sigmoid(self.output(F.leaky_relu(self.residual(self.projection(flow)), 0.01)))


class LAFC(Network):
    config: LAFCConfig
    config_type = LAFCConfig
    file_pattern = r"(^|/)lafc[./][^/]*$"
    source = SOURCE

    def __init__(self, config: LAFCConfig) -> None:
        super().__init__()
        self.config = config
        c, single = config.width, config.single

        def block(space: Conv, residual: bool = False) -> nn.Module:
            return space if single else P3D(space, residual=residual)

        self.to_half = nn.Sequential(
            block(Conv(3, c, 5, padding_mode="replicate")), block(Conv(c, 2 * c, stride=2))
        )
        self.to_quarter = nn.Sequential(
            block(Conv(2 * c, 2 * c), residual=True), block(Conv(2 * c, 4 * c, stride=2))
        )
        self.deep = Residual(4 * c) if single else block(Conv(4 * c, 4 * c), residual=True)
        self.condense_half, self.condense_quarter, self.condense_deep = (
            nn.Identity() if single else TimeConv(channels, 0) for channels in (2 * c, 4 * c, 4 * c)
        )
        self.dilated = nn.Sequential(*(Conv(4 * c, 4 * c, dilation=d) for d in (8, 4, 2, 1)))
        self.from_quarter = nn.Sequential(
            DoublingConv(8 * c, 2 * c), Conv(2 * c, 2 * c), Conv(2 * c, 2 * c)
        )
        # LAFC-single's last leaky ReLU looks like a slip, but FGT was trained on its flows.
        last = Conv(c // 2, 2, slope=0.2 if single else 1)
        self.from_half = nn.Sequential(DoublingConv(4 * c, c), Conv(c, c // 2), last)
        self.edges = EdgeHead() if config.edge_head else None
        initialise(self, std=None)
        if config.residual:
            nn.init.zeros_(last.weight)

    @classmethod
    def from_published(cls, state: State) -> tuple[LAFCConfig, State]:
        config = LAFCConfig(
            width=len(state["net.decoder.0.conv.featureConv.weight"]),
            single="net.condense2.featureConv.weight" not in state,
            edge_head=any("edgeDetector" in key for key in state),
        )
        state = renamed(state, _RENAMES + (_SINGLE_RENAMES if config.single else _P3D_RENAMES))
        for key, value in state.items():  # 3D kernels that are flat in time, or in space
            if value.ndim == 5:
                state[key] = value.squeeze(2 if value.shape[2] == 1 else 4)
        return config, state

    def forward(self, flows: Tensor, masks: Tensor, boxes: Sequence[Box] | None = None) -> Tensor:
        """The middle flow, (B, 2, H, W), not composited with the input.

        Args:
            flows: (B, 2, 3, H, W) in pixels, the holes Laplace-filled. H and W are multiples of 4.
                LAFC-single takes (B, 2, H, W).
            masks: Likewise with one channel, 1 in the holes.
            boxes: If given, only the flow in them is computed.
        """
        maps = torch.cat([flows, masks], 1)
        time = () if self.config.single else (FLOWS,)
        if maps.shape[1:-2] != (3, *time) or any(side % SCALE for side in maps.shape[-2:]):
            raise InputError(
                f"The flows have shape {tuple(flows.shape)}. Give (batch, 2, "
                f"{'3, ' if time else ''}height, width), with sides that are multiples of 4."
            )
        if not self.config.residual:
            return self._predict(maps, boxes)
        # The correction does not depend on the speed of the whole, and grows with the differences.
        centred = flows - flows.mean(list(range(2, flows.ndim)), keepdim=True)
        spread = centred.abs().mean(list(range(1, flows.ndim)), keepdim=True) + _LEAST_SPREAD
        correction = self._predict(torch.cat([centred / spread, masks], 1), boxes)
        given, scale = (x[:, :, FLOWS // 2] if time else x for x in (flows, masks * spread))
        return given + scale * correction

    def _predict(self, maps: Tensor, boxes: Sequence[Box] | None) -> Tensor:
        half = self.to_half(maps if self.config.single else maps.transpose(1, 2).flatten(0, 1))
        quarter = self.to_quarter(half)
        deep = self.dilated(self.condense_deep(self.deep(quarter)))
        maps = torch.cat([deep, self.condense_quarter(quarter)], 1)
        maps = only_in(boxes, self.from_quarter, maps, scale=4, reach=2, margin=1)
        maps = torch.cat([maps, self.condense_half(half)], 1)
        return only_in(boxes, self.from_half, maps, scale=2, reach=2).float()
