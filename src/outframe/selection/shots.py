"""Finding cuts, and keeping a shot on disk so that it can be walked both ways."""

import zlib
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import IO

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, Mask
from outframe.media import Clip, Frame
from outframe.motion.cuts import is_hard_cut

_THUMBNAIL = 128, 72
_STEP_BACK = 120  # frames that are searched at a time, on the way back to a cut
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95]


def thumbnail(frame: Frame) -> Array:
    step = max(frame.size[0] // 512, 1)
    small = cv2.resize(frame.planes[0][::step, ::step], _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=255 / frame.layout.peak)


def shot_around(clip: Clip, index: int, within: range, tick: Callable[[], None]) -> range:
    """The frames between the cuts around `index`, as far as they lie `within` a range around it.

    Little more than these is decoded, and `tick` is called for each.
    """

    def cuts(first: int, stop: int) -> Iterator[int]:
        thumbnails = map(thumbnail, islice(clip.frames_from(first), stop - first))
        for number, pair in enumerate(pairwise(thumbnails), first + 1):
            tick()
            if is_hard_cut(*pair):
                yield number

    stop = next(cuts(index, within.stop), within.stop)
    step = _STEP_BACK if clip.can_seek else len(within)
    for last in range(index, within.start, -step):
        if found := list(cuts(max(last - step, within.start), last + 1)):
            return range(found[-1], stop)
    return range(within.start, stop)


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
