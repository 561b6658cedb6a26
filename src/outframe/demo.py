"""A first run that needs no files: widen a rendered drive, and show it beside the truth."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import yaml

from outframe.cameras import Camera
from outframe.common.arrays import Image
from outframe.common.progress import Progress, Stage
from outframe.expansion import Expander
from outframe.media import write_video
from outframe.media.staging import reporting, staged_file
from outframe.overlay import ORIGIN_COLOURS, colour_origins
from outframe.scenes import Car, Scene, turn
from outframe.view import Origin, View

FRAMES = 160
RATE = 25
_SENSOR = Camera.from_fov(432, 240, 75)
_BY = 0.3

_BACKGROUND, _INK = (22, 24, 28), (235, 235, 235)
_TITLE_HEIGHT, _GAP = 34, 4


def run_demo(
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Write `demo.mp4` in `folder`, and return its path.

    Beside it go `sensor.mp4` and `sensor.yaml`, the narrow clip and its calibration. The engine
    gets only these frames and their times: no pose, no depth.

    Args:
        progress: Called with the number of frames done, and their total.
    """
    folder = Path(folder)
    with (
        staged_file(folder / "demo.mp4", overwrite=overwrite) as video,
        staged_file(folder / "sensor.mp4", overwrite=overwrite) as clip,
        staged_file(folder / "sensor.yaml", overwrite=overwrite) as calibration,
    ):
        frames: list[Image] = []

        def pages() -> Iterator[Image]:
            for frame, page in drive():
                frames.append(frame)
                Stage("Rendering").report(progress, len(frames), FRAMES)
                yield page

        write_video(video, pages(), rate=RATE)
        write_video(clip, frames, rate=RATE)
        with reporting(folder / "sensor.yaml"):
            calibration.write_text(_ros_calibration(_SENSOR))
    return folder / "demo.mp4"


def drive() -> Iterator[tuple[Image, Image]]:
    """Each of the sensor's frames, with the page that shows it widened."""
    expander = Expander(_SENSOR, by=_BY)
    left, top, _, _ = expander.margins
    sensor = np.s_[top : top + _SENSOR.height, left : left + _SENSOR.width]
    route = turn(7.0, at=3.2, left=True, radius=11.0)
    scene = Scene(expander.camera, route, seed=2, cars=[Car.oncoming(route, at=2.4, speed=5.0)])
    for shot in scene.clip(FRAMES, rate=RATE):
        frame = shot.image[sensor].copy()
        yield frame, _page(expander.step(frame, shot.timestamp), shot.image, sensor)


def _page(view: View, truth: Image, sensor: tuple[slice, slice]) -> Image:
    """Four titled panels, two by two."""
    narrow = np.zeros_like(truth)
    narrow[sensor] = truth[sensor]
    origins = panel(colour_origins(view), "Origin")
    for index, origin in enumerate((Origin.SEEN, Origin.RECALLED, Origin.INVENTED)):
        x, colour = 200 + 140 * index, ORIGIN_COLOURS[origin]
        cv2.rectangle(origins, (x, 11), (x + 14, 25), colour, cv2.FILLED)
        _write(origins, origin.name.lower(), x + 22)
    rows = [
        [panel(narrow, "Sensor"), panel(view.image, f"Widened by {_BY:.0%}, from past frames")],
        [origins, panel(truth, "Truth")],
    ]
    return cv2.vconcat([cv2.hconcat(row) for row in rows])


def panel(picture: Image, title: str) -> Image:
    titled = cv2.copyMakeBorder(
        picture, _TITLE_HEIGHT, _GAP, _GAP, _GAP, cv2.BORDER_CONSTANT, value=_BACKGROUND
    )
    _write(titled, title, 2 * _GAP)
    return titled


def _write(picture: Image, text: str, x: int) -> None:
    cv2.putText(picture, text, (x, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, _INK, 1, cv2.LINE_AA)


def _ros_calibration(camera: Camera) -> str:
    """A distortion-free pinhole camera as a ROS camera_info file."""
    matrix = np.array(camera.matrix)
    matrices = {
        "camera_matrix": matrix,
        "distortion_coefficients": np.zeros((1, 5)),
        "rectification_matrix": np.eye(3),
        "projection_matrix": matrix @ np.eye(3, 4),
    }
    document = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": "sensor",
        "distortion_model": "plumb_bob",
        **{
            name: {"rows": len(values), "cols": values.shape[1], "data": values.ravel().tolist()}
            for name, values in matrices.items()
        },
    }
    return yaml.safe_dump(document, default_flow_style=None, sort_keys=False)
