"""Writing a new video from plain RGB arrays."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import numpy as np

from outframe.common.arrays import Image
from outframe.common.errors import InputError, OutputError
from outframe.media.clip import check_size, parse_rate
from outframe.media.codecs import Essence
from outframe.media.encoders import CONTAINERS, choose_encoder
from outframe.media.layout import Layout
from outframe.media.painting import Patch, paint
from outframe.media.staging import reporting, staged_file
from outframe.media.threads import Background
from outframe.media.video_output import VideoForm, VideoOutput, open_video_output


def write_video(
    path: Path | str, frames: Iterable[Image], *, rate: float | Fraction, overwrite: bool = False
) -> None:
    """Encode (H, W, 3) RGB images of one size, `rate` a second, as the suffix of `path` says.

    uint8 gives 8-bit video; uint16, or float32 in 0..1, gives 10-bit. `frames` is read one at a
    time, after `path` has been checked, and the file appears only when it is complete.
    """
    path, rate, images = Path(path), parse_rate(rate), iter(frames)
    if path.suffix.lower() not in CONTAINERS:
        raise OutputError(f"{path} is not a video's name. End it in {', '.join(CONTAINERS)}.")

    def encode(output: VideoOutput, index: int, image: Image) -> None:
        paint(output.blank(), Patch(image))
        with reporting(path):
            output.save(index / rate, 1 / rate)

    with staged_file(path, overwrite=overwrite) as file:
        first = next(images, None)
        if first is None or first.ndim != 3:
            raise InputError(f"There are no frames to write to {path}. Give (H, W, 3) RGB arrays.")
        height, width, _ = first.shape
        check_size(path, (width, height))
        layout = Layout("rgb", 8 if first.dtype == np.uint8 else 16)
        encoder = choose_encoder(Essence(path, layout, (width, height)))
        with (
            open_video_output(file, VideoForm(path, encoder, (width, height), rate)) as output,
            Background() as background,
        ):
            for index, image in enumerate(chain([first], images)):
                if image.shape != (height, width, 3):
                    raise InputError(
                        f"Frame {index} of {path} has the shape {image.shape}. "
                        f"Give every frame the shape {(height, width, 3)}."
                    )
                # The caller may reuse its array while this one waits in the queue.
                background.submit(encode, output, index, image.copy())
