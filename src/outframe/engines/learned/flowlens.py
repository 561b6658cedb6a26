"""FlowLens as an engine: live, in the paper's online protocol, and in its offline one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, pairwise
from os import PathLike

import numpy as np
import torch
from torch import Tensor

from outframe.common.errors import InputError
from outframe.engines.learned.base import NetworkEngine
from outframe.engines.learned.protocols import flowlens_windows, online_references
from outframe.engines.learned.resizing import WHITE, Painted, Resized
from outframe.networks import FlowLens, probes
from outframe.networks.graphs import Function, Replayed, Tensors
from outframe.networks.layers import each_frame
from outframe.networks.regions import Box, boxes_over
from outframe.networks.runtime import Placed, Precision, best_device, load_placed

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
        graphs: Replay the network on fixed buffers, which on CUDA is several times as fast.
            None does so on CUDA alone.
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
        graphs: bool | None = None,
    ) -> None:
        if stride < 1:
            raise InputError(f"The stride is {stride}. Give 1 or more frames.")
        self.device = best_device(device)
        self.placed = load_placed(FlowLens, weights, self.device, precision, probes.flowlens)
        self.stride, self.seed = stride, seed
        self._flips = _FLIPS if flips else _FLIPS[:1]
        replays = self.device.type == "cuda" if graphs is None else graphs
        self._skips_seen = self.device.type == "cpu" and not replays

        def stage(function: Function) -> Function:
            bound = partial(function, self.placed)
            return Replayed(bound, self.device) if replays else bound

        self._encode, self._match = stage(_encoded), stage(_matched)
        self._complete = stage(_completed)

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
        results: defaultdict[int, list[Tensor]] = defaultdict(list)
        cache: Sequence[Tensor] = ()
        for index in wanted:
            while any(index in window.local for window in windows):
                local, references = windows.pop(0)
                frames = {i: frames.get(i) or self.frame(shots[i], i) for i in local + references}
                pictures, cache = self.run(
                    [frames[i] for i in local], [frames[i] for i in references], cache
                )
                for number, picture in zip(local, pictures, strict=True):
                    results[number].append(picture.clone())
            yield Painted(torch.stack(results.pop(index, [shots[index].pixels])).mean(0))

    def frame(self, shot: Resized, number: int) -> _DeviceFrame:
        pixels = (shot.pixels * (2 / WHITE) - 1).masked_fill_(shot.unseen, 0)
        flips = self._flips if self._skips_seen else ()
        boxes = {flip: boxes_over(np.flip(shot.hole, flip)) for flip in flips}
        return _DeviceFrame(number, shot.time, pixels.permute(2, 0, 1), boxes)

    def run(
        self, local: list[_DeviceFrame], references: list[_DeviceFrame], cache: Sequence[Tensor]
    ) -> tuple[Tensor, Sequence[Tensor]]:
        """The local frames' pictures, and the hub's cache: one tensor, or none at the start.

        All flips pass one cache on, as in the published scores.
        """
        pictures = []
        for flip in self._flips:
            inputs = self._features(local + references, flip), self._flows(local, flip), *cache
            if self._skips_seen:
                boxes = [frame.boxes[flip] for frame in local]
                decoded, *cache = _completed(self.placed, *inputs, boxes=boxes)
            else:
                decoded, *cache = self._complete(*inputs)
            pictures.append(_flipped(decoded, flip))
        mean = torch.stack(pictures).mean(0) if pictures[1:] else pictures[0]
        return ((mean + 1) * (WHITE / 2)).permute(0, 2, 3, 1), cache

    def _features(self, frames: list[_DeviceFrame], flip: Flip) -> Tensor:
        if new := list(dict.fromkeys(frame for frame in frames if flip not in frame.features)):
            (features,) = self._encode(_flipped(torch.stack([it.pixels for it in new]), flip))
            for frame, maps in zip(new, features, strict=True):
                frame.features[flip] = maps.clone()  # or one frame would keep all alive
        return torch.stack([frame.features[flip] for frame in frames])

    def _flows(self, local: list[_DeviceFrame], flip: Flip) -> Tensor:
        if len(local) == 1:
            return local[0].pixels.new_empty(0, 2, 2, *local[0].features[flip].shape[:2])
        if new := [(a, b) for a, b in pairwise(local) if (flip, b.number) not in a.flows]:
            pixels = torch.stack([frame.pixels for pair in new for frame in pair])
            (flows,) = self._match(_flipped(pixels, flip).view(-1, 2, *pixels.shape[1:]))
            for (a, b), both in zip(new, flows, strict=True):
                a.flows[flip, b.number] = both
        return torch.stack([a.flows[flip, b.number] for a, b in pairwise(local)])


@dataclass(eq=False)
class _OnlineFlowLens:
    engine: FlowLensEngine
    clip_length: int
    max_age: float
    rng: np.random.Generator
    numbers: Iterator[int] = field(default_factory=count)
    past: list[_DeviceFrame] = field(default_factory=list)
    cache: Sequence[Tensor] = ()

    def advance(self, clip: Sequence[Resized]) -> list[Painted]:
        new = [self.engine.frame(shot, next(self.numbers)) for shot in clip]
        local = new + new[-1:] * (self.clip_length - len(new))
        past = [frame for frame in self.past if clip[0].time - frame.time <= self.max_age]
        references = online_references(past, local, self.rng)
        pictures, self.cache = self.engine.run(local, references, self.cache)
        self.past = (past + new)[-_MOST_REMEMBERED:]
        last = len(new) - 1
        return [*map(Painted, pictures[:last]), Painted(pictures[last:].mean(0))]


def _flipped(pictures: Tensor, flip: Flip) -> Tensor:
    return pictures.flip(flip) if flip else pictures


def _encoded(placed: Placed[FlowLens], pixels: Tensor) -> Tensors:
    """(T, h, w, C) features of (T, 3, H, W) frames."""
    with placed.running() as network:
        return (each_frame(network.encoder, pixels[None])[0].permute(0, 2, 3, 1),)


def _matched(placed: Placed[FlowLens], pairs: Tensor) -> Tensors:
    """(N, 2, 2, h, w) flows, forward and back, of (N, 2, 3, H, W) pairs of frames."""
    with placed.running() as network:
        return (torch.cat(network.estimate_flows(pairs), 1),)


def _completed(
    placed: Placed[FlowLens],
    features: Tensor,
    flows: Tensor,
    cache: Tensor | None = None,
    *,
    boxes: list[list[Box]] | None = None,
) -> Tensors:
    """The local frames in -1..1, and then the new cache if there is a hub.

    With `boxes` for each local frame, only what lies in them is decoded.
    """
    with placed.running() as network:
        maps, both = features.permute(0, 3, 1, 2)[None], (flows[None, :, 0], flows[None, :, 1])
        completed, cache = network.complete(maps, both, cache, slice(len(flows) + 1))
        if boxes is None:
            frames = network.decoder(completed[0])
        else:
            frames = torch.cat(list(map(network.decoder, completed[0, :, None], boxes)))
    return (frames,) if cache is None else (frames, cache)
