"""Calibration files as other people's tools wrote them."""

import numpy as np
import pytest

from outframe import CalibrationError, Camera
from outframe.cameras.files.mounting import read_mounting

# The file, the camera's name, its size and its principal point, as the file states them.
CAMERAS = [
    ("colmap_cameras.txt", None, (4240, 2830), (2119.5, 1414.5)),
    ("../robots/euroc_sensor.yaml", None, (752, 480), (367.215, 248.375)),
    ("kalibr_camchain_equidistant.yaml", None, (640, 460), (326.02, 205.83)),
    ("kalibr_openvins_euroc_mav.yaml", "cam0", (752, 480), (367.215, 248.375)),
    ("kalibr_openvins_rs_t265.yaml", "cam0", (848, 800), (415.96, 396.66)),
    ("kalibr_openvins_tum_vi.yaml", "cam0", (512, 512), (254.93, 256.90)),
    ("kitti360/image_02.yaml", None, (1400, 1400), (716.94, 705.76)),
    ("kitti360/image_03.yaml", None, (1400, 1400), (698.88, 698.15)),
    ("kitti360/perspective.txt", "image_00", (1408, 376), (682.05, 238.77)),
    ("kitti360/perspective.txt", "image_01_unrectified", (1392, 512), (686.44, 321.35)),
    ("kitti_2011_09_26_calib_cam_to_cam.txt", "image_00", (1242, 375), (609.56, 172.85)),
    ("kitti_2011_09_26_calib_cam_to_cam.txt", "image_00_unrectified", (1392, 512), (690, 233.20)),
    ("kitti_tracking_0001.txt", "image_02", (1242, 375), (609.56, 172.85)),
    ("ocamcalib_pal.txt", None, (1280, 960), (645.10, 485.98)),
    ("opencv_fisheye_front.yaml", None, (960, 640), (496.64, 331.20)),
    ("opencv_out_camera_data.xml", None, (640, 480), (319.5, 239.5)),
    ("ros_camera_info.ini", None, (640, 480), (320.74, 203.59)),
    ("ros_camera_info.yaml", None, (640, 480), (295.015, 252.25)),
    ("vins_pal_scaramuzza.yaml", None, (1280, 960), (645.11, 486.03)),
    ("woodscape_front.json", None, (1280, 966), (643.44, 479.41)),
]


@pytest.fixture
def folder(shared):
    return shared / "footage" / "calibrations"


@pytest.mark.parametrize(("file", "name", "size", "centre"), CAMERAS)
def test_it_loads_and_round_trips_on_a_wider_canvas(folder, file, name, size, centre, caplog):
    camera = Camera.load(folder / file, name)
    assert not caplog.text
    assert (camera.width, camera.height) == size
    assert camera.project((0, 0, 1)) == pytest.approx(centre, abs=0.01)
    shares = np.stack(np.meshgrid(*[np.linspace(-0.25, 1.25, 80)] * 2), -1)
    error = np.abs(camera.project(camera.unproject(shares * size)) - shares * size).max(-1)
    assert np.nanmax(error) < 1e-5
    assert np.isfinite(error[np.linalg.norm(shares - 0.5, axis=-1) < 0.75]).all()


def test_ocamcalib_agrees_with_the_inverse_polynomial_in_its_file(folder):
    path = folder / "ocamcalib_pal.txt"
    inverse = next(line for line in path.read_text().splitlines() if line.startswith("14 "))
    angles = np.radians(np.arange(40, 121, 10))
    radii = np.polyval(np.array(inverse.split()[:0:-1], float), angles - np.pi / 2)
    pixels = Camera.load(path).project(np.stack([np.sin(angles), 0 * angles, np.cos(angles)], -1))
    assert pixels[:, 0] == pytest.approx(645.105 + radii, abs=0.05)


def test_an_opencv_file_that_names_no_model_is_known_for_a_fisheye(folder):
    assert Camera.load(folder / "opencv_fisheye_front.yaml").field_of_view[0] > 180


@pytest.mark.parametrize("file", ["cam_to_pose", "cam_to_velo", "sick_to_velo"])
def test_files_of_poses_hold_no_camera(folder, file):
    with pytest.raises(CalibrationError, match="holds no camera"):
        Camera.load(folder / "kitti360" / f"calib_{file}.txt")


def test_euroc_and_openvins_agree_on_the_mounting(folder):
    chain = read_mounting(folder / "kalibr_openvins_euroc_mav.yaml", "cam0")
    assert chain[0, 1] == pytest.approx(-0.99988, abs=1e-5)
    np.testing.assert_allclose(read_mounting(folder / "../robots/euroc_sensor.yaml"), chain)
