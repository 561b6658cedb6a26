"""Single pictures."""

from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array, Mask
from outframe.common.boxes import Box, paste
from outframe.common.errors import InputError
from outframe.media.frame import Frame
from outframe.media.pictures.formats import save
from outframe.media.pictures.header import Header, size_of, windows_of
from outframe.media.pictures.library import PictureFile, new_spec, open_picture, sample_type
from outframe.media.pictures.samples import from_stored, is_white_at_zero

_SPELLINGS = {
    **dict.fromkeys((".jpeg", ".jpe", ".jfif"), ".jpg"),
    **dict.fromkeys((".pgm", ".pbm", ".pnm"), ".ppm"),
    **dict.fromkeys((".rgb", ".rgba"), ".sgi"),
    **dict.fromkeys((".j2k", ".j2c"), ".jp2"),
    ".tiff": ".tif",
    ".sxr": ".exr",
}
KINDS = (
    *(".png", ".jpg", ".tif", ".exr", ".dpx", ".cin", ".tga", ".sgi", ".jp2", ".jxl", ".iff"),
    *(".hdr", ".pfm", ".bmp", ".webp", ".ppm"),
)
SUFFIXES = (*KINDS, *_SPELLINGS)


def kind_of(path: Path) -> str:
    """The file's suffix, in one spelling."""
    return _SPELLINGS.get(path.suffix.lower(), path.suffix.lower())


def read_header(path: Path) -> Header:
    with open_picture(path) as picture:
        return Header.of(picture)


def read_still(path: Path, header: Header) -> Frame:
    """Decode a picture at its full depth, with its own kind of alpha if it has one."""
    with open_picture(path) as picture:
        return frame_of(picture, header)


def frame_of(picture: PictureFile, header: Header) -> Frame:
    """The display window, upright. Where it has no data it is black and transparent."""
    channels, layout = header.channels, header.layout
    spec = picture.spec(channels.subimage)
    data, display = windows_of(spec, picture.format)
    span = range(min(channels.all), max(channels.all) + 1)
    if header.orientation.turn(size_of(display)) != header.size or span.stop > spec.nchannels:
        raise InputError(f"{picture.path} changed while it was being read. Start again.")
    pixels = picture.read(channels.subimage, span, sample_type(spec, channels.all))
    if is_white_at_zero(spec) and pixels.dtype == np.uint16:  # OpenImageIO inverts only 8 bits
        pixels[..., 0] ^= 0xFFFF
    pixels = from_stored(pixels, layout)
    if data != display:
        shown = np.zeros((*display.shape, len(span)), pixels.dtype)
        paste(pixels, data, shown, display)
        pixels = shown
    # OpenCV is quicker at this than NumPy, and only moves bytes, so halves pass as integers.
    split = cv2.split(pixels.view(np.uint16) if pixels.itemsize == 2 else pixels)
    red, green, blue = (channels.colour * 3)[:3]
    order = [red] if layout.model == "grey" else [green, blue, red, *channels.alpha]
    planes = (header.orientation.upright(split[index - span.start]) for index in order)
    return Frame(tuple(np.ascontiguousarray(it).view(pixels.dtype) for it in planes), layout)


def overscan_of(picture: PictureFile, header: Header, margins: tuple[int, int, int, int]) -> Mask:
    """Where, in a canvas with these margins, an EXR has pixels outside its display window."""
    (left, top, right, bottom), channels = margins, header.channels
    spec = picture.spec(channels.subimage)
    data, shown = windows_of(spec, picture.format)
    canvas = Box(shown.left - left, shown.top - top, shown.right + right, shown.bottom + bottom)
    pixels = picture.read(channels.subimage, range(spec.nchannels), np.dtype(np.float32))
    rendered = np.zeros(canvas.shape, bool)
    paste((pixels[..., channels.all] != 0).any(2), data, rendered, canvas)  # black is padding
    paste(np.zeros(shown.shape, bool), shown, rendered, canvas)
    return rendered


def write_pixels(path: Path, pixels: Array) -> None:
    """Write a grey, RGB or RGBA array without loss, as PNG, TIFF or EXR."""
    pixels = np.atleast_3d(pixels)
    save(path, [new_spec(pixels)], [pixels])
