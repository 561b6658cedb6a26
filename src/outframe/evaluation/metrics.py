"""PSNR and SSIM of 8-bit RGB pictures, as the papers compute them and inside a hole."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, Mask
from outframe.common.errors import InputError
from outframe.common.jit import kernel
from outframe.common.validation import as_frame

IDENTICAL_DB = 100.0  # stands for infinity, which JSON and means cannot hold
PAPER_WINDOW = 65
HOLE_WINDOW = 7  # the papers' window would reach far outside most holes
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_BAND = 32


def psnr(truth: Image, result: Image, hole: Mask | None = None) -> float:
    """Decibels over all channels of the picture, or of its hole; at most `IDENTICAL_DB`."""
    truth, result, where = _checked(truth, result, hole)
    count = truth.size if where is None else 3 * cv2.countNonZero(where)
    error = cv2.norm(truth, result, cv2.NORM_L2SQR, where) / count
    return min(10 * math.log10(255**2 / error), IDENTICAL_DB) if error else IDENTICAL_DB


def ssim(truth: Image, result: Image, hole: Mask | None = None) -> float:
    """Structural similarity, with uniform windows and sample covariance, averaged over channels.

    Without `hole`, the mean over the 65x65 windows that lie inside the picture; a smaller picture
    takes the largest odd window that fits. With it, the mean over 7x7 windows centred in the hole.
    """
    truth, result, where = _checked(truth, result, hole)
    if where is None:
        window = min(PAPER_WINDOW, (min(truth.shape[:2]) - 1) | 1)
        centres = np.ones(np.subtract(truth.shape[:2], window - 1), np.uint8)
        return _ssim_sum(truth, result, centres, window) / centres.size
    rim = (HOLE_WINDOW // 2,) * 4
    truth, result = (cv2.copyMakeBorder(each, *rim, cv2.BORDER_REFLECT) for each in (truth, result))
    total = 0.0
    for rows, columns in _patches_over(where):
        around = tuple(slice(part.start, part.stop + HOLE_WINDOW - 1) for part in (rows, columns))
        parts = truth[around].copy(), result[around].copy(), where[rows, columns].copy()
        total += _ssim_sum(*parts, HOLE_WINDOW)
    return total / cv2.countNonZero(where)


def _checked(truth: Image, result: Image, hole: Mask | None) -> tuple[Image, Image, Array | None]:
    truth, result = map(np.ascontiguousarray, (as_frame(truth), as_frame(result, like=truth)))
    if truth.dtype != np.uint8 or min(truth.shape[:2]) < 3:
        raise InputError("Scores are taken on uint8 pictures of at least 3x3. Convert them first.")
    if hole is None:
        return truth, result, None
    if hole.shape != truth.shape[:2] or not hole.any():
        raise InputError("The hole is empty, or not of the pictures' size. Leave it out.")
    return truth, result, np.ascontiguousarray(hole, bool).view(np.uint8)


def _patches_over(where: Array) -> Iterator[tuple[slice, slice]]:
    """Rectangles that cover a hole without overlap, so that the cost follows its area."""
    for top in range(0, len(where), _BAND):
        rows = slice(top, top + _BAND)
        edges = np.flatnonzero(np.diff(where[rows].any(axis=0), prepend=False, append=False))
        yield from ((rows, slice(*ends)) for ends in edges.reshape(-1, 2))


@kernel
def _ssim_sum(truth: Image, result: Image, centres: Array, window: int) -> float:
    """The sum over the windows whose top left corners are marked in `centres`."""
    height, length = truth.shape[0], truth.shape[1] * 3
    a, b = truth.reshape(height, length), result.reshape(height, length)
    # Sums of x, y, x^2 + y^2 and xy: down each column of the window, then along the row.
    # They are exact. The running ones may wrap around, which their differences undo.
    down, along = np.zeros((4, length), np.uint32), np.zeros((4, length + 3), np.uint32)
    count, span, total = float(window * window), 3 * window, 0.0
    similarity = np.empty(3 * centres.shape[1])
    for row in range(height):
        _accumulate(down, a[row], b[row], 1)
        if row < window - 1:
            continue
        for sums in range(4):
            red = green = blue = np.uint64(0)
            for i in range(0, length, 3):
                red += down[sums, np.uint64(i)]
                green += down[sums, np.uint64(i + 1)]
                blue += down[sums, np.uint64(i + 2)]
                along[sums, np.uint64(i + 3)] = red
                along[sums, np.uint64(i + 4)] = green
                along[sums, np.uint64(i + 5)] = blue
        for left in range(np.uint64(len(similarity))):
            right = np.uint64(left + span)
            x = float(np.uint32(along[0, right] - along[0, left]))
            y = float(np.uint32(along[1, right] - along[1, left]))
            squares = float(np.uint32(along[2, right] - along[2, left]))
            products = float(np.uint32(along[3, right] - along[3, left]))
            light, contrast = _C1 * count * count, _C2 * count * (count - 1)
            similarity[left] = (
                (2 * x * y + light) * (2 * (count * products - x * y) + contrast)
            ) / ((x * x + y * y + light) * (count * squares - x * x - y * y + contrast))
        top = row - window + 1
        for column in range(centres.shape[1]):
            i = 3 * column
            total += centres[top, column] * (similarity[i] + similarity[i + 1] + similarity[i + 2])
        _accumulate(down, a[top], b[top], -1)
    return total / 3


@kernel
def _accumulate(sums: Array, truth: Array, result: Array, sign: int) -> None:
    for i in range(len(truth)):
        x, y = np.int32(truth[i]), np.int32(result[i])
        sums[0, i] += sign * x
        sums[1, i] += sign * y
        sums[2, i] += sign * (x * x + y * y)
        sums[3, i] += sign * x * y
