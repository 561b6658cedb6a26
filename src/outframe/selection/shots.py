"""Finding cuts, and keeping a shot on disk so that it can be walked both ways."""

import zlib
from typing import IO

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, Mask
from outframe.media import Frame

_THUMBNAIL = 128, 72
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95]


def thumbnail(frame: Frame) -> Array:
    step = max(frame.size[0] // 512, 1)
    small = cv2.resize(frame.planes[0][::step, ::step], _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=255 / frame.layout.peak)


class Spool:
    """Compressed pictures and masks of one size, by name, in a temporary file."""

    def __init__(self, file: IO[bytes], size: tuple[int, int]) -> None:
        self._file = file
        self._places: dict[object, tuple[int, int]] = {}
        self.shape = size[::-1]

    def put_picture(self, index: int, picture: Image) -> None:
        self._put(index, cv2.imencode(".jpg", picture[..., ::-1], _JPEG)[1].tobytes())

    def picture(self, index: int) -> Image:
        picture = cv2.imdecode(np.frombuffer(self._get(index), np.uint8), cv2.IMREAD_COLOR)
        assert picture is not None
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)

    def put_mask(self, layer: str, index: int, mask: Mask) -> None:
        self._put((layer, index), zlib.compress(np.packbits(mask).tobytes(), 1))

    def mask(self, layer: str, index: int) -> Mask:
        """Empty, if none was put."""
        if (layer, index) not in self._places:
            return np.zeros(self.shape, bool)
        bits = np.frombuffer(zlib.decompress(self._get((layer, index))), np.uint8)
        height, width = self.shape
        return np.unpackbits(bits, count=height * width).reshape(self.shape).view(bool)

    def pop_mask(self, layer: str, index: int) -> Mask:
        mask = self.mask(layer, index)
        self._places.pop((layer, index), None)
        return mask

    def _put(self, name: object, data: bytes) -> None:
        self._places[name] = self._file.seek(0, 2), self._file.write(data)

    def _get(self, name: object) -> bytes:
        start, length = self._places[name]
        self._file.seek(start)
        return self._file.read(length)
