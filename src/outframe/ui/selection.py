"""From the marks to each frame's masks: those that a run reads, and those that the stage draws."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from outframe.common.arrays import Mask
from outframe.common.boxes import Box
from outframe.common.errors import InputError
from outframe.common.progress import Progress, Stage
from outframe.engines.mattes import BoxedMatte, MattedInput
from outframe.engines.regions import Hole, default_growth
from outframe.jobs.finding import unblended
from outframe.marking import Marking
from outframe.media import Frame
from outframe.media.borders import Borders
from outframe.media.dropouts import HISTORY, Bridge
from outframe.media.video import Video
from outframe.overlays import Finding
from outframe.selection.masks import as_png
from outframe.ui.following import Track
from outframe.ui.marks import Item
from outframe.ui.masks import PackedMask, painted, union, write_mask_video

_SAVING = Stage("Saving the masks")
_POLL_SECONDS = 0.05

_borders_of = lru_cache(maxsize=6)(Borders.of)


def clearest(finding: Finding) -> int:
    """The first frame in which it has fully faded in."""
    return finding.frames[int(finding.opacities.argmax())]


@dataclass(frozen=True)
class Selection:
    """The items of a video, with their tracks and the options that shape what they remove."""

    video: Video
    items: tuple[Item, ...]
    findings: tuple[Finding, ...]  # those that are approved
    shadow: bool
    borders: bool
    grow: int | None
    feather: int
    tracks: dict[int, Track] = field(compare=False)  # by item; plain paint has none
    found: tuple[Finding, ...] = field(compare=False)  # approved or not

    @property
    def is_empty(self) -> bool:
        return not (self._removed or self.findings or self.borders)

    @property
    def is_finished(self) -> bool:
        return all(track.is_finished for track in self.tracks.values())

    def wait(self, progress: Progress) -> None:
        """Until the tracks are finished, passing their progress on."""
        for step in (step for track in self.tracks.values() for step in track.steps()):
            while not step.is_finished:
                if step.fault:
                    raise InputError(step.fault)
                step.progress.stage.report(progress, step.progress.done, step.progress.total)
                time.sleep(_POLL_SECONDS)

    def item_at(self, x: int, y: int, frame: int) -> Item | None:
        """The clicked object that holds a pixel as shown."""
        column = min(int(x / self.video.pixel_aspect), self.video.size[0] - 1)
        objects = (item for item in reversed(self.items) if item.clicks)
        return next((it for it in objects if self._union([it], frame)[y, column]), None)

    def key_frames(self) -> list[int]:
        """Frames in which something is likely to be removed."""
        clicked = [click.frame for item in self._removed for click in item.clicks]
        return [*clicked, *(item.first for item in self._removed), *map(clearest, self.findings)]

    def file_names(self, stem: str) -> dict[str, str]:
        """The mask files that a run needs, by their options."""
        names = {}
        if self._removed:
            names["mask"] = f"{stem}-mask{'.mov' if self._mask_moves else '.png'}"
        if (trimmed := self._has_trimmed_objects()) or self._protected:
            moves = trimmed or any(map(self._moves, self._protected))
            names["keep"] = f"{stem}-keep{'.mov' if moves else '.png'}"
        return names

    def save(self, option: str, path: Path, progress: Progress | None, frames: range) -> None:
        """Write one of the `file_names`. Only `frames` will be read."""
        mask_of, count = self.removed if option == "mask" else self.kept, self.video.frame_count
        unread = np.zeros(self.video.size[::-1], bool)
        unread[: len(unread) // 2] = True  # or opening it would search the whole file for a mask

        def masks() -> Iterator[Mask]:
            for number in range(count):
                _SAVING.report(progress, number, count)
                yield mask_of(number) if number in frames else unread

        if path.suffix == ".png":
            path.write_bytes(as_png(mask_of(0)))
        else:
            write_mask_video(path, masks(), self.video)

    def part(self, item: Item, frame: int) -> PackedMask | None:
        track = self.tracks.get(item.id)
        return (track and track.mask(frame)) or self._paint.get(item.id)

    def removed(self, frame: int) -> Mask:
        return self._union([it for it in self._removed if it.covers(frame)], frame)

    def protected(self, frame: int) -> Mask:
        return self._union([it for it in self._protected if it.covers(frame)], frame)

    def kept(self, frame: int) -> Mask:
        """What is protected, and the objects that stay because the frame is outside their range.

        Those must not be copied into the frames where they are removed.
        """
        kept = self.protected(frame)
        staying = [it for it in self._removed if it.clicks and not it.covers(frame)]
        if not any(self.part(item, frame) for item in staying):
            return kept
        return kept | (self._grown(self._union(staying, frame)) & ~self._grown(self.removed(frame)))

    def share(self, number: int, frame: Frame) -> BoxedMatte:
        """How much of each pixel a run replaces: the steps of `inpaint` from its files on."""
        mask, bars = self._bridged(number) if self._mask_moves else self.removed(number), None
        if self.borders:
            borders = _borders_of(self.video)
            mask, bars = mask | borders.within(frame), borders.bars
        pairs, keep = unblended([(frame, mask)], self.findings, number), self.kept(number)
        marking = Marking(self.grow, {}, self._mask_moves, self.feather, bars=bars)
        try:
            (marked,) = marking.inputs(pairs, number, iter([keep]) if keep.any() else None)
        except InputError:  # it hides everything, as a run will say
            return BoxedMatte.of(np.ones_like(mask))
        if isinstance(marked, MattedInput):
            return marked.share
        return BoxedMatte(marked.hole.box, marked.hole.mask)

    def _bridged(self, number: int) -> Mask:
        first = max(number - HISTORY, 0)
        masks = map(self.removed, range(first, self.video.frame_count))
        return next(islice(self._bridge.across(masks, first), number - first, None))

    @cached_property
    def _bridge(self) -> Bridge:
        return Bridge("The selection", self.video)

    @cached_property
    def _removed(self) -> list[Item]:
        return [item for item in self.items if not item.protects]

    @cached_property
    def _protected(self) -> list[Item]:
        return [item for item in self.items if item.protects]

    @cached_property
    def _mask_moves(self) -> bool:
        return self.video.frame_count > 1 and any(map(self._moves, self._removed))

    def _moves(self, item: Item) -> bool:
        is_whole = item.first == 0 and item.last == self.video.frame_count - 1
        return item.id in self.tracks or not is_whole

    def _has_trimmed_objects(self) -> bool:
        objects = (item for item in self._removed if item.clicks)
        return any(not it.covers(n) for it in objects for n in self.tracks[it.id].frames_shown())

    @cached_property
    def _paint(self) -> dict[int, PackedMask]:
        return {item.id: painted(item.strokes, self.video) for item in self.items if item.strokes}

    def _union(self, items: list[Item], frame: int) -> Mask:
        parts = (self.part(item, frame) for item in items)
        return union(tuple(filter(None, parts)), self.video.size)

    def _grown(self, mask: Mask) -> Mask:
        grow = default_growth(*self.video.size) if self.grow is None else self.grow
        return Hole.of(mask, grow + self.feather).within(Box(0, 0, *self.video.size))
