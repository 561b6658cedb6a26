"""What the training loop needs to know about a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from outframe.common.arrays import Array, Floats
from outframe.fill.pyramid import push_pull
from outframe.networks.checkpoints import Network
from outframe.training.losses import masked_l1
from outframe.training.recipes import Recipe
from outframe.training.sampling import Epochs, Place, SampleReader, Walk
from outframe.training.teachers import Teacher

Sample = dict[str, Array]  # of (T, H, W, C) arrays, or (T, H, W) for one channel
Batch = dict[str, Tensor]  # of (B, T, C, H, W) floats; always "truth" and "masks"

_CERTAIN = 1e4  # the weight of a seen pixel in the smooth fill


class Prediction(NamedTuple):
    prediction: Tensor  # like the batch's truth
    losses: dict[str, Tensor]  # weighted
    cache: Tensor | None = None


@dataclass(frozen=True)
class Task(ABC):
    """Its methods for validation are those of a network that fills frames."""

    recipe: Recipe
    source: SampleReader
    teacher: Teacher

    order: ClassVar[type[Walk | Epochs]] = Epochs
    discriminator_padding: ClassVar[int] = 2
    measure: ClassVar[str] = "PSNR in the hole"
    baseline_name: ClassVar[str] = "smooth fill"

    @abstractmethod
    def sample(self, place: Place) -> Sample:
        """The same for the same place. It is called from several threads."""

    @abstractmethod
    def run(self, network: nn.Module, batch: Batch, cache: Tensor | None) -> Prediction:
        """Apply the network, and work out every loss but the adversarial one."""

    def trainable(self, network: Network) -> nn.Module:
        """What `run` is to be given."""
        return network

    def batch(self, places: Sequence[Place]) -> Batch:
        samples = [self.sample(place) for place in places]
        return {key: as_maps(np.stack([each[key] for each in samples])) for key in samples[0]}

    def reconstruction(self, prediction: Tensor, batch: Batch) -> dict[str, Tensor]:
        truth, masks = batch["truth"], batch["masks"]
        return {
            "hole": masked_l1(prediction, truth, masks),
            "valid": self.recipe.valid_weight * masked_l1(prediction, truth, 1 - masks),
        }

    def baseline(self, batch: Batch) -> Tensor:
        """What is predicted with no network."""
        return smooth_fill(batch["truth"], batch["masks"])

    def score(self, prediction: Tensor, truth: Tensor, masks: Tensor) -> float:
        """Of one (T, C, H, W) clip, inside its holes."""
        error = masked_l1((prediction - truth).square(), torch.zeros(()), masks)
        return float(10 * torch.log10(4 / error.clamp(min=1e-10)))

    def pictures(self, maps: Tensor) -> Tensor:
        """(N, 3, H, W) in 0..1, of (N, C, H, W) predictions."""
        return (maps + 1) / 2


def smooth_fill(frames: Tensor, masks: Tensor) -> Tensor:
    """(B, T, 3, H, W) frames whose holes are interpolated from the rest."""
    weights = (1 - masks) * _CERTAIN
    evidence = torch.cat([frames * weights, weights], 2).permute(0, 1, 3, 4, 2)
    filled = [[push_pull(frame) for frame in clip] for clip in evidence.contiguous().numpy()]
    return as_maps(np.array(filled)[..., :3])


def as_maps(arrays: Array) -> Tensor:
    """From (B, T, H, W[, C]) to (B, T, C, H, W) floats."""
    maps = torch.from_numpy(arrays).float()
    return maps[:, :, None] if maps.ndim == 4 else maps.permute(0, 1, 4, 2, 3)


def signed(frames: Array) -> Floats:
    """From bytes to -1..1."""
    return frames / np.float32(127.5) - 1
