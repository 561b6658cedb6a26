"""Opening a Video4Linux camera in the mode that it is set to.

Left alone, FFmpeg takes the first pixel format of its own list that the camera has. That is
usually YUYV, in which a USB camera then falls back to a small size or a low rate.
"""

import os
import struct
from pathlib import Path

from outframe.common.errors import InputError, reading

# FFmpeg's names, by the codes that v4l2-ctl shows.
_FORMATS = {
    "MJPG": "mjpeg",
    "JPEG": "mjpeg",
    "H264": "h264",
    "HEVC": "hevc",
    "YUYV": "yuyv422",
    "UYVY": "uyvy422",
    "NV12": "nv12",
    "YU12": "yuv420p",
    "RGB3": "rgb24",
    "BGR3": "bgr24",
    "GREY": "gray",
    "Y16": "gray16le",
    "BA81": "bayer_bggr8",
    "GBRG": "bayer_gbrg8",
    "GRBG": "bayer_grbg8",
    "RGGB": "bayer_rggb8",
}
# struct v4l2_format: the buffer's type, then 200 bytes aligned like a pointer, which begin with
# the width, the height and the pixel format.
_FORMAT = struct.Struct("I0PII4s188x")
_VIDIOC_G_FMT = 3 << 30 | _FORMAT.size << 16 | ord("V") << 8 | 4
_VIDEO_CAPTURE = 1


def format_named(name: str) -> str:
    """FFmpeg's name for a pixel format, from that or from its code."""
    known = _FORMATS.get(name.upper(), name.lower())
    if known not in _FORMATS.values():
        raise InputError(f"{name} is not a camera's pixel format. Give {', '.join(_FORMATS)}.")
    return known


def capture_options(device: str, pixel_format: str | None) -> dict[str, str]:
    """What makes FFmpeg keep the camera's size, and its pixel format unless another is given."""
    import fcntl  # not on Windows

    with reading(Path(device)):
        descriptor = os.open(device, os.O_RDWR | os.O_NONBLOCK)
    try:
        answer = fcntl.ioctl(descriptor, _VIDIOC_G_FMT, _FORMAT.pack(_VIDEO_CAPTURE, 0, 0, b""))
    except OSError as error:
        raise InputError(
            f"{device} captures no video: {error.strerror}. A camera may have several devices; "
            "v4l2-ctl --list-devices shows them."
        ) from error
    finally:
        os.close(descriptor)
    _, width, height, code = _FORMAT.unpack(answer)
    chosen = pixel_format or _FORMATS.get(code.decode("latin-1").strip())
    return {"video_size": f"{width}x{height}"} | ({"input_format": chosen} if chosen else {})
