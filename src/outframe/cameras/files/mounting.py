"""Where sensors sit on a body, by a visual-inertial data set or a camera chain."""

from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from outframe.cameras.files.entry import Fields, naming, numbers
from outframe.cameras.files.parsing import parse, read_text
from outframe.cameras.files.slam import kalibr_cameras
from outframe.common.arrays import Doubles
from outframe.common.errors import CalibrationError

_KEYS = ("T_BS", "T_imu_cam", "T_cam_imu")  # EuRoC's, OpenVINS's, and Kalibr's inverse
_FROM_PREVIOUS = "T_cn_cnm1"  # Kalibr's motion from the camera before to this one


def read_mounting(path: Path, name: str | None = None) -> Doubles | None:
    """4x4 sensor-to-body, if the file is a `sensor.yaml` or a camera chain that gives it."""
    with naming(path):
        text = "" if is_zipfile(path) else read_text(path)
        if not any(key in text for key in _KEYS):
            return None
        document = parse(text)
        sensors = kalibr_cameras(document) or {"sensor": document}
        return _on_body(next(iter(sensors.values())) if name is None else sensors.get(name, {}))


def read_extrinsics(path: Path) -> dict[str, Doubles]:
    """4x4 camera-to-body for each camera of a chain. With no IMU, the body is the first camera."""
    with naming(path):
        cameras = kalibr_cameras(parse(read_text(path)))
        if not cameras:
            raise CalibrationError(
                "It is no Kalibr or OpenVINS camera chain. Give the rig its extrinsics as matrices."
            )
        extrinsics: dict[str, Doubles] = {}
        previous = np.eye(4)
        for name in sorted(cameras, key=lambda name: (len(name), name)):  # cam9, and then cam10
            pose = _on_body(cameras[name])
            if pose is None and extrinsics:
                pose = previous @ np.linalg.inv(_rigid(cameras[name], _FROM_PREVIOUS, f"{name}'s "))
            extrinsics[name] = previous = previous if pose is None else pose
        return extrinsics


def _on_body(fields: Fields) -> Doubles | None:
    if not (key := next((key for key in _KEYS if key in fields), None)):
        return None
    pose = _rigid(fields, key)
    return np.linalg.inv(pose).astype(float) if key == "T_cam_imu" else pose


def _rigid(fields: Fields, key: str, whose: str = "") -> Doubles:
    pose = np.reshape(numbers(fields.get(key), whose + key, 16), (4, 4))
    if not (np.isfinite(pose).all() and abs(np.linalg.det(pose) - 1) < 0.01):
        raise CalibrationError(f"{whose}{key} is not a rigid motion. Write it row by row.")
    return pose
