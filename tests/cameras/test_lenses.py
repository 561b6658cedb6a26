import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outframe import CalibrationError, Camera, InputError

K = np.array([[900.0, 0, 690], [0, 905, 230], [0, 0, 1]])
BARREL = (-0.364, 0.179, 0.0006, -0.0004, -0.054)  # turns back in the picture's far corners
FULL = (-0.2, 0.05, 0.002, -0.001, 0.01, 0.1, 0.02, 0.003, 0.002, -0.001, 0.001, 0.0005)
KANNALA = (-0.02, 0.03, -0.02, 0.003)
ANNULAR = (-240, 0, 1.8e-3, -2e-6, 5e-9)
WOODSCAPE = (330, -30, 45, -7)


def pinhole(distortion):
    return Camera.pinhole(1392, 512, 900, 905, 690, 230, distortion)


CAMERAS = {
    "plain": pinhole(()),
    "barrel": pinhole(BARREL),
    "turns back inside": Camera.pinhole(1392, 512, 700, 700, 690, 300, BARREL),
    "blows up": pinhole((0.3, 1.5, 0.02, -0.02, 2)),
    "tilted": pinhole((*FULL, 0.02, -0.03)),
    "f-theta": Camera.from_fov(640, 480, 185),
    "kannala": Camera.fisheye(640, 480, 240, 242, 315, 236, KANNALA),
    "unified": Camera.unified(1400, 1400, 1300, 1302, 710, 700, 2.2, (0.02, 1.6, 4e-4, -3e-4)),
    "mirror": Camera.unified(800, 800, 200, 200, 400, 400, 0.9, (-0.02, 0.001, 1e-3, 1e-3)),
    "double sphere": Camera.double_sphere(512, 512, 158, 159, 255, 257, -0.17, 0.59),
    "extended": Camera.extended_unified(512, 512, 191, 192, 255, 257, 0.63, 1.04),
    "annular": Camera.ocamcalib(1280, 960, ANNULAR, 645, 486, ((1, 0.002), (-0.001, 1.003))),
    "woodscape": Camera.woodscape(1280, 966, WOODSCAPE, 643, 479, 1.01),
}
every_camera = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)


def grid(camera, beyond=0.0):
    shares = np.linspace(-beyond, 1 + beyond, 61)
    return np.stack(np.meshgrid(shares * camera.width - 0.5, shares * camera.height - 0.5), -1)


def rays_at(angles, heading):
    sine = np.sin(angles)
    return np.stack([sine * np.cos(heading), sine * np.sin(heading), np.cos(angles)], -1)


def random_rays(widest_degrees):
    rng = np.random.default_rng(0)
    return rays_at(np.radians(rng.uniform(0, widest_degrees, 500)), rng.uniform(0, 7, 500))


def opencv_pixels(rays, matrix, distortion):
    zero = np.zeros(3)
    return cv2.projectPoints(rays, zero, zero, matrix, np.array(distortion))[0].reshape(-1, 2)


@pytest.mark.parametrize("distortion", [FULL[:5], FULL[:4], FULL[:8], FULL, (*FULL, 0.02, -0.03)])
def test_pinhole_equals_opencv_out_to_the_corners(distortion):
    camera = pinhole(distortion)
    pixels = grid(camera).reshape(-1, 2)
    assert opencv_pixels(camera.unproject(pixels), K, distortion) == pytest.approx(pixels, abs=1e-5)


def test_a_formula_that_turns_back_is_followed_to_within_a_pixel_of_its_peak():
    rays = rays_at(np.radians(np.arange(0, 55, 0.01)), 0.3)
    expected = opencv_pixels(rays, K, BARREL)
    radii = np.linalg.norm(expected - (690, 230), axis=-1)
    assert radii[-1] < radii.max() - 10
    end = np.argmax(radii > radii.max() - 1)
    assert pinhole(BARREL).project(rays[:end]) == pytest.approx(expected[:end], abs=1e-5)


@pytest.mark.parametrize("gap", [1e-5, -1e-5, 2e-4, -2e-4])
def test_a_spike_in_a_rational_model_spoils_only_its_own_ring(gap):
    above = np.convolve([1, -0.2, 0.05], [1, -4 * (1 + gap)])
    distortion = (above[1], above[2], 0, 0, above[3], -4, 0, 0)  # a pole at tan(angle) = 0.5
    slants = np.linspace(0, 0.85, 20001)
    rays = np.stack([slants, 0 * slants, 1 + 0 * slants], -1)
    pixels, clear = pinhole(distortion).project(rays), np.abs(slants - 0.5) > 0.02
    assert np.abs(pixels - opencv_pixels(rays, K, distortion))[clear].max() < 1e-4
    assert np.abs(pixels - opencv_pixels(rays, K, (-0.2, 0.05, 0, 0))).max() < 2
    assert (np.diff(pixels[:, 0]) > 0).all()


def test_fisheye_equals_opencv():
    rays, zero = random_rays(89), np.zeros(3)
    matrix = np.array([[240.0, 0, 315], [0, 242, 236], [0, 0, 1]])
    expected = cv2.fisheye.projectPoints(rays[None], zero, zero, matrix, np.array(KANNALA))[0]
    assert CAMERAS["kannala"].project(rays) == pytest.approx(expected[0], abs=1e-5)


def test_unified_is_a_pinhole_behind_the_unit_sphere():
    rays = random_rays(105)
    matrix = np.array([[1300.0, 0, 710], [0, 1302, 700], [0, 0, 1]])
    expected = opencv_pixels(rays + np.array([0, 0, 2.2]), matrix, (0.02, 1.6, 4e-4, -3e-4))
    assert CAMERAS["unified"].project(rays) == pytest.approx(expected, abs=1e-5)


def test_annular_lens_follows_its_polynomial_from_the_blind_centre_to_behind_the_camera():
    pixels = grid(CAMERAS["annular"]).reshape(-1, 2)
    x, y = np.linalg.solve([[1, 0.002], [-0.001, 1.003]], (pixels - (645, 486)).T)
    rays = np.stack([x, y, -np.polyval(ANNULAR[::-1], np.hypot(x, y))], -1)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    assert rays[:, 2].min() < -0.5
    assert CAMERAS["annular"].unproject(pixels) == pytest.approx(rays, abs=1e-7)


def test_woodscape_follows_its_polynomial_past_90_degrees():
    angles = np.radians([0, 10, 60, 100])
    radii = sum(k * angles**power for power, k in enumerate(WOODSCAPE, 1))
    expected = np.stack([643 + radii * np.cos(0.5), 479 + 1.01 * radii * np.sin(0.5)], -1)
    assert CAMERAS["woodscape"].project(rays_at(angles, 0.5)) == pytest.approx(expected, abs=1e-5)


@every_camera
def test_round_trip_on_a_canvas_twice_as_wide(camera):
    pixels = grid(camera, beyond=0.5)
    rays = camera.unproject(pixels)
    known = np.isfinite(rays).all(-1)
    assert np.isfinite(camera.unproject(grid(camera))).all()
    assert np.linalg.norm(rays[known], axis=-1) == pytest.approx(1)
    assert np.abs(camera.project(7 * rays[known]) - pixels[known]).max() < 1e-5
    # Only a pixel beyond the ray that points straight back may lack an answer.
    centre = camera.project((0, 0, 1))
    rim = np.linalg.norm(camera.project(rays_at(np.pi - 1e-6, 0)) - centre)
    assert (np.linalg.norm(pixels[~known] - centre, axis=-1) > 0.98 * rim).all()


@every_camera
@pytest.mark.parametrize("heading", [0, 0.4, 1.6, 3.5, 5])
def test_rays_move_smoothly_outward_and_never_fold_back(camera, heading):
    pixels = camera.project(rays_at(np.radians(np.arange(0, 180, 0.01)), heading))
    radii = np.linalg.norm(pixels - pixels[0], axis=-1)
    steps = np.diff(radii[np.isfinite(radii)])
    assert len(steps) > 8000
    assert (steps > 0).all()
    assert np.abs(np.diff(np.log(steps[:8000]))).max() < 0.05


@given(
    focal=st.floats(300, 1500),
    k=st.tuples(st.floats(-0.4, 0.4), st.floats(-0.2, 0.2), st.floats(-0.1, 0.1)),
    p=st.tuples(st.floats(-0.02, 0.02), st.floats(-0.02, 0.02)),
)
def test_any_plausible_pinhole_is_one_to_one_far_beyond_its_picture(focal, k, p):
    camera = Camera.pinhole(640, 480, focal, focal, 310, 250, (*k[:2], *p, k[2]))
    pixels, rays = grid(camera, beyond=1), random_rays(89)
    assert np.abs(camera.project(camera.unproject(pixels)) - pixels).max() < 1e-5
    assert np.abs(camera.unproject(camera.project(rays)) - rays).max() < 1e-7


@every_camera
def test_padding_and_resizing_keep_the_mapping(camera):
    rays = random_rays(80)
    pixels = camera.project(rays)
    padded, resized = camera.padded((10, 20, 30, 40)), camera.resized(432, 240)
    assert (padded.width, padded.height) == (camera.width + 40, camera.height + 60)
    assert padded.project(rays) == pytest.approx(pixels + np.array([10, 20]))
    scale = 432 / camera.width, 240 / camera.height
    assert resized.project(rays) == pytest.approx((pixels + 0.5) * scale - 0.5)


@every_camera
def test_a_camera_is_a_value(camera):
    copy = pickle.loads(pickle.dumps(camera))
    assert copy == camera != camera.padded((2, 0, 0, 0))
    assert hash(copy) == hash(camera)
    with pytest.raises(AttributeError):
        camera.width = 1


def test_what_has_no_image_is_nan():
    nowhere = [(0, 0, 0), (0, 0, -1), (np.nan, 0, 1)]
    assert np.isnan(CAMERAS["barrel"].project([*nowhere, (1, 0, 0), (1, 1, -1)])).all()
    assert np.isnan(CAMERAS["kannala"].project(nowhere)).all()
    assert np.isnan(CAMERAS["kannala"].unproject([(5000, 0), (np.nan, 0)])).all()


def test_shapes():
    camera = CAMERAS["barrel"]
    assert camera.project((0, 0, 2)).tolist() == [690, 230]
    assert camera.unproject((690, 230)) == pytest.approx([0, 0, 1])
    assert camera.unproject(np.zeros((3, 5000, 2), np.float32)).shape == (3, 5000, 3)
    assert camera.project(np.empty((0, 3))).shape == (0, 2)
    with pytest.raises(InputError, match=r"\(4, 2\)"):
        camera.project(np.zeros((4, 2)))


@pytest.mark.parametrize("degrees", [1, 60, 120, 121, 200, 360])
def test_from_fov(degrees):
    camera = Camera.from_fov(640, 360, degrees)
    assert camera.field_of_view[0] == pytest.approx(degrees)
    assert np.isnan(camera.project((1, 0, -1))).all() == (degrees <= 120)


def test_fitting_allows_rounding_but_not_another_shape():
    camera = Camera.from_fov(1242, 375, 80)
    for size in [(1242, 374), (621, 188), (640, 194), (2484, 750)]:
        assert camera.fitted_to(*size) == camera.resized(*size)
    with pytest.raises(CalibrationError, match=r"1242x375.*1242x370"):
        camera.fitted_to(1242, 370)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Camera.pinhole(0, 480, 500, 500, 320, 240), "0x480"),
        (lambda: Camera.pinhole(640.5, 480, 500, 500, 320, 240), "whole pixels"),
        (lambda: Camera.pinhole(640, 480, 0, 500, 320, 240), "positive"),
        (lambda: Camera.pinhole(640, 480, 500, 500, np.nan, 240), "finite"),
        (lambda: Camera.fisheye(640, 480, 500, 500, 320, 240, BARREL), "at most 4"),
        (lambda: Camera.ocamcalib(640, 480, (240, 0, 1e-3), 320, 240), "negative"),
        (lambda: Camera.from_fov(640, 480, 400), "at most 360"),
        (lambda: pinhole((-30,)), "folds"),
    ],
)
def test_impossible_cameras_are_refused(build, cause):
    with pytest.raises(CalibrationError, match=cause):
        build()


@given(st.floats(-0.4, 0.4), st.floats(0.3, 0.65), st.floats(0.8, 1.3))
def test_double_sphere_and_extended_unified_agree_with_their_closed_form_inverses(xi, alpha, beta):
    """The inverses are those of Usenko et al., The Double Sphere Camera Model."""
    numbers = 400, 300, 200, 205, 198, 152
    pixels = grid(Camera.pinhole(*numbers))
    flat = (pixels - (198, 152)) / (200, 205)
    square = (flat**2).sum(-1, keepdims=True)

    def on_ellipsoid(beta):
        root = np.sqrt(1 - (2 * alpha - 1) * beta * square)
        rays = np.dstack([flat, (1 - beta * alpha**2 * square) / (alpha * root + 1 - alpha)])
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    extended = Camera.extended_unified(*numbers, alpha, beta)
    np.testing.assert_allclose(extended.unproject(pixels), on_ellipsoid(beta), atol=1e-6)
    z = (second := on_ellipsoid(1))[..., 2:]
    rays = second * (z * xi + np.sqrt(1 - xi**2 * (1 - z**2))) - (0, 0, xi)
    spheres = Camera.double_sphere(*numbers, xi, alpha)
    np.testing.assert_allclose(spheres.unproject(pixels), rays, atol=1e-6)
