"""Cameras from and to ROS's CameraInfo message."""

import logging
from typing import Any

import cv2
import numpy as np

from outframe.cameras import Camera
from outframe.cameras.camera import camera_of
from outframe.cameras.files.entry import naming
from outframe.cameras.files.opencv import read_opencv, rectified, warn_if_fisheye
from outframe.cameras.profiles import Angular, Pinhole
from outframe.media.bags.bag import CAMERA_INFO, Bag, Message, words_of

log = logging.getLogger(__name__)

_RECTIFIED = {"rect", "rectified", "undistorted"}


def read_camera(bag: Bag, topic: str, frame_id: str, size: tuple[int, int]) -> Camera | None:
    """The camera of a topic's pictures, if the bag holds its calibration."""
    source = _info_topic(bag, topic, frame_id)
    camera = (
        camera_in(bag.first(source), topic, size, f"{source} in {bag.path}") if source else None
    )
    if camera is None:
        log.warning(
            "%s holds no calibration for %s, so an ordinary lens is assumed. Add --calib or --fov.",
            bag.path,
            topic,
        )
    return camera


def camera_in(info: Message, topic: str, size: tuple[int, int], where: str) -> Camera | None:
    """The camera of a topic's pictures, by the CameraInfo that messages call `where`."""
    document = lens_fields(info)
    takes_p = bool(words_of(topic) & _RECTIFIED and document["p"][0])
    if not (takes_p or document["k"][0]):  # zeros mark an uncalibrated camera
        return None
    with naming(where):
        document = {name: document[name] for name in (*"kdrp", "distortion_model")}
        optics = rectified(document, "p") if takes_p else read_opencv(document)[0].build()
        warn_if_fisheye(optics, where)
        camera = camera_of(info.width, info.height, optics)
        if size != (info.width, info.height):  # or else the driver has allowed for both
            camera = _binned(_cropped(camera, info.roi), info, size)
        return camera.fitted_to(*size)


def lens_fields(info: Message) -> dict[str, Any]:
    """All of a CameraInfo but its header, by ROS 2's names, as values that can be compared."""
    return {
        name.lower(): value.tolist() if isinstance(value, np.ndarray) else value
        for name, value in vars(info).items()
        if name != "header"
    }


def info_topics_beside(topic: str) -> list[str]:
    """Where drivers put the CameraInfo of a topic's pictures, the nearest first."""
    parent = topic.rpartition("/")[0]
    above, _, last = parent.rpartition("/")
    places = [topic, parent]
    if words_of(last) & {"image", *_RECTIFIED}:  # cam/rect/image, and RealSense's image/data
        places += [above, f"{above}/info"]
    return [f"{place}/camera_info" for place in places]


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
    rotation, projection = (model and camera.rectification) or (
        np.eye(3) * bool(model),
        matrix @ np.eye(3, 4),
    )
    return {
        "distortion_model": model,
        "d": np.array(distortion, np.float64),
        "k": matrix.ravel(),
        "r": np.ravel(rotation),
        "p": np.ravel(projection),
    }


def _info_topic(bag: Bag, topic: str, frame_id: str) -> str | None:
    """The CameraInfo topic beside the pictures, or else the only one in their frame."""
    topics = bag.topics(CAMERA_INFO)
    for name in info_topics_beside(topic):
        if (beside := bag.find(name)) in topics:
            return beside
    alike = [each for each in topics if bag.first(each).header.frame_id == frame_id]
    return alike[0] if len(alike) == 1 and frame_id else None


def _cropped(camera: Camera, roi: Message) -> Camera:
    """The camera of the region of interest, which is given in unbinned pixels."""
    if not (roi.width and roi.height):
        return camera
    right, bottom = roi.x_offset + roi.width, roi.y_offset + roi.height
    return camera.padded(
        (-roi.x_offset, -roi.y_offset, right - camera.width, bottom - camera.height)
    )


def _binned(camera: Camera, info: Message, size: tuple[int, int]) -> Camera:
    """The camera after binning, if that explains the pictures' size. Partial bins are dropped."""
    width, spare_columns = divmod(camera.width, info.binning_x or 1)
    height, spare_rows = divmod(camera.height, info.binning_y or 1)
    if abs(width - size[0]) > 1 or abs(height - size[1]) > 1:
        return camera
    return camera.padded((0, 0, -spare_columns, -spare_rows)).resized(width, height)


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
