"""The part that every job shares: turning filled frames into files."""

import os
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from outframe.errors import OutputError
from outframe.inpainting import Fill
from outframe.jobs.maps import open_maps
from outframe.media import Clip, Frame, Patch, open_writer
from outframe.media.threads import Background
from outframe.view import Origin, View

Progress = Callable[[int, int], None]  # frames done, frames in all


@dataclass(frozen=True)
class Report:
    """What a job wrote. `recalled` and `invented` count pixels over all frames."""

    output: Path | str
    frames: int
    size: tuple[int, int]
    seconds: float
    recalled: int
    invented: int
    dropped: int | None = None  # frames of a live source that were passed over


@dataclass(frozen=True)
class Destination:
    """Where and how a job's result is written; `protect` lists inputs besides the clip."""

    path: Path
    maps: Path | None = None
    lossless: bool = False
    overwrite: bool = False
    protect: tuple[Path, ...] = ()
    layer: bool = False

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
    filled: Generator[tuple[Frame, list[Fill]], None, None],
    destination: Destination,
    *,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    whole: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Write the frames of `clip` with their fills. Pixels marked as seen come from the file itself.

    With `whole`, those too come from the fills.
    Nothing is asked of `filled` until the destination has been checked.
    """
    started = time.perf_counter()
    left, top, right, bottom = margins
    size = clip.size[0] + left + right, clip.size[1] + top + bottom
    done = recalled = invented = 0
    with ExitStack() as stack:
        overwrite, protect = destination.overwrite, destination.protect
        # Leaving in reverse, the maps are all written before either output appears.
        save_maps = destination.maps and stack.enter_context(
            open_maps(destination.maps, clip, size, overwrite=overwrite, protect=protect)
        )
        write = stack.enter_context(
            open_writer(
                destination.path,
                clip,
                margins=margins,
                lossless=destination.lossless,
                layer=destination.layer,
                overwrite=overwrite,
                protect=protect,
            )
        )
        background = stack.enter_context(Background())
        if progress:
            progress(0, clip.frame_count)
        for done, (frame, fills) in enumerate(stack.enter_context(closing(filled)), start=1):
            changes = [
                (box, view.image, None if whole else view.origin != Origin.SEEN.value)
                for box, view in fills
            ]
            write(frame, [Patch(image, where, box.left, box.top) for box, image, where in changes])
            if save_maps:
                background.submit(save_maps, fills)
            counts = count_origins([fill.view for fill in fills])
            recalled, invented = recalled + counts[0], invented + counts[1]
            if progress:
                progress(done, clip.frame_count)
    return Report(destination.path, done, size, time.perf_counter() - started, recalled, invented)


def count_origins(views: Sequence[View]) -> tuple[int, int]:
    """How many pixels are recalled, and how many invented."""
    recalled, invented = (
        sum(int(np.count_nonzero(view.origin == origin.value)) for view in views)
        for origin in (Origin.RECALLED, Origin.INVENTED)
    )
    return recalled, invented
