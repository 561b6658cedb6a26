"""The tuning of optical flow. Kernels compile these values in, so change them here.

Grey runs from 0 to 255 levels. Lengths (px) are pixels of the pyramid's level, as |dx| + |dy|.
"""

from typing import NamedTuple


class FlowParameters(NamedTuple):
    # Pyramids.
    brightness: int = 120  # levels, root mean square: what every picture is brought to
    coarsest_side: int = 12  # px; a smaller level would hardly hold a patch
    least_cover: int = 44  # of a halved pixel's 64 parts; with fewer known, its centre is off
    # A patch's cost: its summed squared difference.
    noise: float = 4.0  # levels^2 that even a perfect match shows
    mean_ignored: float = 0.95  # of its change in brightness: nearly all, as exposure varies
    unmatched_cost: float = 0.24  # of its variance, for each pixel that lands in a hole
    prior_weight: float = 12.0  # levels^2 / px^2: the pull towards the coarser level's answer...
    prior_per_misfit: float = 1.5  # 1 / px^2: ...which is firmer where the match is poor
    candidate_prior: float = 1.5  # px: turns that weight into a cost for each px of a candidate
    distinct_candidate: float = 0.3  # px from the best so far; Gauss-Newton finds what is nearer
    fewest_searched: int = 12  # known pixels of a patch's 64, for it to be searched for...
    fewest_shared: int = 16  # ...and more than this in both pictures, for the match to count
    # Gauss-Newton.
    steps: int = 3  # at most; the start is within about a pixel
    converged: float = 0.08  # px: a step so short ends them
    diverged: int = 3  # px: a result so far from its start is thrown away
    # What a match is worth.
    correlated_pixels: int = (
        16  # count as one measurement, as their errors are far from independent
    )
    failed_misfit: float = 0.3  # of the patch's variance, above the noise: a relative misfit of 1
    edge_certainty: float = 0.05  # of the information along one direction, where there is no other
    most_certainty: int = 20  # 1 / px^2: interpolation allows no better
    misfit_penalty: int = 30  # for the squared relative misfit: halves the certainty at 0.18
    textured: int = 60  # levels^2 of variance, above which a patch ought to find its match
    matched_misfit: float = 0.5  # the relative misfit under which it has
    unmatched_prior: int = 3  # patches, so that a few chance matches are no agreement
    # Correcting a guess.
    fewest_rematched: int = 20  # known pixels of a patch; a guess is better than a match of fewer
    distinct_correction: float = 0.6  # px, from which the half-size match is tried as a start
    # From patches to pixels.
    densify_noise: int = 24  # levels^2: patches that explain a pixel this well count about alike
    densify_floor: float = 0.0002  # 1 / levels^2: the weight of a patch that cannot be checked


FLOW = FlowParameters()
