"""FGT learns from unordered frames, guided by the flows that a frozen LAFC completes."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from outframe.networks import LAFC
from outframe.networks.fgt.model import normalise_flows
from outframe.networks.runtime import Placed
from outframe.training.sampling import Place
from outframe.training.tasks.base import Batch, Prediction, Sample, Task, signed
from outframe.training.tasks.lafc import flows_round, lafc_inputs, laplace_filled


@dataclass(frozen=True)
class FGTTask(Task):
    lafc: Placed[LAFC]

    def sample(self, place: Place) -> Sample:
        rng, count, window = place.rng(), len(place.reel), self.recipe.window
        indices = rng.choice(count, window, replace=count < window).tolist()
        single = self.lafc.network.config.single
        guides = [each for index in indices for each in flows_round(index, count, single=single)]
        frames = self.source.frames(place, [*indices, *guides, *(index + 1 for index in guides)])
        masks = self.source.masks(place, indices + guides, indices + guides, rng)
        flows = self.teacher.flows(*np.split(frames[window:], 2))
        return {
            "truth": signed(frames[:window]),
            "masks": masks[:window],
            "flows": laplace_filled(flows, masks[window:]),
            "flow_masks": masks[window:],
        }

    def run(self, network: nn.Module, batch: Batch, cache: Tensor | None) -> Prediction:
        truth, masks = batch["truth"], batch["masks"]
        for_each_frame = (
            maps.reshape(truth.shape[0] * truth.shape[1], -1, *maps.shape[2:])
            for maps in (batch["flows"], batch["flow_masks"])
        )
        with self.lafc.running() as lafc:  # as published, its flow is used outside the hole too
            flows = lafc(*lafc_inputs(*for_each_frame)).unflatten(0, truth.shape[:2])
        frames = network(truth * (1 - masks), normalise_flows(flows), masks)
        return Prediction(frames, self.reconstruction(frames, batch))
