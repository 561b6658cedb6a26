"""The pixels of ROS's Image and CompressedImage messages."""

import re
from typing import Any

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.errors import InputError
from outframe.media.bags.bag import Message, words_of

# ROS names a Bayer pattern by its first two rows, as OpenCV's four-letter names do.
_BAYER = {
    "rggb": cv2.COLOR_BayerRGGB2RGB,
    "bggr": cv2.COLOR_BayerBGGR2RGB,
    "gbrg": cv2.COLOR_BayerGBRG2RGB,
    "grbg": cv2.COLOR_BayerGRBG2RGB,
}
_FAMILIES = {
    "mono": (1, None),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
# Samples a pixel, bytes a sample, and the conversion to RGB.
_PACKED: dict[str, tuple[int, int, int | None]] = {
    **{
        f"{family}{8 * depth}": (channels, depth, code)
        for family, (channels, code) in _FAMILIES.items()
        for depth in (1, 2)
    },
    **{
        f"{8 * depth}uc{channels}": (channels, depth, code)
        for channels, code in map(_FAMILIES.__getitem__, ("mono", "bgr", "bgra"))
        for depth in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv", "yuy2"), (2, 1, cv2.COLOR_YUV2RGB_YUY2)),
}
# Chroma follows all the luma. Bytes a pixel, and the conversion where OpenCV has one.
_SEMI_PLANAR: dict[str, tuple[float, int | None]] = {
    "nv12": (1.5, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1.5, cv2.COLOR_YUV2RGB_NV21),
    "nv24": (3, None),
}
# Limited-range BT.601, as in OpenCV's conversions: from (Y, U, V, 1).
_BT601 = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_YUV_TO_RGB = np.column_stack([_BT601, -_BT601 @ (16, 128, 128)])
_DEPTHS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_INTENSITY_WORDS = {
    *("ir", "nir", "infra", "infrared", "thermal", "lwir", "flir", "boson", "lepton"),
    *("mono", "gray", "grey", "intensity", "amplitude"),
}


def pixels_of(message: Message, name: str) -> Array:
    """(H, W, 3) RGB or (H, W) grey, uint8 or uint16. It may be a view of the message."""
    try:
        return _decompressed(message, name) if hasattr(message, "format") else _raw(message, name)
    except cv2.error as error:
        raise _incomplete(name) from error


def metres_of(message: Message, name: str) -> Floats:
    """(H, W) from a depth image, by REP 118: 16-bit millimetres, or floats. NaN where unknown."""
    kind = _DEPTHS.get(message.encoding.lower())
    if kind is None:
        raise InputError(f"{name} has the encoding {message.encoding}. Give depth: 16UC1 or 32FC1.")
    samples = _samples(message, name, 1, np.dtype(kind))
    metres: Floats = samples * np.float32(0.001 if samples.dtype == np.uint16 else 1)
    metres[~(np.isfinite(metres) & (metres > 0))] = np.nan
    return metres


def is_jpeg(message: Message) -> bool:
    return hasattr(message, "format") and bytes(message.data[:2]) == b"\xff\xd8"


def encoding_of(message: Message) -> str:
    """Of the picture, before any compression."""
    return str(message.format.partition(";")[0] if hasattr(message, "format") else message.encoding)


def is_depth(message: Message, topic: str) -> bool:
    """ROS keeps 16UC1 for depth and mono16 for pictures. Drivers swap them, so names count too."""
    encoding, words = encoding_of(message).lower(), words_of(topic)
    if "compressedDepth" in topic + getattr(message, "format", ""):
        return True
    if words & _INTENSITY_WORDS:
        return False
    if encoding in ("16uc1", "32fc1", "z16"):
        return True
    is_deep_png = encoding == "png" and bytes(message.data[24:26]) == b"\x10\0"  # 16-bit grey
    return "depth" in words and (encoding == "mono16" or is_deep_png)


def _raw(message: Message, name: str) -> Array:
    encoding = message.encoding.lower()  # RealSense writes YUYV
    if encoding in _SEMI_PLANAR:
        return _semi_planar(message, name, *_SEMI_PLANAR[encoding])
    if encoding not in _PACKED:
        raise InputError(
            f"{name} has the encoding {message.encoding}, which outframe does not read. "
            "Choose a topic in rgb, bgr, mono, Bayer, yuyv, uyvy, nv12, nv21 or nv24."
        )
    channels, depth, code = _PACKED[encoding]
    pixels = _samples(message, name, channels, np.dtype(f"u{depth}"))
    return pixels if code is None else cv2.cvtColor(pixels, code)


def _samples(message: Message, name: str, channels: int, kind: np.dtype[Any]) -> Array:
    height, row = message.height, message.width * channels * kind.itemsize
    if not (height and 0 < row <= message.step and len(message.data) == height * message.step):
        raise _incomplete(name)
    rows = np.ascontiguousarray(message.data.reshape(height, -1)[:, :row])
    samples = rows.view(kind.newbyteorder(">" if message.is_bigendian else "<"))
    pixels: Array = samples.astype(kind, copy=False)
    return pixels.reshape(height, -1, channels) if channels > 1 else pixels


def _semi_planar(message: Message, name: str, pixel_bytes: float, code: int | None) -> Array:
    data, width, height, step = message.data, message.width, message.height, message.step
    # Drivers that keep len(data) == height * step count the chroma in the one or the other.
    if len(data) == height * width * pixel_bytes:
        step = width
    elif len(data) == height * step:
        height = int(height / pixel_bytes)
    if not (height and 0 < width <= step and len(data) == height * step * pixel_bytes):
        raise _incomplete(name)
    if code is not None:
        if height % 2:
            raise _incomplete(name)
        return np.asarray(cv2.cvtColor(data.reshape(-1, step)[:, :width], code))
    luma, chroma = np.split(data, [height * step])
    yuv = np.dstack([luma.reshape(height, step), chroma.reshape(height, step, 2)])
    pixels: Array = cv2.transform(yuv[:, :width], _YUV_TO_RGB)
    return pixels


def _decompressed(message: Message, name: str) -> Array:
    pixels = cv2.imdecode(message.data, cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{name} is damaged, or is not JPEG or PNG (its format is {message.format!r}). "
            "Republish the topic as raw images."
        )
    if pixels.ndim == 3:
        if _is_packed_as_rgb(message.format):
            return np.ascontiguousarray(pixels[..., :3])
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    # image_transport compresses a mosaic as it is: "bayer_rggb8; jpeg compressed ".
    code = _BAYER.get(encoding_of(message).removeprefix("bayer_")[:4])
    return pixels if code is None else cv2.cvtColor(pixels, code)


def _is_packed_as_rgb(description: str) -> bool:
    """In "rgb8; jpeg compressed bgr8", the last order is what OpenCV's encoder was given."""
    return ";" in description and re.findall("rgb|bgr", description)[-1:] == ["rgb"]


def _incomplete(name: str) -> InputError:
    return InputError(f"{name} holds other data than its size says. Check what published it.")
