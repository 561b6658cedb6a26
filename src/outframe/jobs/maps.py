"""Saving where each pixel came from."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from outframe.inpainting import Fill
from outframe.media import Clip
from outframe.media.folder_output import frame_stems
from outframe.media.staging import reporting, staged_folder
from outframe.media.stills import write_pixels
from outframe.view import Origin

_SUFFIXES = {"origin": ".png", "age": ".png", "confidence": ".tif"}
_WHERE_SEEN = {"origin": np.uint8(Origin.SEEN), "age": np.uint16(0), "confidence": np.float32(1)}
_INDEX_NAME = "maps.json"
_INDEX = {
    "version": 1,
    "origin": {origin.name.lower(): origin.value for origin in Origin},
    "age": "frames",
    "confidence": [0, 1],
}


@contextmanager
def open_maps(
    folder: Path, clip: Clip, size: tuple[int, int], *, overwrite: bool, protect: Iterable[Path]
) -> Iterator[Callable[[list[Fill]], None]]:
    """Yield a function that saves the maps of the next frame of `clip`, without loss."""
    stems = frame_stems(clip)
    names = [f"{kind}/{stem}{suffix}" for kind, suffix in _SUFFIXES.items() for stem in stems]
    inputs = [clip.path, *clip.files, *protect]
    remaining = iter(stems)

    def save(fills: list[Fill]) -> None:
        stem = next(remaining)
        with reporting(folder):
            for kind, suffix in _SUFFIXES.items():
                plane = np.full(size[::-1], _WHERE_SEEN[kind])
                for box, view in fills:
                    plane[box.slices()] = getattr(view, kind)
                write_pixels(staged / kind / f"{stem}{suffix}", plane)

    with staged_folder(folder, [*names, _INDEX_NAME], overwrite=overwrite, inputs=inputs) as staged:
        with reporting(folder):
            (staged / _INDEX_NAME).write_text(json.dumps(_INDEX, indent=2) + "\n")
        yield save
