"""How masks, and the controls on them, become the holes of a removal."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, Mask
from outframe.common.boxes import Box
from outframe.common.errors import InputError
from outframe.common.parallel import parallel_map
from outframe.common.validation import size_of
from outframe.engines import Engine, Input, open_engine
from outframe.engines.compositing import compositing
from outframe.engines.driver import Driver, removal
from outframe.engines.fringe import growth_past_fringe
from outframe.engines.mattes import NOTHING, BoxedMatte, KeptSubject, MattedInput, grown, solid_part
from outframe.engines.regions import Hole, default_growth
from outframe.engines.streams import Picture
from outframe.engines.unblending import Unblended, hull


class _Grown(NamedTuple):
    picture: Picture
    mask: Array  # as it was given
    hole: Hole
    share: BoxedMatte


@dataclass(frozen=True)
class Marking:
    """Masks are (H, W) booleans, or floats from 0 to 1 if they are soft.

    Attributes:
        plates: Clean pictures by frame number, to be checked against the frames.
        mattes: Whether the masks follow an object from frame to frame.
        feather: Pixels beyond the grown mask over which the fill fades out.
        span: The frames to fill, if not all. What is masked in the others is still not copied.
        bars: What is neither filled nor copied in any frame.
    """

    grow: int | None
    plates: Mapping[int, Image]
    mattes: bool
    feather: int = 0
    span: range | None = None
    bars: Mask | None = None

    def __post_init__(self) -> None:
        for verb, pixels in ("grow", self.grow), ("feather", self.feather):
            if pixels is not None and not (isinstance(pixels, Integral) and pixels >= 0):
                raise InputError(
                    f"Cannot {verb} the masks by {pixels!r}. Give 0 or more whole pixels."
                )

    def driver(
        self, engine: Engine, frame_bytes: int, *, keeps: bool, layer: bool = False
    ) -> Driver:
        """What fills the `inputs`."""
        for_mattes = removal(open_engine("recall", None, None), frame_bytes, {}) if keeps else None
        driver = removal(engine, frame_bytes, self.plates)
        fills_first = self.span is None or 0 in self.span
        return compositing(driver, for_mattes, layer=layer, fills_first=fills_first)

    def inputs(
        self,
        pairs: Iterable[tuple[Picture, Array]],
        first: int = 0,
        keeps: Iterator[Array] | None = None,
    ) -> Iterator[Input]:
        """Each picture with its hole, and as its own tag. A mask given again must be unmodified."""
        return with_plates(self._inputs(pairs, first, keeps), self.plates)

    def _inputs(
        self, pairs: Iterable[tuple[Picture, Array]], first: int, keeps: Iterator[Array] | None
    ) -> Iterator[Input]:
        made_from, overlaid = None, None  # most frames have the last one's overlays
        for number, (picture, mask, hole, share) in enumerate(self._all_grown(pairs), start=first):
            if hole.is_everything and not mask.all():
                raise InputError(
                    f"Once grown, the mask of frame {number} hides every pixel. Grow it by less."
                )
            frame = Input(number, picture, hole, tag=picture)
            if isinstance(picture, Unblended):
                if overlaid is None or made_from != (picture.layers, hole):
                    made_from = picture.layers, hole
                    overlaid = self._with_overlays(picture, hole, share)
                unblended = picture._replace(hidden=hole if hole.mask.size else None)
                hole, share = overlaid
                frame = Input(number, unblended, hole, tag=picture.picture)
            keep = None if keeps is None else next(keeps, None)
            if keeps is not None and keep is None:
                raise InputError(f"The mattes to keep end at frame {number}. Give one per frame.")
            yield self._matted(frame, mask, share, keep)

    def _all_grown(self, pairs: Iterable[tuple[Picture, Array]]) -> Iterator[_Grown]:
        if self.mattes:
            yield from parallel_map(lambda pair: self._grown(*pair), pairs)
            return
        last = None
        for picture, mask in pairs:
            if last is None or mask is not last.mask:
                last = self._grown(picture, mask)
            yield last._replace(picture=picture)

    def _grown(self, picture: Picture, mask: Array) -> _Grown:
        grow = default_growth(*mask.shape[::-1]) if self.grow is None else self.grow
        if self.mattes and self.grow is None:
            grow = growth_past_fringe(picture, solid_part(mask))
        return _Grown(picture, mask, *grown(mask, grow, self.feather))

    def _with_overlays(
        self, picture: Unblended, given: Hole, share: BoxedMatte
    ) -> tuple[Hole, BoxedMatte]:
        """Their mattes fit closely, and grow only if asked to."""
        changed, opaque = picture.masks(given.size)
        hole, fill_share = grown(opaque, self.grow or 0, self.feather)
        if given.mask.size:
            whole = Box(0, 0, *given.size)
            hole = Hole.of(hole.within(whole) | given.within(whole), 0)
        box = hull(it for it in (picture.box, share.box, fill_share.box) if all(it.shape))
        shares = np.maximum(share.within(box), fill_share.within(box))
        values = np.maximum(shares, changed[box.slices()]).astype(np.float16)
        return hole, BoxedMatte(box, values)

    def _matted(self, frame: Input, mask: Array, share: BoxedMatte, keep: Array | None) -> Input:
        hole, subject = frame.hole, None
        if self.span is not None and frame.number not in self.span:
            hole, share = _unwanted(hole), NOTHING
        if self.bars is not None:
            hole = _also_hiding(hole, self.bars)
            share = BoxedMatte(share.box, share.values * ~self.bars[share.box.slices()])
        if keep is not None:
            subject = _subject(keep, mask, hole, share)
            hole = _also_hiding(hole, Hole.of(keep > 0, None).within(frame.box))
            kept = subject.matte.within(share.box)
            share = BoxedMatte(share.box, (share.values * (1 - kept)).astype(np.float16))
        if share.values is hole.mask:
            return frame
        return MattedInput(
            frame.number, frame.picture, hole, tag=frame.tag, share=share, subject=subject
        )


def with_plates(frames: Iterable[Input], plates: Mapping[int, Image]) -> Iterator[Input]:
    """The frames, with the clean pictures checked against them as they pass."""
    if not all(isinstance(number, Integral) and number >= 0 for number in plates):
        raise InputError(f"There are references for frames {list(plates)}. Count them from 0.")
    return _checked(frames, plates)


def _checked(frames: Iterable[Input], plates: Mapping[int, Image]) -> Iterator[Input]:
    frame = None
    for count, frame in enumerate(frames):
        for number, plate in () if count else plates.items():
            (width, height), dtype = frame.hole.size, frame.sample().dtype
            if (plate.shape[:2], plate.dtype) != ((height, width), dtype):
                raise InputError(
                    f"The reference for frame {number} is {size_of(plate)} {plate.dtype}, but the "
                    f"output is {width}x{height} {dtype}. Give it at that size and type."
                )
        yield frame
    if frame and (last := max(plates, default=0)) > frame.number:
        raise InputError(
            f"There is a reference for frame {last}, but the last frame is {frame.number}. "
            "Count them from 0."
        )


def _subject(keep: Array, mask: Array, hole: Hole, share: BoxedMatte) -> KeptSubject:
    matte = BoxedMatte.of(keep)
    if not (matte.within(share.box) * share.values).any():
        return KeptSubject(matte, NOTHING, _unwanted(hole))
    # Two tight mattes leave a seam between them.
    either = (mask[share.box.slices()] > 0) | (keep[share.box.slices()] > 0)
    seam = np.ones((2 * default_growth(*hole.size) + 1,) * 2, np.uint8)
    hidden = cv2.morphologyEx(either.view(np.uint8), cv2.MORPH_CLOSE, seam) > 0
    return KeptSubject(matte, BoxedMatte(share.box, hidden), hole)


def _unwanted(hole: Hole) -> Hole:
    """Hidden from the engine as before, but with no region made for its sake."""
    return replace(hole, cells=np.zeros_like(hole.cells))


def _also_hiding(hole: Hole, mask: Mask) -> Hole:
    both = mask.copy()
    both[hole.box.slices()] |= hole.mask
    return replace(Hole.of(both, 0), cells=hole.cells)
