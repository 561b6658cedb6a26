"""The chance that a recalled pixel's error is under 10% of white: 1 / (1 + odds).

The odds are a product of powers of the features, which makes this a logistic regression on their
logarithms. benchmarks/fit_confidence.py fits the powers.
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.common.grids import upsample
from outframe.engines.recall.propagation.completion import FB_ERROR, SPEED
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS, PropagationConfidenceWeights
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.motion.flow import STRIDE

_P = PARAMETERS.features


class PropagationFeatures(NamedTuple):
    """What the model knows of each pixel. All have one shape, and each includes its floor."""

    colour_variance: Floats  # between the sources, in levels squared
    uncertainty: Floats  # 1 / the sum of the sources' weights
    fine_contrast: Floats  # the variance of the filled picture around it, in levels squared
    wide_contrast: Floats
    unsteadiness: Floats  # how far the draft is from its neighbours', in levels squared
    depth: Floats  # px from the hole's rim
    fb_error: Floats  # px, of the flow to the neighbouring frames
    speed: Floats  # px a frame against the background, of what is near

    @classmethod
    def of(
        cls,
        buffer: FrameBuffer,
        region: HoleRegion,
        picture: Floats,
        draft: Floats,
        colour_variance: Floats,
        support: Floats,
    ) -> "PropagationFeatures":
        """(H, W) over a region, from its steadied `picture` and its own `draft`, both RGBA."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY)
        change = (
            cv2.transform((picture - draft) ** 2, np.array([[1, 1, 1, 0]], np.float32))
            * region.hole
        )
        worst = np.zeros((*(side // STRIDE for side in grey.shape), 4), np.float32)
        for motion in buffer.motions(region.number):
            worst = np.maximum(worst, region.crop_patches(motion.flow))
        return cls(
            colour_variance + _P.least_variance,
            1 / (support + _P.least_support),
            _variance(grey, _P.fine_window) + _P.least_variance,
            _variance(grey, _P.wide_window) + _P.least_variance,
            cv2.blur(change, (_P.change_window,) * 2) + _P.least_change,
            cv2.distanceTransform(region.hole.view(np.uint8), cv2.DIST_L2, 3).clip(0, 999) + 1,
            _around(worst[..., FB_ERROR], 3) + _P.least_fb_error,
            _around(worst[..., SPEED], _P.speed_window) + _P.least_speed,
        )


def confidence(
    features: PropagationFeatures, weights: PropagationConfidenceWeights = PARAMETERS.confidence
) -> Floats:
    """From 0 to 1."""
    base, *powers = weights
    logs = sum(power * np.log(each) for power, each in zip(powers, features, strict=True))
    return np.asarray(1 / (1 + base * np.exp(logs)))


def _around(patches: Floats, side: int) -> Floats:
    """For each pixel, the mean of the patches in a window."""
    return upsample(
        cv2.blur(patches, (side, side)), STRIDE, tuple(STRIDE * n for n in patches.shape)
    )


def _variance(grey: Floats, side: int) -> Floats:
    window = side, side
    return np.asarray(np.maximum(cv2.blur(grey * grey, window) - cv2.blur(grey, window) ** 2, 0))
