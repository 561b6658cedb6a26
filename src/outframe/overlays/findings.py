"""What was found, and how it is kept on disk: a file for each layer, and a list."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.boxes import Box
from outframe.engines.unblending import Layer

_LIST = "findings.json"
_PLANES = "alpha", "paint", "error"

Kind = Literal["subtitle", "logo"]


@dataclass(frozen=True, eq=False)
class Finding:
    """One caption, or one logo in one place.

    Attributes:
        name: "S1", "S2" and so on for subtitles, and "L1" for logos, in the order of their coming.
        box: In the clip's samples.
        frames: From the first that shows it to the last.
        translucent: Whether the picture under it is restored.
        opacities: For each of `frames`, from 0 to 1.
        file: Where its matte is kept.
    """

    name: str
    kind: Kind
    box: Box
    frames: range
    translucent: bool
    opacities: Floats = field(repr=False)
    file: Path = field(repr=False)

    def opacity(self, number: int) -> float:
        return float(self.opacities[number - self.frames.start]) if number in self.frames else 0

    def shows(self, number: int) -> bool:
        return self.opacity(number) > 0

    def matte(self, number: int) -> Mask:
        """The pixels of `box` that its removal changes in a frame."""
        if not self.shows(number):
            return np.zeros(self.box.shape, bool)
        return np.asarray(load_layer(self.file).error > 0)

    def __str__(self) -> str:
        (height, width), kind = self.box.shape, "translucent " * self.translucent + self.kind
        place = f"{self.box.left},{self.box.top},{width},{height}"
        return f"{self.name}: {kind} at {place} in frames {self.frames[0]}-{self.frames[-1]}"


def layers_from(findings: Sequence[Finding], start: int) -> Iterator[list[tuple[Layer, float]]]:
    """For each frame from `start` on, its layers with their opacities. Only those are in memory."""
    loaded: dict[Finding, Layer] = {}
    for number in count(start):
        shown = (it for it in findings if it.shows(number))
        loaded = {it: loaded.get(it) or load_layer(it.file) for it in shown}
        yield [(layer, it.opacity(number)) for it, layer in loaded.items()]


def save_layer(file: Path, layer: Layer) -> None:
    planes = {name: getattr(layer, name).astype(np.float16) for name in _PLANES}
    np.savez_compressed(file, box=np.array(layer.box), **planes)


def load_layer(file: Path) -> Layer:
    with np.load(file, allow_pickle=False) as arrays:
        planes = (arrays[name].astype(np.float32) for name in _PLANES)
        return Layer(Box(*arrays["box"].tolist()), *planes)


def save_findings(folder: Path, findings: Iterable[Finding]) -> None:
    """Their files are in `folder` already."""
    rows = [
        [
            it.name,
            it.kind,
            it.box,
            it.frames.start,
            it.translucent,
            it.opacities.tolist(),
            it.file.name,
        ]
        for it in findings
    ]
    (folder / _LIST).write_text(json.dumps(rows))


def load_findings(folder: Path) -> list[Finding]:
    findings = []
    for name, kind, box, start, translucent, levels, file in json.loads(
        (folder / _LIST).read_bytes()
    ):
        frames, opacities = range(start, start + len(levels)), np.array(levels, np.float32)
        findings.append(
            Finding(name, kind, Box(*box), frames, translucent, opacities, folder / file)
        )
    return findings
