"""The tuning of propagation. Kernels compile these values in, so change them here.

Lengths (px) are in working pixels, flow and speed in px a frame, and colours in levels of 0 to 255.
A `_scale` is the value of x at which a robust weight 1 / (1 + x / scale) has fallen to a half.
"""

from typing import NamedTuple


class FrameBufferParameters(NamedTuple):
    working_pixels: int = 150_000  # a region is shrunk to about this area, which bounds the time
    working_side: int = 600  # px, the most for a whole frame's shorter side: finer flow is noise
    search_reach: int = 3  # px at the coarsest level, searched in full to catch a fast pan
    farthest_mask: int = 99  # px; greater distances from the mask need not be told apart
    clean_frames: int = 4  # kept around those with a hole; each shows everything, so few will do
    most_past: int = 120  # frames that a stream holds, which bounds its time for each
    fewest_past: int = 6  # frames that it holds however little memory there is
    memory_share: float = 0.5  # of the budget; geometry runs beside a stream, and takes the rest


class HomographyParameters(NamedTuple):
    most_certainty: float = 2.0  # of one match, so that a sharp subject cannot outvote the rest
    # px^2 of error, one for each round: tightening slowly keeps the fit out of local minima.
    error_scales: tuple[float, ...] = (16, 4, 2, 1, 0.5, 0.25)
    ridge: float = 0.05  # in units of certainty: holds the fit at rest where nothing is matched
    # The ridge's factor for each term: a shift is free, and perspective needs the most evidence.
    term_ridges: tuple[float, ...] = (1e-3, 1, 1, 1e-3, 1, 1, 10, 10)


class ParticleParameters(NamedTuple):
    # The seen tracks whose acceleration a hidden particle copies.
    block: int = 3  # patches a side that give one track, which keeps the tracks few
    acceleration_scale: float = 2.0  # px^2; a greater change of flow is likely a mismatch
    most_track_weight: float = 2.0  # certainty, so that no one track decides
    least_track_weight: float = 0.05  # certainty under which a track is not worth its time
    inertia: float = 0.3  # the weight of no change, which wins where no track is near and alike
    distance_scale: float = 250.0  # patches^2: about the size of one moving thing
    velocity_scale: float = 0.15  # px^2 of difference in flow, within which two move as one...
    velocity_scale_growth: float = 0.1  # ...plus this share of the squared speed
    # A particle's weight is a precision. Nothing keeps its velocity for long, least of all if fast.
    decay: float = 0.975  # a factor for each frame
    process_noise: float = 0.05  # px^2, added to its variance with each frame...
    process_noise_growth: float = 0.004  # ...plus this share of the squared speed
    least_weight: float = 0.03  # under which it is dropped
    # Particles that meet in one patch. What moves against the background is in front of it.
    rank_per_speed: float = 3.0  # 1 / px: how much speed raises a particle's claim...
    most_ranked_speed: float = 3.0  # px: ...up to this, so that a fast mismatch does not win
    agreement: float = 0.2  # px^2 of difference in flow, within which they are averaged...
    agreement_growth: float = 0.1  # ...plus this share of the squared speed
    certainty: float = 0.54  # of a particle's weight: a prediction counts for less than a match


class CompletionParameters(NamedTuple):
    fb_error_scale: float = 0.2  # px^2 of forward-backward error, which betrays an occlusion
    least_certainty: float = 0.1  # a patch that is matched with less counts as hidden
    rounds: int = 3  # of reweighted least squares; the first knows no edges of the flow
    tolerance: float = 0.03  # px, at which the solver stops
    data_weight: float = 0.5  # for each unit of certainty, beside a smoothness weight of 1
    least_data_weight: float = 1e-3  # under which a match is ignored...
    prior_weight: float = 1e-4  # ...and the patch is drawn this weakly to the homography's flow
    variation_scale: float = 0.003  # px^2 between patches, past which the cost is total variation
    flow_edge_penalty: float = 5.0  # 1 / px^2: lets go altogether at a motion boundary
    image_edge_scale: float = 200.0  # levels^2: motion boundaries tend to lie on the image's edges


class ChainParameters(NamedTuple):
    """Of realignment, which undoes a chain's drift."""

    data_weight: float = 0.3  # for each unit of certainty, beside a smoothness weight of 1
    prior_weight: float = 0.001  # draws the correction to 0 far from any match
    tear_penalty: float = 2.0  # 1 / px^2: where a chain tears, each side has a drift of its own
    tolerance: float = 0.08  # px, at which the solver stops
    most_misfit: float = 1000.0  # levels^2, so that one occluded patch does not condemn a frame
    misfit_precision: float = 2.0  # of a measured misfit...
    misfit_smoothness: float = 10.0  # ...beside this between neighbours, to carry it into the hole
    prior_misfit: float = 50.0  # levels^2: a middling match, assumed where none is measured...
    prior_precision: float = 1e-3  # ...with this precision


class SourceParameters(NamedTuple):
    ring: int = 14  # px around a hole, in which other frames are aligned with it...
    ring_patches: int = 4  # ...but only this near to the part of the hole that they are wanted for
    fixed_halo: float = 0.5  # px around a fixed mask that may be spoiled, as by compression
    moving_halo: float = 1.1  # px around a moving one, whose object is blurred
    most_each_way: int = 40  # sources, which bounds the time
    # A patch's need is the cube of the views that it lacks. It is averaged over the hole.
    enough_views: float = 1.6  # of each patch in each direction, so that there is a second opinion
    view_worth: float = 0.7  # of a view that is clear of the halo...
    shadow_free_worth: float = 0.3  # ...and this more, if it is clear of any shadow too
    unseen: float = 0.1  # views, under which a patch counts as never seen
    least_need: float = 0.002  # at which the search ends
    least_gain: float = 0.02  # the need that a frame must meet, to be worth realigning
    age_factor: float = 1.4  # the next age to try is the last times this, as neighbours are alike,
    age_step: float = 0.5  # plus this many frames
    # Between those ages, a moving mask may uncover something briefly. A frame is then taken if...
    extra_age_factor: float = 1.04  # ...it is this much older than the last source,
    least_new: float = 0.005  # and first shows this share of the hole,
    least_new_per_frame: float = 0.0002  # plus this for each frame of age, as old sources are poor
    # The second search, along the homography alone.
    well_shown: float = 0.01  # a sum of weights, under which a patch is searched for again
    fewest_lacking: int = 8  # patches; fewer are left to blending
    least_homography_gain: float = 0.2  # as `least_gain`; higher, as this flow ignores parallax...
    homography_weight: float = 0.7  # ...which is also why its sources' weights get this factor
    plate_weight: float = 1e4  # a factor, so that the user's clean picture beats any frame


class WeightingParameters(NamedTuple):
    shadow_reach: float = 14.0  # times the halo: how far from its mask an object's shadow may lie
    # A weight is 1 / variance^2, and these terms add up to the variance (in no unit).
    base_variance: float = 0.6  # of a perfect source, which bounds the weight
    variance_per_frame: float = 0.28  # light and viewpoint change with age
    variance_per_fb_error: float = 0.8  # for each px^2 of the summed forward-backward error
    variance_per_misfit: float = 0.07  # for each level^2 of misfit around the hole
    # A chain that shrinks would draw a sliver of its source out over a wide area.
    sliver_area: float = 0.1  # a patch's area in the source over its own, at which trust is least
    area_ramp: float = 0.3  # the further area over which it rises to the full
    least_area: float = 0.01  # a floor to the ramp, as a sliver is still better than nothing
    # A chain that starts on the background and ends on a moving thing has jumped between them.
    free_speed_gain: float = 0.7  # px a frame, which noise in the flow explains
    jump_distance: float = 4.0  # px of implied error, at which the weight falls to a quarter
    # A frame that was filled before would smear if it were stretched again and again.
    strain_intercept: float = 2.0  # its weight is this less...
    strain_slope: float = 3.0  # ...this times the strain, within 0 to 1: whole to 1/3, none at 2/3


class VotingParameters(NamedTuple):
    colour_scale: float = 6000.0  # levels^2 summed over RGB, from the mean: about a shadow's depth
    least_seen: float = 0.1  # the alpha of four samples together, under which a patch has no colour
    least_say: float = 1e-3  # of a source right beside its mask, in case all of them are
    least_share: float = 0.2  # of the best source's weight; less would blur and cost time
    # The `Source.shadow_free` at 3 px from a mask, where all of a patch is seen.
    whole_if_fixed: float = 0.02
    whole_if_moving: float = 0.002


class GradientBlendingParameters(NamedTuple):
    least_alpha: float = 0.5  # of a sample; with less it lies in the source's own hole
    exposure_prior: float = 5.0  # samples' worth of no change, for a rim that is hardly seen
    exposure_scale: float = 1000.0  # levels^2 summed over RGB; more is a mismatch, not exposure
    last_frame_weight: float = 1.4  # over that of all sources together, against flicker
    data_weight: float = 0.0015  # 1 / px^2: the rim's tint fades out over about 25 px
    rim_scale: float = 5000.0  # levels^2 over RGB: a rim so unlike the sources is shadow or halo
    least_rim_weight: float = 1e-4  # keeps a hole that nothing else holds from floating free
    tolerance: float = 0.8  # levels, at which the solver stops: less than one would not show


class PropagationConfidenceWeights(NamedTuple):
    """Of the odds of a large error. benchmarks/fit_confidence.py fits them."""

    colour_variance: float = 1.8e-4  # odds for each level^2
    uncertainty: float = 5.4e-4  # odds times support, in a plain area...
    contrast: float = 1.9e-6  # ...plus this for each level^2, as misplaced detail shows
    least_support: float = 0.0026  # added to the support, which bounds the odds


class KeyFrameSynthesisParameters(NamedTuple):
    weight: float = 3e-4  # of carried texture. Sources with more in all make a pixel recalled
    carried_under: float = 10.0  # times that: the support above which it would hardly show...
    carried_margin: int = 2  # px: ...and how much further it is laid, so that it has no edge
    smooth_under: float = 0.4  # times that: a pixel with less weight fades to a smooth fill
    sliver_radius: int = 2  # px; thinner parts stay smooth, or each frame would be a key frame...
    most_smooth: int = 12  # px: ...as does this much area besides


class PropagationParameters(NamedTuple):
    frames: FrameBufferParameters = FrameBufferParameters()
    homography: HomographyParameters = HomographyParameters()
    particles: ParticleParameters = ParticleParameters()
    completion: CompletionParameters = CompletionParameters()
    chains: ChainParameters = ChainParameters()
    sources: SourceParameters = SourceParameters()
    weighting: WeightingParameters = WeightingParameters()
    voting: VotingParameters = VotingParameters()
    blending: GradientBlendingParameters = GradientBlendingParameters()
    confidence: PropagationConfidenceWeights = PropagationConfidenceWeights()
    synthesis: KeyFrameSynthesisParameters = KeyFrameSynthesisParameters()
    contrast_window: int = 7  # px a side, for the confidence: about as far as a source is off
    invented_confidence: float = 0.25  # of what no source shows, for which the model has no terms
    least_detail_share: float = 0.08  # of a pixel, for a source's fine detail to be worth its time


PARAMETERS = PropagationParameters()
