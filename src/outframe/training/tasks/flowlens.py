"""FlowLens learns from serialised clips, carrying its hub's cache from each to the next."""

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from outframe.common.arrays import Array
from outframe.networks.flowlens.config import FLOW_SHRINKAGE
from outframe.networks.stem import SCALE
from outframe.training.sampling import Place, Walk
from outframe.training.tasks.base import Batch, Prediction, Sample, Task, signed


class FlowLensTask(Task):
    order = Walk
    discriminator_padding = 1

    def sample(self, place: Place) -> Sample:
        rng, window = place.rng(), self.recipe.window
        local = [min(place.start + offset, len(place.reel) - 1) for offset in range(window)]
        indices = local + self._references(place, local, rng)
        frames = _mirrored(self.source.frames(place, indices), rng)
        masks = _mirrored(self.source.masks(place, indices, range(len(indices)), rng), rng)
        sample = {"truth": signed(frames), "masks": masks}
        if window > 1 and self.recipe.flow_weight and self.recipe.model["flow_network"] != "none":
            earlier, later = frames[: window - 1], frames[1:window]
            sample["flow_next"] = self._taught(earlier, later)
            sample["flow_prev"] = self._taught(later, earlier)
        return sample

    def run(self, network: nn.Module, batch: Batch, cache: Tensor | None) -> Prediction:
        out = network(batch["truth"] * (1 - batch["masks"]), self.recipe.window, cache)
        losses = self.reconstruction(out.frames, batch)
        if "flow_next" in batch:
            error = F.l1_loss(out.flow_next, batch["flow_next"])
            error = error + F.l1_loss(out.flow_prev, batch["flow_prev"])
            losses["flow"] = self.recipe.flow_weight * error
        return Prediction(out.frames, losses, out.cache)

    def _references(self, place: Place, local: list[int], rng: Generator) -> list[int]:
        count, pool = self.recipe.references, list(range(place.start))
        if self.recipe.references_from == "anywhere":
            pool += range(local[-1] + 1, len(place.reel))
        pool += local if len(pool) < count else []
        return sorted(rng.choice(pool, count, replace=len(pool) < count).tolist())

    def _taught(self, firsts: Array, seconds: Array) -> Array:
        """The teacher's flows, in the cells and the unit of the network's."""
        unit = SCALE * (FLOW_SHRINKAGE if self.recipe.model["shrunk_flow"] else 1)
        size = self.recipe.size[0] // SCALE, self.recipe.size[1] // SCALE
        flows = self.teacher.flows(firsts, seconds) / unit
        return np.stack([cv2.resize(flow, size, interpolation=cv2.INTER_AREA) for flow in flows])


def _mirrored(pictures: Array, rng: Generator) -> Array:
    return pictures[:, :, ::-1].copy() if rng.random() < 0.5 else pictures
