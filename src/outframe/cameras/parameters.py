"""Checks on a camera's numbers, and the matrices that take the image plane to pixels."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from outframe.common.arrays import Array, Doubles
from outframe.common.errors import CalibrationError

Rows = tuple[tuple[float, ...], ...]  # a matrix that can be hashed


def checked_size(width: float, height: float) -> tuple[int, int]:
    if not all(isinstance(side, Real) and side >= 1 and side % 1 == 0 for side in (width, height)):
        raise CalibrationError(
            f"A picture cannot be {width}x{height}. Give its size as whole pixels, at least 1x1."
        )
    return int(width), int(height)


def check_shape(calibrated: tuple[int, int], frames: tuple[int, int]) -> None:
    """Refuse frames that are not the calibrated picture rescaled, give or take a pixel a side."""
    width, height = calibrated
    if abs(frames[0] * height - frames[1] * width) > width + height:
        raise CalibrationError(
            f"The calibration is for {width}x{height} pictures, but the frames are "
            f"{frames[0]}x{frames[1]}, another shape. Use a calibration made for this crop or mode "
            "of the camera, or give its field of view instead."
        )


def finite_numbers(values: ArrayLike, name: str) -> tuple[float, ...]:
    numbers = tuple(np.asarray(values, float).ravel().tolist())
    if not all(map(math.isfinite, numbers)):
        raise CalibrationError(f"The {name} must be finite, not {numbers}. Calibrate again.")
    return numbers


def coefficients(distortion: ArrayLike, count: int, model: str) -> tuple[float, ...]:
    numbers = finite_numbers(distortion, "distortion coefficients")
    if any(numbers[count:]):
        raise CalibrationError(
            f"The {model} model has at most {count} distortion coefficients, not {len(numbers)}. "
            "Check which model the calibration was made with."
        )
    return (numbers + (0.0,) * count)[:count]


def camera_matrix(fx: float, fy: float, cx: float, cy: float, skew: float = 0) -> Doubles:
    finite_numbers((fx, fy, cx, cy, skew), "focal lengths, centre and skew")
    if fx <= 0 or fy <= 0:
        raise CalibrationError(
            f"The focal lengths are {fx:g} and {fy:g}, but must be positive numbers of pixels. "
            "Calibrate the camera, or give its field of view instead."
        )
    return np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]], float)


def scaling_matrix(sx: float, sy: float) -> Doubles:
    """From the pixels of a picture to those of the picture stretched, as `cv2.resize` does it."""
    return camera_matrix(sx, sy, (sx - 1) / 2, (sy - 1) / 2)


def tilt_matrix(tau_x: float, tau_y: float) -> Doubles:
    """OpenCV's homography for a sensor that is not square to the axis."""
    cos_x, sin_x, cos_y, sin_y = math.cos(tau_x), math.sin(tau_x), math.cos(tau_y), math.sin(tau_y)
    return np.array(
        [[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -cos_y * sin_x, cos_y * cos_x]]
    )


def as_tuples(matrix: Doubles) -> Rows:
    return tuple(map(tuple, matrix.tolist()))


def transform(matrix: Array, x: Doubles, y: Doubles) -> tuple[Doubles, Doubles]:
    """Apply a homography; NaN past its horizon."""
    u, v, w = (row[0] * x + row[1] * y + row[2] for row in matrix)
    w[w <= 0] = np.nan
    return u / w, v / w
