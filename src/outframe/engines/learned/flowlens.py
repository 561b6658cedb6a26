"""FlowLens as an engine: live, in the paper's online protocol, and in its offline one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from os import PathLike
from typing import Any

import numpy as np
import torch
from torch import Tensor

from outframe.common.arrays import Floats
from outframe.common.errors import InputError
from outframe.engines.learned.base import NetworkEngine
from outframe.engines.learned.protocols import flowlens_windows, online_references
from outframe.engines.learned.resizing import WHITE, Painted, Resized
from outframe.networks import FlowLens, probes
from outframe.networks.layers import each_frame
from outframe.networks.regions import Box, boxes_over
from outframe.networks.runtime import Precision, best_device, load_placed

Flip = tuple[int, ...]  # the axes that are mirrored
_FLIPS: tuple[Flip, ...] = ((), (-1,), (-2,))
_MOST_REMEMBERED = 100  # frames, the length of the paper's videos


@dataclass(eq=False)
class _DeviceFrame:
    """A frame on the device, with what has been worked out about it under each flip."""

    number: int
    time: float
    pixels: Tensor
    boxes: dict[Flip, list[Box]]  # that cover its hole
    features: dict[Flip, Tensor] = field(default_factory=dict)
    flows: dict[tuple[Flip, int], Tensor] = field(default_factory=dict)  # by the other's number


class FlowLensEngine(NetworkEngine):
    """One network, which any number of streams can share.

    Args:
        weights: A checkpoint of FlowLens or FlowLens-s, or a folder that holds one.
        device: "cpu", "cuda", "cuda:1" or "mps". None picks the best.
        precision: "auto" takes half precision if the checkpoint stays within 45 dB in it.
        flips: Average three mirrored runs, as the paper's "+" does.
        stride: Offline, the frames between windows: 5, or the clip length it was trained with.
        seed: For drawing the reference frames.
        compiled: Use `torch.compile`, and CUDA graphs with it. The first clips are then slow.
    """

    longest_clip = 11

    def __init__(
        self,
        weights: str | PathLike[str],
        device: str | None = None,
        *,
        precision: Precision = "auto",
        flips: bool = False,
        stride: int = 5,
        seed: int = 0,
        compiled: bool = False,
    ) -> None:
        if stride < 1:
            raise InputError(f"The stride is {stride}. Give 1 or more frames.")
        self.placed = load_placed(
            FlowLens, weights, best_device(device), precision, probes.flowlens
        )
        self.stride, self.seed = stride, seed
        self._flips = _FLIPS if flips else _FLIPS[:1]
        self._skips_seen = self.placed.device.type == "cpu" and not compiled
        network = self.placed.network
        self._encode = _stage(network.encoder, compiled)
        self._flow = _stage(network.estimate_flows, compiled)
        self._complete = _stage(network.complete, compiled)
        self._decode = _stage(network.decoder, compiled)

    def working_size(self, width: int, height: int) -> tuple[int, int]:
        return self.placed.network.config.width, self.placed.network.config.height

    def online(self, clip_length: int, max_age: float) -> "_OnlineFlowLens":
        return _OnlineFlowLens(self, clip_length, max_age, np.random.default_rng(self.seed))

    def offline(
        self, shots: Sequence[Resized], wanted: range, max_age: float = np.inf
    ) -> Iterator[Painted]:
        windows = [
            window
            for window in flowlens_windows(len(shots), self.stride)
            if any(index in wanted and shots[index].hole.any() for index in window.local)
        ]
        frames: dict[int, _DeviceFrame] = {}
        results: defaultdict[int, list[Floats]] = defaultdict(list)
        cache = None
        for index in wanted:
            while any(index in window.local for window in windows):
                local, references = windows.pop(0)
                frames = {i: frames.get(i) or self.frame(shots[i], i) for i in local + references}
                pictures, cache = self.run(
                    [frames[i] for i in local], [frames[i] for i in references], cache
                )
                for number, picture in zip(local, pictures, strict=True):
                    results[number].append(picture.copy())
            yield Painted(np.mean(results.pop(index, [shots[index].picture]), 0))

    def frame(self, shot: Resized, number: int) -> _DeviceFrame:
        pixels = np.where(shot.hole[..., None], 0, shot.picture * (2 / WHITE) - 1)
        flips = self._flips if self._skips_seen else ()
        boxes = {flip: boxes_over(np.flip(shot.hole, flip)) for flip in flips}
        return _DeviceFrame(number, shot.time, self.placed.tensor(pixels).permute(2, 0, 1), boxes)

    def run(
        self, local: list[_DeviceFrame], references: list[_DeviceFrame], cache: Tensor | None
    ) -> tuple[Floats, Tensor | None]:
        """The local frames' pictures. All flips pass one cache on, as in the published scores."""
        pictures = []
        with self.placed.running():
            for flip in self._flips:
                features, flows = self._features(local + references, flip), self._flows(local, flip)
                completed, cache = self._complete(features, flows, cache, slice(len(local)))
                if self._skips_seen:
                    pairs = zip(completed[0], local, strict=True)
                    decoded = torch.cat([self._decode(x[None], f.boxes[flip]) for x, f in pairs])
                else:
                    decoded = self._decode(completed[0])
                pictures.append(decoded.flip(flip))
        mean = (torch.stack(pictures).mean(0) + 1) * (WHITE / 2)
        return mean.permute(0, 2, 3, 1).cpu().numpy(), cache

    def _features(self, frames: list[_DeviceFrame], flip: Flip) -> Tensor:
        if new := list(dict.fromkeys(frame for frame in frames if flip not in frame.features)):
            pixels = torch.stack([frame.pixels for frame in new]).flip(flip)
            for frame, maps in zip(new, each_frame(self._encode, pixels[None])[0], strict=True):
                frame.features[flip] = maps.permute(1, 2, 0).clone()
        return torch.stack([frame.features[flip] for frame in frames]).permute(0, 3, 1, 2)[None]

    def _flows(self, local: list[_DeviceFrame], flip: Flip) -> tuple[Tensor, Tensor]:
        if len(local) == 1:
            return self.placed.network.estimate_flows(local[0].pixels[None, None])
        if new := [(a, b) for a, b in pairwise(local) if (flip, b.number) not in a.flows]:
            pixels = torch.stack([torch.stack([a.pixels, b.pixels]) for a, b in new]).flip(flip)
            for (a, b), both in zip(new, torch.cat(self._flow(pixels), 1), strict=True):
                a.flows[flip, b.number] = both
        flows = torch.stack([a.flows[flip, b.number] for a, b in pairwise(local)])[None]
        return flows[:, :, 0], flows[:, :, 1]


@dataclass(eq=False)
class _OnlineFlowLens:
    engine: FlowLensEngine
    clip_length: int
    max_age: float
    rng: np.random.Generator
    numbers: Iterator[int] = field(default_factory=count)
    past: list[_DeviceFrame] = field(default_factory=list)
    cache: Tensor | None = None

    def advance(self, clip: Sequence[Resized]) -> list[Painted]:
        new = [self.engine.frame(shot, next(self.numbers)) for shot in clip]
        local = new + new[-1:] * (self.clip_length - len(new))
        past = [frame for frame in self.past if clip[0].time - frame.time <= self.max_age]
        references = online_references(past, local, self.rng)
        pictures, self.cache = self.engine.run(local, references, self.cache)
        self.past = (past + new)[-_MOST_REMEMBERED:]
        last = len(new) - 1
        return [*map(Painted, pictures[:last]), Painted(pictures[last:].mean(0))]


def _stage(function: Callable[..., Any], compiled: bool) -> Callable[..., Any]:
    if not compiled:
        return function
    fast = torch.compile(function, mode="reduce-overhead", dynamic=False)

    def run(*args: Any) -> Any:
        # A CUDA graph overwrites its results when it next runs, and ours are kept.
        result = fast(*args)
        return result.clone() if isinstance(result, Tensor) else tuple(x.clone() for x in result)

    return run
