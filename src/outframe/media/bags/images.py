"""The pixels of ROS's Image and CompressedImage messages."""

import cv2
import numpy as np

from outframe.arrays import Array
from outframe.errors import InputError
from outframe.media.bags.bag import Message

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
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{
        f"{family}{8 * depth}": (channels, depth, code)
        for family, (channels, code) in _FAMILIES.items()
        for depth in (1, 2)
    },
    "8UC1": (1, 1, None),
    "8UC3": (3, 1, cv2.COLOR_BGR2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2RGB_YUY2)),
}


def pixels_of(message: Message, name: str) -> Array:
    """(H, W, 3) RGB or (H, W) grey, uint8 or uint16. It may be a view of the message."""
    try:
        return _decompressed(message, name) if hasattr(message, "format") else _raw(message, name)
    except cv2.error as error:
        raise _incomplete(name) from error


def is_jpeg(message: Message) -> bool:
    return hasattr(message, "format") and bytes(message.data[:2]) == b"\xff\xd8"


def _raw(message: Message, name: str) -> Array:
    if message.encoding not in _ENCODINGS:
        raise InputError(
            f"{name} has the encoding {message.encoding}, which outframe does not read as a "
            "picture. Choose a topic in rgb, bgr, mono, Bayer or yuv422."
        )
    channels, depth, code = _ENCODINGS[message.encoding]
    height, row = message.height, message.width * channels * depth
    if not (height and 0 < row <= message.step and len(message.data) == height * message.step):
        raise _incomplete(name)
    rows = np.ascontiguousarray(message.data.reshape(height, -1)[:, :row])
    samples = rows.view(f"{'>' if message.is_bigendian else '<'}u{depth}")
    pixels: Array = samples.astype(f"u{depth}", copy=False)
    if channels > 1:
        pixels = pixels.reshape(height, -1, channels)
    return pixels if code is None else cv2.cvtColor(pixels, code)


def _decompressed(message: Message, name: str) -> Array:
    pixels = cv2.imdecode(message.data, cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{name} is damaged, or is not JPEG or PNG (its format is {message.format!r}). "
            "Republish the topic as raw images."
        )
    if pixels.ndim == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    # image_transport compresses a mosaic as it is: "bayer_rggb8; jpeg compressed ".
    original = message.format.partition(";")[0]
    code = _BAYER.get(original.removeprefix("bayer_")[:4])
    return pixels if code is None else cv2.cvtColor(pixels, code)


def _incomplete(name: str) -> InputError:
    return InputError(f"{name} holds other data than its size says. Check what published it.")
