"""Reading a clean plate: one frame of a clip, as it should look."""

import logging
import re
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Image, as_type, white_level
from outframe.common.errors import InputError
from outframe.media.clip import Clip
from outframe.media.reader import open_clip
from outframe.media.sequence import Sequence
from outframe.media.stills import kind_of

log = logging.getLogger(__name__)

_LINEAR = (".exr", ".hdr")


def read_plate(
    path: Path | str, clip: Clip, index: int, size: tuple[int, int] | None = None
) -> Image:
    """The picture at `path`, checked as frame `index` of `clip`, at its size and of its type.

    `size` is that of a canvas around the frame, if the picture is to show all of that.
    """
    what = "a whole, upright frame" if size is None else "the whole widened picture"
    name = f"{clip.path} is" if size is None else f"{clip.path} is widened to"
    size = size or clip.size
    shown = round(size[0] * clip.pixel_aspect), size[1]
    _check_index(path, clip, index)
    plate = open_clip(path)
    if plate.frame_count != 1:
        raise InputError(f"{path} holds {plate.frame_count} frames. Give one picture.")
    if plate.size not in (size, shown):
        raise InputError(
            "{} is {}x{} but {} {}x{}. Give {} at that size.".format(
                path, *plate.size, name, *shown, what
            )
        )
    if (kind_of(plate.files[0]) in _LINEAR) != (kind_of(clip.files[0]) in _LINEAR):
        raise InputError(
            f"Only one of {path} and {clip.path} is EXR or HDR, which hold linear light, so their "
            "values do not mean the same. Export the reference in the frames' own format."
        )
    (frame,) = plate.frames()
    if (
        frame.layout.alpha
        and not clip.layout.alpha
        and frame.planes[-1].min() < frame.layout.peak / 2
    ):
        raise InputError(f"{path} has transparent parts. Flatten it onto its frame.")
    image = frame.crop() if clip.layout.alpha else frame.rgb()
    if plate.size != size:
        image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
    kind = clip.layout.image_type
    return as_type(image * (white_level(np.empty(0, kind)) / white_level(image)), kind)


def _check_index(path: Path | str, clip: Clip, index: int) -> None:
    if not 0 <= index < clip.frame_count:
        raise InputError(
            f"{path} is given for frame {index} but {clip.path} has {clip.frame_count} frames. "
            "Count them from 0, whatever their names."
        )
    is_named = isinstance(clip, Sequence) and clip.path.is_dir()
    if is_named and not re.search(rf"(?<!\d)0*{index}\D*$", clip.files[index].stem):
        log.warning("Frames count from 0, so %s stands for %s.", path, clip.files[index].name)
