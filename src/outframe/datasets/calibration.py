"""The camera that took a data set's footage."""

from pathlib import Path

from outframe.cameras import Camera
from outframe.common.errors import InputError
from outframe.datasets.footage import Footage
from outframe.datasets.layouts import Side

_KITTI360 = {"outer": ("perspective.txt", "image_00"), "inner": ("image_02.yaml", None)}


def kitti360_calibration(root: Path, side: Side) -> tuple[Path, str | None]:
    """The file, and the camera's name in it. `root` may be the folder of drives itself."""
    name, camera = _KITTI360[side]
    for folder in (root, root.resolve().parent):
        if (file := folder / "calibration" / name).exists():
            return file, camera
    raise InputError(
        f"{root / 'calibration' / name} does not exist. Unpack KITTI-360's calibration.zip there, "
        "or give the file with --calib."
    )


def camera_of(video: Footage, calibration: Path, name: str | None) -> Camera:
    """At the size of the video's frames, which must have the calibration's shape."""
    size = video.size()
    return Camera.load(calibration, name, size).fitted_to(*size)
