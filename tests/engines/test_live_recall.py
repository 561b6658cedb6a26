"""The default engine on rendered drives, where the truth beyond the sensor is known."""

import cv2
import numpy as np
import pytest
from pictures import gain, psnr

from outframe import Camera, Expander, Origin
from outframe.cameras import inner_mask, outer_mask
from outframe.scenes import Car, Scene, carried, mounted, spin, standstill, stop, straight, turn

CAMERA = Camera.from_fov(320, 180, 90)
BORDER = outer_mask(CAMERA, 0.2)
FISHEYE = Camera.from_fov(240, 240, 190)


def drive(shots, camera=CAMERA, hole=BORDER, poses=False, **options):
    expander = Expander(camera, mask=hole, **options)
    return [
        (
            shot,
            expander.step(
                shot.image * ~hole[..., None], shot.timestamp, shot.pose if poses else None
            ),
        )
        for shot in shots
    ]


def clip(route, count=20, rate=15, camera=CAMERA, **scene):
    return list(Scene(camera, route, **scene).clip(count, rate=rate, noise=1.5))


def recalled(view):
    return view.origin == Origin.RECALLED


def mean_gain(steps, hole=BORDER):
    return np.mean([gain(shot.image, view.image, hole) for shot, view in steps[-6:]])


@pytest.fixture(scope="module")
def forward():
    return drive(clip(straight(), 24))


def test_forward_travel(forward):
    assert mean_gain(forward) > 4
    assert recalled(forward[-1][1])[BORDER].mean() > 0.7


@pytest.mark.parametrize(
    ("route", "scene", "least"),
    [
        pytest.param(turn(at=0.4), {}, 2, id="sharp turn"),
        pytest.param(spin(30), {}, 1.5, id="pure rotation"),
        pytest.param(carried(straight(2.5)), {}, 1.5, id="carried"),
        pytest.param(straight(), {"night": True}, 3, id="night"),
    ],
)
def test_other_ways_of_moving(route, scene, least):
    assert mean_gain(drive(clip(route, **scene))) > least


@pytest.mark.parametrize(("seed", "shake"), [(1, 2), (9, 4)])
def test_jerky_turns_are_not_taken_for_sidesteps(seed, shake):
    scene = Scene(CAMERA, carried(straight(1.4), shake=shake), seed=seed)
    steps = drive(scene.clip(35, rate=10, noise=2))
    assert np.mean([psnr(shot.image, view.image, BORDER) for shot, view in steps]) > 19.8


def test_reversing_recalls_what_passes_behind_a_mount():
    mount = np.zeros_like(BORDER)
    mount[40:170, 50:75] = True
    assert mean_gain(drive(clip(straight(-5)), hole=mount), mount) > 5


def test_reversing_does_not_claim_to_recall_the_border():
    assert recalled(drive(clip(straight(-5), 10))[-1][1])[BORDER].mean() < 0.05


def test_a_side_facing_fisheye_truly_recalls_its_blind_spot():
    blind = inner_mask(FISHEYE, 0.2)
    steps = drive(clip(mounted(straight(), yaw=90), camera=FISHEYE), FISHEYE, blind)
    assert recalled(steps[-1][1])[blind].mean() > 0.9
    assert mean_gain(steps, blind) > 4


def test_an_unknown_wide_lens_is_learned_in_a_turn():
    shots = clip(turn(at=0.2), 30, camera=Camera.from_fov(320, 180, 110))
    assumed, learned = (drive(shots, lens)[-1][1] for lens in (Camera.from_fov(320, 180, 75), None))
    both, truth = recalled(assumed) & recalled(learned), shots[-1].image
    assert psnr(truth, learned.image, both) > psnr(truth, assumed.image, both) + 0.5


def test_dropped_frames():
    scene = Scene(CAMERA, straight())
    frames = [0, 1, 2, 3, 4, 9, 10, 11, 17, 18, 24, 25, 26, 33, 34, 35]
    assert mean_gain(drive(scene.shot(n / 25) for n in frames)) > 3.5


def test_memory_follows_a_change_of_exposure():
    scene = Scene(CAMERA, straight())
    steps = drive(scene.shot(n / 15, exposure=1 if n < 14 else 0.6) for n in range(16))
    shot, view = steps[-1]
    old = view.age > 3
    assert old.sum() > 2000
    assert view.image[old].mean() == pytest.approx(shot.image[old].mean(), rel=0.06)


def test_what_was_clipped_stays_white_when_the_exposure_falls():
    scene = Scene(CAMERA, spin(20))
    shots = [scene.shot(n / 15, exposure=1 if n < 10 else 0.75) for n in range(12)]
    for shot in shots:
        shot.image[:50] = 255
    view = drive(shots)[-1][1]
    sky = view.image[:42][view.age[:42] > 2]
    assert len(sky) > 300
    assert sky.mean() > 250


def test_poses_keep_track_through_steps_too_wild_to_predict():
    scene = Scene(CAMERA, spin(100))
    shots = [scene.shot(time) for time in (0, 0.02, 0.4, 0.05, 0.45, 0.1, 0.5, 0.15)]
    expander = Expander(CAMERA, mask=BORDER)
    views = [expander.step(shot.image, pose=shot.pose) for shot in shots]
    assert psnr(shots[-1].image, views[-1].image, recalled(views[-1])) > 24
    assert recalled(views[-1])[BORDER].mean() > 0.4


def test_a_standstill_holds_steady_until_memory_expires():
    steps = drive(clip(stop(at=1, wait=9), 40, rate=12), max_age=2)
    (_, earlier), (shot, later) = steps[17], steps[18]
    assert gain(shot.image, later.image, BORDER) > 2
    assert np.abs(np.float32(later.image) - earlier.image)[BORDER].mean() < 1
    assert max(view.age.max() for _, view in steps) <= 24
    assert recalled(steps[-1][1])[BORDER].mean() < 0.01


def test_a_car_keeps_going_after_it_leaves_a_still_view():
    steps = drive(clip(standstill(), 45, rate=20, cars=[Car.crossing(at=0.3)]))
    shot, view = max(
        steps[15:], key=lambda step: (step[0].moving & BORDER).sum() * step[0].moving[~BORDER].any()
    )
    hidden = shot.moving & BORDER
    assert recalled(view)[hidden].mean() > 0.6
    assert gain(shot.image, view.image, BORDER, hidden) > 1.5


@pytest.mark.parametrize("after", ["another street", "darkness", "noise"])
def test_nothing_is_recalled_across_a_cut(forward, after):
    expander = Expander(CAMERA, mask=BORDER)
    for shot, _ in forward[:10]:
        expander.step(shot.image)
    frame = {
        "another street": Scene(CAMERA, straight(), seed=1).shot(10 / 15).image,
        "darkness": np.zeros_like(shot.image),
        "noise": np.random.default_rng(0).integers(0, 256, shot.image.shape, np.uint8),
    }[after]
    assert (expander.step(frame).origin[BORDER] == Origin.INVENTED).all()


def test_what_was_never_seen_is_smooth(forward):
    shot, view = forward[0]
    deep = cv2.erode(np.uint8(BORDER), np.ones((13, 13))) > 0
    roughness = [
        np.abs(cv2.Laplacian(image, cv2.CV_32F))[deep].mean() for image in (view.image, shot.image)
    ]
    assert (view.origin[BORDER] == Origin.INVENTED).all()
    assert roughness[0] < 0.1 * roughness[1]


def test_confidence_predicts_the_error(forward):
    steps = forward[2:] + drive(clip(turn(at=0.4), seed=3))[2:]
    confidence = np.concatenate([view.confidence[recalled(view)] for _, view in steps])
    errors = [(np.float32(shot.image) - view.image)[recalled(view)] for shot, view in steps]
    right = np.sqrt(np.mean(np.concatenate(errors) ** 2, axis=1)) < 25.5
    fifths = np.array_split(np.argsort(confidence), 5)
    observed = [right[fifth].mean() for fifth in fifths]
    assert observed == sorted(observed)
    assert observed[-1] - observed[0] > 0.25
    assert observed == pytest.approx([confidence[fifth].mean() for fifth in fifths], abs=0.15)


@pytest.mark.parametrize("hole", [BORDER, inner_mask(CAMERA, 0.1)], ids=["border", "blind spot"])
def test_confidence_falls_with_age(hole):
    expander, shots = Expander(CAMERA, mask=hole, max_age=60), clip(spin(20), 6)
    views = [expander.step(shot.image, shot.timestamp) for shot in shots]
    views += [expander.step(shots[-1].image, time) for time in (0.4, 10, 20, 30, 40, 50)]
    fresh, old = views[6], views[-1]
    both = recalled(fresh) & recalled(old)
    assert both.sum() > 100
    assert fresh.confidence[both].mean() > 0.75
    assert old.confidence[both].mean() < 0.6


def test_no_empty_road_is_claimed_beside_a_car_that_enters():
    steps = drive(clip(straight(), 22, cars=[Car.overtaking(straight(), at=0.2)]))
    entering = [step for step in steps if (step[0].moving & ~BORDER).sum() > 150][:4]
    assert len(entering) == 4
    for (shot, view), most in zip(entering, (0.7, 0.5, 0.5, 0.5), strict=True):
        assert view.confidence[shot.moving & BORDER].mean() < most
        assert np.median(view.confidence[:, -40:]) > 0.8


def test_a_thing_that_moves_loses_confidence_out_of_view():
    shot, view = drive(clip(standstill(), 22, rate=20, cars=[Car.crossing(at=-0.1)]))[-1]
    car = shot.moving & BORDER & recalled(view)
    assert car.sum() > 100
    assert view.confidence[car].mean() < 0.7


def test_vignetting_is_carried_into_the_margin():
    y, x = np.indices(BORDER.shape)
    falloff = 1 - 0.5 * ((x - 160) ** 2 + (y - 90) ** 2) / 184**2
    shots = clip(straight(), 16)
    for shot in shots:
        shot.image[:] = shot.image * falloff[..., None]
    shot, view = drive(shots)[-1]
    outer = recalled(view) & (np.abs(x - 160) > 140)
    assert view.image[outer].mean() == pytest.approx(shot.image[outer].mean(), rel=0.08)


def test_a_lurch_at_the_end_of_a_pan_does_not_send_it_to_geometry():
    def lurching(time):
        return spin(10)(time) @ np.block(
            [[np.eye(3), np.c_[[0, 0, 6 * max(time - 0.6, 0)]]], [0, 0, 0, 1]]
        )

    small = CAMERA.resized(160, 90)
    for route, travels in (lurching, False), (straight(), True):
        frames = [shot.image for shot in clip(route, 14, camera=small)]
        views = Expander(small).views(frames, lookahead="all")
        assert [view.pose is not None for view in views] == [travels] * 14


def test_views_are_the_same_on_any_number_of_threads(forward):
    frames = [cv2.resize(shot.image, (960, 540)) for shot, _ in forward[:6]]
    spot = inner_mask(CAMERA.resized(960, 540), 0.1)

    def last_view(threads):
        cv2.setNumThreads(threads)
        *_, view = Expander(CAMERA.resized(960, 540), by=0.1, mask=spot).views(frames)
        return *view.planes, view.depth, view.pose

    usual = cv2.getNumThreads()
    try:
        for alone, shared in zip(last_view(1), last_view(5), strict=True):
            np.testing.assert_array_equal(alone, shared)
    finally:
        cv2.setNumThreads(usual)


def test_fine_detail_is_never_read_from_under_the_mask(forward):
    camera = CAMERA.resized(1920, 1080)
    hole = outer_mask(camera, 0.2)
    dark, bright = Expander(camera, mask=hole), Expander(camera, mask=hole)
    for shot, _ in forward[:12]:
        frame = cv2.resize(shot.image, (1920, 1080))
        np.testing.assert_array_equal(
            dark.step(frame * ~hole[..., None]).image,
            bright.step(np.where(hole[..., None], np.uint8(255), frame)).image,
        )
