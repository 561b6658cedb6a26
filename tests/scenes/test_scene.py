import cv2
import numpy as np
import pytest

from outframe import Camera
from outframe.scenes import Car, Scene, carried, mounted, spin, standstill, stop, straight, turn
from outframe.scenes.plan import FRONTAGE, LANE, SIGHT, TOWN
from outframe.scenes.routes import HEIGHT
from outframe.scenes.solids import CENTRE, HIGH, INVERSE_RADII, LOW
from outframe.scenes.town import build_town

PINHOLE = Camera.from_fov(216, 120, 90)
FISHEYE = Camera.from_fov(160, 160, 190)


def pixels(camera):
    return np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)))


def world_points(camera, shot):
    rays = camera.unproject(pixels(camera)) @ shot.pose[:3, :3].T
    with np.errstate(invalid="ignore"):
        return shot.pose[:3, 3] + rays * shot.depth[..., None]


def warp_error(camera, shot, later, flow):
    """How far each pixel of `shot` is from `later` at the end of its flow; NaN out of frame."""
    where = (pixels(camera) + flow).astype(np.float32)
    pulled = cv2.remap(
        later.image.astype(np.float32), where, None, cv2.INTER_LINEAR, borderValue=(np.nan,) * 3
    )
    return np.abs(pulled - shot.image).mean(axis=2)


@pytest.mark.parametrize("camera", [PINHOLE, FISHEYE])
def test_road_has_the_depth_of_a_plane(camera):
    rays = camera.unproject(pixels(camera))
    in_lane = np.abs(rays[..., 0]) * HEIGHT < 1.5 * rays[..., 1]
    depth = Scene(camera).shot(0.3).depth
    assert in_lane.sum() > 3000
    np.testing.assert_allclose(depth[in_lane], HEIGHT / rays[in_lane][:, 1], rtol=1e-5)


def test_corner_building_has_the_depth_of_a_plane():
    camera = Camera.from_fov(32, 32, 10)
    shot = Scene(camera, mounted(standstill(), yaw=90, pitch=8)).shot(0)
    assert np.median(world_points(camera, shot)[..., 0]) == pytest.approx(FRONTAGE, abs=1e-4)
    assert shot.depth.min() > FRONTAGE - LANE - 1e-4


def test_depth_matches_testing_every_solid():
    """Rays meet the nearest solid of any copy of the town, whichever cells they walk through."""
    camera = Camera.from_fov(24, 12, 300)
    shot = Scene(camera, carried(straight())).shot(0.7)
    solids = build_town(0, False).things.solids
    has_gaps = solids[:, INVERSE_RADII + 1] > 0.8
    low, high, centre, scale = (solids[:, i : i + 3] for i in (LOW, HIGH, CENTRE, INVERSE_RADII))
    eyes = shot.pose[:3, 3] + TOWN * np.array([[[x, 0, z]] for x in (0, 1) for z in (0, 1)])
    rays = camera.unproject(pixels(camera)).reshape(-1, 3) @ shot.pose[:3, :3].T
    exact = 0
    for ray, depth in zip(rays, shot.depth.ravel(), strict=True):
        slabs = (low - eyes) / ray, (high - eyes) / ray
        start, step = (eyes - centre) * scale, ray * scale
        a, b, c = (step**2).sum(-1), (start * step).sum(-1), (start**2).sum(-1) - 1
        with np.errstate(invalid="ignore"):
            root = np.sqrt(b * b - a * c)
            enter = np.maximum(np.minimum(*slabs).max(-1), np.where(a > 0, (-b - root) / a, -1))
            leave = np.minimum(np.maximum(*slabs).min(-1), np.where(a > 0, (root - b) / a, 1e9))
        hits = np.where((enter > 0) & (enter <= leave), enter, np.inf)
        ground = -shot.pose[1, 3] / ray[1] if ray[1] > 0 else np.inf
        nearest, opaque = min(hits.min(), ground), min(hits[:, ~has_gaps].min(), ground)
        if min(depth, opaque) < SIGHT / 2:
            assert nearest - 1e-3 <= depth <= opaque + 1e-3
            exact += abs(depth - nearest) < 1e-3
    assert exact > 150


def test_sky_is_infinitely_far_and_ignores_travel():
    scene = Scene(PINHOLE)
    shot = scene.shot(0)
    sky = np.isinf(shot.depth)
    assert sky[0, 108]
    assert not sky[61:].any()
    assert np.abs(scene.flow(shot, 2.0)[sky]).max() < 1e-3


def test_pixels_without_a_ray_are_black():
    camera = Camera.from_fov(64, 64, 340)
    shot = Scene(camera).shot(0, noise=5)
    blind = np.isnan(camera.unproject(pixels(camera))[..., 0])
    assert blind.any()
    np.testing.assert_array_equal(np.isnan(shot.depth), blind)
    assert not shot.image[blind].any()
    assert shot.image[~blind].any(axis=1).all()


@pytest.mark.parametrize(
    ("camera", "route"),
    [
        (PINHOLE, straight()),
        (PINHOLE, straight(-8)),
        (PINHOLE, turn(at=0)),
        (PINHOLE, spin()),
        (PINHOLE, carried(straight(1.4))),
        (FISHEYE, mounted(straight(), yaw=90)),
    ],
    ids=["forward", "reverse", "turn", "spin", "carried", "side"],
)
def test_flow_warps_one_frame_onto_another(camera, route):
    scene = Scene(camera, route)
    shot, later = scene.shot(0.5), scene.shot(0.6)
    flow = scene.flow(shot, 0.6)
    error = np.nanmean(warp_error(camera, shot, later, flow))
    assert error < 5
    for nudge in [(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]:
        assert error < np.nanmean(warp_error(camera, shot, later, flow + nudge))


def test_crossing_car_has_its_own_flow_and_leaves_the_view():
    scene = Scene(PINHOLE, standstill(), cars=[Car.crossing(speed=8)])
    shot = scene.shot(0)
    flow = scene.flow(shot, 0.25)
    ahead = world_points(PINHOLE, shot)[shot.moving][:, 2] - shot.pose[2, 3]
    assert shot.moving.sum() > 400
    np.testing.assert_allclose(flow[shot.moving][:, 0], 108 * 2 / ahead, rtol=1e-4)
    assert np.abs(flow[~shot.moving]).max() < 1e-3
    assert np.median(warp_error(PINHOLE, shot, scene.shot(0.25), flow)[shot.moving]) < 4
    assert not scene.shot(2).moving.any()


def test_cars_pass_the_camera_when_told():
    route = straight()
    cars = [Car.overtaking(route, at=1), Car.oncoming(route, at=3)]
    scene = Scene(PINHOLE, mounted(route, yaw=-90), cars=cars)
    assert [scene.shot(time).car[85, 108] for time in (0, 1, 2, 3)] == [-1, 0, -1, 1]


def test_shots_depend_on_seed_and_time_alone():
    first = Scene(PINHOLE).shot(1, noise=3).image
    build_town.cache_clear()
    again = Scene(PINHOLE)
    again.shot(7, noise=3)
    np.testing.assert_array_equal(again.shot(1, noise=3).image, first)
    assert cv2.absdiff(Scene(PINHOLE, seed=1).shot(1, noise=3).image, first).mean() > 15


def test_drive_is_endless():
    scene = Scene(PINHOLE, straight(8), cars=[Car(LANE, -35, 8)])
    start, much_later = scene.shot(0.1), scene.shot(0.1 + 40 * TOWN / 8)
    assert start.moving.any()
    assert cv2.absdiff(start.image, much_later.image).mean() < 0.01


def test_exposure_noise_and_night():
    scene = Scene(PINHOLE, standstill())
    clean = scene.shot(0)
    unclipped = clean.image < 240
    assert np.abs(scene.shot(0, exposure=0.5).image - clean.image / 2)[unclipped].max() <= 1
    a, b = (shot.image.astype(float) for shot in scene.clip(2, noise=4))
    assert (a - b)[unclipped].std() == pytest.approx(4 * 2**0.5, rel=0.05)
    night = Scene(PINHOLE, standstill(), night=True).shot(0)
    np.testing.assert_array_equal(night.depth, clean.depth)
    assert night.image.mean() < clean.image.mean() / 2
    assert night.image.max() == 255


def test_picture_is_close_to_a_supersampled_one():
    """Aliasing is what makes a video shimmer."""
    fine = Scene(PINHOLE.resized(864, 480)).shot(0).image
    reference = cv2.resize(fine, (216, 120), interpolation=cv2.INTER_AREA)
    filtered = cv2.PSNR(Scene(PINHOLE).shot(0).image, reference)
    assert filtered > 30
    assert filtered > cv2.PSNR(fine[2::4, 2::4], reference) + 4


@pytest.mark.parametrize("route", [turn(), turn(left=True), stop(wait=1), carried(straight(1.4))])
def test_routes_are_smooth_rigid_and_stay_on_the_road(route):
    poses = np.array([route(time) for time in np.arange(0, 8, 0.02)])
    rotations, places = poses[:, :3, :3], poses[:, :3, 3]
    assert np.abs(rotations @ rotations.swapaxes(1, 2) - np.eye(3)).max() < 1e-9
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).max() < 8.01 * 0.02
    assert np.abs(places[:, ::2]).min(axis=1).max() < 4.5


@pytest.mark.parametrize(("left", "side"), [(False, 1), (True, -1)])
def test_turn_faces_the_way_it_travels(left, side):
    route = turn(6, left=left)
    for time in (0.5, 1.5, 2.5, 4):
        velocity = (route(time + 1e-6) - route(time))[:3, 3] / 1e-6
        np.testing.assert_allclose(velocity, 6 * route(time)[:3, 2], atol=1e-4)
    np.testing.assert_allclose(route(4)[:3, 2], (side, 0, 0), atol=1e-9)


def test_stop_waits_and_leaves():
    route = stop(8, at=2, wait=1)
    np.testing.assert_array_equal(route(2), standstill()(0))
    np.testing.assert_array_equal(route(3), route(2))
    assert route(6)[2, 3] - route(5)[2, 3] == pytest.approx(8)
