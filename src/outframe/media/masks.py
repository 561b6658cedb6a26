"""What to fill in each frame: from one picture, a folder, a video, or boxes."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path

import cv2
import numpy as np

from outframe.arrays import Array, Mask, white_level
from outframe.errors import InputError
from outframe.media.clip import Clip
from outframe.media.frame import Box, Frame
from outframe.media.reader import open_clip

log = logging.getLogger(__name__)

MAX_BOXES = 10_000
_FEW_LEVELS = 32  # more grey levels than this mean soft edges or noise, not labels

Read = Callable[[Clip, int], Iterator[Frame]]  # a clip's frames, from a number on


def _seeking(clip: Clip, start: int) -> Iterator[Frame]:
    return clip.frames_from(start)


@dataclass(frozen=True)
class TimedBox:
    """A box in pixels as shown, from frame `first` to frame `last`, both counted from 0."""

    box: Box
    first: int = 0
    last: int | None = None  # None: to the end

    @classmethod
    def parse(cls, text: str) -> "TimedBox":
        """Read `X,Y,W,H`, followed or not by `@FRAME`, `@FIRST-LAST` or `@FIRST-`."""
        number = r"(\d{1,9})"
        form = rf"(-?\d{{1,9}}),(-?\d{{1,9}}),{number},{number}(?:@{number}(-{number}?)?)?"
        found = re.fullmatch(form, re.sub(r"\s*([,@-])\s*", r"\1", text.strip()))
        if found:
            x, y, width, height, first = (int(part or 0) for part in found.groups()[:5])
            last_text = found[7] if found[6] else found[5]
            last = None if last_text is None else int(last_text)
            if width and height and (last is None or first <= last):
                return cls(Box(x, y, x + width, y + height), first, last)
        raise InputError(
            f"{text!r} is not a box. Give X,Y,W,H in pixels, and if you like a range of frames, "
            "as in 40,20,200,60@0-99."
        )

    def covers(self, index: int) -> bool:
        return self.first <= index and (self.last is None or index <= self.last)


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
    moving: Clip | None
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
        bases = (
            _read(self.moving, self.clip.size, start, read) if self.moving else repeat(self.fixed)
        )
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
                raise _other_count(self.moving, index, self.clip, self.clip.frame_count)
            yield frame, mask
        if self.moving and next(masks, None) is not None:
            raise _other_count(self.moving, self.moving.frame_count, self.clip, index + 1)


def open_masks(clip: Clip, path: Path | str | None = None, boxes: Iterable[TimedBox] = ()) -> Masks:
    """The union of the masks at `path` and of `boxes`, checked against `clip`."""
    fixed, moving = np.zeros(clip.size[::-1], bool), None
    files: tuple[Path, ...] = ()
    if path is not None:
        source = open_clip(path)
        _check_shape(source, clip)
        files = (source.path, *source.files)
        if source.frame_count == 1:
            fixed = next(_read(source, clip.size))
        else:
            _check_count(source, clip)
            moving = source
    boxes = tuple(islice(boxes, MAX_BOXES + 1))
    if len(boxes) > MAX_BOXES:
        raise InputError(f"There are more than {MAX_BOXES} boxes. Draw them in a mask video.")
    masks = Masks(clip, fixed, moving, tuple(_fitted(box, clip) for box in boxes), files)
    count = clip.frame_count if masks.constant is None else 1
    if all(mask.all() for mask in islice(masks, count)):
        raise InputError(
            f"{path or 'The box'} hides every pixel of every frame. Is it inverted? "
            "White, or opaque, marks what to fill."
        )
    if not any(mask.any() for mask in islice(masks, count)):
        log.warning("Nothing is masked: %s is empty. White, or opaque, marks what to fill.", path)
    return masks


def marked_in(frame: Frame, *, lossy: bool) -> Mask:
    """The pixels that a mask picture marks: the opaque ones if some are not, else the bright."""
    layout = frame.layout
    if layout.alpha and frame.planes[-1].min() < layout.peak / 2:
        return _strong(frame.planes[-1], layout.peak, lossy)
    mask = np.zeros(frame.size[::-1], bool)
    if box := _drawn_part(frame):
        red, green, blue = cv2.split(frame.rgb(box))
        strength = np.maximum(np.maximum(red, green), blue)
        mask[box.slices()] = _strong(strength, white_level(strength), lossy)
    return mask


def _drawn_part(frame: Frame) -> Box | None:
    """A box outside which all is black. Most of a mask is, and need not be converted."""
    layout, corners = frame.layout, []
    for plane, black, step in zip(frame.planes, layout.from_rgb[:, 3], layout.steps, strict=False):
        x, y, width, height = cv2.boundingRect((plane != int(black)).view(np.uint8))
        if width:  # one sample more, for what interpolation spreads
            corners += [
                np.multiply((x - 1, y - 1), step),
                np.multiply((x + width + 1, y + height + 1), step),
            ]
    if not corners:
        return None
    inside = np.clip(corners, 0, frame.size)
    return Box(*inside.min(axis=0).tolist(), *inside.max(axis=0).tolist())


def _strong(strength: Array, white: float, lossy: bool) -> Mask:
    highest = float(strength.max())
    if not lossy and _level_count(strength, highest) <= _FEW_LEVELS:
        return strength > 0
    # Just under half, so that a second object drawn at half brightness still counts.
    return strength > max(0.48 * highest, white / 8 if lossy else 0)


def _level_count(strength: Array, highest: float) -> int:
    levels = cv2.convertScaleAbs(strength.astype(np.float32), alpha=255 / (highest or 1))
    return int(np.count_nonzero(cv2.calcHist([levels], [0], None, [256], [0, 256])))


def _read(
    source: Clip, size: tuple[int, int], start: int = 0, read: Read = _seeking
) -> Iterator[Mask]:
    for frame in read(source, start):
        mask = marked_in(frame, lossy=source.lossy)
        if frame.size != size:  # any overlap counts, so that thin lines survive
            mask = cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 0
        yield mask


def _check_shape(source: Clip, clip: Clip) -> None:
    def alike(one: tuple[int, int], other: tuple[int, int]) -> bool:
        return abs(math.log(one[0] * other[1] / (one[1] * other[0]))) < 0.02

    if not (alike(source.display_size, clip.display_size) or alike(source.size, clip.size)):
        raise InputError(
            "{} is {}x{} but {} is {}x{}, another shape. Draw the mask on a whole, upright "
            "frame.".format(source.path, *source.display_size, clip.path, *clip.display_size)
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


def _fitted(timed: TimedBox, clip: Clip) -> TimedBox:
    """`timed` in the clip's samples, cut to the frame."""
    (left, top, right, bottom), (width, height) = timed.box, clip.size
    name = f"The box {left},{top},{right - left},{bottom - top}"
    left, right = math.floor(left / clip.pixel_aspect), math.ceil(right / clip.pixel_aspect)
    box = Box(max(left, 0), max(top, 0), min(right, width), min(bottom, height))
    if box.left >= box.right or box.top >= box.bottom:
        raise InputError(
            "{} lies outside {}, which is {}x{}. Give X,Y from its top left corner.".format(
                name, clip.path, *clip.display_size
            )
        )
    if timed.first >= clip.frame_count:
        raise InputError(
            f"{name} starts at frame {timed.first} but {clip.path} has {clip.frame_count} frames. "
            "Count them from 0."
        )
    return TimedBox(box, timed.first, timed.last)
