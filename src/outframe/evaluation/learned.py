"""LPIPS and VFID: the metrics that need published weights, and the `metrics` extra."""

import math
import pickle
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import cv2
import lpips
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torchvision.models import AlexNet_Weights

from outframe.common.arrays import Array, Image
from outframe.common.errors import InputError
from outframe.evaluation.frechet import frechet_distance
from outframe.evaluation.i3d import build_i3d
from outframe.evaluation.scoring import Case, Moment, Scores, Tallies
from outframe.networks.runtime import best_device

# I3D takes a clip whole. The papers' videos are within both limits; others are shrunk and cut.
_VFID_PIXELS, _VFID_FRAMES = 128_000, 200
_SMALLEST_SIDE = 64
_VGG = "hf://timm/vgg16.tv_in1k/model.safetensors"  # torchvision's VGG-16, as timm publishes it
_ONLY_VGG = "features.28.weight"


class Lpips:
    """LPIPS 0.1, on the network whose ImageNet weights are given.

    `weights` is "vgg", "torchvision" for AlexNet, or a file or hf:// address of either network.
    """

    def __init__(self, weights: str | Path, device: str | None = None) -> None:
        self._device = best_device(device)
        with _loading(weights, "torchvision's AlexNet or VGG-16") as stored:
            self.backbone, net = ("VGG-16", "vgg") if _ONLY_VGG in stored else ("AlexNet", "alex")
            with warnings.catch_warnings(action="ignore"):  # it asks torchvision in an old way
                self._network = lpips.LPIPS(net=net, pnet_rand=True, verbose=False)
            # Its slices keep the numbers that the layers have in the network's `features`.
            trunk = self._network.net
            names = {name: f"features.{name.partition('.')[2]}" for name in trunk.state_dict()}
            trunk.load_state_dict({ours: stored[theirs] for ours, theirs in names.items()})
        self._network.to(self._device)

    @torch.inference_mode()
    def __call__(self, truth: Image, result: Image) -> float:
        pair = _tensor([_sized(truth, math.inf), _sized(result, math.inf)], self._device)
        return float(self._network(pair[:1], pair[1:], normalize=True))

    def watch(self, case: Case, moments: Iterable[Moment]) -> Iterator[Moment]:
        for moment in moments:
            for attempt in moment.attempts.values():
                attempt.scores["lpips"] = self(moment.truth, attempt.image)
            yield moment

    def summary(self, tallies: Tallies) -> Scores:
        return {}


class Vfid:
    """The Fréchet distance of I3D features. `weights` is a file or an hf:// address."""

    def __init__(self, weights: str | Path, device: str | None = None) -> None:
        self._device, self._network = best_device(device), build_i3d()
        with _loading(weights, "i3d_rgb_imagenet.pt") as stored:
            self._network.load_state_dict({key: stored[key] for key in self._network.state_dict()})
        self._network.to(self._device)

    @torch.inference_mode()
    def features(self, frames: list[Image]) -> Array:
        return np.asarray(
            self._network(_tensor(frames, self._device).transpose(0, 1)[None])[0].cpu()
        )

    def watch(self, case: Case, moments: Iterable[Moment]) -> Iterator[Moment]:
        held: list[list[Image]] = []
        for moment, following in pairwise(chain(moments, [None])):
            assert moment
            images = [moment.truth, *(attempt.image for attempt in moment.attempts.values())]
            held.append([_sized(image, _VFID_PIXELS) for image in images])
            if following is None or len(held) == _VFID_FRAMES:
                true, *made = (self.features(list(clip)) for clip in zip(*held, strict=True))
                for attempt, features in zip(moment.attempts.values(), made, strict=True):
                    attempt.tallies["i3d"] = [(true, features)]
                held = []
            yield moment

    def summary(self, tallies: Tallies) -> Scores:
        pairs = np.array(tallies["i3d"])
        return {"vfid": frechet_distance(pairs[:, 0], pairs[:, 1])} if len(pairs) > 1 else {}


def _sized(image: Image, most_pixels: float) -> Image:
    height, width = image.shape[:2]
    scale = min(math.sqrt(most_pixels / (height * width)), 1)
    size = [max(round(side * scale), _SMALLEST_SIDE) for side in (width, height)]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _tensor(images: list[Image], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2) / 255


@contextmanager
def _loading(source: str | Path, what: str) -> Iterator[Mapping[str, Any]]:
    """The stored tensors. If they cannot be read, or do not fit, the error asks for `what`."""
    try:
        yield _read(_VGG if source == "vgg" else str(source))
    except OSError as error:
        raise InputError(
            f"Cannot read {source}: {error.strerror or error}. Give {what}."
        ) from error
    except (
        EOFError,
        LookupError,
        RuntimeError,
        SafetensorError,
        TypeError,
        ValueError,
        pickle.UnpicklingError,
    ) as error:
        raise InputError(f"{source} does not hold the weights. Give {what}.") from error


def _read(source: str) -> Mapping[str, Any]:
    if source == "torchvision":
        return dict(
            AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True)
        )
    if source.startswith("hf://"):
        owner, repository, file = source.removeprefix("hf://").split("/", 2)
        source = hf_hub_download(f"{owner}/{repository}", file)
    if source.endswith(".safetensors"):
        return load_file(source)
    return dict(torch.load(source, map_location="cpu", weights_only=True))
