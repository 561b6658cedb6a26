"""One video of a data set, wherever its frames are kept."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, Mask, as_type, white_level
from outframe.common.errors import InputError
from outframe.media import open_clip
from outframe.media.mattes import reading_of, sample_of
from outframe.media.sequence import frame_order
from outframe.media.stills import SUFFIXES, read_header, read_still

Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class Footage:
    """A video that is read only when asked for. Faults then raise an `InputError` that names it.

    Attributes:
        name: Unique within its data set. It may hold slashes.
        path: A video file, a folder of frames, or a zip archive of frames.
        mask_path: The data set's masks for it, if any: a picture, a folder or a zip archive.
        files: If not empty, the part of the folder at `path` that is this video.
    """

    name: str
    path: Path
    mask_path: Path | None = None
    files: tuple[Path, ...] = ()

    def frames(self, size: Size | None = None) -> Iterator[Image]:
        """(H, W, 3) uint8 RGB frames, stretched to `size` if that is given."""
        if self.files:
            images = (_picture(file) for file in self.files)
        elif self.path.suffix.lower() == ".zip":
            images = (image for image in _zipped(self.path))
        else:
            images = (frame.rgb() for frame in open_clip(self.path).frames())
        for image in images:
            if image.dtype != np.uint8:
                image = as_type(image * (255 / white_level(image)), np.dtype(np.uint8))
            yield resized(image, size)

    def size(self) -> Size:
        height, width = next(self.frames()).shape[:2]
        return width, height

    def masks(self, size: Size | None = None) -> Iterator[Mask]:
        """The stored masks, one per frame and undilated. A single one is repeated without end."""
        masks = (_resized_mask(mask, size) for mask in self._stored_masks())
        first = list(islice(masks, 2))
        yield from repeat(first[0]) if len(first) == 1 else first
        yield from masks

    def _stored_masks(self) -> Iterator[Mask]:
        if self.mask_path is None:
            raise InputError(f"{self.path} comes without masks. Give some, or another data set.")
        if self.mask_path.suffix.lower() == ".zip":
            return (np.asarray(image.any(2)) for image in _zipped(self.mask_path))
        clip = open_clip(self.mask_path)
        return map(reading_of(sample_of(clip), lossy=clip.lossy).marked, clip.frames())


def resized(image: Image, size: Size | None) -> Image:
    """Stretched to `size`, without aliasing."""
    if size is None or image.shape[1::-1] == size:
        return image
    shrinks = size[0] <= image.shape[1] or size[1] <= image.shape[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def pictures_in(folder: Path) -> list[Path]:
    """In the order of their numbers."""
    found = (file for file in folder.glob("[!.]*") if file.suffix.lower() in SUFFIXES)
    return sorted(found, key=lambda file: frame_order(file.stem))


def _resized_mask(mask: Mask, size: Size | None) -> Mask:
    if size is None:
        return mask
    return cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0


def _picture(file: Path) -> Image:
    return read_still(file, read_header(file)).rgb()


def _zipped(path: Path) -> Iterator[Array]:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            entries = [
                entry
                for entry in map(PurePosixPath, archive.namelist())
                if entry.suffix.lower() in SUFFIXES and not entry.name.startswith(".")
            ]
            if not entries:
                raise InputError(f"{path} holds no pictures. Download or make it again.")
            for entry in sorted(entries, key=lambda entry: frame_order(entry.stem)):
                file = Path(folder, f"picture{entry.suffix}")  # OpenImageIO reads only files
                file.write_bytes(archive.read(str(entry)))
                try:
                    image = _picture(file)
                except InputError as error:
                    raise InputError(
                        f"{entry} in {path} is damaged. Download or make it again."
                    ) from error
                yield image
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}. Download or make it again.") from error
