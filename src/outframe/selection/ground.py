"""How the ground under an object moves from one frame to the next."""

import cv2
import numpy as np

from outframe.common.arrays import Array, Doubles, Floats, Mask

_CELL = 14  # pixels between the points that are tracked
_FEWEST = 12


def ground_motion(earlier: Array, later: Array, objects: Mask) -> Doubles | None:
    """The homography between two grey pictures, at the foot of `objects`. None if none fits."""
    free = cv2.dilate(objects.view(np.uint8), np.ones((_CELL, _CELL), np.uint8)) == 0
    # An even spread, since corners would crowd along the edge of the shadow, which moves.
    cells = np.argwhere(free[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL])
    if len(cells) < _FEWEST:
        return None
    starts = (cells[:, ::-1] * _CELL + _CELL // 2).astype(np.float32)
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        earlier, later, starts, None, winSize=(15, 15), minEigThreshold=2e-5
    )
    pairs = np.stack([starts, ends], axis=1)[status.ravel() > 0]
    _, top, _, height = cv2.boundingRect(objects.view(np.uint8))
    rows = len(objects)
    low = pairs[pairs[:, 0, 1] >= min(top + height * 3 // 4 if height else rows, rows * 2 // 3)]
    # All of the background pins a pan down better, above all where the ground is bare.
    overall, ground = _fitted(pairs), _fitted(low)
    is_apart = _support(ground, low) > max(1.2 * _support(overall, low), 0.5 * len(low))
    return ground if is_apart else overall


def _fitted(pairs: Floats) -> Doubles | None:
    if len(pairs) < _FEWEST:
        return None
    homography, inliers = cv2.findHomography(pairs[:, 0], pairs[:, 1], cv2.RANSAC, 1.0)
    if homography is None or inliers.sum() < max(_FEWEST, 0.25 * len(pairs)):
        return None
    return np.asarray(homography, float) if 0.5 < np.linalg.det(homography) < 2 else None


def _support(homography: Doubles | None, pairs: Floats) -> int:
    if homography is None or not len(pairs):
        return 0
    errors = cv2.perspectiveTransform(pairs[:, :1], homography) - pairs[:, 1:]
    return int((np.linalg.norm(errors, axis=-1) < 0.5).sum())
