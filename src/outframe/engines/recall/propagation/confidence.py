"""The chance that a recalled pixel's error is under 10% of white: 1 / (1 + odds).

To fit the weights, take the features and the errors of filled frames:

    for filled in offline.filled_frames(window):
        features = filled.recalled_features()
        colours = filled.view.image[filled.view.origin == Origin.RECALLED]
"""

from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats
from outframe.engines.recall.propagation.parameters import PARAMETERS, PropagationConfidenceWeights


class PropagationFeatures(NamedTuple):
    """What the model knows of each pixel. The three have one shape."""

    colour_variance: Floats  # between the sources, in levels squared
    contrast: Floats  # the variance of the filled picture around it, in levels squared
    support: Floats  # the sum of the sources' weights


def local_contrast(picture: Floats) -> Floats:
    """(H, W): the variance of the grey around each pixel of an (H, W, 4) picture."""
    grey, window = cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY), (PARAMETERS.contrast_window,) * 2
    return np.asarray(np.maximum(cv2.blur(grey * grey, window) - cv2.blur(grey, window) ** 2, 0))


def confidence(
    features: PropagationFeatures, weights: PropagationConfidenceWeights = PARAMETERS.confidence
) -> Floats:
    """From 0 to 1. The odds of a large error add up over its two causes."""
    disagreement_odds = weights.colour_variance * features.colour_variance
    misplacement_odds = (weights.uncertainty + weights.contrast * features.contrast) / (
        features.support + weights.least_support
    )
    return np.asarray(1 / (1 + disagreement_odds + misplacement_odds))
