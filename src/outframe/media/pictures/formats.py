"""What each format needs to be written without loss, and with the tags of its source."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from outframe.common.arrays import Array
from outframe.media.pictures import dpx, png, tiff
from outframe.media.pictures.header import LOSSY_COMPRESSIONS, compression_of
from outframe.media.pictures.library import PictureFile, write_picture
from outframe.media.pictures.previews import ATTRIBUTE_PREVIEW, POSTAGE_STAMP
from outframe.media.pictures.samples import is_white_at_zero

if TYPE_CHECKING:
    from OpenImageIO import ImageSpec

# These describe the source's pixels or storage, or are OpenImageIO's own guesses.
_STALE = re.compile(
    r"oiio:(SHA-1|AverageColor|ConstantColor|ColorSpace)|textureformat|openexr:(level|rounding)mode"
    r"|tiff:(Compression|ColorSpace|subfiletype|PageNumber)|Exif:YCbCr|dpx:ImageDescriptor"
)
_OF_ONE_FORMAT = re.compile(
    r"(oiio|jpeg|jpegxl|webp|bmp|pnm|cineon|ICCProfile):|compression$|Orientation$|PixelAspect"
)
_DPX_IMAGE = re.compile(r"dpx:(Transfer|Colorimetric|Packing|Low|High|UserData)|oiio:|Orientation")
# How ImageJ, OME and tifffile say what shape the pages have.
_SHAPE = re.compile(r'ImageJ=|\{"shape"|<\?xml.*<OME', re.DOTALL)

_JPEG_EXIF, _JPEG_HEAD = re.compile(rb"\xff\xe1..Exif\0\0", re.DOTALL), 1 << 18
_PNG_UP_FILTER = 32
_TARGA_ALPHA_TYPE = -27  # the last byte before the footer


def copy_attributes(source: "ImageSpec", spec: "ImageSpec", old: str, new: str) -> None:
    """Give `spec`, for the format `new`, what is still true of `source`, in the format `old`."""

    def is_kept(name: str, size: int) -> bool:
        if old != new and _OF_ONE_FORMAT.match(name):
            return False
        if old == "jpeg" and name.startswith(("Exif:", "GPS:")):  # `save` copies them exactly
            return False
        if new == "dpx":  # `save` copies the rest, byte for byte
            return bool(_DPX_IMAGE.match(name)) and size < POSTAGE_STAMP and not _STALE.match(name)
        if new == "targa" and name == "oiio:ColorSpace":  # its gamma
            return True
        # An EXR's preview is never read, and its users name attributes as they like.
        return not _STALE.match(name) and (new == "openexr" or not ATTRIBUTE_PREVIEW.search(name))

    kept = type(source.extra_attribs)()  # some releases hand out only copies of a spec's own
    for attribute in source.extra_attribs:
        if is_kept(attribute.name, attribute.type.size()):
            kept.append(attribute)
    spec.extra_attribs = kept
    if compression_of(spec) in LOSSY_COMPRESSIONS:
        spec.attribute("compression", "zip")
    bits = source.get_int_attribute("oiio:BitsPerSample")
    spec.erase_attribute("oiio:BitsPerSample")
    is_coded = source.get("tiff:ColorSpace") in ("palette", "LOGL", "LOGLUV")
    if bits and new in ("tiff", "dpx", "jpeg2000") and not is_coded:
        spec.attribute("oiio:BitsPerSample", bits)
    if old == "cineon":
        spec.attribute("dpx:Transfer", "Printing density")
    for name, side in (("Exif:PixelXDimension", spec.width), ("Exif:PixelYDimension", spec.height)):
        if name in spec:
            spec.attribute(name, side)
    # Only these store premultiplied colour. The others' writers would divide by alpha.
    if new not in ("openexr", "tiff") or (source.nchannels < spec.nchannels and new == "tiff"):
        spec.attribute("oiio:UnassociatedAlpha", 1)


def forget_shape(spec: "ImageSpec") -> None:
    """For a TIFF that has another size or fewer pages than its source."""
    if _SHAPE.match(spec.get_bytes_attribute("ImageDescription").decode(errors="replace")):
        spec.erase_attribute("ImageDescription")


def save(
    path: Path,
    specs: Sequence["ImageSpec"],
    parts: Iterable[Array],
    source: PictureFile | None = None,
) -> None:
    """Write a picture. `source` is the file that the attributes of `specs` are from, if any."""
    spec, suffix = specs[0], path.suffix.lower()
    if source is None:
        spec.attribute("oiio:UnassociatedAlpha", int(suffix != ".exr"))
    if suffix in (".exr", ".tif", ".tiff"):
        for each in specs:  # or an undated picture is given the present
            each.attribute("DateTime", each.get_string_attribute("DateTime"))
    if suffix == ".png":  # seven times as quick as the default, and a quarter larger
        spec.attribute("compression", "rle")
        spec.attribute("png:compressionLevel", 1)
        spec.attribute("png:filter", _PNG_UP_FILTER)
        write_picture(path, specs, parts)
        exif = _exif(source, spec) if source else b""
        png.retag(path, source.path if source and source.format == "png" else None, exif)
    elif suffix == ".dpx":
        _save_dpx(path, specs, parts, source if source and source.format == "dpx" else None)
    elif suffix in (".tif", ".tiff"):
        _save_tiff(
            path, spec, next(iter(parts)), source if source and source.format == "tiff" else None
        )
    else:
        write_picture(path, specs, parts)
        if (alpha_type := spec.get("targa:alpha_type")) and spec.alpha_channel >= 0:
            with path.open("r+b") as file:
                file.seek(_TARGA_ALPHA_TYPE, os.SEEK_END)
                file.write(bytes([alpha_type]))


def _save_tiff(path: Path, spec: "ImageSpec", pixels: Array, source: PictureFile | None) -> None:
    spec.attribute("tiff:half", 1)
    spec.attribute("tiff:write_exif", 0)  # it fails, unless there are tags of certain types
    date = spec.get_string_attribute("DateTime")
    inverted = is_white_at_zero(spec) and spec.nchannels == 1
    if inverted and pixels.dtype in (np.uint8, np.uint16):
        pixels = ~pixels
    write_picture(path, [spec], [pixels])
    has_bands = spec.get("tiff:PhotometricInterpretation") == 1 and spec.nchannels > 2
    if source and (inverted or has_bands):
        tiff.say_grey(path, source.path)
    if source and source.input.current_subimage() == 0:
        tiff.retag(path, source.path, same_size=_is_same_size(source, spec))
    elif not date:
        tiff.undate(path)


def _save_dpx(
    path: Path, specs: Sequence["ImageSpec"], parts: Iterable[Array], source: PictureFile | None
) -> None:
    head = dpx.Head.read(source.path) if source else None
    for spec in specs:
        spec.attribute("oiio:Endian", "little" if head and head.order == "<" else "big")
    if head and head.is_filled_twelve:
        specs[0].attribute("oiio:BitsPerSample", 16)
        parts = (pixels & 0xFFF0 for pixels in parts)
    write_picture(path, specs, parts)
    dpx.mend(path, head)


def _exif(source: PictureFile, spec: "ImageSpec") -> bytes | None:
    """The source's EXIF, fit for the output. None leaves it to OpenImageIO, which rounds it."""
    with source.path.open("rb") as file:
        if source.format == "png":
            data = png.exif_of(file)
        elif source.format == "jpeg":
            found = _JPEG_EXIF.search(file.read(_JPEG_HEAD))
            data = found.string[found.end() :] if found else b""
        else:
            return None
    same_size = _is_same_size(source, spec)
    return tiff.bare_exif(data, same_size=same_size, oriented="Orientation" in spec)


def _is_same_size(source: PictureFile, spec: "ImageSpec") -> bool:
    old = source.spec(0)
    return (old.width, old.height) == (spec.width, spec.height)
