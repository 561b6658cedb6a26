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
    blur_per_grain: float = 0.14  # px of sigma before matching, for each level of grain...
    least_blur: float = 0.4  # ...unless that is less than this, which would do nothing...
    most_blur: float = 1.5  # ...and no more than this, which would lose the texture too


class GrainParameters(NamedTuple):
    pairs: int = 4  # of frames in a window on which it is measured
    gap: int = 2  # frames between the two: a codec repeats grain, but the scene changes too
    tile: int = 16  # full-size px a side: enough samples for a variance good to about 15%
    fewest_tiles: int = 16  # in all, to judge by
    most_tiles: int = 400  # from one pair, which bounds the time
    aligned_share: float = 0.2  # the quantile of tiles that is trusted to be aligned, when moving
    quiet_factor: float = 2.0  # times that tile's variance: with more, something moved
    least_quiet_share: float = 0.6  # grain makes over 0.9 of the tiles quiet, and motion under 0.5
    least_variance: float = 0.2  # levels^2; less is rounding
    steadied_share: float = 0.8  # of a draft's grain variance, left after warping and steadying
    averaged: int = 6  # frames each way, to rid a key frame of grain
    most_change: float = 5.0  # times the grain's variance; two frames' grain alone gives 2


class LockingParameters(NamedTuple):
    window: int = 5  # patches a side, over which flow is averaged against grain
    most_shift: float = 0.25  # px, under which a patch has stayed
    least_share: float = 0.6  # of the certainty that must have stayed; the rest may be subjects
    check_every: int = 12  # frames between matches with the run's first frame
    least_agreement: float = 0.4  # of textured patches, for a view that has crept to be the same
    least_motion: float = 1.0  # px of a chain, under which it is noise if the camera is locked


class LightingParameters(NamedTuple):
    # One gain for each source.
    gain_prior: float = 300.0  # levels: a few samples' worth of no change, for a rim hardly seen
    error_scale: float = 1000.0  # levels^2 summed over RGB; more is a mismatch, not light
    # A gain for each patch. Its weights stand beside a smoothness weight of 1.
    darkest: float = 4.0  # levels added to both sides of the ratio, so that black says nothing
    most_gain: float = 5.0  # either way
    data_weight: float = 4.0  # of a patch that is all rim, and which a gain explains
    misfit_scale: float = 40.0  # levels^2 that the gain leaves, which means misalignment
    prior_weight: float = 1e-5  # towards a gain of 1: next to nothing while the rim fits...
    prior_misfit_scale: float = 15.0  # levels^2: ...and growing with the square of this misfit
    most_misfit: float = 1000.0  # levels^2, so that one passing thing does not decide that
    tolerance: float = 2e-4  # of the gain's logarithm, at which the solver stops


class SteadyingParameters(NamedTuple):
    reach: int = 2  # frames each way; more gain little, and cost time
    decay: float = 0.7  # of the weight with each further frame; the nearest weighs as one's own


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
    alike_distance: float = 4.0  # patches, within which a particle copies the last one's answer...
    alike_velocity: float = 0.2  # px: ...if its flow is as near as this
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


class ForegroundParameters(NamedTuple):
    least_speed: float = 0.7  # px a frame against the background, which noise does not reach
    clear: float = 2.0  # px from a mask, at which a patch is matched on enough of its pixels
    reach: float = 30.0  # px from the hole, at which a patch has 1/e of its say in the fit
    most_certainty: float = 2.0  # of one match, so that no corner decides
    least_support: float = 3.0  # certainty in all, under which there is no layer
    noise: float = 0.1  # px^2: where the two layers move as alike as this, a patch is background
    most_bending: float = 3.0  # px of one patch's miss, beyond which it is another thing
    error_per_bending: float = 0.5  # px of forward-backward error: limbs are soon not trusted
    inside: float = 0.6  # the share above which a patch is of the layer
    fewest_on_rim: int = 4  # patches of it, for a layer to reach into the hole
    age_growth: float = 0.1  # between the ages that are tried; small, as it may show only briefly
    fewest_new: int = 10  # hidden patches of it that a frame must show, to be worth realigning
    enough_views: int = 3  # of a patch in each direction, whichever layer they show
    weight: float = 3.0  # a factor for its sources, whose layer is known at both ends
    ageing: float = 0.1  # of a frame for each: a rigid thing is still there after a long time
    least_weight: float = 0.001  # fainter ones would only lay a ghost over invented texture
    half_hiding: float = 0.03  # the sum of their weights at which the other sources' are halved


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
    least_trust: float = 0.05  # that a chain kept to one layer, for its end to count as a view
    least_need: float = 0.002  # at which the search ends
    least_gain: float = 0.035  # the need that a frame must meet, to be worth realigning
    faint_grain: float = 1.0  # levels, which are not worth more sources
    grain_scale: float = 2.5  # further levels at which a view is worth half, and ages lie closer
    age_growth: float = 0.5  # the next age to try is this share later, as neighbours are alike,
    age_step: float = 0.5  # plus this many frames
    # Between those ages, a moving mask may uncover something briefly. A frame is then taken if...
    extra_age_factor: float = 1.04  # ...it is this much older than the last source,
    least_new: float = 0.012  # and first shows this share of the hole,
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
    # Invented texture, or a neighbour's draft, would smear if it were stretched.
    strain_intercept: float = 2.0  # its weight is this less...
    strain_slope: float = 3.0  # ...this times the strain, within 0 to 1: whole to 1/3, none at 2/3


class VotingParameters(NamedTuple):
    # A source's error where the frame is seen tells of its error in the hole nearby.
    error_window: int = 9  # patches a side, over which that error is averaged
    prior_error: float = 100.0  # levels^2, assumed where next to none of that window is seen...
    prior_cover: float = 0.003  # ...which is this share of it
    least_error: float = 5.0  # levels^2, which the codec alone causes
    cover_window: int = 23  # patches a side: a source that was aligned on more of these is surer
    least_cover: float = 0.002
    # Earlier and later sources err independently, so each side gets a root of its share.
    least_side: float = 0.02  # the share under which a side is raised no further
    colour_scale: float = 6000.0  # levels^2 summed over RGB, from the mean: about a shadow's depth
    least_seen: float = 0.1  # the alpha of four samples together, under which a patch has no colour
    least_say: float = 1e-3  # of a source right beside its mask, in case all of them are
    least_share: float = 0.25  # of the best source's weight; less would blur and cost time
    # The `Source.shadow_free` at 3 px from a mask, where all of a patch is seen.
    whole_if_fixed: float = 0.02
    whole_if_moving: float = 0.002


class GradientBlendingParameters(NamedTuple):
    least_alpha: float = 0.5  # of a sample; with less it lies in the source's own hole
    data_weight: float = 0.0015  # 1 / px^2: the rim's tint fades out over about 25 px
    rim_scale: float = 5000.0  # levels^2 over RGB: a rim so unlike the sources is shadow or halo
    least_rim_weight: float = 1e-4  # keeps a hole that nothing else holds from floating free
    tolerance: float = 0.8  # levels, at which the solver stops: less than one would not show


class FeatureParameters(NamedTuple):
    """Of the confidence. Under its floor, a feature says nothing more."""

    fine_window: int = 3  # px a side: the detail that a small misplacement spoils...
    wide_window: int = 25  # ...and what could be there instead after a large one
    change_window: int = 11  # px a side, over which drafts are compared
    least_variance: float = 10.0  # levels^2
    least_change: float = 2.0  # levels^2
    least_support: float = 1e-3
    least_fb_error: float = 0.1  # px
    speed_window: int = 13  # patches a side: how far a subject spoils the flow around it
    least_speed: float = 0.2  # px a frame


class PropagationConfidenceWeights(NamedTuple):
    """The odds of a large error with every feature at 1, and then each feature's power."""

    base: float = 4e-5
    colour_variance: float = 0.14
    uncertainty: float = 0.58
    fine_contrast: float = 0.19
    wide_contrast: float = 0.19
    unsteadiness: float = 0.51
    depth: float = 0.59
    fb_error: float = 0.25
    speed: float = 0.3


class KeyFrameSynthesisParameters(NamedTuple):
    weight: float = 3e-4  # of carried texture. Sources with more in all make a pixel recalled
    carried_under: float = 10.0  # times that: the support above which it would hardly show...
    carried_margin: int = 2  # px: ...and how much further it is laid, so that it has no edge
    smooth_under: float = 0.4  # times that: a pixel with less weight fades to a smooth fill
    sliver_radius: int = 2  # px; thinner parts stay smooth, or each frame would be a key frame...
    most_smooth: int = 12  # px: ...as does this much area besides
    probe_every: int = 8  # frames; what only those between lack is small, and stays smooth
    calm_share: float = 0.02  # of a hole's surroundings: so much more subject makes a worse one
    copied_weight: float = 0.3  # a factor for what a key frame took from others: it is softer
    age_scale: float = 30.0  # frames, so that one key frame gives way to the next gradually
    least_need: float = 0.3  # of a patch's cover, under which no further key frame is sought
    subject_speed: float = 1.0  # px a frame against the background: such things are not copied...
    least_background: float = 0.4  # ...unless under this share of the picture would be left
    # In a margin. Distances are from what was seen, in units of the frame's longer side.
    sharp_margin: float = 0.04  # as far as texture continues the picture convincingly
    blur_slope: float = 0.2  # the blur's radius, for each unit of distance beyond that
    calm_margin: float = 0.15  # at which the texture's own colours give way to a plain wash


class PropagationParameters(NamedTuple):
    frames: FrameBufferParameters = FrameBufferParameters()
    grain: GrainParameters = GrainParameters()
    locking: LockingParameters = LockingParameters()
    homography: HomographyParameters = HomographyParameters()
    particles: ParticleParameters = ParticleParameters()
    completion: CompletionParameters = CompletionParameters()
    foreground: ForegroundParameters = ForegroundParameters()
    chains: ChainParameters = ChainParameters()
    sources: SourceParameters = SourceParameters()
    weighting: WeightingParameters = WeightingParameters()
    voting: VotingParameters = VotingParameters()
    lighting: LightingParameters = LightingParameters()
    steadying: SteadyingParameters = SteadyingParameters()
    blending: GradientBlendingParameters = GradientBlendingParameters()
    features: FeatureParameters = FeatureParameters()
    confidence: PropagationConfidenceWeights = PropagationConfidenceWeights()
    synthesis: KeyFrameSynthesisParameters = KeyFrameSynthesisParameters()
    invented_confidence: float = 0.25  # of what no source shows, for which the model has no terms
    least_detail_share: float = 0.08  # of a pixel, for a source's fine detail to be worth its time


PARAMETERS = PropagationParameters()
