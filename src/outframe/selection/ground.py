"""How the ground under an object moves from one frame to the next."""

import cv2
import numpy as np

from outframe.arrays import Array, Doubles, Mask

_CELL = 12  # pixels between the points that are tracked
_FEWEST = 12


def ground_motion(earlier: Array, later: Array, objects: Mask) -> Doubles | None:
    """The homography between two grey pictures, at the foot of `objects`. None if none fits."""
    _, top, _, height = cv2.boundingRect(objects.view(np.uint8))
    rows = len(objects)
    free = cv2.dilate(objects.view(np.uint8), np.ones((_CELL, _CELL), np.uint8)) == 0
    free[: min(top + height * 3 // 4, rows * 2 // 3) if height else rows // 2] = False
    # An even spread, since corners would crowd along the edge of the shadow, which moves.
    cells = np.argwhere(free[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL])
    if len(cells) < _FEWEST:
        return None
    starts = (cells[:, ::-1] * _CELL + _CELL // 2).astype(np.float32)
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        earlier, later, starts, None, winSize=(15, 15), minEigThreshold=2e-5
    )
    found = status.ravel() > 0
    if found.sum() < _FEWEST:
        return None
    homography, inliers = cv2.findHomography(starts[found], ends[found], cv2.RANSAC, 1.0)
    if homography is None or inliers.sum() < max(_FEWEST, 0.3 * found.sum()):
        return None
    return np.asarray(homography, float) if 0.5 < np.linalg.det(homography) < 2 else None
