"""The fills of the few frames that two parts share, on disk until both parts have made theirs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from outframe.engines import Fill
from outframe.media import Box
from outframe.view import Origin, View

_PLANES = "image", "origin", "age", "confidence"


def save_edge(folder: Path, position: int, fills: list[Fill]) -> None:
    """Only filled pixels are kept: the others come from the source in any case."""
    arrays: dict[str, Any] = {"boxes": np.array([fill.box for fill in fills], int)}
    for index, (_, view) in enumerate(fills):
        filled = view.origin != Origin.SEEN.value
        arrays[f"filled{index}"], places = np.packbits(filled), np.flatnonzero(filled)
        for name in _PLANES:
            plane = getattr(view, name)
            arrays[f"{name}{index}"] = plane.reshape(-1, *plane.shape[2:]).take(places, axis=0)
    np.savez(folder / f"{position:03d}.npz", **arrays)


def load_edge(folder: Path) -> Iterator[list[Fill]]:
    for file in sorted(folder.glob("*.npz")):
        with np.load(file, allow_pickle=False) as arrays:
            boxes = [Box(*box) for box in arrays["boxes"].tolist()]
            fills = [_fill(arrays, index, box) for index, box in enumerate(boxes)]
        yield fills


def _fill(arrays: Any, index: int, box: Box) -> Fill:
    values = {name: arrays[f"{name}{index}"] for name in _PLANES}
    shape = box.bottom - box.top, box.right - box.left
    view = View.of_seen(np.zeros((*shape, values["image"].shape[1]), values["image"].dtype))
    places = np.flatnonzero(np.unpackbits(arrays[f"filled{index}"]))
    for name in _PLANES:
        plane = getattr(view, name)
        plane.reshape(-1, *plane.shape[2:])[places] = values[name]
    return Fill(box, view)
