"""Dense flow that needs no weights: OpenCV's dense inverse search.

See Kroeger et al., "Fast Optical Flow using Dense Inverse Search" (2016).
"""

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image

_SMALLEST_SIDE = 32  # below this, OpenCV's choice of pyramid levels is unsafe
_HALVED_FROM = 200  # pixels; larger pictures are matched at half size


def dis_flow(first: Image, second: Image) -> Floats:
    """(H, W, 2) flow (x, y) in pixels from `first` to `second`, which are RGB with white at 255."""
    height, width = first.shape[:2]
    below, beside = (max(_SMALLEST_SIDE - side, 0) for side in (height, width))
    start, end = (
        np.pad(
            cv2.cvtColor(image.astype(np.uint8), cv2.COLOR_RGB2GRAY),
            ((0, below), (0, beside)),
            "edge",
        )
        for image in (first, second)
    )
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(int(min(height, width) >= _HALVED_FROM))
    flow: Floats = search.calc(start, end, None)  # type: ignore[call-overload]
    return flow[:height, :width]
