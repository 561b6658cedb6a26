"""Calibration files, written here with made-up numbers."""

import contextlib
import json
import pickle
import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outframe import CalibrationError, Camera

INTRINSICS = (640, 480, 500, 510, 322, 238)
D = (-0.2, 0.05, 0.001, -0.002, 0.01, 0.03, 0.02, 0.004)
PLAIN = Camera.pinhole(*INTRINSICS)
RADTAN, PLUMB_BOB, RATIONAL = (Camera.pinhole(*INTRINSICS, D[:n]) for n in (4, 5, 8))
FISHEYE = Camera.fisheye(*INTRINSICS, D[:4])
UNIFIED = Camera.unified(*INTRINSICS, 1.2, D[:4])
RECTIFIED = Camera.pinhole(640, 480, 450, 450, 320, 240)
SPHERES = Camera.double_sphere(*INTRINSICS, -0.2, 0.55)
EXTENDED = Camera.extended_unified(*INTRINSICS, 0.6, 1.1)
POLYNOMIAL = (-150, 0, 0.002, -2e-6, 1e-8)


def ros(model, count):
    return f"""image_width: 640
image_height: 480
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [5e2, 0, 322, 0, 510, 238, 0, 0, 1]
distortion_model: {model}
distortion_coefficients:
  data: {list(D[:count])}
projection_matrix:
  data: [450, 0, 320, 0, 0, 450, 240, 0, 0, 0, 1, 0]
"""


def kalibr(model, distortion, xi="", name="cam0"):
    return f"""{name}:
  camera_model: {model}
  intrinsics: [{xi}500, 510, 322, 238]
  distortion_model: {distortion}
  distortion_coeffs: {[] if distortion == "none" else list(D[:4])}
  resolution: [640, 480]
"""


def vins(model, **sections):
    lines = ["%YAML:1.0", f"model_type: {model}", "image_width: 640", "image_height: 480"]
    for section, (keys, values) in sections.items():
        lines.append(f"{section}_parameters:")
        lines += [f"   {key}: {value}" for key, value in zip(keys.split(), values, strict=True)]
    return "\n".join(lines)


def ini(name):
    return f"""[image]
width
640
height
480
[{name}]
camera matrix
500 0 322
0 510 238
0 0 1
distortion
-0.2 0.05 0.001 -0.002 0.01
projection
450 0 320 0
0 450 240 0
0 0 1 0
"""


def orb_slam(prefix, kind, keys, second=""):
    values = zip(f"fx fy cx cy {keys}".split(), INTRINSICS[2:] + D, strict=False)
    lines = ["%YAML:1.0", "Camera.width: 640", "Camera.height: 480", "Viewer.PointSize:2"]
    lines += [f'Camera.type: "{kind}"'] * bool(kind) + [f"{second}.fx: 300"] * bool(second)
    return "\n".join(lines + [f"{prefix}.{key}: {value}" for key, value in values])


def basalt(model, keys="", values=()):
    names = f"fx fy cx cy {keys}".split()
    lens = dict(zip(names, INTRINSICS[2:] + values, strict=True))
    cameras = [{"camera_type": "fov"}, {"camera_type": model, "intrinsics": lens}]
    rig = {"intrinsics": cameras, "resolution": [[512, 512], [640, 480]]}
    return json.dumps({"value0": rig}, indent=1)


def gyroflow(count=4, **entries):
    lens = {"camera_matrix": matrix(), "distortion_coeffs": D[:count]}
    profile = {"camera_model": "HERO8", "calib_dimension": {"w": 640, "h": 480}}
    return json.dumps(profile | {"fisheye_params": lens} | entries, indent=1)


def nerfstudio(**entries):
    lens = {"w": 640, "h": 480, "fl_x": 500, "fl_y": 510, "cx": 322.5, "cy": 238.5}
    frames = [{"file_path": "a.png"}, {"file_path": "b.png"}]
    return json.dumps(lens | {"k1": D[0], "k2": D[1], "frames": frames} | entries, indent=1)


def matrix(fx=500, fy=510):
    return (fx, 0, 322), (0, fy, 238), (0, 0, 1)


EUROC = """sensor_type: camera
resolution: [640, 480]
camera_model: pinhole
intrinsics: [500, 510, 322, 238] #fu, fv, cu, cv
distortion_model: radial-tangential
distortion_coefficients: [-0.2, 0.05, 0.001, -0.002]
"""
ORB_STEREO = (
    orb_slam("Camera", "", "")
    + """
LEFT.D: !!opencv-matrix
   data:[-0.2, 0.05, 0.001, -0.002, 0.01]
LEFT.K: !!opencv-matrix
   data: [500, 0, 322, 0, 510, 238, 0, 0, 1]
"""
)
KITTI = """calib_time: 01-Jan-2020 12:00:00
S_02: 6.4e+02 4.8e+02
K_02: 500 0 322 0 510 238 0 0 1
D_02: -0.2 0.05 0.001 -0.002 0.01
S_rect_02: 600 200
P_rect_02: 450 0 300 40 0 450 90 0.2 0 0 1 0.003
"""
KITTI_TRACKING = "P2: 450 0 320 40 0 450 240 0.2 0 0 1 0.003\nR_rect 1 0 0 0 1 0 0 0 1\n"
TOPIC = """height: 480
width: 640
distortion_model: "plumb_bob"
D: [-0.2, 0.05, 0.001, -0.002, 0.01]
K: [500, 0, 322, 0, 510, 238, 0, 0, 1]
---
height: 480
"""
WOODSCAPE = """{"name": "FV",
\t"intrinsic": {"model": "radial_poly", "width": 640.0, "height": 480.0, "aspect_ratio": 1.01,
\t"cx_offset": 2.5, "cy_offset": -1.5, "k1": 170, "k2": -15, "k3": 24, "k4": -3}}
"""
OCAMCALIB = "5 -150 0 2e-3 -2e-6 1e-8\n\n2 230 120\n238 322\n1.002 0.003 -0.001\n480 640\n"
PROJECTION, DISTORTION = ("fx fy cx cy", INTRINSICS[2:]), ("k1 k2 p1 p2", D[:4])
COLMAP_FULL = "640 480 500 510 322.5 238.5 -0.2 0.05 0.001 -0.002"

FILES = {
    "ros plumb_bob": (ros("plumb_bob", 5), None, PLUMB_BOB),
    "ros rational": (ros("rational_polynomial", 8), "front", RATIONAL),
    "ros equidistant": (ros("equidistant", 4), None, FISHEYE),
    "ros rectified": (ros("plumb_bob", 5), "front_rect", RECTIFIED),
    "ros topic": (TOPIC, None, PLUMB_BOB),
    "ros ini": (ini("front"), None, PLUMB_BOB),
    "ros stereo ini": (ini("stereo/left") + ini("stereo/right"), "stereo/right_rect", RECTIFIED),
    "kalibr radtan": (kalibr("pinhole", "radtan"), None, RADTAN),
    "kalibr equi": (kalibr("pinhole", "equidistant"), None, FISHEYE),
    "kalibr omni": (kalibr("omni", "radtan", "1.2, "), None, UNIFIED),
    "kalibr rig": (kalibr("ds", "none") + kalibr("pinhole", "none", name="cam1"), "cam1", PLAIN),
    "kalibr ds": (kalibr("ds", "none", "-0.2, 0.55, "), None, SPHERES),
    "kalibr eucm": (kalibr("eucm", "none", "0.6, 1.1, "), None, EXTENDED),
    "euroc": (EUROC, None, RADTAN),
    "euroc fisheye": (EUROC.replace("radial-tangential", "equidistant"), None, FISHEYE),
    "orb-slam 2": (orb_slam("Camera", "", "k1 k2 p1 p2 k3"), None, PLUMB_BOB),
    "orb-slam 2 raw pair": (ORB_STEREO, "LEFT", PLUMB_BOB),
    "orb-slam 3": (orb_slam("Camera1", "PinHole", "k1 k2 p1 p2"), None, RADTAN),
    "orb-slam 3 rectified": (orb_slam("Camera1", "Rectified", "k1"), None, PLAIN),
    "orb-slam 3 fisheye pair": (
        orb_slam("Camera2", "KannalaBrandt8", "k1 k2 k3 k4", second="Camera1"),
        "Camera2",
        FISHEYE,
    ),
    "basalt pinhole": (basalt("pinhole"), "cam1", PLAIN),
    "basalt radtan8": (basalt("pinhole-radtan8", "k1 k2 p1 p2 k3 k4 k5 k6", D), "cam1", RATIONAL),
    "basalt kb4": (basalt("kb4", "k1 k2 k3 k4", D[:4]), "cam1", FISHEYE),
    "basalt ds": (basalt("ds", "xi alpha", (-0.2, 0.55)), "cam1", SPHERES),
    "basalt eucm": (basalt("eucm", "alpha beta", (0.6, 1.1)), "cam1", EXTENDED),
    "gyroflow": (gyroflow(input_horizontal_stretch=0), None, FISHEYE),
    "gyroflow standard": (gyroflow(8, distortion_model="opencv_standard"), None, RATIONAL),
    "gyroflow anamorphic": (gyroflow(input_horizontal_stretch=2), None, FISHEYE.resized(320, 480)),
    "gyroflow project": (f'{{"calibration_data": {gyroflow()}}}', None, FISHEYE),
    "nerfstudio": (nerfstudio(p1=D[2], p2=D[3]), None, RADTAN),
    "nerfstudio fisheye": (
        nerfstudio(camera_model="OPENCV_FISHEYE", k3=D[2], k4=D[3]),
        None,
        FISHEYE,
    ),
    "nerfstudio by frame": (
        nerfstudio(frames=[{"file_path": "a.png"}, {"file_path": "b.png", "k1": 0, "k2": 0}]),
        "b.png",
        PLAIN,
    ),
    "vins pinhole": (vins("PINHOLE", projection=PROJECTION, distortion=DISTORTION), None, RADTAN),
    "vins full": (
        vins("PINHOLE_FULL", projection=PROJECTION, distortion=("k1 k2 p1 p2 k3 k4 k5 k6", D)),
        None,
        RATIONAL,
    ),
    "vins kannala": (
        vins("KANNALA_BRANDT", projection=("mu mv u0 v0 k2 k3 k4 k5", INTRINSICS[2:] + D[:4])),
        None,
        FISHEYE,
    ),
    "vins mei": (
        vins(
            "MEI",
            mirror=("xi", [1.2]),
            distortion=DISTORTION,
            projection=("gamma1 gamma2 u0 v0", INTRINSICS[2:]),
        ),
        None,
        UNIFIED,
    ),
    "vins scaramuzza": (
        vins(
            "scaramuzza",
            poly=("p0 p1 p2 p3 p4", POLYNOMIAL),
            affine=("ac ad ae cx cy", (1.002, 0.003, -0.001, 322, 238)),
        ),
        None,
        Camera.ocamcalib(640, 480, POLYNOMIAL, 322, 238, ((1.002, 0.003), (-0.001, 1))),
    ),
    "ocamcalib": (
        OCAMCALIB,
        None,
        Camera.ocamcalib(640, 480, POLYNOMIAL, 322, 238, ((1, -0.001), (0.003, 1.002))),
    ),
    "woodscape": (WOODSCAPE, None, Camera.woodscape(640, 480, (170, -15, 24, -3), 322, 238, 1.01)),
    "colmap simple": ("1 SIMPLE_PINHOLE 640 480 450 320.5 240.5", None, RECTIFIED),
    "colmap radial": (
        "1 RADIAL 640 480 500 320 240 -0.2 0.05",
        None,
        Camera.pinhole(640, 480, 500, 500, 319.5, 239.5, D[:2]),
    ),
    "colmap opencv": (f"1 OPENCV {COLMAP_FULL}\n7 OPENCV_FISHEYE {COLMAP_FULL}", "1", RADTAN),
    "colmap fisheye": (f"1 OPENCV {COLMAP_FULL}\n7 OPENCV_FISHEYE {COLMAP_FULL}", "7", FISHEYE),
    "kitti": (KITTI, "image_02", Camera.pinhole(600, 200, 450, 450, 300, 90)),
    "kitti unrectified": (KITTI, "image_02_unrectified", PLUMB_BOB),
    "kitti with a size added": (
        KITTI_TRACKING + "image_width: 640\nimage_height: 480",
        None,
        RECTIFIED,
    ),
}
SAVED_AS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "comments": lambda text: "\n# café: 1 2\n" + text.replace("\n", " \t# note\n\n# 3 [x]\n"),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("cameras") / "calibration"

    def load_text(text, name=None, size=None):
        path.write_bytes(text.encode())
        return Camera.load(path, name, size)

    return load_text


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("text", "name", "expected"), FILES.values(), ids=FILES)
def test_formats(load, text, name, expected, saved):
    assert load(saved(text), name) == expected


def file_storage(suffix=".yaml", **entries):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.writeComment("written by a test")
    for key, value in {"image_width": 640, "image_height": 480, **entries}.items():
        storage.write(key, np.array(value, float, ndmin=2) if isinstance(value, tuple) else value)
    return storage.releaseAndGetString()


@pytest.mark.parametrize("suffix", [".yaml", ".xml", ".json"])
@pytest.mark.parametrize(
    ("entries", "name", "expected"),
    [
        ({"camera_matrix": matrix(), "distortion_coefficients": D[:5]}, None, PLUMB_BOB),
        ({"cameraMatrix": matrix(), "distCoeffs": D[:4]}, None, RADTAN),
        ({"K": matrix(), "D": D[:4], "fisheye_model": 1}, None, FISHEYE),
        ({"K": matrix(), "D": D[:4], "distortion_model": "equidistant"}, None, FISHEYE),
        ({"K": matrix(), "D": D[:4], "xi": 1.2}, None, UNIFIED),
        ({"M1": matrix(400), "D1": D[:5], "M2": matrix(), "D2": D}, "2", RATIONAL),
    ],
)
def test_files_that_opencv_writes(load, suffix, entries, name, expected):
    assert load(file_storage(suffix, **entries), name) == expected


def test_gyroflow_writes_null_for_what_it_lacks(load):
    absent = dict.fromkeys(["crop", "digital_lens", "distortion_model", "interpolations"])
    assert load(gyroflow(**absent)) == FISHEYE


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_saved_by_numpy(tmp_path, save):
    path, size = tmp_path / "calibration.npz", (640, 480)
    corners = np.array([np.zeros(3), np.zeros(2)], object)
    save(path, ret=0.3, mtx=matrix(), dist=[D[:5]], corners=corners, map_x=np.zeros((480, 640)))
    assert Camera.load(path, size=size) == PLUMB_BOB
    save(path, matrix(), D[:5])
    assert Camera.load(path, size=size) == PLUMB_BOB
    save(path, K=matrix(), D=np.c_[list(D[:4])], DIM=size, distortion_model="equidistant")
    assert Camera.load(path) == FISHEYE


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    np.savez(tmp_path / "a.npz", mtx=matrix(), dist=np.array([Trap()]))
    with pytest.raises(CalibrationError, match=r"dist\.npy.*never loads pickled"):
        Camera.load(tmp_path / "a.npz", size=(640, 480))
    (tmp_path / "b.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(CalibrationError, match=r"not UTF-8 text or a whole \.npz"):
        Camera.load(tmp_path / "b.pkl")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("focal", "distortion", "warned"),
    [
        (215, (-0.007, 0.043, -0.041, 0.008, 0), True),  # as a T265
        (190, (0.003, 0.001, -0.002, 0.0002, 0), True),  # as TUM-VI's
        (215, (0, 0, 0, 0, 0), False),
        (330, (-0.28, 0.07, 0.0002, 0.006, 0), False),
        (380, (-0.055, 0.068, -0.0007, 0.0007, 0), False),
        (900, (0.1, -0.2, 0.01, 0.02, 0), False),
    ],
)
def test_a_fisheye_labelled_plumb_bob_is_warned_of(load, caplog, focal, distortion, warned):
    load(file_storage(K=matrix(focal, focal), D=distortion, distortion_model="plumb_bob"))
    assert ("look like a fisheye's" in caplog.text) == warned


def test_four_coefficients_with_no_model_are_taken_only_if_beyond_doubt(load):
    k = (-0.04, 0.02, -0.02, 0.008)
    expected = Camera.fisheye(640, 480, 200, 200, 322, 238, k)
    assert load(file_storage(K=matrix(200, 200), D=k)) == expected
    with pytest.raises(CalibrationError, match="distortion_model: equidistant"):
        load(file_storage(K=matrix(200, 200), D=(0.003, 0.001, -0.002, 0.0002)))


def test_the_camera_is_fitted_to_the_frames(load):
    assert load(ros("plumb_bob", 5), size=(320, 240)) == PLUMB_BOB.resized(320, 240)
    with pytest.raises(CalibrationError, match=r"600x200.*have that size: image_02_unrectified"):
        load(KITTI, "image_02", size=(640, 480))


def test_a_file_without_a_size_takes_the_frames_only_if_they_suit_it(load):
    assert load(KITTI_TRACKING, size=(640, 480)) == RECTIFIED
    for size in (None, (320, 240), (1280, 960)):
        with pytest.raises(CalibrationError, match=r"no picture size.*image_width"):
            load(KITTI_TRACKING, size=size)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", None, "holds no camera"),
        ("1 0 0 0.5 0 1 0 0.2 0 0 1 0.1", None, "holds no camera"),
        (KITTI, None, r"several.*image_02_unrectified \(640x480\), image_02 \(600x200\)"),
        (kalibr("pinhole", "none"), "cam1", "no camera named cam1.*cam0"),
        (kalibr("pinhole", "fov"), None, "pinhole-fov is not supported"),
        (kalibr("eucm", "none"), None, "4 numbers, but needs 6"),
        (kalibr("eucm", "none", "1.1, 0.6, "), None, "Check their order"),
        (gyroflow(distortion_model="poly3"), None, "poly3 is not supported"),
        (gyroflow(digital_lens="gopro_superview"), None, "digital_lens is not supported"),
        (nerfstudio(camera_model="EQUIRECTANGULAR"), None, "EQUIRECTANGULAR is not supported"),
        (nerfstudio(k4=0.1), None, "OPENCV with k4 is not supported"),
        ('{"camera_angle_x": 0.5, "frames": []}', None, "Use --fov 28.6479"),
        (ORB_STEREO, None, r"several.*Camera \(640x480\), LEFT"),
        # A file is not blamed for breaking the rules of a format that it is not in.
        ("1 -0.5 2 3 0 0 0 1\n2 -0.6 2 3 0 0 0 1", None, "no camera in a form that outframe und"),
        ("f: 500\nP1: 0.001\nP2: 0.002", None, "no camera in a form that outframe understands"),
        ("lens = {\n  fx: 700\n  fy: 700", None, "format that outframe does not know"),
        ("K: {fx: 500}\nD: []", None, "layout of k is not understood"),
        (ros("division", 4), None, "division is not supported"),
        ("1 FOV 640 480 500 500 320 240 0.9", None, "FOV is not supported"),
        ("1 PINHOLE 640 480 500 320 240", None, "3 numbers, but needs 4"),
        ("1 PINHOLE 640 480 500,5 500 320 240", None, "'500,5', which is not a number"),
        ("1 SIMPLE_PINHOLE 640 480 0 320 240", None, "must be positive"),
        (OCAMCALIB.replace("480 640", ""), None, "has 4 lines"),
        (TOPIC.replace("D: ", "E: "), None, "distortion_coefficients is missing"),
        (TOPIC.replace("0, 322, 0, 510, 238, 0, 0", "0, 0, 0, 510, 0, 322, 238"), None, "by row"),
        ("a: 1\nb: [1, 2\nc: 3", None, r"cannot be parsed \(line 3"),
        ("<opencv_storage><K>", None, "cannot be parsed"),
        ("\0\1", None, "not UTF-8 text"),
    ],
)
def test_refusals_name_the_file_and_the_cause(load, text, name, cause):
    with pytest.raises(CalibrationError, match=f"calibration: .*{cause}"):
        load(text, name)


def test_what_is_not_a_calibration_file_is_refused(tmp_path, load):
    for path in (tmp_path, tmp_path / "absent.yaml"):
        with pytest.raises(CalibrationError, match=re.escape(str(path))):
            Camera.load(path)
    with pytest.raises(CalibrationError, match="larger than 16 MB"):
        load("1" * (2**24 + 1))


@settings(max_examples=300)
@given(
    st.sampled_from(list(FILES.values())),
    st.integers(0, 200),
    st.sampled_from(["", "0", "-1", "nan", "inf", "1e30", "x", "[]", "{}", "[[[1]]]", "\n", ":"]),
)
def test_a_damaged_file_gives_a_camera_or_a_refusal(load, file, position, replacement):
    text, name, _ = file
    words = list(re.finditer(r"[\w.+-]+", text))
    start, end = words[position % len(words)].span()
    with contextlib.suppress(CalibrationError):
        camera = load(text[:start] + replacement + text[end:], name)
        assert np.isfinite(camera.project((0, 0, 1))).all()
