"""LAFC learns to complete the middle one of three flows."""

from collections.abc import Sequence

import numpy as np
import torch
from skimage.color import rgb2gray
from skimage.feature import canny
from torch import Tensor, nn
from torchvision.utils import flow_to_image

from outframe.common.arrays import Array, Floats, Mask
from outframe.engines.learned.fgt.flows import laplace_fill
from outframe.networks import LAFC
from outframe.networks.checkpoints import Network
from outframe.training import losses
from outframe.training.sampling import Place
from outframe.training.tasks.base import Batch, Prediction, Sample, Task

_OFFSETS = (-3, 0, 3)


class _WithEdges(nn.Module):
    """One call for both, as several processes share only the gradients of what a call used."""

    def __init__(self, lafc: LAFC) -> None:
        super().__init__()
        self.lafc = lafc

    def forward(self, flows: Tensor, masks: Tensor) -> tuple[Tensor, Tensor | None]:
        flow = self.lafc(flows, masks)
        return flow, self.lafc.edges(flow) if self.lafc.edges else None


class LAFCTask(Task):
    measure = "end-point error in the hole"
    baseline_name = "Laplace fill"

    def sample(self, place: Place) -> Sample:
        rng = place.rng()
        middle, backward = int(rng.integers(len(place.reel) - 1)), rng.random() < 0.5
        earlier = flows_round(middle, len(place.reel), single=self.recipe.model["single"])
        later = [index + 1 for index in earlier]
        begin, end = (later, earlier) if backward else (earlier, later)
        starts, ends = self.source.frames(place, begin), self.source.frames(place, end)
        flows = self.teacher.flows(starts, ends)
        masks = self.source.masks(place, begin, range(len(begin)), rng)
        centre = slice(len(flows) // 2, len(flows) // 2 + 1)
        return {
            "flows": laplace_filled(flows, masks),
            "flow_masks": masks,
            "truth": flows[centre],
            "masks": masks[centre],
            "frames": np.concatenate([starts[centre], ends[centre]]) / np.float32(255),
            "edges": flow_edges(flows[centre][0])[None],
        }

    def trainable(self, network: Network) -> nn.Module:
        assert isinstance(network, LAFC)
        return _WithEdges(network)

    def run(self, network: nn.Module, batch: Batch, cache: Tensor | None) -> Prediction:
        recipe = self.recipe
        flow, edges = network(*lafc_inputs(batch["flows"], batch["flow_masks"]))
        truth, masks = batch["truth"][:, 0], batch["masks"][:, 0]
        completed = losses.composite(flow, truth, masks)
        first, second = losses.smoothness(completed, masks)
        warp = losses.warp_loss(completed, truth, masks, *batch["frames"].unbind(1))
        terms = self.reconstruction(flow[:, None], batch)
        terms["smoothness"] = recipe.smoothness_weight * (first + second)
        terms["warp"] = recipe.warp_weight * warp
        if edges is not None:
            terms["edge"] = recipe.edge_weight * losses.edge_loss(
                edges, batch["edges"][:, 0], masks
            )
        return Prediction(flow[:, None], terms)

    def baseline(self, batch: Batch) -> Tensor:
        return batch["flows"][:, batch["flows"].shape[1] // 2, None]

    def score(self, prediction: Tensor, truth: Tensor, masks: Tensor) -> float:
        distance = torch.linalg.vector_norm(prediction - truth, dim=1, keepdim=True)
        return float((distance * masks).sum() / masks.sum())

    def pictures(self, maps: Tensor) -> Tensor:
        colours: Tensor = flow_to_image(maps)
        return colours / 255


def flows_round(index: int, frame_count: int, *, single: bool) -> list[int]:
    """The flows that LAFC takes to complete this one."""
    offsets = (0,) if single else _OFFSETS
    return [min(max(index + offset, 0), frame_count - 2) for offset in offsets]


def laplace_filled(flows: Sequence[Floats] | Array, masks: Array) -> Array:
    return np.stack(list(map(laplace_fill, flows, masks)))


def lafc_inputs(flows: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """From (B, T, C, H, W) to LAFC's order of axes. LAFC-single has none for time."""
    return flows.transpose(1, 2).squeeze(2), masks.transpose(1, 2).squeeze(2)


def flow_edges(flow: Floats) -> Mask:
    """Canny's edges, with the published sigma and thresholds, in an (H, W, 2) flow's colours."""
    colours = flow_to_image(torch.from_numpy(flow).permute(2, 0, 1)).permute(1, 2, 0).numpy()
    edges: Mask = canny(rgb2gray(colours), 1, 0.1, 0.2)  # type: ignore[no-untyped-call]
    return edges
