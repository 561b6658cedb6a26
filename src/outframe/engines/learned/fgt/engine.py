"""FGT as an engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.errors import InputError
from outframe.common.parallel import parallel_map
from outframe.engines.learned.base import NetworkEngine
from outframe.engines.learned.fgt import flows
from outframe.engines.learned.fgt.blending import integrate, with_enclosed
from outframe.engines.learned.fgt.propagation import Carried, Propagation
from outframe.engines.learned.fgt.synthesis import synthesise
from outframe.engines.learned.resizing import Painted, Resized
from outframe.networks import FGT, LAFC, RAFT, probes
from outframe.networks.regions import Box, bounds
from outframe.networks.runtime import Placed, Precision, best_device, load_placed, place

FlowPair = tuple[Floats, Floats]  # between two neighbours: forward, and back

# The round-trip error that rejects a step, and the margin round a hole in which flow is distrusted.
_MODES = {"removal": (5, 8), "watermark": (1, 9)}
_SMALLEST_SIDE = 16
_REMEMBERED = 5  # frames before a clip, when there is a limit to looking ahead


class FGTEngine(NetworkEngine):
    """Extrapolation needs no mode: RAFT is never shown a border that no frame has.

    Args:
        weights: A folder with the checkpoints of FGT and LAFC. If it has none of RAFT,
            torchvision's is fetched, unless LAFC was trained on dense inverse search.
        device: "cpu", "cuda", "cuda:1" or "mps". None picks the best.
        precision: "auto" takes half precision for each network that stays accurate in it.
        mode: "watermark" trusts the flow less than "removal" does.
        working_pixels: Larger frames are reduced to about this area.
        as_published: Keep the authors' truncation to bytes, and their loss of all propagation
            inside a closed ring of unreached pixels.
        subpixels: 32 rounds sample positions as the authors' OpenCV 4 did.
    """

    longest_clip = 30

    def __init__(
        self,
        weights: str | PathLike[str],
        device: str | None = None,
        *,
        precision: Precision = "auto",
        mode: Literal["removal", "watermark"] = "removal",
        working_pixels: int = 432 * 256,
        as_published: bool = False,
        subpixels: int | None = None,
    ) -> None:
        if mode not in _MODES:
            raise InputError(f"FGT has no mode {mode!r}. Choose {' or '.join(_MODES)}.")
        if Path(weights).is_file():
            raise InputError(
                f"{weights} is one file, but the fgt engine needs the checkpoints of both FGT and "
                "LAFC. Give the folder that holds them."
            )
        self.device = where = best_device(device)
        self.fgt = load_placed(FGT, weights, where, precision, probes.fgt)
        self.lafc = load_placed(LAFC, weights, where, precision, probes.lafc)
        self.raft: Placed[RAFT] | None = None
        if RAFT.search(Path(weights).expanduser()):
            self.raft = load_placed(RAFT, weights, where, precision, probes.raft)
        elif self.lafc.network.config.flow_source == "raft":
            self.raft = place(RAFT.download(), where, precision, probes.raft)
        threshold, self._margin = _MODES[mode]
        self._propagate = Propagation(threshold, subpixels)
        self._working_pixels, self._as_published = working_pixels, as_published

    def working_size(self, width: int, height: int) -> tuple[int, int]:
        scale = min(1, (self._working_pixels / (width * height)) ** 0.5)
        across, down = (
            max(_SMALLEST_SIDE, round(side * scale / 4) * 4) for side in (width, height)
        )
        return across, down

    def online(self, clip_length: int, max_age: float) -> "_OnlineFGT":
        return _OnlineFGT(self, max_age)

    def offline(
        self, shots: Sequence[Resized], wanted: range, max_age: float = np.inf
    ) -> Iterator[Painted]:
        pairs = self.complete_flows(shots, self.estimate_flows(shots))
        return self.paint(shots, pairs, wanted, max_age)

    def estimate_flows(self, shots: Sequence[Resized]) -> list[FlowPair]:
        pictures, box = [shot.picture for shot in shots], _ever_seen(shots)
        if self.raft is None:
            return list(flows.search(pictures, box))
        return list(flows.estimate(self.raft, pictures, box))

    def flow_holes(self, shots: Sequence[Resized]) -> list[Mask]:
        box = _ever_seen(shots)
        return [flows.distrusted(shot.hole, box, self._margin) for shot in shots]

    def complete_flows(self, shots: Sequence[Resized], pairs: Sequence[FlowPair]) -> list[FlowPair]:
        holes = self.flow_holes(shots)
        forward = flows.complete(self.lafc, [pair[0] for pair in pairs], holes[:-1])
        backward = flows.complete(self.lafc, [pair[1] for pair in pairs], holes[1:])
        return list(zip(forward, backward, strict=True))

    def paint(
        self,
        shots: Sequence[Resized],
        pairs: Sequence[FlowPair],
        wanted: range,
        max_age: float = np.inf,
    ) -> Iterator[Painted]:
        """Propagate along completed flows, and synthesise what that does not reach."""
        forward, backward = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        pictures, holes = [shot.picture for shot in shots], [shot.hole for shot in shots]
        interval = float(np.diff([float(shot.time) for shot in shots]).max(initial=1e-9))
        carried = self._propagate(pictures, holes, forward, backward, max_age / interval)
        blends = parallel_map(lambda pair: self.blend(*pair), zip(shots, carried, strict=True))
        recalled, remaining = zip(*blends, strict=True)
        guides = forward + (forward[-1:] or [np.zeros_like(pictures[0][..., :2])])
        blended = [np.asarray(painted.picture) for painted in recalled]
        filled = synthesise(
            self.fgt, blended, remaining, guides, wanted, truncate=self._as_published
        )
        for index, picture in zip(wanted, filled, strict=True):
            yield recalled[index]._replace(picture=picture)

    def blend(self, shot: Resized, carried: Carried) -> tuple[Painted, Mask]:
        """What propagation gives one frame, and the hole that remains."""
        spared = np.zeros_like(shot.hole) if self._as_published else ~shot.hole
        unreached = with_enclosed(carried.unreached, spared)
        tolerance = 1e-4 if self._as_published else 0.02
        picture, remaining = integrate(
            shot.picture, shot.hole, carried.gradients, unreached, tolerance
        )
        # A pixel with no source of its own follows from the gradient of a neighbour that has one.
        beside = cv2.dilate(carried.age, np.ones((2, 2)))
        age = np.where(carried.age > 0, carried.age, beside) * (shot.hole & ~remaining)
        return Painted(picture, age, 0.9 / (1 + carried.error)), remaining


@dataclass(eq=False)
class _OnlineFGT:
    engine: FGTEngine
    max_age: float
    past: list[Resized] = field(default_factory=list)
    pairs: list[FlowPair] = field(default_factory=list)  # between those, as RAFT gave them

    def advance(self, clip: Sequence[Resized]) -> Iterator[Painted]:
        past = [shot for shot in self.past if clip[0].time - shot.time <= self.max_age]
        pairs = self.pairs[len(self.past) - len(past) :]
        pairs += self.engine.estimate_flows([*past[-1:], *clip])
        shots = [*past, *clip]
        self.past, self.pairs = shots[-_REMEMBERED:], pairs[1 - _REMEMBERED :]
        completed = self.engine.complete_flows(shots, pairs)
        return self.engine.paint(shots, completed, range(len(past), len(shots)))


def _ever_seen(shots: Sequence[Resized]) -> Box:
    seen = ~np.all([shot.hole for shot in shots], axis=0)
    return bounds(seen if seen.any() else ~seen)
