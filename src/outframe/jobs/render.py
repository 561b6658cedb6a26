"""The part that every job shares: frames in, views out, and the files that they become."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from outframe.arrays import Image
from outframe.errors import OutputError
from outframe.jobs.maps import open_maps
from outframe.media import Clip, Frame, Patch, ahead, open_writer
from outframe.media.threads import Background
from outframe.view import Origin, View

Progress = Callable[[int, int], None]  # frames done, frames in all


@dataclass(frozen=True)
class Report:
    """What a job wrote. `recalled` and `invented` count pixels over all frames."""

    output: Path
    frames: int
    size: tuple[int, int]
    seconds: float
    recalled: int
    invented: int


@dataclass(frozen=True)
class Destination:
    """Where and how a job's result is written; `protect` lists inputs besides the clip."""

    path: Path
    maps: Path | None = None
    lossless: bool = False
    overwrite: bool = False
    protect: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if self.maps is None:
            return
        path, maps = Path(os.path.realpath(self.path)), Path(os.path.realpath(self.maps))
        if path.is_relative_to(maps) or maps.is_relative_to(path):
            raise OutputError(
                f"The output {self.path} and the maps in {self.maps} overlap. "
                "Give the maps a folder of their own."
            )


def render(
    clip: Clip,
    fill: Callable[[Iterator[tuple[Image, float]]], Iterable[View]],
    destination: Destination,
    *,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    progress: Progress | None = None,
) -> Report:
    """Write what `fill` makes of `clip`. Pixels that it marks as seen come from the file itself.

    Args:
        fill: Takes RGB images with their seconds, and yields a view of each, in order. It may
            read ahead. Nothing is asked of it until the destination has been checked.
    """
    started = time.perf_counter()
    waiting: deque[Frame] = deque()
    done = recalled = invented = 0

    def images(decoded: Iterable[tuple[Frame, Image]]) -> Iterator[tuple[Image, float]]:
        for frame, image in decoded:
            waiting.append(frame)
            yield image, float(frame.time)

    with ExitStack() as stack:
        overwrite, protect = destination.overwrite, destination.protect
        # Leaving in reverse, the maps are all written before either output appears.
        save_maps = destination.maps and stack.enter_context(
            open_maps(destination.maps, clip, overwrite=overwrite, protect=protect)
        )
        write = stack.enter_context(
            open_writer(
                destination.path,
                clip,
                margins=margins,
                lossless=destination.lossless,
                overwrite=overwrite,
                protect=protect,
            )
        )
        background = stack.enter_context(Background())
        decoded = stack.enter_context(closing(ahead((f, f.rgb()) for f in clip.frames())))
        if progress:
            progress(0, clip.frame_count)
        for done, view in enumerate(fill(images(decoded)), start=1):
            changed = view.origin != Origin.SEEN.value
            write(waiting.popleft(), [Patch(view.image, changed)])
            if save_maps:
                background.submit(save_maps, view)
            newly_invented = int(np.count_nonzero(view.origin == Origin.INVENTED.value))
            recalled += int(np.count_nonzero(changed)) - newly_invented
            invented += newly_invented
            if progress:
                progress(done, clip.frame_count)
    left, top, right, bottom = margins
    size = clip.size[0] + left + right, clip.size[1] + top + bottom
    return Report(destination.path, done, size, time.perf_counter() - started, recalled, invented)
