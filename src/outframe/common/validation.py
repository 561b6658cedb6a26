"""Checks on the arrays that callers hand in."""

import numpy as np
from numpy.typing import ArrayLike

from outframe.common.arrays import Array, Doubles, Floats, Image, Mask
from outframe.common.errors import InputError


def as_frame(frame: ArrayLike, like: Image | None = None) -> Image:
    """An RGB or RGBA frame of a supported type, and of the same size and type as `like`."""
    image = np.asarray(frame)
    if image.ndim != 3 or image.shape[2] not in (3, 4) or image.size == 0:
        raise InputError(
            f"A frame has shape {image.shape}. Give (height, width, 3) RGB, or RGBA with 4; "
            "repeat a grey channel three times."
        )
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        raise InputError(f"A frame has type {image.dtype}. Convert it to uint8, uint16 or float32.")
    if like is not None and (image.shape, image.dtype) != (like.shape, like.dtype):
        raise InputError(
            f"A frame is {kind_of(image)}, but the earlier ones were {kind_of(like)}. "
            "Give frames of one size and type."
        )
    return image


def as_mask(mask: ArrayLike) -> Mask:
    """A copy of an (H, W) mask as booleans: any value but 0 means fill."""
    array = np.asarray(mask)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "buif":
        raise InputError(
            f"A mask has shape {array.shape} and type {array.dtype}. "
            "Give a (height, width) array that is True where the picture is to be filled."
        )
    return np.ascontiguousarray(array != 0)


def as_matte(matte: ArrayLike) -> Array:
    """Like `as_mask`, but floats from 0 to 1 with values in between stay floats."""
    mask, array = as_mask(matte), np.asarray(matte)
    is_soft = array.dtype.kind == "f" and ((array > 0) & (array < 1)).any()
    return np.nan_to_num(array, nan=1).clip(0, 1).astype(np.float32) if is_soft else mask


def check_not_all(mask: Mask) -> Mask:
    """Refuse a mask, meant for every frame, that leaves nothing to fill from."""
    if mask.all():
        raise InputError("The mask hides every pixel. Is it inverted? True marks what to fill.")
    return mask


def as_depth(depth: ArrayLike, like: Image) -> Floats:
    """A frame's depth image in metres, NaN where unknown. As in ROS, uint16 is in millimetres."""
    array = np.asarray(depth)
    if array.shape != like.shape[:2] or not (array.dtype.kind == "f" or array.dtype == np.uint16):
        raise InputError(
            f"A depth image has shape {array.shape} and type {array.dtype}, but its frame is "
            f"{size_of(like)}. Register it to the frame, and give (height, width) floats in "
            "metres, or uint16 in millimetres."
        )
    metres = array.astype(np.float32) / (1000 if array.dtype == np.uint16 else 1)
    return np.where((metres > 0) & (metres < np.inf), metres, np.float32(np.nan))


def as_pose(pose: ArrayLike) -> Doubles:
    """A 4x4 camera-to-world matrix, from that or from its first three rows."""
    matrix = np.asarray(pose, np.float64)
    if matrix.shape not in ((3, 4), (4, 4)) or not np.isfinite(matrix).all():
        raise InputError(
            f"A pose has shape {matrix.shape}, or is not finite. Give a 4x4 camera-to-world matrix."
        )
    rotation = matrix[:3, :3]
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-2) or np.linalg.det(rotation) < 0:
        raise InputError(
            "A pose's upper-left 3x3 is not a rotation. Give a rigid camera-to-world matrix."
        )
    return np.vstack([matrix[:3], (0, 0, 0, 1)])


def kind_of(image: Image) -> str:
    return f"{size_of(image)} {image.dtype}{' with alpha' * (image.shape[2] == 4)}"


def size_of(picture: Image) -> str:
    return f"{picture.shape[1]}x{picture.shape[0]}"
