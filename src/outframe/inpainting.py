"""Removing things from a video of any length, a window of frames and a region at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from itertools import chain, repeat
from numbers import Integral
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from outframe.common.arrays import Image, Mask
from outframe.common.errors import InputError
from outframe.common.validation import as_frame, as_mask, check_not_all, size_of
from outframe.engines import Engine, Input, open_engine
from outframe.engines.driver import removal
from outframe.engines.fringe import growth_past_fringe
from outframe.engines.regions import Hole
from outframe.engines.streams import Picture, Pixels
from outframe.view import View


def inpaint(
    frames: Iterable[ArrayLike],
    masks: ArrayLike | Iterable[ArrayLike],
    *,
    grow: int | None = None,
    references: Mapping[int, ArrayLike] | None = None,
    engine: str | Engine = "recall",
    weights: str | PathLike[str] | None = None,
    device: str | None = None,
) -> Iterator[View]:
    """Yield a view of each frame with its masked pixels filled, reading a window ahead.

    Args:
        frames: RGB or RGBA: uint8, uint16, or float32 with white at 1. Not modified.
        masks: One (H, W) array for all frames, or one for each. Any value but 0 means fill.
        grow: Pixels by which to enlarge the masks. None follows the frame's size, and the
            blur of the object's edge.
        references: Clean pictures by frame number, from 0, for the other frames to be filled from.
        engine: The engine, or its name.
        weights: The engine's checkpoint, if it takes one.
        device: Where the engine runs, if it has a choice.
    """
    pairs = _paired(frames, masks)
    if (first := next(pairs, None)) is None:
        return iter(())
    plates = {number: as_frame(image) for number, image in (references or {}).items()}
    marking = Marking(grow, plates, mattes=not _is_one_mask(masks))
    driver = removal(open_engine(engine, weights, device), first[0].image.nbytes, plates)
    return (result.view() for result in driver.results(marking.inputs(chain([first], pairs))))


@dataclass(frozen=True)
class Marking:
    """How masks become the holes of a removal.

    Attributes:
        plates: Clean pictures by frame number, to be checked against the frames.
        mattes: Whether the masks follow an object from frame to frame.
    """

    grow: int | None
    plates: Mapping[int, Image]
    mattes: bool

    def __post_init__(self) -> None:
        if self.grow is not None and not (isinstance(self.grow, Integral) and self.grow >= 0):
            raise InputError(
                f"Cannot grow the masks by {self.grow!r}. Give 0 or more whole pixels."
            )
        if not all(isinstance(number, Integral) and number >= 0 for number in self.plates):
            raise InputError(
                f"There are references for frames {list(self.plates)}. Count them from 0."
            )

    def inputs(self, pairs: Iterable[tuple[Picture, Mask]], first: int = 0) -> Iterator[Input]:
        """Each picture with its hole, and as its own tag. A mask given again must be unmodified."""
        previous = None
        for number, (picture, mask) in enumerate(pairs, start=first):
            if self.grow is None and self.mattes:
                hole = Hole.of(mask, growth_past_fringe(picture, mask))
            elif mask is not previous:
                hole = Hole.of(mask, self.grow)
            if hole.is_everything and not mask.all():
                raise InputError(
                    f"Once grown, the mask of frame {number} hides every pixel. Grow it by less."
                )
            frame = Input(number, picture, hole, tag=picture)
            if previous is None:
                self._check_plates(mask, frame.sample())
            previous = mask
            yield frame
        if previous is not None and (last := max(self.plates, default=0)) > number:
            raise InputError(
                f"There is a reference for frame {last}, but the last frame is {number}. "
                "Count them from 0."
            )

    def _check_plates(self, mask: Mask, sample: Image) -> None:
        for number, plate in self.plates.items():
            if (plate.shape[:2], plate.dtype) != (mask.shape, sample.dtype):
                raise InputError(
                    f"The reference for frame {number} is {size_of(plate)} {plate.dtype}, but the "
                    f"frames are {size_of(mask)} {sample.dtype}. Give it at their size and type."
                )


def _is_one_mask(masks: Any) -> bool:
    return getattr(masks, "ndim", None) == 2


def _paired(frames: Iterable[ArrayLike], masks: Any) -> Iterator[tuple[Pixels, Mask]]:
    """Copies of the frames, since a caller may reuse its buffer, each with its mask."""
    cure = "Give one mask per frame, or a single (height, width) array for all of them."
    if _is_one_mask(masks):
        remaining: Iterator[Mask] = repeat(check_not_all(as_mask(masks)))
    elif isinstance(masks, Sized) and isinstance(frames, Sized) and len(masks) != len(frames):
        raise InputError(f"There are {len(masks)} masks for {len(frames)} frames. {cure}")
    else:
        remaining = map(as_mask, masks)
    image = None
    for count, frame in enumerate(frames):
        image = as_frame(frame, like=image).copy()
        if (mask := next(remaining, None)) is None:
            raise InputError(f"There are {count} masks, but more frames. {cure}")
        if mask.shape != image.shape[:2]:
            raise InputError(
                f"A mask is {size_of(mask)}, but the frames are {size_of(image)}. Resize it."
            )
        yield Pixels(image), mask
