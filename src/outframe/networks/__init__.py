"""The published networks, in plain PyTorch. They need the `networks` extra."""

from importlib.util import find_spec

from outframe.errors import OutframeError

if missing := [name for name in ("torch", "torchvision", "safetensors") if not find_spec(name)]:
    raise OutframeError(
        f"The networks need {', '.join(missing)}, which this Python lacks. "
        'In the outframe folder, run: pip install ".[networks]"'
    )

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
