"""What to fill in each frame: from one picture, a folder, a video, or boxes."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat, tee
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array, Mask
from outframe.common.errors import InputError
from outframe.common.parallel import parallel_map
from outframe.media.boxes import TimedBox, fitted, sizes_of
from outframe.media.clip import Clip
from outframe.media.dropouts import HISTORY, Bridge
from outframe.media.frame import Frame
from outframe.media.mattes import Reading, Tones, reading_of, sample_of
from outframe.media.reader import open_clip

log = logging.getLogger(__name__)

MAX_BOXES = 10_000

Read = Callable[[Clip, int], Iterator[Frame]]  # a clip's frames, from a number on


def _seeking(clip: Clip, start: int) -> Iterator[Frame]:
    return clip.frames_from(start)


@dataclass(frozen=True)
class MaskSource:
    """Pictures or a video, and how they become masks of `size`: floats, if they are `soft`."""

    clip: Clip
    reading: Reading
    invert: bool
    size: tuple[int, int]
    bridge: Bridge | None
    soft: bool = False

    @property
    def can_seek(self) -> bool:
        return self.clip.can_seek

    def starting_at(self, start: int, read: Read = _seeking) -> Iterator[Array]:
        first = max(start - HISTORY, 0)
        frames = enumerate(read(self.clip, first), first)
        masks: Iterator[Array] = parallel_map(lambda each: self._mask(*each), frames)
        if self.bridge and self.soft:
            masks, solid = tee(masks)
            bridged = self.bridge.across((each >= 0.5 for each in solid), first)
            masks = (
                np.maximum(it, more & (it < 0.5)) for it, more in zip(masks, bridged, strict=True)
            )
        elif self.bridge:
            masks = self.bridge.across(masks, first)
        return islice(masks, start - first, None)

    def _mask(self, number: int, frame: Frame) -> Array:
        self.reading.check(frame, number, self.clip)
        if self.soft:
            shares = self.reading.shares(frame, invert=self.invert)
            return cv2.resize(shares, self.size, interpolation=cv2.INTER_AREA)
        mask = ~self.reading.marked(frame) if self.invert else self.reading.marked(frame)
        if frame.size != self.size:  # any overlap counts, so that thin lines survive
            mask = cv2.resize(mask * np.uint8(255), self.size, interpolation=cv2.INTER_AREA) > 0
        return mask


@dataclass(frozen=True)
class Masks:
    """One (H, W) mask for each frame of a clip, at its size. They are shared: do not modify them.

    Attributes:
        fixed: What one picture masks in every frame, or nothing.
        moving: A folder or a video with a mask for each frame.
        boxes: In the clip's samples, cut to the frame.
        files: What was read, for the writer to protect.
    """

    clip: Clip
    fixed: Mask
    moving: MaskSource | None
    boxes: tuple[TimedBox, ...]
    files: tuple[Path, ...]

    @property
    def constant(self) -> Mask | None:
        """The mask of every frame, where one picture and boxes without a range make it so."""
        ranged = any(timed.first or timed.last is not None for timed in self.boxes)
        return None if self.moving or ranged else next(iter(self))

    def __iter__(self) -> Iterator[Mask]:
        """Yield a mask for each frame. Without `moving` they never run out."""
        return self.starting_at(0)

    def starting_at(self, start: int, read: Read = _seeking) -> Iterator[Mask]:
        bases = self.moving.starting_at(start, read) if self.moving else repeat(self.fixed)
        mask, previous = self.fixed, None
        for index, base in enumerate(bases, start):
            boxes = [timed.box for timed in self.boxes if timed.covers(index)]
            if self.moving or boxes != previous:
                mask, previous = base.copy() if boxes else base, boxes
                for box in boxes:
                    mask[box.slices()] = True
            yield mask

    def beside(
        self, frames: Iterable[Frame], start: int = 0, read: Read = _seeking
    ) -> Iterator[tuple[Frame, Mask]]:
        """Pair the clip's frames, from `start` on, with masks. Refuse if either decodes short."""
        masks, index = self.starting_at(start, read), start - 1
        for index, frame in enumerate(frames, start):
            if (mask := next(masks, None)) is None:
                assert self.moving
                raise _other_count(self.moving.clip, index, self.clip, self.clip.frame_count)
            yield frame, mask
        if self.moving and next(masks, None) is not None:
            source = self.moving.clip
            raise _other_count(source, source.frame_count, self.clip, index + 1)


def open_masks(
    clip: Clip,
    path: Path | str | None = None,
    boxes: Iterable[TimedBox] = (),
    *,
    invert: bool | None = None,
    image_circle: bool = False,
    soft: bool = False,
) -> Masks:
    """The union of the masks at `path` and of `boxes`, checked against `clip`.

    Args:
        invert: True takes what is black or transparent at `path`, and False what is white or
            opaque. None is as False, but refuses masks that look inverted.
        image_circle: The mask may be the surround of a fisheye's picture, however small that is.
        soft: Give floats from 0 to 1 if the source has soft edges, instead of cutting them halfway.
    """
    boxes = tuple(islice(boxes, MAX_BOXES + 1))
    if len(boxes) > MAX_BOXES:
        raise InputError(f"There are more than {MAX_BOXES} boxes. Draw them in a mask video.")
    boxes = tuple(fitted(box, clip) for box in boxes)
    fixed, moving, is_empty = np.zeros(clip.size[::-1], bool), None, False
    files: tuple[Path, ...] = ()
    if path is not None:
        pictures = open_clip(path)
        files = (pictures.path, *pictures.files)
        source, is_empty = _open_source(pictures, clip, invert, image_circle, soft)
        fixed, moving = _fixed_or_moving(source)
    masks = Masks(clip, fixed, moving, boxes, files)
    count = clip.frame_count if masks.constant is None else 1
    marks = "With --invert, black, or transparent," if invert else "White, or opaque,"
    if all((mask >= 0.5).all() for mask in islice(masks, count)):
        raise InputError(
            f"{path or 'The box'} hides every pixel of every frame. Is it inverted? "
            f"{marks} marks what to fill."
        )
    if is_empty and not boxes:
        log.warning("Nothing is masked: %s is empty. %s marks what to fill.", path, marks)
    return masks


def open_keep(clip: Clip, path: Path | str) -> Masks:
    """The mattes of a subject, hard or soft. One that drops out may be hidden, so it stays out."""
    pictures = open_clip(path)
    source, is_empty = _open_source(pictures, clip, False, image_circle=False, soft=True)
    if is_empty:
        log.warning("Nothing is kept: %s is empty. White, or opaque, marks what to keep.", path)
    fixed, moving = _fixed_or_moving(replace(source, bridge=None))
    return Masks(clip, fixed, moving, (), (pictures.path, *pictures.files))


def _fixed_or_moving(source: MaskSource) -> tuple[Array, MaskSource | None]:
    if source.clip.frame_count == 1:
        return next(source.starting_at(0)), None
    return np.zeros(source.size[::-1], bool), source


def check_invert(path: Path | str | None, invert: bool | None) -> None:
    if invert and path is None:
        raise InputError("There is no mask to invert. Add --mask, or leave out --invert.")


def _open_source(
    pictures: Clip, clip: Clip, invert: bool | None, image_circle: bool, soft: bool
) -> tuple[MaskSource, bool]:
    """The source, and whether it marks nothing in any frame."""
    _check_shape(pictures, clip)
    if pictures.frame_count > 1:
        _check_count(pictures, clip)
    sample = sample_of(pictures)
    reading = reading_of(sample, lossy=pictures.lossy)
    if invert is None:
        _check_polarity(pictures, sample, reading, image_circle)
    is_empty = all(
        tones.lowest > reading.threshold if invert else tones.highest <= reading.threshold
        for tones in sample
    )
    bridge = Bridge(f"The mask {pictures.path}", clip)
    soft = soft and reading.ramp is not None
    return MaskSource(pictures, reading, bool(invert), clip.size, bridge, soft), is_empty


def _check_polarity(
    source: Clip, sample: list[Tones], reading: Reading, image_circle: bool
) -> None:
    """Refuse masks of which most cover nearly all of the picture, around a small island."""
    sample = [each for each in sample if each.alpha or not reading.alpha]
    masks = [each.thumbnail > reading.threshold for each in sample]
    shares = [
        mask.mean()
        for mask in masks
        if _surrounds_an_island(mask) and not (image_circle and _is_image_circle(~mask))
    ]
    if 2 * len(shares) > len(sample) and any(each.lowest <= reading.threshold for each in sample):
        raise InputError(
            f"{source.path} looks inverted: it marks {min(np.median(shares), 0.99):.0%} of the "
            "picture, around a small island. White, or opaque, marks what to fill. Add --invert "
            "to fill the island, or --no-invert to fill all the rest."
        )


def _surrounds_an_island(mask: Mask) -> bool:
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(mask.mean() > (0.8 if border.mean() > 0.7 else 0.9))


def _is_image_circle(clear: Mask) -> bool:
    """Whether it lies in the middle of the picture, and spans much of its shorter side."""
    x, y, width, height = np.divide(cv2.boundingRect(clear.view(np.uint8)), clear.shape[::-1] * 2)
    is_central = max(abs(x + width / 2 - 0.5), abs(y + height / 2 - 0.5)) < 0.1
    return bool(is_central and max(width, height) > 0.45)


def _check_shape(source: Clip, clip: Clip) -> None:
    def alike(one: tuple[int, int], other: tuple[int, int]) -> bool:
        return abs(math.log(one[0] * other[1] / (one[1] * other[0]))) < 0.02

    if not (alike(source.display_size, clip.display_size) or alike(source.size, clip.size)):
        raise InputError(
            f"{source.path} is {sizes_of(source)} but {clip.path} is {sizes_of(clip)}, another "
            "shape. Draw the mask on a whole, upright frame."
        )


def _check_count(source: Clip, clip: Clip) -> None:
    if source.frame_count == clip.frame_count:
        return
    # Only decoding gives a certain count; packets are trusted as long as they agree.
    masks, frames = (
        len(each.files) if each.path.is_dir() else sum(1 for _ in each.frames())
        for each in (source, clip)
    )
    if masks != frames:
        raise _other_count(source, masks, clip, frames)


def _other_count(source: Clip, masks: int, clip: Clip, frames: int) -> InputError:
    return InputError(
        f"{source.path} holds {masks} masks but {clip.path} has {frames} frames. "
        "Give one mask per frame, or a single picture to use for all of them."
    )
