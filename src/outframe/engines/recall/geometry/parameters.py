"""Every tuning constant of geometry, in one frozen record with a part for each step.

Units: px are pixels of the working grid, and nodes are 2 px apart. Colours and grey levels run
from 0 to 255. Lengths are in scene units, which keep a frame's mean inverse depth near 1. Errors
that are "whitened" are in standard deviations of their match. A "penalty" k on x divides a weight,
or multiplies a variance, by 1 + k x.

The records are named tuples because Numba compiles those into a kernel as constants. So a value
is changed by editing it here, and not at run time.
"""

from typing import NamedTuple


class GridParameters(NamedTuple):
    seen_pixels: int = 110_000  # px that the seen part is shrunk to; sets the cost of a frame
    border: int = 4  # px around the canvas, so that interpolation stays on the grid
    seam: int = 3  # px of seen pixels that are drawn as well, to measure the drawing's error
    window_margin: int = 4  # px added to the seen part's box, so that cells cover its edge
    min_side: int = 48  # px; the flow's pyramid needs a few levels
    rim: int = 4  # canvas pixels, beyond one px, by which bicubic taps pass the seen part
    table_side: int = 192  # cells of the projection table; its error is under 0.02 nodes
    table_probes: int = 33  # rays a side that find the table's extent
    table_overscan: float = 0.08  # of that extent, so that cells astride the edge still project
    table_min_divisor: float = 0.2  # least 1 + z: rays that point backwards must not blow it up


class OdometryParameters(NamedTuple):
    min_agreement: float = 0.25  # share of patches matched; less is a cut, or lost tracking
    scale_decay: float = 0.8  # per frame, of the distances that relate given poses to scene units
    min_scale_distance: float = 0.02  # scene units of those; over less, their ratio is noise
    max_extrapolation: int = 30  # frame intervals for which a velocity is trusted as a guess
    min_lens_rotation: float = 0.0015  # radians a frame; with less, noise shrinks a learned lens
    gain_noise: float = 0.06  # log exposure ratio that vignetting and noise can mimic
    gain_damping: float = 0.5  # share taken off such small readings, which would add up


class TrackingParameters(NamedTuple):
    depth_blur: float = 1.4  # sigma, in cells of 4 nodes; a smooth prediction tears no patch
    max_approach: float = 1.5  # factor by which a prediction may bring a point nearer in a frame
    search_reach: int = 3  # pixels searched in full at the coarsest level, for a wrong guess
    good_agreement: float = 0.7  # share of patches matched; below it, match again from the fit
    poor_agreement: float = 0.5  # and below this, from no motion, as the guess may be at fault
    measured_support: float = 0.995  # of the free fit's inliers, for a given rotation to be held
    max_rotation_error: float = 0.025  # radians off the guess, past which matches are too rough
    retry_cost: float = 0.1  # outlier share past which false matches may have led the fit astray
    retry_steps: int = 4  # few enough that the retry starts at the narrowest tolerance
    suspect_cost: float = 0.25  # outlier share at which the depth map itself is doubted
    brisk_translation: float = 0.02  # scene units a frame, which ought to reveal relief
    flat_relief: float = 0.2  # standard deviation of inverse depth that is too flat for that
    restart_ratio: float = 0.75  # of the cost, which a depth-free fit must beat to drop the map
    gain_black: int = 15  # grey level below which noise rules the ratio of two exposures
    gain_white: float = 0.95  # of the brightest level, above which a pixel may be clipped
    gain_min_samples: int = 50  # patches; with fewer, exposure is taken as unchanged


class EgomotionParameters(NamedTuple):
    min_information: int = 4  # trace, in 1 / nodes^2; weaker matches only cost time
    max_misfit: float = 0.6  # of a patch; worse ones are likely false
    match_floor: float = 0.004  # nodes^2 added to each match, so a few corners do not rule the fit
    object_penalty: int = 10  # per node of object flow; moving things say little of the camera
    prior_inflation: int = 6  # times the depth's variance, as neighbours share their evidence
    prior_floor: float = 0.01  # least variance of inverse depth, over its square
    min_inverse_depth: float = -0.2  # a little behind the camera, as noise puts far points there
    max_inverse_depth_growth: int = 4  # times (|prior| + 1); bounds one false match's leverage
    min_distance: float = 0.2  # of a moved point over its old one; bounds the Jacobians
    tolerance: float = 4.0  # squared whitened error at which a point is half an outlier
    tolerance_growth: float = 4.0  # per earlier step, so that a poor start can still converge
    steps: int = 8  # of Gauss-Newton
    narrow_steps: int = 4  # the last ones, which use `tolerance` itself
    converged: float = 1e-4  # radians or scene units in a step, which is far under a pixel
    damping: float = 1e2  # information on the diagonal; keeps unobservable motions still
    measured_rotation: float = 1e7  # 1 / radians^2: a given rotation yields only to many matches
    # Fitting without depth.
    free_variance: int = 6  # of inverse depth around 1: wide enough to say nothing
    start_translation: float = 0.02  # scene units; such a fit cannot leave exactly zero
    trial_points: int = 200  # enough to choose among starts
    polish_steps: int = 4  # on all points, from the best start
    front_inverse_depth: float = -0.1  # the least that counts as in front of the camera
    anywhere_weight: float = 0.8  # of the cost at any depth, in comparing two motions
    in_front_weight: float = 0.2  # and at depths in front; mild, as overtaking cars seem behind
    motion_cost: float = 0.7  # per unit of motion: a turn and a sidestep can explain anything
    cancelling_ratio: float = 0.35  # of its rotation, under which the picture has not followed it
    cancelling_min_angle: float = 0.002  # radians a frame; less is noise
    cancelling_cost: float = 0.1  # for such a motion: more than it gains by fitting traffic
    # Telling a standstill from a slow translation.
    standstill_min_points: int = 10  # for a percentile to mean something
    standstill_translation: float = 0.06  # scene units a frame; more is real
    standstill_steps: int = 3  # the rotation is nearly known
    standstill_percentile: int = 60  # of the errors; traffic may hold the rest of the points
    driving_percentile: int = 90  # likewise, if the translation is along the axis as expected
    axial_share: float = 0.9  # of its length, for that
    standstill_ratio: float = 2.2  # by which rotation alone, with fewer unknowns, may fit worse
    standstill_slack: float = 0.01  # squared whitened error added, for footage with no noise
    standstill_max_error: float = 0.5  # squared whitened error past which it does not fit at all
    # Equations for the lens.
    lens_min_inverse_depth: float = -0.02  # tight, or depths behind the camera hide a wrong lens
    lens_tolerance: float = 8.0  # squared whitened error; wide, since a wrong lens makes errors


class AutocalibrationParameters(NamedTuple):
    """Triples are for the change in log fx, the change in log fy, and xi."""

    lowest: tuple[float, ...] = (-1.2, -1.2, 0.0)  # from a third of the guessed focal length
    highest: tuple[float, ...] = (1.8, 1.8, 1.8)  # to six times it, and past a full fisheye
    # Information about the three. The focal length may vary far more than the pixel's shape.
    prior: tuple[tuple[int, ...], ...] = ((32, -30, 0), (-30, 32, 0), (0, 0, 20))
    frame_weight: float = 0.03  # a frame's matches overlap, and are far from independent
    forgetting: float = 0.1  # share of the evidence lost in a frame, so that a zoom is followed
    inertia: int = 3  # priors at the present lens that replace it, so a straight road keeps that
    prior_drift: float = 0.9  # share of the way that the prior follows the present lens
    visibility: tuple[float, ...] = (1, 1, 0.3)  # of a change in each; xi moves pixels least
    min_change: float = 0.02  # times that, for which new tables are worth their cost
    max_change: float = 0.15  # in a frame; stored depths were measured through the old lens


class MappingParameters(NamedTuple):
    bands: int = 4  # of rows that are matched side by side; little is left to pass between them
    depth_blur: float = 0.6  # sigma, in coarse nodes, so that the prediction tears no patch
    point_spacing: int = 4  # nodes between the matches that refine the motion: one patch
    refine_steps: int = 2  # of Gauss-Newton, from a motion that is nearly right
    rescale_limits: tuple[float, float] = (0.5, 2)  # of the unit in a frame, should one go wrong


class DepthFilterParameters(NamedTuple):
    unknown_precision: float = 0.5  # of an inverse depth of 1 that was never measured
    min_inverse_depth: float = -0.1  # flow that needs less than this is an object's own
    max_inverse_depth: float = 5.0  # and likewise more than this
    max_parallax: float = 0.2  # radians a frame, if that is more: under a wide sky, a road is near
    min_baseline: float = 0.003  # scene units added in that, so that a standstill has a limit too
    half_novelty: float = 0.02  # scene units of translation at which a frame is half new
    # Predicting and measuring at each node.
    min_approach: float = 0.4  # of a point's distance that is left after a step; bounds the prior
    min_distance: float = 0.3  # likewise, for the measurement's Jacobian
    process_noise: float = 0.001  # relative variance added in a frame, so that errors are unlearned
    process_noise_moved: float = 0.55  # and for each scene unit moved
    process_offset: float = 0.1  # inverse depth added in that, so that far points can change too
    match_floor: float = 0.025  # px^2: no match is surer than this
    epipolar_penalty: float = 0.7  # on the squared whitened distance from the epipolar line
    misfit_penalty: int = 8  # on the patch's misfit, as such a match may be false
    innovation_penalty: float = 0.72  # on the prior: a surprise is more often a new surface
    # Smoothing. Variances are of the step between neighbours, in inverse depth.
    median_size: int = 5  # nodes; the median shows outliers and depth edges
    relative_offset: float = 0.9  # inverse depth added in relative errors, to bound far ones
    outlier_penalty: int = 50  # on the squared relative distance from that median
    smooth_variance: float = 0.002  # relative, on a plain surface
    edge_variance: float = 1.2e-05  # relative, per squared grey step: depth breaks at visible edges
    jump_variance: float = 0.3  # per squared step of the median, so that depth edges stay
    min_novelty: float = 1e-3  # keeps the smoothness weights positive at a standstill
    unseen_smoothness: int = 100  # precision that carries depth flatly into unseen nodes
    shared_precision: float = 0.01  # share of the neighbours' that is kept; it returns each frame


class DepthEdgeParameters(NamedTuple):
    band: int = 8  # px from the hole, within which nodes may leave the view
    lead: float = 1.1  # and more, in units of their flow
    factors: tuple[float, ...] = (1.0, 1.05, 0.95)  # of a node's own inverse depth, which are tried
    reach: int = 3  # nodes, within which the nearest and the farthest are too
    max_misfit: int = 40  # grey levels; more is no match at all
    blur: float = 0.8  # sigma in nodes, over which misfits are averaged
    noise: int = 2  # grey levels added to them
    power: int = 12  # of their ratio; that less 1 is a candidate's weight, beside 1 for the own
    spread_share: float = 0.5  # of the variance of the chosen candidates, added to the node's


class GroundParameters(NamedTuple):
    # Finding the plane.
    speed_limits: tuple[float, float] = (0.02, 1.5)  # camera heights a frame
    candidates: int = 36  # between those, 13% apart
    min_level: float = 0.6  # squared cosine of the climb, past which no ground is sought
    horizon: float = 0.03  # radians below it, within which the plane's depth means little
    min_significance: int = 3  # standard deviations, for a point to be near, or beyond the plane
    max_error: int = 6  # squared and whitened, across the epipolar line; more is traffic
    roughness: float = 0.06  # relative error in inverse depth that camber and kerbs make
    beyond_weight: float = 0.5  # votes against, for each point that the plane would hide
    min_support: int = 6  # points: a few lane marks
    rival_ratio: float = 1.5  # times the known plane's support, which another must have as well
    rival_prior: int = 150  # 1 / relative variance: about the candidates' spacing
    known_prior: int = 900  # likewise, for what changes in a frame
    steps: int = 3  # of reweighting
    # Using it.
    min_pace: float = 0.12  # camera heights a frame; when slower, the matches do better
    blur: int = 2  # sigma in nodes, over which the misfits of plane and matches are compared
    misfit_ratio: float = 1.3  # by which the plane, with no freedom, may fit worse
    noise: int = 4  # squared grey levels that it may too
    relative_error: float = 0.4  # of its inverse depth: weak, so that good matches win
    impossible: float = (
        0.7  # of its inverse depth, under which a thing must be moving or mismatched
    )
    impossible_ramp: int = 5  # per unit of that ratio, until the plane replaces such a depth
    min_speed: float = 0.1  # nodes a frame of object flow, for a thing to be moving


class MeasuredDepthParameters(NamedTuple):
    min_nodes: int = 20  # with a measurement; fewer cannot set the scale
    relative_error: float = 0.01  # of an inverse depth, as with stereo or time of flight near by
    far: float = 0.05  # inverse depth added in that, since sensors get worse with range
    smoothness: int = 100  # precision with which an unmeasured node has the depth of the next


class ObjectMotionParameters(NamedTuple):
    max_significance: int = 100  # per nodes^2 of residual: sharp corners are not that exact
    misfit_penalty: int = 20  # on the patch's misfit, as a false match leaves a residual too
    persistence_gain: int = 10  # extra significance for flow that repeats the last frame's
    half_significance: int = 15  # squared whitened residual at which a node is as likely moving
    edge_weight: float = 0.03  # of the information's trace, so that straight edges count a little
    max_weight: int = 10  # 1 / px^2, so that a few corners do not rule
    weight_misfit_penalty: int = 30  # on the squared misfit: only clear failures lose their say
    min_weight: float = 1e-3  # 1 / px^2 for standing still, where nothing is measured
    smoothness: int = 30  # weight that carries flow over plain bodywork
    edge_contrast: int = 400  # squared grey step that halves it, as objects end at edges
    jump_penalty: int = 100  # on the weighted squared step in flow, likewise
    min_moving: float = 0.12  # share of a neighbourhood that must move; less is noise
    moving_ramp: int = 5  # per share beyond that, until all of the flow is kept
    min_speed: float = 0.1  # nodes a frame, for a ratio of speeds to mean something
    min_samples: int = 100  # of such nodes; with fewer, speed is taken as unchanged
    speed_limits: tuple[float, float] = (0.7, 1.3)  # of that ratio: traffic accelerates slowly


class KeyframeParameters(NamedTuple):
    max_past: int = 24  # keyframes; each costs drawing time
    min_past: int = 6  # kept even where frames are too large for the budget
    max_ahead: int = 48  # frames, where the caller sets no number; later ones add little
    budget_share: float = 0.5  # of the job's memory, for the past and again for what is ahead
    axial_translation: float = 0.004  # scene units a frame, from which geometry beats propagation
    axial_share: float = 0.6  # of the path, which must lead along the axis for that
    axial_frames: int = 8  # over which it must; any swing has a few such frames


class NeighbourParameters(NamedTuple):
    max_lag: float = 0.5  # seconds between two cameras' frames, over which a velocity holds
    live_lag: float = 0.15  # and within which the other's frame counts as the present
    unscaled_variance: float = 150.0  # px^2, for the parallax of a baseline that has no scale


class RigScaleParameters(NamedTuple):
    unit_limits: tuple[float, float] = (0.3, 100)  # metres: from a table top to a motorway
    candidates: int = 60  # between those, 10% apart
    keyframes: int = 5  # the latest, whose poses have drifted least
    points: int = 400  # of each
    tolerance: int = 600  # squared colour error at which two pixels are half alike
    miss: int = 4  # px along both axes, by which a near miss is off
    min_significance: int = 5  # standard deviations of the votes; chance reaches 3 of 60 tries
    min_step: float = 0.005  # scene units a frame, for a ratio of speeds to mean something
    gain: float = 0.3  # share of the way that the scale follows each estimate


class SplatParameters(NamedTuple):
    # The variance of a splat's position, in px^2.
    base_variance: float = 0.2  # what resampling alone costs
    age_variance: float = 0.03  # for each frame, as the odometry drifts
    depth_floor: float = 0.001  # least variance of inverse depth, over its square
    zoom_variance: float = 1.0  # per unit of stretch: an enlarged cell is blurred
    shear_variance: float = 10.0  # per unit of shear: such a cell spans a gap between surfaces
    object_variance: float = 0.4  # per nodes^2 that an object was moved on, as it may have turned
    # Which splat covers which.
    far_priority: float = 0.09  # inverse depth added, so that the sky has some weight
    object_priority: float = 0.5  # added per node a frame: what moves is usually in front
    max_object_speed: float = 2.0  # nodes a frame that count towards that
    live_priority: int = 1000  # times the weight, so that what is seen now covers any memory
    shares: int = 4  # tasks among which the keyframes are dealt; more cost more than they save
    # What is not drawn.
    min_area: float = 0.05  # of a cell over its old one; less is edge-on, or seen from behind
    max_stretch: int = 200  # sum of squared scales; more is a tear in the mesh
    min_cover: float = 0.3  # share of a sample that was seen; less is mostly hole
    min_gain_change: float = 0.004  # one grey level; less is not worth applying
    canvas_margin: int = 8  # px beyond the canvas from which a cell may still reach it
    patience: int = 30  # frames for which a cell far off the canvas is kept, in case of a turn back
    run: int = 12  # cells that are skipped together if both ends are far off the canvas
    run_gap: int = 3  # columns from one of them to the next, at most
    skip_spacing: int = 5  # px inside the seen part for each next cell that is taken as seen too
    max_skip: int = 8  # such cells, lest a depth edge be skipped


class SeamBlendParameters(NamedTuple):
    cell: int = 4  # px a side of the cells in which the seam and the contrast are measured
    seam_tolerance: int = 6000  # squared colour error that half counts; more is another object
    seam_weight: int = 8  # of a whole cell in `push_pull`, enough to keep its own correction
    seam_fade: float = 0.0003  # weight for no correction, which wins far from the edge
    misfit_blur: int = 2  # sigma in cells, which carries the misfit a little into the hole
    misfit_fade: float = 0.03  # weight for no misfit, likewise
    seen_weight: int = 32  # of a seen pixel in `push_pull`, which keeps it as it is
    # The variance of a blended pixel's position, in px^2.
    mean_share: float = 0.5  # of the splats' mean variance, as if their errors were the same
    fused_share: float = 0.5  # and of the variance that they would have if independent
    colour_variance: float = 0.0003  # per unit of colour variance: sources that differ are amiss
    misfit_penalty: float = 0.0003  # on the seam's squared error, likewise
    sure_variance: int = 80  # a position less certain than this is blurred
    vague_variance: int = 700  # beyond this, ever more so
    lost_variance: int = 3000  # and beyond this it only tints a guess, and counts as invented
    live_age: float = 0.002  # seconds, as a mean over the splats, for a pixel to be seen now
    live_trust: int = 8  # its least weight in `push_pull`: if displaced, it is still not blurred
    doubted: float = 0.35  # share of the seam against a memory, from which that is blurred
    refuted: float = 0.55  # and from which it counts as invented
    doubt_steepness: int = 40  # in log weight, for each share past `doubted`
    min_speed: float = 0.1  # nodes a frame; a remembered thing that moves may be the one entering
    half_sharpness: float = 0.5  # weight in `push_pull` at which half the fine detail is kept
    max_shrinking: float = 3  # from a source; past it, detail is aliased and reads the hole
    edge_reach: int = 8  # `continue_edges` at half size: short, as fine edges soon bend


class ShadingParameters(NamedTuple):
    block: int = 16  # px a side of the blocks in which the slope is measured
    blur: float = 1.5  # sigma in blocks, as a slope of 0.1% a px takes many samples
    decay: float = 0.9  # per frame, of those samples
    weight: float = 0.04  # of each in `push_pull`, so that a block of the seam keeps its own
    black: int = 20  # levels added to the sum of R, G and B, as noise rules the darkest
    tolerance: float = 0.1  # relative change that half counts; more is a misplaced edge
    max_speed: float = 0.1  # nodes a frame; what moves by itself changes for other reasons
    min_travel: float = 0.5  # px^2 added, so that what stands still shows no slope
    fade: int = 40  # px into the hole, over which the slope falls to 1 / e
    reach: int = 55  # px, times the slope, that it adds up to; outliers make the slope too low
    max_change: float = 0.5  # in log brightness


class IntrusionParameters(NamedTuple):
    full_speed: float = 0.5  # nodes a frame of inward object flow, which is surely no noise
    min_ground: float = 0.3  # inverse depth of the plane, for a thing to be on the road
    keeping_pace: float = 0.2  # of that inverse depth, under which the thing hardly flows out
    tolerance: int = 2000  # squared colour error that half contradicts: 10% of white
    weight: float = 0.85  # of a seam's pixel in `push_pull`, so that its cell keeps its own
    decay: float = 0.8  # per frame; once its nose is tracked, a car is no surprise


class RecalledOdds(NamedTuple):
    """Weights of the odds of a large error, for each of the `ErrorCues` of the same name.

    `benchmarks/fit_confidence.py` fits them.
    """

    base: float = 7e-4
    surprise: float = 0.3  # for the square of `contradicted`, however plain the picture is
    position_variance: float = 0.06
    guessed: float = 3.0
    distance: float = 0.15
    contradicted: float = 30.0
    roughness: float = 0.024
    slip: float = 0.018
    blurred_away: float = 1e-6
    colour_variance: float = 9e-6
    colour_variance_around: float = 7e-6
    far_contrast: float = 1.2e-7


class InventedOdds(NamedTuple):
    """The same, for a pixel that no frame shows."""

    base: float = 0.22
    near_contrast: float = 1.6e-3
    far_contrast: float = 3.5e-4


class OddsParameters(NamedTuple):
    recalled: RecalledOdds = RecalledOdds()
    invented: InventedOdds = InventedOdds()
    moving_odds: float = 0.1  # for a thing that moves by itself, whose place is less sure
    swerve_rate: float = 1.0  # and for each second, as it need not go straight on
    half_moving: float = 0.5  # nodes a frame, at which those two count half
    entering_odds: int = 1  # beside a thing that is surely coming in, which likely goes on there
    visible: int = 1950  # squared colour, summed over RGB, that is an error of 10% of white
    min_slip: float = 0.7  # px by which any pixel may be off
    slip_share: float = 0.2  # and of its position's deviation, which is overstated
    around_size: int = 3  # cells a side, over which uncertainty is averaged
    near_size: int = 2  # cells a side: the contrast that a small displacement meets
    far_size: int = 11  # and a large one
    invented_share: float = 0.5  # of its confidence, so that no threshold above this passes a guess


class RangingParameters(NamedTuple):
    min_significance: int = 3  # inverse depth over its standard deviation, for it to be given out
    object_penalty: int = 5  # per node a frame: one camera cannot range what moves by itself


class GeometryParameters(NamedTuple):
    grid: GridParameters = GridParameters()
    odometry: OdometryParameters = OdometryParameters()
    tracking: TrackingParameters = TrackingParameters()
    egomotion: EgomotionParameters = EgomotionParameters()
    autocalibration: AutocalibrationParameters = AutocalibrationParameters()
    mapping: MappingParameters = MappingParameters()
    depth_filter: DepthFilterParameters = DepthFilterParameters()
    depth_edges: DepthEdgeParameters = DepthEdgeParameters()
    ground: GroundParameters = GroundParameters()
    measured_depth: MeasuredDepthParameters = MeasuredDepthParameters()
    object_motion: ObjectMotionParameters = ObjectMotionParameters()
    keyframes: KeyframeParameters = KeyframeParameters()
    neighbours: NeighbourParameters = NeighbourParameters()
    rig_scale: RigScaleParameters = RigScaleParameters()
    splatting: SplatParameters = SplatParameters()
    blending: SeamBlendParameters = SeamBlendParameters()
    shading: ShadingParameters = ShadingParameters()
    intrusions: IntrusionParameters = IntrusionParameters()
    confidence: OddsParameters = OddsParameters()
    ranging: RangingParameters = RangingParameters()


PARAMETERS = GeometryParameters()
