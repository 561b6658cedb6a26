"""Widening a video file or a folder of frames."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from outframe.arrays import Image, Mask, white_level
from outframe.cameras import Camera, inner_mask
from outframe.errors import InputError
from outframe.expansion import Expander, default_camera
from outframe.inpainting import Fill
from outframe.jobs.render import Destination, Progress, Report, render
from outframe.media import Box, Clip, Frame, ahead, open_clip, open_masks

_OUTLINE_RGB = (1.0, 0.85, 0.0)


def expand_file(
    source: Path | str,
    output: Path | str,
    *,
    calibration: Path | str | None = None,
    camera_name: str | None = None,
    fov: float | None = None,
    by: float | None = None,
    aspect: float | None = None,
    mask: Path | str | None = None,
    blind_spot: float | None = None,
    lookahead: int | Literal["all"] = 0,
    rate: float | Fraction | str | None = None,
    maps: Path | str | None = None,
    outline: bool = False,
    max_age: float = 3.0,
    engine: str = "recall",
    weights: Path | str | None = None,
    device: str | None = None,
    lossless: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Do what `outframe expand` does; docs/command.md describes the options.

    `by` and `blind_spot` are fractions, `aspect` is width over height as shown, and `rate` is the
    frames a second of a folder.
    """
    if calibration is not None and fov is not None:
        raise InputError("Both a calibration and a field of view are given. Choose one.")
    if camera_name is not None and calibration is None:
        raise InputError(f"The camera {camera_name} is named, but no calibration. Add --calib.")
    clip = open_clip(source, rate=rate)
    camera = _camera(clip, calibration, camera_name, fov)
    protect = [Path(path) for path in (calibration, weights) if path is not None]
    hole = None if blind_spot is None else inner_mask(camera, blind_spot)
    if mask is not None:
        masks = open_masks(clip, mask)
        if (drawn := masks.constant) is None:
            raise InputError(
                f"{mask} holds a mask for each frame, but expand fills one fixed hole. "
                "Give a single picture, or use outframe inpaint."
            )
        hole = drawn if hole is None else hole | drawn
        protect += masks.files
    expander = Expander(
        camera,
        by=by,
        aspect=None if aspect is None else aspect / clip.pixel_aspect,
        mask=hole,
        max_age=max_age,
        calibrated=calibration is not None or fov is not None,
        engine=engine,
        weights=weights,
        device=device,
    )

    destination = Destination(
        Path(output), None if maps is None else Path(maps), lossless, overwrite, tuple(protect)
    )
    filled = _filled(clip, expander, lookahead, outline)
    return render(clip, filled, destination, margins=expander.margins, progress=progress)


def _filled(
    clip: Clip, expander: Expander, lookahead: int | Literal["all"], outline: bool
) -> Generator[tuple[Frame, list[Fill]], None, None]:
    waiting: deque[Frame] = deque()

    def images() -> Iterator[Image]:
        for frame, image in decoded:
            waiting.append(frame)
            yield image

    times = iter(lambda: float(waiting[-1].time), None)  # each is asked for just after its image
    canvas = Box(0, 0, expander.camera.width, expander.camera.height)
    edge = np.nonzero(_edge_of(expander.hole)) if outline else None
    with closing(ahead((frame, frame.rgb()) for frame in clip.frames())) as decoded:
        for view in expander.views(images(), times, lookahead=lookahead):
            if edge:
                view.image[edge] = np.multiply(_OUTLINE_RGB, white_level(view.image))
            yield waiting.popleft(), [Fill(canvas, view)]


def _camera(
    clip: Clip, calibration: Path | str | None, name: str | None, fov: float | None
) -> Camera:
    if calibration is not None:
        return Camera.load(calibration, name, size=clip.size)
    shown = clip.display_size  # an assumed lens is round on the screen, whatever the pixels' shape
    camera = default_camera(*shown) if fov is None else Camera.from_fov(*shown, fov)
    return camera.resized(*clip.size)


def _edge_of(hole: Mask) -> Mask:
    """A line just inside the hole, so that it covers nothing that the sensor saw."""
    width = 2 * max(1, round(max(hole.shape) / 1500))  # even, to fill whole chroma samples
    near_seen = cv2.dilate((~hole).view(np.uint8), np.ones((2 * width + 1,) * 2, np.uint8))
    return hole & (near_seen > 0)
