"""OpenImageIO with exceptions. Left alone, it keeps faults in a string, or misses them."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from outframe.common.arrays import Array
from outframe.common.errors import InputError, reading
from outframe.media.pictures import dpx

if TYPE_CHECKING:
    from OpenImageIO import ImageInput, ImageSpec

_TYPE_NAMES = {"float16": "half", "float32": "float", "float64": "double"}
_TYPE_NAMES |= {"uint32": "uint", "int32": "int"}
_DTYPE_NAMES = {theirs: ours for ours, theirs in _TYPE_NAMES.items()}
# Libjpeg also remarks on harmless things, such as the padding that webcams leave.
_JPEG_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST", re.IGNORECASE)
_PNM_HEADER = re.compile(rb"P[56](?:(?:\s|#.*\n)+\d+){3}\s")


@dataclass(frozen=True)
class PictureFile:
    """An open file. Its subimages are the parts of an EXR or DPX, or the pages of a TIFF."""

    path: Path
    input: "ImageInput"

    @property
    def format(self) -> str:
        """Found from the content, whatever the suffix."""
        return self.input.format_name()

    def spec(self, subimage: int) -> "ImageSpec":
        if not self.input.seek_subimage(subimage, 0):
            raise unreadable(self.path, self.input.geterror())
        return self.input.spec().copy()

    def specs(self) -> Iterator["ImageSpec"]:
        subimage = 0
        while self.input.seek_subimage(subimage, 0):
            yield self.input.spec().copy()
            subimage += 1
        self.input.geterror()  # that there are no more

    def read(self, subimage: int, channels: range, dtype: np.dtype[Any]) -> Array:
        """The data window, (H, W, channels), as it is stored."""
        if self.format == "dpx":
            with reading(self.path):
                if (padded := dpx.padded_pixels(self.path)) is not None:
                    return padded[..., channels.start : channels.stop]
        pixels = self.input.read_image(subimage, 0, channels.start, channels.stop, type_name(dtype))
        error = self.input.geterror()
        if pixels is None or (_JPEG_DAMAGE.search(error) if self.format == "jpeg" else error):
            raise unreadable(self.path, error)
        if self.format == "pnm" and dtype == np.uint16:  # it rescales these, not always exactly
            with reading(self.path):
                data = self.path.read_bytes()
            if header := _PNM_HEADER.match(data):
                pixels.flat[:] = np.frombuffer(data, ">u2", pixels.size, header.end())
        return pixels


@contextmanager
def open_picture(path: Path) -> Iterator[PictureFile]:
    import OpenImageIO as oiio

    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)  # or colour is multiplied by a straight alpha
    with _name_of(path, path.suffix) as name:
        file = oiio.ImageInput.open(name, config)
        error = oiio.geterror()
        if file is None:
            with reading(path):
                path.open("rb").close()
            raise unreadable(path, error)
        try:
            yield PictureFile(path, file)
        finally:
            file.close()


def new_spec(pixels: Array) -> "ImageSpec":
    """For (H, W, channels) grey or RGB, with or without alpha."""
    import OpenImageIO as oiio

    height, width, count = pixels.shape
    spec = oiio.ImageSpec(width, height, count, type_name(pixels.dtype))
    if count == 2:
        spec.channelnames, spec.alpha_channel = ("Y", "A"), 1
    return spec


def write_picture(path: Path, specs: Sequence["ImageSpec"], parts: Iterable[Array]) -> None:
    """Write the format that the suffix names. Raises `OSError`."""
    import OpenImageIO as oiio

    with _name_of(path, ".j2k" if path.suffix.lower() == ".j2c" else path.suffix) as name:
        file = oiio.ImageOutput.create(name)
        if file is None:
            raise OSError(oiio.geterror())
        done = file.open(name, tuple(specs)) if len(specs) > 1 else file.open(name, specs[0])
        for index, (spec, pixels) in enumerate(zip(specs, parts, strict=True)):
            done = done and (index == 0 or file.open(name, spec, "AppendSubimage"))
            done = done and file.write_image(np.ascontiguousarray(pixels))
        done, error = file.close() and done, file.geterror()
    # A full disk goes unreported if it is met on closing, but one more byte meets it too.
    with path.open("ab", buffering=0) as written:
        written.write(b"\0")
        written.truncate(written.tell() - 1)
    if error or not done:
        raise OSError(error.partition("\n")[0] or f"{path.name} was not encoded")


def type_name(dtype: np.dtype[Any]) -> str:
    return _TYPE_NAMES.get(dtype.name, dtype.name)


def sample_type(spec: "ImageSpec", channels: Iterable[int]) -> np.dtype[Any]:
    """The type of these channels; float32 if an EXR has several."""
    name, *others = {str(spec.channelformat(channel)) for channel in channels}
    return np.dtype(np.float32 if others else _DTYPE_NAMES.get(name, name))


def unreadable(path: Path, error: str = "") -> InputError:
    first_line = error.strip().partition("\n")[0]
    cause = "it may be truncated, or not a picture at all"
    if "not configured" in error:
        cause = "its compression is not one that OpenImageIO has"
    elif "format reader" in error and path.suffix.lower() in (".jp2", ".j2k", ".j2c", ".jxl"):
        cause = "it is damaged, or this release of OpenImageIO is too old for its format"
    elif error and "format reader" not in error:
        cause = f"it may be truncated, or of a kind that OpenImageIO does not read ({first_line})"
    return InputError(
        f"{path} cannot be read as a picture: {cause}. "
        "Export it again, or move it out of the folder."
    )


@contextmanager
def _name_of(path: Path, suffix: str) -> Iterator[str]:
    """OpenImageIO goes by the suffix and takes only UTF-8, so a link may have to stand in."""
    name = str(path)
    if name.encode(errors="replace") == os.fsencode(name) and suffix == path.suffix:
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, f"picture{suffix}")
        link.symlink_to(path.absolute())
        yield str(link)
