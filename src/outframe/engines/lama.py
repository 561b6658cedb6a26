"""LaMa as a painter, from the ONNX file that OpenCV publishes.

Suvorov et al., "Resolution-robust Large Mask Inpainting with Fourier Convolutions" (2022).
"""

import os
import re
from os import PathLike
from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image, Mask, as_type, white_level
from outframe.common.boxes import Box
from outframe.common.errors import InputError, reading, refuse_address
from outframe.common.extras import require_extra
from outframe.engines.levels import FULL_RANGE, levels_of
from outframe.engines.regions import Hole, regions_around

_SIDE = 512  # pixels: the only size that the file takes
_WHITE = 255  # of its output. That of its input is 1
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def find_model(source: str | PathLike[str]) -> Path:
    """The file itself, or that of a repository on the Hugging Face hub, downloaded once."""
    name = os.fspath(source)
    refuse_address(name, "the painter")
    if os.path.lexists(name) or name.lower().endswith(".onnx") or not _HUB_NAME.fullmatch(name):
        return Path(name)
    require_extra(
        "painter", f"The painter {name} is not a file. A hub name needs", "huggingface_hub"
    )
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, allow_patterns="*.onnx"))
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        raise InputError(
            f"The painter {name} is not a file, and cannot be downloaded from the hub "
            f"({type(error).__name__}). Check the name and your connection, or give the ONNX file."
        ) from error
    files = sorted(folder.rglob("*.onnx"))
    if len(files) != 1:
        raise InputError(
            f"The painter {name} has {len(files)} ONNX files, in {folder}. Give the path of one."
        )
    return files[0]


class Lama:
    """A painter for pictures of any size and type."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, Lock()  # a network holds its inputs, so one call at a time
        with reading(path):
            model = np.frombuffer(path.read_bytes(), np.uint8)
        try:
            self._network = cv2.dnn.readNetFromONNX(model)
        except cv2.error as error:
            raise self._unusable("cannot be read as an ONNX model") from error

    def __call__(self, picture: Image, hole: Mask) -> Image:
        levels = levels_of([picture], [hole]) if picture.dtype == np.uint16 else FULL_RANGE
        image = levels.stretched(picture)
        values = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
        # Floats may be far above white, where the network has never been.
        white = max(white_level(image), float(np.percentile(values[::4, ::4], 99)))
        values /= white
        left = hole.copy()
        for region in regions_around(Hole.of(hole, 0).cells, hole.shape[::-1]):
            crop, own = _square_around(region, hole.shape), np.zeros_like(hole)
            own[region.slices()] = hole[region.slices()]
            np.copyto(
                values[crop], self._painted(values[crop], left[crop]), where=own[crop][..., None]
            )
            left &= ~own
        result = levels.restored(as_type(values * white, image.dtype))
        return np.where(hole[..., None], result, picture)

    def _painted(self, image: Floats, hole: Mask) -> Floats:
        """A crop is mirrored to a square, so that nothing is squeezed, and shrunk if it must be."""
        height, width = hole.shape
        side = max(height, width, _SIDE)
        planes = np.dstack([image.clip(0, 1), hole])
        planes = np.pad(planes, [(0, side - height), (0, side - width), (0, 0)], "symmetric")
        planes = cv2.resize(planes, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
        mask = (planes[None, 3:] > 0).astype(np.float32)
        output = self._forward(np.ascontiguousarray(planes[None, :3] * (1 - mask)), mask)
        painted = np.ascontiguousarray(output[0].transpose(1, 2, 0)) / _WHITE
        whole: Floats = cv2.resize(painted, (side, side), interpolation=cv2.INTER_CUBIC)
        return whole[:height, :width]

    def _forward(self, image: Floats, mask: Floats) -> Floats:
        try:
            with self._lock:
                self._network.setInput(image, "image")
                self._network.setInput(mask, "mask")
                output: Floats = self._network.forward().copy()
        except cv2.error as error:
            raise self._unusable(f"does not run in OpenCV {cv2.__version__}") from error
        if output.shape != image.shape:
            raise self._unusable(f"returns shape {output.shape}")
        if not np.isfinite(output).all():
            raise self._unusable("returns NaN or infinity")
        return output

    def _unusable(self, cause: str) -> InputError:
        return InputError(
            f"The painter {self._path} {cause}. Give LaMa's file, which takes 'image' and 'mask' "
            f"at {_SIDE}x{_SIDE} and returns the picture."
        )


def _square_around(region: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The region with as much more of the picture as fits the network's square at no cost."""
    side = max(*region.shape, _SIDE)

    def along(start: int, stop: int, length: int) -> slice:
        first = max(min((start + stop - side) // 2, length - side), 0)
        return slice(first, first + side)

    return along(region.top, region.bottom, shape[0]), along(region.left, region.right, shape[1])
