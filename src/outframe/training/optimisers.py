"""A network and what updates it."""

from collections import defaultdict

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from outframe.networks.checkpoints import Network, State
from outframe.training.recipes import Recipe

_NARROWEST = 8  # channels in and out of a layer that Muon takes


class Optimised:
    """A network and its Adam. Muon, if the recipe asks for it, takes over the wider layers.

    Attributes:
        module: What is called to run the network. It uses mixed precision.
        wrapped: The same, sharing its gradients with the other processes.
    """

    def __init__(
        self, network: Network, module: nn.Module, recipe: Recipe, accelerator: Accelerator
    ) -> None:
        self.network, self._accelerator = network.train().to(accelerator.device), accelerator
        self.module, self.wrapped = module, accelerator.prepare(module)
        # PyTorch's Muon takes only matrices, so it is given views of the kernels.
        self._matrices = {
            weight: weight.detach().view(len(weight), -1)
            for weight in network.parameters()
            if recipe.optimiser == "muon" and weight.ndim > 1
            if min(weight.shape[:2]) >= _NARROWEST
        }
        rest = [weight for weight in network.parameters() if weight not in self._matrices]
        adam = torch.optim.Adam(rest, recipe.rate, recipe.betas, fused=True)
        self._optimisers = {"adam": accelerator.prepare(adam)}
        if self._matrices:
            muon = torch.optim.Muon(
                self._matrices.values(),
                recipe.rate,
                weight_decay=0,
                momentum=recipe.betas[0],
                adjust_lr_fn="match_rms_adamw",  # so that one rate serves both
            )
            self._optimisers["muon"] = accelerator.prepare(muon)

    def descend(self, loss: Tensor, rate: float) -> None:
        self._accelerator.backward(loss)
        for weight, matrix in self._matrices.items():
            matrix.grad = None if weight.grad is None else weight.grad.flatten(1)
        for optimiser in self._optimisers.values():
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self.network.zero_grad()

    def state(self) -> State:
        return {f"weights/{key}": value for key, value in self.network.state_dict().items()} | {
            f"{name}/{index}/{key}": value
            for name, optimiser in self._optimisers.items()
            for index, moments in optimiser.state_dict()["state"].items()
            for key, value in moments.items()
        }

    def restore(self, state: State) -> None:
        groups = grouped(state)
        self.network.load_state_dict(groups["weights"])
        for name, optimiser in self._optimisers.items():
            moments = {int(index): values for index, values in grouped(groups[name]).items()}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})


def grouped(state: State) -> dict[str, State]:
    """By the part of each key before its first slash."""
    groups: dict[str, State] = defaultdict(dict)
    for key, value in state.items():
        group, _, rest = key.partition("/")
        groups[group][rest] = value
    return groups
