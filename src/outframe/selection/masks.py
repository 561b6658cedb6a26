"""A folder with one mask for each frame, from prompts and from masks that the user brings."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, repeat
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, Mask
from outframe.common.errors import InputError
from outframe.common.progress import SELECTING, Progress
from outframe.media import Clip, open_masks
from outframe.media.dropouts import Bridge
from outframe.media.staging import frame_stem, reporting, staged_folder
from outframe.motion.cuts import is_hard_cut
from outframe.selection.following import SELECTED, Watch, follow_shot
from outframe.selection.marks import Mark, objects_in
from outframe.selection.prompts import (
    Prompt,
    check_prompts,
    named,
    nothing_to_correct,
    past_the_end,
)
from outframe.selection.selector import Selector, as_bytes
from outframe.selection.shadows import with_shadows
from outframe.selection.shots import Spool, thumbnail

log = logging.getLogger(__name__)

_LONGEST_SIDE = 1920  # pixels; larger frames are tracked at this size
# The time that a frame takes to be written, and to get its shadows, where tracking takes 1.
_WRITING, _SHADOWING = 0.02, 0.2


def follow(
    clip: Clip,
    prompts: Iterable[Prompt],
    folder: Path | str,
    *,
    mask: Path | str | None = None,
    invert: bool | None = None,
    shadow: bool = False,
    selector: Selector | Path | str | None = None,
    device: str | None = None,
    frames: range | None = None,
    overwrite: bool = False,
    protect: Iterable[Path] = (),
    progress: Progress | None = None,
    watch: Watch | None = None,
) -> None:
    """Follow what the prompts select both ways through their shots, and write the masks.

    `folder` gets frame_000000.png and so on, which `--mask` reads. It follows the rules of every
    output: it appears only when complete, and never replaces the clip, `mask` or `protect`.

    Args:
        mask: What `--mask` takes, to be united with the selection. With it there need be no
            prompts, and then PyTorch is not needed.
        invert: As for `open_masks`; it applies to `mask` alone.
        shadow: Add the shadows that all of these cast.
        selector: A loaded model, or the name or folder of one to load on `device`.
        frames: Write only these frames' masks, under their numbers in the clip.
        progress: Called with the work done and in all, in frames. It may raise, to cancel.
        watch: Called with a frame's number and its mask so far, as tracking reaches it, and last
            with the mask that is written.
    """
    prompts, folder = list(prompts), Path(folder)
    check_prompts(prompts, clip)
    wanted = _within(frames, clip)
    given = open_masks(clip, mask, invert=invert) if mask else None
    names = [f"{frame_stem(index)}.png" for index in wanted]
    inputs = [clip.path, *clip.files, *(given.files if given else ()), *protect]
    writing = _WRITING + _SHADOWING * shadow
    meter = _FrameCounter(progress, len(wanted), planned=len(wanted) * writing)
    with (
        staged_folder(folder, names, overwrite=overwrite, inputs=inputs) as staged,
        reporting(folder),
    ):
        masks: Iterable[Mask] = repeat(np.zeros(clip.size[::-1], bool), len(wanted))
        meter.advance(0)
        if prompts:
            if not isinstance(selector, Selector):
                selector = Selector(selector, device=device)
            shots, wanted = _survey(clip, prompts, selector, wanted, meter)
            masks = _selected(clip, shots, selector, wanted, staged, meter, watch)
        if given:
            masks = map(np.logical_or, masks, given.starting_at(wanted.start))
        if shadow:
            pictures = (as_bytes(each.rgb()) for each in clip.frames_from(wanted.start))
            masks = with_shadows(zip(pictures, masks, strict=False))
        # Reading would bridge them, and they are to read back as they are written.
        masks = Bridge("The selection").across(masks, wanted.start)
        for index, name, each in zip(wanted, names, masks, strict=False):
            if watch:
                watch(index, each)
            (staged / name).write_bytes(as_png(each))
            meter.advance(writing)
        meter.finish()


@dataclass
class _FrameCounter:
    """Reports several kinds of work as one count of frames, which never goes back."""

    progress: Progress | None
    frames: int
    planned: float
    done: float = 0.0

    def advance(self, work: float = 1.0) -> None:
        self.done += work
        count = int(self.frames * self.done / self.planned)
        SELECTING.report(self.progress, min(count, self.frames - 1), self.frames)

    def finish(self) -> None:
        SELECTING.report(self.progress, self.frames, self.frames)


@dataclass(frozen=True)
class _TrackedShot:
    span: range  # the frames to be tracked
    marks: dict[int, list[Mark]]  # by frame


def _within(frames: range | None, clip: Clip) -> range:
    if frames is None:
        return range(clip.frame_count)
    inside = range(max(frames.start, 0), min(frames.stop, clip.frame_count))
    if frames.step != 1 or not inside:
        raise InputError(
            f"{frames} is no run of the {clip.frame_count} frames of {clip.path}. "
            "Count them from 0, in steps of 1."
        )
    return inside


def _survey(
    clip: Clip, prompts: list[Prompt], selector: Selector, wanted: range, meter: _FrameCounter
) -> tuple[list[_TrackedShot], range]:
    """Find the shots to track, and refuse bad prompts first. Also gives the frames that exist."""
    marks: dict[int, list[Mark]] = {}
    objects: dict[int, int] = {}
    start = min(wanted.start, *(prompt.frame for prompt in prompts))
    cuts, previous, count = [start], None, start
    for index, frame in enumerate(clip.frames_from(start), start):
        meter.advance(0)
        current = thumbnail(frame)
        if previous is not None and is_hard_cut(previous, current):
            cuts.append(index)
        if here := [prompt for prompt in prompts if prompt.frame == index]:
            marks[index] = selector.marks(_resized(frame.rgb(), clip.display_size), here)
            objects[index] = _count_objects(marks[index], _tracking_size(clip)[::-1])
        previous, count = current, index + 1
        if count >= wanted.stop and len(marks) == len({prompt.frame for prompt in prompts}):
            break
    for prompt in prompts:
        if prompt.frame >= count:
            raise past_the_end(prompt, clip, count)
    shots = []
    for first, stop in pairwise([*cuts, count]):
        inside = {index: here for index, here in marks.items() if first <= index < stop}
        if inside and not any(objects[index] for index in inside):
            raise nothing_to_correct(inside[min(inside)][0].prompt)
        if inside and (asked := range(max(first, wanted.start), min(stop, wanted.stop))):
            span = range(min(asked[0], *inside), max(asked[-1], *inside) + 1)
            shots.append(_TrackedShot(span, inside))
            meter.planned += len(span) * sum(max(objects[index], 0.5) for index in inside)
    return shots, range(wanted.start, min(wanted.stop, count))


def _count_objects(marks: list[Mark], shape: tuple[int, int]) -> int:
    objects = objects_in(marks, shape)
    for first, mask in objects:
        if not mask.any():
            raise InputError(
                f"{named(first.prompt)} selects nothing. Point nearer the middle of the object, "
                "in a frame that shows it well, and keep any not: click off it."
            )
    return len(objects)


def _selected(
    clip: Clip,
    shots: list[_TrackedShot],
    selector: Selector,
    wanted: range,
    near: Path,
    meter: _FrameCounter,
    watch: Watch | None,
) -> Iterator[Mask]:
    """The mask of each wanted frame, in the clip's samples. The spool is put in `near`."""
    from outframe.selection.tracker import Tracker  # needs PyTorch

    def in_samples(mask: Mask) -> Mask:
        return _resized(mask * np.uint8(255), clip.size) > 100

    show = (lambda index, mask: watch(index, in_samples(mask))) if watch else None
    nothing, size = np.zeros(clip.size[::-1], bool), _tracking_size(clip)
    first = shots[0].span.start if shots else 0
    frames, position = enumerate(clip.frames_from(first), first), wanted.start
    for shot in shots:
        with tempfile.TemporaryFile(dir=near) as file:
            spool = Spool(file, size)
            for index, frame in frames:
                meter.advance(0)
                if index in shot.span:
                    spool.put_picture(index, _resized(as_bytes(frame.rgb()), size))
                if index == shot.span[-1]:
                    break
            start = partial(Tracker, selector.sam, spool.picture)
            used = follow_shot(spool, shot.span, shot.marks, start, meter.advance, show)
            for mark in (mark for here in shot.marks.values() for mark in here):
                if mark not in used:
                    log.warning("%s lands on nothing that is selected.", named(mark.prompt))
            stop = min(shot.span.stop, wanted.stop)
            for index in range(position, stop):
                yield in_samples(spool.mask(SELECTED, index)) if index in shot.span else nothing
            position = stop
    yield from repeat(nothing, wanted.stop - position)


def _tracking_size(clip: Clip) -> tuple[int, int]:
    width, height = clip.display_size
    scale = min(_LONGEST_SIDE / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _resized(image: Image, size: tuple[int, int]) -> Array:
    shrinks = size[0] < image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def as_png(mask: Mask) -> bytes:
    return cv2.imencode(".png", mask.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
