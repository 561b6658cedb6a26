"""What a picture's header says about the frame in it."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from outframe.common.boxes import Box
from outframe.common.errors import InputError, reading
from outframe.media.clip import check_size
from outframe.media.layout import Layout
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.pictures import tiff
from outframe.media.pictures.channels import Channels, by_name, by_position, names_beside
from outframe.media.pictures.library import PictureFile, sample_type, unreadable

if TYPE_CHECKING:
    from OpenImageIO import ImageSpec

LOSSY_COMPRESSIONS = ("jpeg", "ojpeg", "webp", "lerc", "dwaa", "dwab", "b44", "b44a", "lj2k")
_LOSSY_FORMATS = ("jpeg", "webp", "jpegxl")
_EXIF_ORIENTATIONS = {
    2: Orientation(False, -1, 1),
    3: Orientation(False, -1, -1),
    4: Orientation(False, 1, -1),
    5: Orientation(True, 1, 1),
    6: Orientation(True, -1, 1),
    7: Orientation(True, -1, -1),
    8: Orientation(True, 1, -1),
}
# Elsewhere it comes from dots per inch, which viewers ignore and programs write either way up.
_WITH_PIXEL_ASPECT = ("openexr", "dpx", "cineon")
_OTHER_COLOURS = ("CMYK", "YCbCrK", "color separated", "CIELAB", "ICCLAB", "ITULAB", "CFA")
_REDUCED = 1  # in a TIFF's subfile type: a thumbnail, or a level of a pyramid


@dataclass(frozen=True)
class Header:
    """Equal for the frames of an ordinary sequence.

    Attributes:
        format: OpenImageIO's name for it.
        size: Of the display window, upright.
        unfilled: The names of the channels beside `channels`, in all parts.
        overscan: Whether it has pixels outside the display window.
        profile: The name of its ICC profile, if it has one.
        pages: The subimages that are frames, if there are several.
    """

    format: str
    size: tuple[int, int]
    layout: Layout
    channels: Channels
    orientation: Orientation
    pixel_aspect: Fraction
    lossy: bool
    unfilled: tuple[str, ...]
    overscan: bool
    profile: str
    pages: tuple[int, ...]

    @classmethod
    def of(cls, picture: PictureFile) -> "Header":
        path, is_exr = picture.path, picture.format == "openexr"
        pages = _pages(picture) if picture.format == "tiff" else [0]
        specs = parts_of(picture, pages[0])
        for part in specs:
            _check(path, part, picture.format)
        channels = by_name(path, specs) if is_exr else by_position(specs[0])
        spec, unfilled = specs[channels.subimage], names_beside(specs, channels)
        is_padded = picture.format == "bmp" and channels.alpha  # to 32 bits, as Windows does
        if is_padded and not picture.read(0, range(4), np.dtype(np.uint8))[..., 3].any():
            channels = channels._replace(alpha=())
        data, display = windows_of(spec, picture.format)
        exif = 1 if is_exr else spec.get_int_attribute("Orientation")
        orientation = _EXIF_ORIENTATIONS.get(exif, UPRIGHT)
        aspect = spec.get_float_attribute("PixelAspectRatio")
        if picture.format not in _WITH_PIXEL_ASPECT or not 0.1 <= aspect <= 10:
            aspect = 1
        return cls(
            format=picture.format,
            size=orientation.turn(size_of(display)),
            layout=_layout(spec, channels),
            channels=channels._replace(subimage=channels.subimage + pages[0]),
            orientation=orientation,
            pixel_aspect=Fraction(aspect).limit_denominator(1000)
            ** (1 - 2 * orientation.transposed),
            lossy=picture.format in _LOSSY_FORMATS or compression_of(spec) in LOSSY_COMPRESSIONS,
            unfilled=unfilled,
            overscan=union(data, display) != display,
            profile=spec.get_string_attribute("ICCProfile:profile_description"),
            pages=tuple(pages) if len(pages) > 1 else (),
        )


def parts_of(picture: PictureFile, subimage: int) -> list["ImageSpec"]:
    """The subimages that make one frame with `subimage`."""
    has_parts = picture.format in ("openexr", "dpx")
    return list(picture.specs()) if has_parts else [picture.spec(subimage)]


def windows_of(spec: "ImageSpec", format_name: str) -> tuple[Box, Box]:
    """The data window and the display window. Only an EXR is shown by the second."""
    data = Box(spec.x, spec.y, spec.x + spec.width, spec.y + spec.height)
    if format_name != "openexr":
        return data, data
    left, top = spec.full_x, spec.full_y
    return data, Box(left, top, left + spec.full_width, top + spec.full_height)


def compression_of(spec: "ImageSpec") -> str:
    return spec.get_string_attribute("compression").partition(":")[0]


def size_of(box: Box) -> tuple[int, int]:
    return box.right - box.left, box.bottom - box.top


def union(one: Box, other: Box) -> Box:
    return Box(*map(min, one[:2], other[:2]), *map(max, one[2:], other[2:]))


def overlap(one: Box, other: Box) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """Where two windows meet, as the rows and columns of each. They may not meet at all."""
    left, top = map(max, one[:2], other[:2])
    right, bottom = map(max, map(min, one[2:], other[2:]), (left, top))

    def inside(box: Box) -> tuple[slice, slice]:
        return Box(left - box.left, top - box.top, right - box.left, bottom - box.top).slices()

    return inside(one), inside(other)


def _layout(spec: "ImageSpec", channels: Channels) -> Layout:
    """Types that no frame has, such as 32-bit integers, are worked on as floats."""
    dtype, alpha = sample_type(spec, channels.all), bool(channels.alpha)
    model: Literal["grey", "rgb"] = "grey" if len(channels.all) == 1 else "rgb"
    if dtype not in (np.uint8, np.uint16):
        return Layout(model, 16 if dtype == np.float16 else 32, floating=True, alpha=alpha)
    bits = spec.get_int_attribute("oiio:BitsPerSample")
    is_packed = dtype == np.uint16 and bits in (10, 12)
    return Layout(model, bits if is_packed else 8 * dtype.itemsize, alpha=alpha)


def _pages(picture: PictureFile) -> list[int]:
    """The pages of a TIFF, without its thumbnails."""
    with reading(picture.path):
        if not tiff.is_whole(picture.path):
            raise unreadable(picture.path)
    forms = {
        page: (spec.width, spec.height, spec.nchannels, str(spec.format))
        for page, spec in enumerate(picture.specs())
        if not spec.get_int_attribute("tiff:subfiletype") & _REDUCED
    }
    if len(set(forms.values())) > 1:
        raise InputError(
            f"{picture.path} holds pages of different sizes or depths, so they are not one clip. "
            "Export the pages that you want as separate files."
        )
    return list(forms) or [0]


def _check(path: Path, spec: "ImageSpec", format_name: str) -> None:
    check_size(path, size_of(union(*windows_of(spec, format_name))))
    if spec.deep or spec.depth > 1:
        raise InputError(f"{path} holds deep or volume samples. Flatten it first.")
    if (colours := spec.get(f"{format_name}:ColorSpace")) in _OTHER_COLOURS:
        name = "CMYK" if colours in _OTHER_COLOURS[:3] else colours
        raise InputError(
            f"{path} holds {name} colours, which would not come back as they are. "
            "Convert it to RGB first."
        )
