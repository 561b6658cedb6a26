"""Removing things from a video of any length, a window of frames and a region at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import chain, repeat
from operator import length_hint
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from outframe.common.arrays import Array
from outframe.common.errors import InputError
from outframe.common.validation import as_frame, as_matte, check_not_all, size_of
from outframe.engines import Engine, PainterSource, open_engine
from outframe.engines.streams import Pixels
from outframe.marking import Marking
from outframe.view import View


def inpaint(
    frames: Iterable[ArrayLike],
    masks: ArrayLike | Iterable[ArrayLike],
    *,
    keep: ArrayLike | Iterable[ArrayLike] | None = None,
    grow: int | None = None,
    feather: int = 0,
    references: Mapping[int, ArrayLike] | None = None,
    engine: str | Engine = "recall",
    weights: str | PathLike[str] | None = None,
    device: str | None = None,
    painter: PainterSource | None = None,
) -> Iterator[View]:
    """Yield a view of each frame with its masked pixels filled, reading a window ahead.

    Args:
        frames: RGB or RGBA: uint8, uint16, or float32 with white at 1. Not modified.
        masks: One (H, W) array for all frames, or one for each. Any value but 0 means fill.
            Floats between 0 and 1 make a soft edge.
        keep: Likewise, a subject that is neither replaced nor copied into the background.
        grow: Pixels by which to enlarge the masks. None follows the frame's size, and the
            blur of the object's edge.
        feather: Pixels beyond that over which the fill fades out.
        references: Clean pictures by frame number, from 0, for the other frames to be filled from.
        engine: The engine, or its name.
        weights: The engine's checkpoint, if it takes one.
        device: Where the engine runs, if it has a choice.
        painter: Paints what no frame shows: function(picture, hole), an ONNX file or a hub name.
    """
    pairs = _paired(frames, masks)
    if (first := next(pairs, None)) is None:
        return iter(())
    plates = {number: as_frame(image) for number, image in (references or {}).items()}
    marking = Marking(grow, plates, not _is_one_mask(masks), feather)
    picture, mask = first
    keeps = None if keep is None else _mattes(keep, frames, mask, "keep matte")
    filler = open_engine(engine, weights, device, painter)
    driver = marking.driver(filler, picture.image.nbytes, keeps=keep is not None)
    inputs = marking.inputs(chain([first], pairs), keeps=keeps)
    return (result.view() for result in driver.results(inputs))


def _is_one_mask(masks: Any) -> bool:
    return getattr(masks, "ndim", None) == 2


def _paired(frames: Iterable[ArrayLike], masks: Any) -> Iterator[tuple[Pixels, Array]]:
    """Copies of the frames, since a caller may reuse its buffer, each with its mask."""
    if _is_one_mask(masks):
        check_not_all(as_matte(masks) == 1)
    image, remaining = None, None
    for frame in frames:
        image = as_frame(frame, like=image).copy()
        remaining = remaining or _mattes(masks, frames, image, "mask")
        yield Pixels(image), next(remaining)


def _mattes(given: Any, frames: Iterable[ArrayLike], like: Array, noun: str) -> Iterator[Array]:
    """One for each frame. To ask for more than there are is an error."""
    cure = f"Give one {noun} per frame, or a single (height, width) array for all of them."
    is_one, count = _is_one_mask(given), 0
    is_counted = isinstance(given, Sized) and isinstance(frames, Sized)
    if not is_one and is_counted and len(given) != length_hint(frames):
        raise InputError(f"There are {len(given)} {noun}s for {length_hint(frames)} frames. {cure}")
    for matte in repeat(as_matte(given)) if is_one else map(as_matte, given):
        if matte.shape != like.shape[:2]:
            raise InputError(
                f"A {noun} is {size_of(matte)}, but the frames are {size_of(like)}. Resize it."
            )
        count += 1
        yield matte
    raise InputError(f"There are {count} {noun}s, but more frames. {cure}")
