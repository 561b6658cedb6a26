"""Reduced networks with random weights, for tests of what surrounds them."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from networks.goldens import checkpoint, torch

from outframe import networks
from outframe.networks.layers import initialise

FLOWLENS = networks.FlowLensConfig.small(
    width=144, height=48, channels=16, token_width=16, blocks=2, hidden_channels=2,
    decoder_width=4, deform_groups=4, flow_width=4,
)  # fmt: skip
FGT = networks.FGTConfig(16, token_width=16, flow_token_width=8, pairs=2, hidden_channels=2)
LAFC = networks.LAFCConfig(width=4)
_FOLDER = TemporaryDirectory()


def build(kind, config):
    """With weights large enough for every input to show in the output."""
    torch.manual_seed(0)
    network = kind(config)
    initialise(network, std=None)
    for name, parameter in network.named_parameters():
        if name.startswith(("decoder", "from_half")):
            parameter.data *= 0.6
        if "alignment" in name:  # or rounding errors would grow with every step
            parameter.data *= 0.3
    return network.eval()


@cache
def run_folder():
    folder = Path(_FOLDER.name)
    build(networks.FlowLens, FLOWLENS).save(folder / "flowlens-s.safetensors")
    build(networks.FGT, FGT).save(folder / "fgt.safetensors")
    build(networks.LAFC, LAFC).save(folder / "lafc.safetensors")
    (folder / "raft-small.pth").write_bytes(checkpoint("raft", "small_keys").read_bytes())
    return folder
