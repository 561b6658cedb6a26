"""Saving where each pixel came from."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from outframe.engines import Fill
from outframe.media import Clip
from outframe.media.folder_output import frame_stems
from outframe.media.staging import reporting, staged_folder
from outframe.media.stills import write_pixels
from outframe.view import Origin

_SUFFIXES = {"origin": ".png", "age": ".png", "confidence": ".tif"}
_WHERE_SEEN = {"origin": np.uint8(Origin.SEEN), "age": np.uint16(0), "confidence": np.float32(1)}
_INDEX_NAME = "maps.json"
MAPS_ENTRIES = (*_SUFFIXES, _INDEX_NAME)  # all that a folder of maps holds
_INDEX = {
    "version": 1,
    "origin": {origin.name.lower(): origin.value for origin in Origin},
    "age": "frames",
    "confidence": [0, 1],
}


@contextmanager
def staged_maps(
    folder: Path, clip: Clip, *, overwrite: bool, protect: Iterable[Path]
) -> Iterator[Path]:
    """Yield a folder for the maps of `clip`, which becomes `folder` if the block succeeds."""
    stems = frame_stems(clip)
    names = [f"{kind}/{stem}{suffix}" for kind, suffix in _SUFFIXES.items() for stem in stems]
    inputs = [clip.path, *clip.files, *protect]
    with staged_folder(folder, [*names, _INDEX_NAME], overwrite=overwrite, inputs=inputs) as staged:
        with reporting(folder):
            save_legend(staged)
        yield staged


def save_legend(folder: Path) -> None:
    (folder / _INDEX_NAME).write_text(json.dumps(_INDEX, indent=2) + "\n")


def save_maps(folder: Path, stem: str, size: tuple[int, int], fills: list[Fill]) -> None:
    """Save one frame's maps, without loss."""
    for kind, suffix in _SUFFIXES.items():
        plane = np.full(size[::-1], _WHERE_SEEN[kind])
        for box, view in fills:
            plane[box.slices()] = getattr(view, kind)
        (folder / kind).mkdir(parents=True, exist_ok=True)
        write_pixels(folder / kind / f"{stem}{suffix}", plane)
