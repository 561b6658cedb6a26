"""The Fréchet distance between two sets of features."""

import numpy as np

from outframe.common.arrays import Array


def frechet_distance(first: Array, second: Array) -> float:
    """Between Gaussians fitted to (N, D) and (M, D) samples, with unbiased covariances.

    With covariances A'A and B'B, the trace of their product's root is the sum of the singular
    values of AB'. Unlike a matrix root, that stays exact when there are far fewer samples than D.
    """
    sets = [np.asarray(samples, np.float64) for samples in (first, second)]
    a, b = ((each - each.mean(axis=0)) / np.sqrt(len(each) - 1) for each in sets)
    shift = np.square(sets[0].mean(axis=0) - sets[1].mean(axis=0)).sum()
    spread = np.square(a).sum() + np.square(b).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")
    return max(float(shift + spread), 0.0)
