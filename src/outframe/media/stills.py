"""Single pictures. OpenCV reads and writes them, but for EXR, which its wheel lacks."""

from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from outframe.arrays import Array
from outframe.errors import InputError
from outframe.media.frame import Frame, planes_of
from outframe.media.layout import Layout

_SPELLINGS = {".jpeg": ".jpg", ".tiff": ".tif", ".pgm": ".ppm"}
SUFFIXES = (".png", ".jpg", ".tif", ".exr", ".bmp", ".webp", ".ppm", *_SPELLINGS)

_TIFF_OPTIONS = [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_ADOBE_DEFLATE]


class Header(NamedTuple):
    size: tuple[int, int]  # as stored, before any EXIF orientation
    pixel_format: str


def kind_of(path: Path) -> str:
    """The file's suffix, in one spelling."""
    return _SPELLINGS.get(path.suffix.lower(), path.suffix.lower())


def read_header(path: Path) -> Header:
    try:
        # Given a name, FFmpeg would take a % in it for a numbering pattern.
        with path.open("rb") as file, av.open(file, "r", metadata_errors="replace") as container:
            stream = container.streams.video[0]
            if stream.format is None or not stream.width:
                raise _unreadable(path)
            return Header((stream.width, stream.height), stream.format.name)
    except (av.FFmpegError, IndexError, OSError) as error:
        raise _unreadable(path) from error


def read_still(path: Path, header: Header) -> Frame:
    """Decode a picture at its full depth, with its alpha if it has one."""
    try:
        if kind_of(path) == ".exr":
            decoded = av.CodecContext.create("exr", "r").decode(av.Packet(path.read_bytes()))[0]
            layout = Layout.of(decoded)
            return Frame(planes_of(decoded, layout), layout)
        # OpenCV either keeps alpha or applies EXIF orientation, never both.
        stored = av.VideoFormat(header.pixel_format)
        opaque = not stored.has_palette and not any(part.is_alpha for part in stored.components)
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR if opaque else cv2.IMREAD_UNCHANGED
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except (av.FFmpegError, cv2.error, IndexError, OSError) as error:
        raise _unreadable(path) from error
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16, np.float32):
        raise _unreadable(path)
    planes = list(cv2.split(pixels))
    layout = Layout(
        "grey" if len(planes) == 1 else "rgb",
        bits=8 * pixels.itemsize,
        floating=pixels.dtype.kind == "f",
        alpha=len(planes) == 4,
    )
    return Frame(_swap_blue_and_green(planes), layout)


def write_still(path: Path, frame: Frame) -> None:
    """Write an RGB or grey frame without loss, as PNG, TIFF or EXR."""
    if kind_of(path) == ".exr":
        path.write_bytes(_exr(frame))
    else:
        write_pixels(path, cv2.merge(_swap_blue_and_green(list(frame.planes))))


def write_pixels(path: Path, pixels: Array) -> None:
    """Write a grey, BGR or BGRA array without loss, as PNG or TIFF."""
    # Left to itself, OpenCV stores float TIFF in the lossy LogLuv form.
    options = _TIFF_OPTIONS if kind_of(path) == ".tif" else []
    path.write_bytes(cv2.imencode(kind_of(path), pixels, options)[1].data)


def _swap_blue_and_green(planes: list[Array]) -> tuple[Array, ...]:
    """From OpenCV's order of channels to FFmpeg's, or back."""
    return (*planes[1::-1], *planes[2:])


def _exr(frame: Frame) -> bytes:
    layout = frame.layout
    full = Layout(layout.model, 32, floating=True, alpha=layout.alpha)
    picture = av.VideoFrame(*frame.size, full.pixel_format)
    for target, plane in zip(planes_of(picture, full), frame.planes, strict=True):
        target[:] = plane
    encoder = av.CodecContext.create("exr", "w")
    encoder.width, encoder.height = frame.size
    encoder.pix_fmt = full.pixel_format
    encoder.options = {"compression": "zip16", "format": "half" if layout.bits == 16 else "float"}
    return b"".join(map(bytes, encoder.encode(picture) + encoder.encode(None)))


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be read as a picture: it may be truncated, or not a picture at all. "
        "Export it again, or move it out of the folder."
    )
