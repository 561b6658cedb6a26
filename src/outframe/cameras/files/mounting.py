"""Where a sensor sits on the body whose poses a visual-inertial data set gives."""

from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from outframe.cameras.files.entry import naming, numbers
from outframe.cameras.files.parsing import parse, read_text
from outframe.cameras.files.slam import kalibr_cameras
from outframe.common.arrays import Doubles
from outframe.common.errors import CalibrationError

_KEYS = ("T_BS", "T_imu_cam", "T_cam_imu")  # EuRoC's, OpenVINS's, and Kalibr's inverse


def read_mounting(path: Path, name: str | None = None) -> Doubles | None:
    """4x4 sensor-to-body, if the file is a `sensor.yaml` or a camera chain that gives it."""
    with naming(path):
        text = "" if is_zipfile(path) else read_text(path)
        if not any(key in text for key in _KEYS):
            return None
        document = parse(text)
        sensors = kalibr_cameras(document) or {"sensor": document}
        fields = next(iter(sensors.values())) if name is None else sensors.get(name, {})
        if not (key := next((key for key in _KEYS if key in fields), None)):
            return None
        pose = np.reshape(numbers(fields[key], key, 16), (4, 4))
        if not (np.isfinite(pose).all() and abs(np.linalg.det(pose) - 1) < 0.01):
            raise CalibrationError(f"{key} is not a rigid motion. Write it row by row.")
        return np.linalg.inv(pose) if key == "T_cam_imu" else pose
