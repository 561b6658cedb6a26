"""A network with its discriminator and optimisers: all that a step changes."""

from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor

from outframe.networks import Discriminator
from outframe.networks.checkpoints import Network, State
from outframe.training.losses import composite, discriminator_hinge
from outframe.training.optimisers import Optimised, grouped
from outframe.training.tasks.base import Batch, Task


class Learner:
    def __init__(
        self,
        task: Task,
        network: Network,
        discriminator: Discriminator | None,
        accelerator: Accelerator,
    ) -> None:
        self.task, self._accelerator = task, accelerator
        roles = {"generator": (network, task.trainable(network))}
        roles |= {"discriminator": (discriminator, discriminator)} if discriminator else {}
        self.parts = {role: Optimised(*roles[role], task.recipe, accelerator) for role in roles}
        self._cache: Tensor | None = None

    def step(self, batch: Batch, rate: float, *, new_video: bool) -> dict[str, Tensor]:
        """Update the discriminator, and then the generator against it. Returns the losses."""
        generator = self.parts["generator"]
        cache = None if new_video else self._cache
        prediction, losses, self._cache = self.task.run(generator.wrapped, batch, cache)
        others = {}
        if critic := self.parts.get("discriminator"):
            fake = composite(prediction, batch["truth"], batch["masks"])
            scores = critic.wrapped(torch.cat([batch["truth"], fake.detach()]))
            others["discriminator"] = discriminator_hinge(*scores.chunk(2))
            critic.descend(others["discriminator"], rate)
            critic.network.requires_grad_(False)
            verdict = critic.module(fake).mean()
            losses["adversarial"] = -self.task.recipe.adversarial_weight * verdict
        generator.descend(torch.stack(list(losses.values())).sum(), rate)
        if critic:
            critic.network.requires_grad_(True)
        return {name: loss.detach() for name, loss in (losses | others).items()}

    def state(self) -> tuple[State, dict[str, Any]]:
        """Tensors, and the loss scale of float16. Every process must call it."""
        tensors = {
            f"{role}/{key}": value
            for role, part in self.parts.items()
            for key, value in part.state().items()
        }
        if self._cache is not None:
            tensors["hub/cache"] = self._accelerator.gather(self._cache.contiguous())
        scaler = self._accelerator.scaler
        return tensors, scaler.state_dict() if scaler else {}

    def restore(self, tensors: State, scale: dict[str, Any]) -> None:
        accelerator, groups = self._accelerator, grouped(tensors)
        for role, part in self.parts.items():
            part.restore(groups[role])
        if "hub" in groups:
            caches = groups["hub"]["cache"].chunk(accelerator.num_processes)
            self._cache = caches[accelerator.process_index].to(accelerator.device)
        if accelerator.scaler and scale:
            accelerator.scaler.load_state_dict(scale)
