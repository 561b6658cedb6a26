"""The part that every job shares: turning filled frames into files."""

import os
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path

import numpy as np

from outframe.common.arrays import Mask
from outframe.common.errors import OutputError
from outframe.engines import Fill
from outframe.jobs.maps import save_maps, staged_maps
from outframe.media import Clip, Frame, Patch
from outframe.media.encoders import parse_codec
from outframe.media.folder_output import frame_stems
from outframe.media.staging import DryRun, link_files, reporting, staged_file
from outframe.media.threads import Background
from outframe.media.writer import Output, Target
from outframe.options.records import FileWriting
from outframe.view import Origin, View

Tick = Callable[[], None]  # called for each frame that is written
Filled = tuple[Frame, list[Fill]]

_FRAMES, _MAPS = "frames", "maps"  # the folders of a segment


@dataclass(frozen=True)
class Report:
    """What a job wrote. `recalled`, `invented` and `restored` count pixels over all frames."""

    output: Path | str
    frames: int
    size: tuple[int, int]
    seconds: float
    recalled: int
    invented: int
    dropped: int | None = None  # frames of a live source that were passed over
    resumed: int = 0  # frames that an earlier run had written
    notes: tuple[str, ...] = ()  # sentences on what was converted
    restored: int = 0
    found: tuple[str, ...] | None = None  # a line for each overlay, if any were looked for


@dataclass
class Tally:
    """Counts of frames, and of their filled pixels by origin."""

    frames: int = 0
    recalled: int = 0
    invented: int = 0
    restored: int = 0

    @classmethod
    def of_frame(cls, views: Sequence[View]) -> "Tally":
        """One frame, of which these are the filled regions."""
        recalled, invented, restored = (
            sum(int(np.count_nonzero(view.origin == origin.value)) for view in views)
            for origin in (Origin.RECALLED, Origin.INVENTED, Origin.RESTORED)
        )
        return cls(1, recalled, invented, restored)

    def add(self, other: "Tally") -> None:
        self.frames += other.frames
        self.recalled += other.recalled
        self.invented += other.invented
        self.restored += other.restored


@dataclass(frozen=True)
class Destination:
    """Where and how a job's result is written."""

    path: Path
    options: FileWriting

    def __post_init__(self) -> None:
        for one, other in permutations(self.paths, 2):
            if Path(os.path.realpath(one)).is_relative_to(os.path.realpath(other)):
                raise OutputError(
                    f"The outputs {one} and {other} overlap. Give each a place of its own."
                )

    @property
    def paths(self) -> list[Path]:
        return [self.path, *self.options.outputs]

    @property
    def maps(self) -> Path | None:
        return Path(self.options.maps) if self.options.maps else None


class Renderer:
    """Writes the frames of `clip` with their fills, at once or in segments.

    Pixels marked as seen come from the file itself; with `whole`, they too come from the fills.
    No frame outside `edited` has any fill.
    """

    def __init__(
        self,
        clip: Clip,
        destination: Destination,
        margins: tuple[int, int, int, int] = (0, 0, 0, 0),
        *,
        whole: bool = False,
        layer: bool = False,
        edited: range | None = None,
    ) -> None:
        self.destination, self._whole = destination, whole
        self.target = Target.of(
            destination.path,
            clip,
            margins,
            lossless=destination.options.lossless,
            layer=layer,
            codec=destination.options.codec,
            quality=destination.options.quality,
        )
        options = destination.options
        # Any other codec that is named may have another profile than the source.
        may_keep = not options.codec or parse_codec(options.codec)[0] == "h264"
        if edited and may_keep and not (self._needs_every_frame or options.lossless):
            self.target = self.target.only_editing(edited)

    def check(self) -> None:
        """Refuse what cannot be written."""
        with suppress(DryRun), self._opened():
            raise DryRun

    def write(self, filled: Generator[Filled, None, None], tick: Tick | None) -> Tally:
        with self._opened() as (output, maps), closing(filled):
            return self._paint(output, maps, 0, filled, tick)

    @property
    def can_copy(self) -> bool:
        """Whether the source file as it is would be what was asked for, were nothing filled."""
        source, codec = self.target.clip.path, self.destination.options.codec
        is_alike = source.is_file() and source.suffix.lower() == self.target.path.suffix.lower()
        return bool(is_alike and self.target.video and not (codec or self._needs_every_frame))

    @property
    def _needs_every_frame(self) -> bool:
        options = self.destination.options
        converts = options.quality is not None or options.rate or self.target.layer
        return bool(converts or options.maps)

    def copy(self) -> Tally:
        clip, path, options = self.target.clip, self.target.path, self.destination.options
        inputs = [clip.path, *options.protected]
        with staged_file(path, overwrite=options.overwrite, inputs=inputs) as file, reporting(path):
            shutil.copyfile(clip.path, file)
        return Tally(clip.frame_count)

    def write_segment(
        self, folder: Path, start: int, filled: Iterable[Filled], tick: Tick | None
    ) -> Tally:
        maps = self.destination.maps and folder / _MAPS
        with self.target.piece(folder / _FRAMES, start) as output:
            return self._paint(output, maps, start, filled, tick)

    def join(self, segments: Sequence[Path]) -> None:
        with self._opened() as (output, maps):
            with reporting(self.destination.path):
                output.append(segment / _FRAMES for segment in segments)
            if maps and self.destination.maps:
                with reporting(self.destination.maps):
                    link_files((segment / _MAPS for segment in segments), maps)

    @contextmanager
    def _opened(self) -> Iterator[tuple[Output, Path | None]]:
        overwrite, protect = self.destination.options.overwrite, self.destination.options.protected
        with ExitStack() as stack:
            maps = self.destination.maps and stack.enter_context(
                staged_maps(
                    self.destination.maps, self.target.clip, overwrite=overwrite, protect=protect
                )
            )
            yield stack.enter_context(self.target.opened(overwrite, protect)), maps

    def _paint(
        self,
        output: Output,
        maps: Path | None,
        start: int,
        filled: Iterable[Filled],
        tick: Tick | None,
    ) -> Tally:
        def save(folder: Path, number: int, fills: list[Fill]) -> None:
            with reporting(self.destination.maps or folder):
                save_maps(folder, self._stems[number], self.target.size, fills)

        tally = Tally()
        with self.target.painting(output) as write, Background(in_order=False) as background:
            for number, (frame, fills) in enumerate(filled, start):
                if (overscan := self.target.overscan(number)) is not None:
                    fills = [_seen_in(overscan, fill) for fill in fills]
                write(frame, map(self._patch, fills))
                if maps:
                    background.submit(save, maps, number, fills)
                tally.add(Tally.of_frame([fill.view for fill in fills]))
                if tick:
                    tick()
        return tally

    def _patch(self, fill: Fill) -> Patch:
        changed = None if self._whole else fill.view.origin != Origin.SEEN.value
        return Patch(fill.view.image, changed, fill.box.left, fill.box.top)

    @cached_property
    def _stems(self) -> list[str]:
        return frame_stems(self.target.clip)


def _seen_in(overscan: Mask, fill: Fill) -> Fill:
    view, where = fill.view.copy(), overscan[fill.box.slices()]
    view.origin[where], view.age[where], view.confidence[where] = Origin.SEEN, 0, 1
    return Fill(fill.box, view)
