"""Writing frames and masks as KITTI360-EX keeps them: a zip archive for each video."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array

_FULL_CHROMA = 7, 0x111111  # IMWRITE_JPEG_SAMPLING_FACTOR and its 4:4:4, which OpenCV 4.6 ignores
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 98, *_FULL_CHROMA


def encoded(picture: Array) -> bytes:
    """An RGB frame as JPEG, or a mask as PNG."""
    if picture.dtype == bool:
        return cv2.imencode(".png", picture * np.uint8(255))[1].tobytes()
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()


def write_archive(path: Path, pictures: Iterable[bytes], suffix: str) -> int:
    """Store encoded pictures under their numbers, and count them."""
    with zipfile.ZipFile(path, "w") as archive:
        for index, picture in enumerate(pictures):
            archive.writestr(f"{index:06}{suffix}", picture)
        return len(archive.infolist())
