"""Bringing the sources to the frame's own light. Light multiplies, so it is matched by gain."""

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.common.grids import downsample, upsample
from outframe.common.jit import kernel
from outframe.common.simd import ALPHA, WEIGHT, lane, load_pixel, pixel, store, total
from outframe.engines.recall.propagation.blending import SourceSums
from outframe.engines.recall.propagation.chains import Corner
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.engines.recall.propagation.warping import sample_linear
from outframe.fill.poisson import solve
from outframe.motion.flow import DX, DY, STRIDE

_P = PARAMETERS.lighting


def match_gain(region: HoleRegion, colour: Floats, chain: Floats, weights: Floats) -> Floats:
    """(1, 1, 4): the factors that bring a source's colours to the region's, on the hole's rim."""
    return _gain(colour, chain, weights, region.corner, region.colour, region.rim)


def relight(region: HoleRegion, sums: SourceSums) -> None:
    """Multiply the sums by a smooth gain that meets the rim all around, as when a shadow passes.

    The worse a gain explains the rim, the sooner it falls back to 1 inside the hole.
    """
    weight = sums.colour[..., WEIGHT, None]
    rim = ((region.colour[..., ALPHA, None] > 0) & (weight > 1e-6)).astype(np.float32)
    ours, theirs = region.colour * rim, sums.colour * (rim / (weight + 1e-20))

    def local(values: Floats) -> Floats:
        return cv2.blur(downsample(values, STRIDE), (3, 3))

    mean = local(ours)
    cover = mean[..., ALPHA] + 1e-6
    floor = _P.darkest * cover[..., None]
    gain = (mean + floor) / (local(theirs) + floor)
    squares = local(ours * ours) - 2 * gain * local(ours * theirs) + gain**2 * local(theirs**2)
    misfit = np.maximum(squares[..., :3].mean(axis=2) / cover, 0)
    usual_misfit = np.average(np.minimum(misfit, _P.most_misfit), weights=cover)
    prior = np.float32(_P.prior_weight * (1 + (usual_misfit / _P.prior_misfit_scale) ** 2))
    data = downsample(rim, STRIDE) * _P.data_weight / (1 + misfit / _P.misfit_scale) ** 2
    logs = np.log(np.clip(gain, 1 / _P.most_gain, _P.most_gain))
    logs *= (data / (data + prior))[..., None]
    ones = np.ones_like(data)
    field = np.exp(solve(logs, data + prior, ones, ones, None, None, _P.tolerance))
    field[..., WEIGHT] = 1
    field = upsample(field, STRIDE, region.hole.shape)
    for each in sums.colour, sums.across, sums.down:
        each *= field


@kernel
def _gain(
    colour: Floats, chain: Floats, weights: Floats, corner: Corner, target: Floats, rim: Array
) -> Floats:
    gain = pixel(1, 1, 1, 1)
    for _ in range(2):  # the second round knows better which samples are mismatches
        ours = theirs = pixel(1, 1, 1, 1) * _P.gain_prior
        for n in range(len(rim)):
            y, x = rim[n, 0], rim[n, 1]
            i, j = y // STRIDE, x // STRIDE
            if weights[i, j] > 0:
                to_y, to_x = y + corner[1] + chain[i, j, DY], x + corner[0] + chain[i, j, DX]
                sample, seen = sample_linear(colour, to_y, to_x), load_pixel(target, y, x)
                if lane(sample, ALPHA) > PARAMETERS.blending.least_alpha:
                    sample = sample / lane(sample, ALPHA)
                    error = seen - sample * gain
                    doubt = 1 + total(error * error) / _P.error_scale
                    ours, theirs = ours + seen / doubt, theirs + sample / doubt
        gain = ours / theirs
        for channel in range(3):  # floats can be negative
            if not 1 / _P.most_gain**2 < lane(gain, channel) < _P.most_gain**2:
                gain = pixel(1, 1, 1, 1)
    result = np.empty((1, 1, 4), np.float32)
    store(result, 0, 0, gain)
    return result
