import numpy as np
import pytest
from pictures import psnr

from outframe import CalibrationError, Camera, Expander, InputError, Origin, Rig
from outframe.cameras import depth_per_range
from outframe.scenes import Car, Scene, mounted, straight

CAMERAS = {"front": Camera.from_fov(160, 96, 75), "side": Camera.from_fov(112, 112, 170)}


def test_each_camera_gets_what_it_would_alone():
    rig = Rig({name: Expander(camera) for name, camera in CAMERAS.items()})
    alone = {name: Expander(camera) for name, camera in CAMERAS.items()}
    scenes = {
        "front": Scene(CAMERAS["front"], straight()),
        "side": Scene(CAMERAS["side"], mounted(straight(), yaw=90)),
    }
    for index in range(5):
        time, names = index / 10, ["front"] if index == 2 else list(CAMERAS)
        shots = {name: scenes[name].shot(time) for name in names}
        poses = {"front": shots["front"].pose}
        views = rig.step({name: shot.image for name, shot in shots.items()}, time, poses)
        assert list(views) == names
        for name, shot in shots.items():
            expected = alone[name].step(shot.image, time, poses.get(name))
            np.testing.assert_array_equal(views[name].image, expected.image)
    assert all((view.origin == 1).any() for view in views.values())


def test_mistakes_are_named():
    expander, frame = Expander(CAMERAS["front"]), np.zeros((96, 160, 3), np.uint8)
    with pytest.raises(InputError, match="share one"):
        Rig({"front": expander, "rear": expander})
    rig = Rig({"front": expander})
    with pytest.raises(InputError, match="no camera 'rear'"):
        rig.step({"rear": frame})
    with pytest.raises(InputError, match="no timestamp"):
        rig.step({"front": frame}, {})
    with pytest.raises(InputError, match="A frame is 160x50"):
        rig.step({"front": frame[:50]})


def mounting(yaw, x, z):
    pose = mounted(lambda _: np.eye(4), yaw=yaw)(0)
    pose[:3, 3] = x, 0, z
    return pose


ROUTE, RATE = straight(8), 15
EXTRINSICS = {
    "front": mounting(0, 0, 1),
    "left": mounting(-80, -0.8, 0.3),
    "right": mounting(80, 0.8, 0.3),
    "rear": mounting(180, 0, -1.5),
}
LENSES = {name: Camera.from_fov(192, 108, 110) for name in EXTRINSICS}
LENSES["front"] = Camera.from_fov(224, 128, 80)


def four_cameras(extrinsics=EXTRINSICS):
    return Rig({name: Expander(lens, by=0.4) for name, lens in LENSES.items()}, extrinsics)


@pytest.fixture(scope="module")
def truth():
    """Each camera's canvas, until an overtaking car is about to enter the front one's view."""
    cars = [Car.overtaking(ROUTE, at=0.2)]
    scenes = {
        name: Scene(expander.camera, lambda t, name=name: ROUTE(t) @ EXTRINSICS[name], cars=cars)
        for name, expander in four_cameras().expanders.items()
    }
    return [{name: scene.shot(n / RATE) for name, scene in scenes.items()} for n in range(10)]


def sensed(rig, shots, plane="image"):
    def part(name):
        left, top, right, bottom = rig.expanders[name].margins
        return getattr(shots[name], plane)[top:-bottom, left:-right]

    return {name: part(name) for name in shots}


def depths(rig, shots):
    return {n: it * depth_per_range(LENSES[n]) for n, it in sensed(rig, shots, "depth").items()}


def is_blue(image):
    return image[..., 2] > 2.0 * image[..., 0] + 20


@pytest.mark.parametrize("given", ["nothing", "poses", "depth"])
def test_an_overtaking_car_appears_in_the_front_margin(truth, given):
    rig, alone = four_cameras(), four_cameras(None)
    for n, shots in enumerate(truth):
        pose = ROUTE(n / RATE) if given == "poses" else None
        measured = depths(rig, shots) if given == "depth" else None
        views = rig.step(sensed(rig, shots), n / RATE, body_pose=pose, depths=measured)
        (lone,) = alone.step({"front": sensed(rig, shots)["front"]}, n / RATE).values()
    view, shot = views["front"], shots["front"]
    car = shot.moving & is_blue(shot.image)
    assert car.sum() > 500
    assert not is_blue(lone.image)[car].any()
    assert is_blue(view.image)[car].mean() > (0.85 if given == "depth" else 0.6)
    assert (view.origin[car] == Origin.RECALLED).mean() > 0.95
    assert np.median(view.age[car]) == 0
    if given == "depth":
        ranges = view.depth / depth_per_range(rig.expanders["front"].camera)
        assert np.nanmedian((ranges / shot.depth)[car]) == pytest.approx(1, abs=0.03)
    for name in "front", "rear":  # with nothing given, the scale comes from the extrinsics
        ranges = views[name].depth / depth_per_range(rig.expanders[name].camera)
        assert views[name].metric
        assert np.nanmedian(ranges / shots[name].depth) == pytest.approx(1, abs=0.12)


def test_a_side_margin_is_filled_from_what_the_front_camera_saw_before(truth):
    rig = four_cameras()
    for n, shots in enumerate(truth):
        pair = {name: shots[name] for name in ("front", "right")}
        view = rig.step(sensed(rig, pair), n / RATE, depths=depths(rig, pair))["right"]
    ahead = np.zeros(view.age.shape, bool)
    ahead[:, : rig.expanders["right"].margins.left] = True
    remembered = ahead & (view.age > 0)
    assert remembered.sum() > 300
    assert psnr(shots["right"].image, view.image, remembered) > 20


def test_a_camera_that_is_late_or_of_another_format_still_serves(truth):
    rig = four_cameras()
    for n, shots in enumerate(truth):
        frames = sensed(rig, {name: shots[name] for name in ("front", "right")})
        frames["right"] = frames["right"].astype(np.uint16) * 257
        if n == len(truth) - 1:
            del frames["right"]
        view = rig.step(frames, n / RATE, depths=depths(rig, shots))["front"]
    margin = np.s_[60:-60, -rig.expanders["front"].margins.right :]
    assert np.median(view.age[margin]) == 1
    assert psnr(shots["front"].image, view.image, margin) > 20


def test_one_bad_frame_does_not_hang_the_others(truth):
    rig = four_cameras()
    frames = sensed(rig, truth[0])
    with pytest.raises(InputError, match="A frame is 192x50"):
        rig.step(frames | {"left": frames["left"][:50]})
    assert rig.step(frames).keys() == frames.keys()


def chain(folder, *lines):
    lens = (
        "  camera_model: pinhole\n  distortion_model: none\n"
        "  intrinsics: [80, 80, 79.5, 47.5]\n  resolution: [160, 96]\n"
    )
    path = folder / "camchain.yaml"
    path.write_text("".join(f"cam{n}:\n{lens}  {line}\n" for n, line in enumerate(lines)))
    return path


def test_extrinsics_are_read_from_a_camera_chain(tmp_path):
    front, left, right, _ = EXTRINSICS.values()
    inverse = np.linalg.inv
    steps = [f"T_cn_cnm1: {(inverse(b) @ a).tolist()}" for a, b in ((front, left), (left, right))]
    rig = Rig.load(chain(tmp_path, "", *steps), by=0.3)
    assert rig.expanders["cam2"].camera.width > 160
    assert rig.extrinsics["cam2"] == pytest.approx(inverse(front) @ right)
    with_imu = Rig.load(chain(tmp_path, f"T_cam_imu: {inverse(front).tolist()}", *steps))
    assert with_imu.extrinsics["cam2"] == pytest.approx(right)
    with pytest.raises(CalibrationError, match="cam1's T_cn_cnm1 is missing"):
        Rig.load(chain(tmp_path, "", ""))


def test_a_real_stereo_rig_has_its_published_baseline(shared):
    left, right = Rig.load(
        shared / "footage/calibrations/kalibr_openvins_euroc_mav.yaml"
    ).extrinsics.values()
    assert (np.linalg.inv(left) @ right)[:3, 3] == pytest.approx([0.11, 0, 0], abs=0.002)
