"""The weights that training starts from."""

import torch
from torch import Tensor, nn

from outframe.networks import LAFC
from outframe.networks.checkpoints import Network
from outframe.networks.layers import initialise
from outframe.networks.stem import Decoder, FrameEncoder
from outframe.training.recipes import NETWORKS, Recipe

_SLOPE = 0.2  # of the leaky ReLUs between these layers
_NOISE = 0.1  # of the usual random weights, kept to break the symmetry


def untrained(name: str, recipe: Recipe) -> Network:
    kind = NETWORKS[name]
    network = kind(kind.config_type(**recipe.model))
    if recipe.linear_start:
        _start_linear(network)
    return network


@torch.no_grad()
def _start_linear(network: Network) -> None:
    """Make the encoder and decoder nearly linear maps of each pixel. LAFC consists of those.

    Drawn at random, their many layers spend a short run on learning to pass the picture through.
    Here channels come in pairs z and -z, whose difference a leaky ReLU leaves linear in z.
    """
    if isinstance(network, LAFC):
        parts = [part for part in network.children() if part is not network.edges]
    else:
        parts = [part for part in network.children() if isinstance(part, FrameEncoder | Decoder)]
    layers = [layer for part in parts for layer in part.modules() if isinstance(layer, nn.Conv2d)]
    for layer in layers:
        if not layer.weight.any():  # a residual network's last layer
            continue
        initialise(layer, std=None)
        weight = layer.weight.mul_(_NOISE)
        outputs, inputs, rows, columns = weight.shape
        writes = _pairs(outputs // layer.groups)
        reads = torch.eye(inputs) if layer is layers[0] else _pairs(inputs).T / (1 + _SLOPE)
        if layer is layers[-1]:
            writes = torch.eye(outputs)
        groups = [writes @ _orthogonal(writes.shape[1], len(reads)) for _ in range(layer.groups)]
        # A layer that halves the size takes the mean of each 2x2 cell.
        top, left, side = rows // 2, columns // 2, layer.stride[0]
        taps = weight[:, :, top : top + side, left : left + side]
        taps += (torch.cat(groups) @ reads)[..., None, None] / side**2


def _pairs(channels: int) -> Tensor:
    """The matrix that spreads each value over two neighbouring channels, with either sign."""
    return torch.kron(torch.eye(-(-channels // 2)), torch.tensor([[1.0], [-1.0]]))[:channels]


def _orthogonal(outputs: int, inputs: int) -> Tensor:
    """A random matrix that keeps the variance."""
    return nn.init.orthogonal_(torch.empty(outputs, inputs), max(outputs / inputs, 1) ** 0.5)
