"""The published networks, in plain PyTorch. They need the `networks` extra."""

# ruff: noqa: E402 (the check comes before the imports that would fail)
from outframe.common.extras import require_extra

require_extra("networks", "The networks need", "torch", "torchvision", "safetensors")

from outframe.networks.discriminator import Discriminator, DiscriminatorConfig
from outframe.networks.fgt.lafc import LAFC, LAFCConfig
from outframe.networks.fgt.model import FGT, FGTConfig
from outframe.networks.flow.raft import RAFT, RAFTConfig
from outframe.networks.flowlens.config import FlowLensConfig
from outframe.networks.flowlens.model import FlowLens, FlowLensOutput

__all__ = [
    "FGT",
    "LAFC",
    "RAFT",
    "Discriminator",
    "DiscriminatorConfig",
    "FGTConfig",
    "FlowLens",
    "FlowLensConfig",
    "FlowLensOutput",
    "LAFCConfig",
    "RAFTConfig",
]
