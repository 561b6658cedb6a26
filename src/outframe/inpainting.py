"""Removing things from a video of any length, a window of frames and a region at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import chain, repeat
from numbers import Integral
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from outframe.arrays import Image, Mask
from outframe.engines import Engine, open_engine
from outframe.engines.fills import Fill, fade_in
from outframe.engines.windows import P, Whole, Windows
from outframe.errors import InputError
from outframe.validation import as_frame, as_mask, check_not_all, size_of
from outframe.view import View

__all__ = ["Fill", "fill_regions", "inpaint", "open_windows"]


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
    windows = open_windows(
        open_engine(engine, weights, device),
        first[0].image.nbytes,
        grow,
        plates,
        mattes=not _is_one_mask(masks),
    )
    filled = fill_regions(windows, chain([first], pairs))
    return (picture.with_fills(fills) for picture, fills in filled)


def open_windows(
    engine: Engine, frame_bytes: int, grow: int | None, plates: Mapping[int, Image], *, mattes: bool
) -> Windows:
    if grow is not None and not (isinstance(grow, Integral) and grow >= 0):
        raise InputError(f"Cannot grow the masks by {grow!r}. Give 0 or more whole pixels.")
    if not all(isinstance(number, Integral) and number >= 0 for number in plates):
        raise InputError(f"There are references for frames {list(plates)}. Count them from 0.")
    return Windows(engine, frame_bytes, grow, plates, mattes=mattes)


def fill_regions(
    windows: Windows, pairs: Iterable[tuple[P, Mask]]
) -> Iterator[tuple[P, list[Fill]]]:
    """Like `inpaint`, for pictures that convert only the boxes asked for."""
    return windows.cuts.joined(
        windows.parts(pairs), lambda old, new, share: (new[0], fade_in(old[1], new[1], share))
    )


def _is_one_mask(masks: Any) -> bool:
    return getattr(masks, "ndim", None) == 2


def _paired(frames: Iterable[ArrayLike], masks: Any) -> Iterator[tuple[Whole, Mask]]:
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
        yield Whole(image), mask
