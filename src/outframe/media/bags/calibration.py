"""Cameras from and to ROS's CameraInfo message."""

import logging
from typing import Any

import cv2
import numpy as np

from outframe.cameras import Camera
from outframe.cameras.files.opencv import read_opencv, rectified
from outframe.cameras.profiles import Angular, Pinhole
from outframe.errors import CalibrationError
from outframe.media.bags.bag import CAMERA_INFO, Bag, Message

log = logging.getLogger(__name__)


def read_camera(bag: Bag, topic: str, frame_id: str, size: tuple[int, int]) -> Camera | None:
    """The camera of a topic's pictures, if the bag holds its calibration."""
    source = _info_topic(bag, topic, frame_id)
    info = bag.first(source) if source else None
    fields = {name.lower(): value for name, value in vars(info).items()} if info else {}
    if not (info and fields["k"][0]):  # how ROS marks an uncalibrated camera
        log.warning(
            "%s holds no calibration for %s, so an ordinary lens is assumed. Add --calib or --fov.",
            bag.path,
            topic,
        )
        return None
    document = {name: fields[name].tolist() for name in "kdp"}
    document["distortion_model"] = info.distortion_model
    try:
        if "rect" in topic.rpartition("/")[2].split("_"):
            camera = rectified(document, "p", info.width, info.height)
        else:
            camera = read_opencv(document)[0].build(info.width, info.height)
        return _cropped(camera, info, size).fitted_to(*size)
    except CalibrationError as error:
        raise CalibrationError(f"{source} in {bag.path}: {error}") from None


def describe(camera: Camera, *, calibrated: bool) -> dict[str, Any]:
    """The fields of a CameraInfo that tell the lens. They are zero if it is a guess."""
    model, distortion = _model_of(camera) if calibrated else ("", [])
    matrix = np.array(camera.matrix) * bool(model)
    if calibrated and not model:
        log.warning("camera_info has no model for this lens, so it is written as uncalibrated.")
    elif model and (error := _departure(camera, model, distortion)) > 1:
        log.warning(
            "Past the calibrated picture, the distortion formula in camera_info is up to %.0f "
            "pixels off. Use Expander.camera for the geometry of the added margins.",
            error,
        )
    return {
        "distortion_model": model,
        "d": np.array(distortion, np.float64),
        "k": matrix.ravel(),
        "r": np.eye(3).ravel() * bool(model),
        "p": (matrix @ np.eye(3, 4)).ravel(),
    }


def _info_topic(bag: Bag, topic: str, frame_id: str) -> str | None:
    """The CameraInfo topic beside the pictures, or else the only one in their frame."""
    topics = bag.topics(CAMERA_INFO)
    for parent in (topic, topic.rpartition("/")[0]):
        if (beside := bag.find(f"{parent}/camera_info")) in topics:
            return beside
    alike = [each for each in topics if bag.first(each).header.frame_id == frame_id]
    return alike[0] if len(alike) == 1 and frame_id else None


def _cropped(camera: Camera, info: Message, size: tuple[int, int]) -> Camera:
    """The camera of the region of interest, which is given in unbinned pixels."""
    roi = info.roi
    if not (roi.width and roi.height) or size == (info.width, info.height):
        return camera
    right, bottom = roi.x_offset + roi.width - info.width, roi.y_offset + roi.height - info.height
    return camera.padded((-roi.x_offset, -roi.y_offset, right, bottom))


def _model_of(camera: Camera) -> tuple[str, list[float]]:
    lens, profile = camera.lens, camera.lens.profile
    if any(lens.prism) or any(camera.matrix[2][:2]) or camera.matrix[1][0]:
        return "", []
    if isinstance(profile, Pinhole):
        k1, k2, k3 = profile.above
        first = [k1, k2, lens.tangential.imag, lens.tangential.real, k3]
        if any(profile.below):
            return "rational_polynomial", [*first, *profile.below]
        return "plumb_bob", first
    if isinstance(profile, Angular):
        powers = [*profile.coefficients, *[0.0] * 10]
        if powers[1] == 1 and not any(powers[::2] + powers[10:]):
            return "equidistant", powers[3:10:2]
    return "", []


def _departure(camera: Camera, model: str, distortion: list[float]) -> float:
    """How far the bare formula, which `Camera` eases past its picture, misses the canvas's edge."""
    across, down = np.meshgrid([0, 0.5, 1], [0, 0.5, 1])
    pixels = np.column_stack([across.ravel() * camera.width, down.ravel() * camera.height])
    rays = camera.unproject(pixels)
    ahead = rays[:, 2] > 0  # OpenCV projects no others
    project: Any = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    origin, matrix = np.zeros(3), np.array(camera.matrix)
    projected = project(rays[ahead, None], origin, origin, matrix, np.array(distortion))[0]
    return float(np.linalg.norm(projected.reshape(-1, 2) - pixels[ahead], axis=1).max())
