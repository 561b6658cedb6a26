"""Scoring a network on videos that it is not trained on."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor, nn

from outframe.common.parallel import parallel_map
from outframe.training.losses import composite
from outframe.training.sampling import Place
from outframe.training.tasks.base import Task

_ROWS = 4


class Validation(NamedTuple):
    """Means over the clips that have a hole, or NaN.

    Attributes:
        picture: (3, H, W) in 0..1. A row shows the input, the baseline, the network and the truth.
    """

    network: float
    baseline: float
    picture: Tensor


@torch.no_grad()
def validate(task: Task, network: nn.Module, places: Sequence[Place]) -> Validation:
    device, cache = next(network.parameters()).device, None
    scores, rows = [], []
    batches = parallel_map(task.batch, ([place] for place in places))
    for index, (place, batch) in enumerate(zip(places, batches, strict=True)):
        moved = {key: maps.to(device) for key, maps in batch.items()}
        prediction, _, cache = task.run(network, moved, cache if place.start else None)
        # Reference frames are only there to be read.
        truth, masks, *fills = (
            maps[0, : task.recipe.window].cpu()
            for maps in (batch["truth"], batch["masks"], prediction, task.baseline(batch))
        )
        if masks.any():
            scores.append([task.score(fill, truth, masks) for fill in fills])
        if index % -(-len(places) // _ROWS) == 0:
            shown = [composite(fill, truth, masks) for fill in (0 * truth, *fills[::-1], truth)]
            rows.append(torch.cat(list(task.pictures(torch.stack(shown)[:, -1])), 2))
    means = [fmean(column) for column in zip(*scores, strict=True)] or [torch.nan] * 2
    return Validation(means[0], means[1], torch.cat(rows, 1))
