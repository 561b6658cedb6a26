"""Widening a camera's view, or closing a fixed hole in it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, repeat, starmap
from numbers import Integral
from os import PathLike
from typing import Literal, NamedTuple, TypedDict, Unpack

import cv2
import numpy as np
from numpy.typing import ArrayLike

from outframe.cameras import Camera, Margins, margins_by, margins_to_aspect, margins_to_size
from outframe.common.arrays import Image, Mask
from outframe.common.errors import InputError
from outframe.common.validation import as_depth, as_frame, as_mask, as_pose, check_not_all, size_of
from outframe.engines import Canvas, Engine, Input, PainterSource, Result, Stream, open_engine
from outframe.engines.driver import Driver, removal, widening
from outframe.engines.regions import Hole
from outframe.engines.streams import Exchange, Pixels
from outframe.marking import with_plates
from outframe.view import View

_DEFAULT_BY = 0.2
_DEFAULT_DEGREES = 75
_DEFAULT_INTERVAL = 1 / 30
_DEFAULT_AGE = 3.0
_MOST_AHEAD, _MOST_PIXELS_AHEAD = 1000, 2_000_000_000

Lookahead = int | Literal["all"]


def default_camera(width: int, height: int) -> Camera:
    """The lens assumed when none is given: a pinhole, 75 degrees along its longer side."""
    focal = max(width, height) / 2 / math.tan(math.radians(_DEFAULT_DEGREES / 2))
    return Camera.pinhole(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


class _Framed(NamedTuple):
    canvas: Canvas
    margins: Margins
    hole: Hole


class Expander:
    """Fills what a camera does not see from what it saw earlier, one frame at a time.

    Args:
        camera: The lens and size of the frames. With None, the lens is learned from the footage.
        by: Widen each field angle by this fraction: 0.2, unless one of the next three is given.
        aspect: Instead, widen or heighten the picture to this width over height.
        size: Instead, extend it on all sides to this width and height in pixels.
        mask: (H, W) at the frames' size, True where they are to be filled.
        max_age: Use only frames within this many seconds. By default, those of the last 3 seconds
            and all that are read ahead.
        calibrated: False if `camera` is a guessed pinhole, to be improved from the footage.
        engine: The engine, or its name.
        weights: The engine's checkpoint, if it takes one.
        device: Where the engine runs, if it has a choice.
        painter: Paints what no frame shows; see docs/painter.md. It needs a look-ahead of "all".
    """

    def __init__(
        self,
        camera: Camera | None = None,
        *,
        by: float | None = None,
        aspect: float | None = None,
        size: tuple[int, int] | None = None,
        mask: ArrayLike | None = None,
        max_age: float | None = None,
        calibrated: bool = True,
        engine: str | Engine = "recall",
        weights: str | PathLike[str] | None = None,
        device: str | None = None,
        painter: PainterSource | None = None,
    ) -> None:
        if by is not None and aspect is not None:
            raise InputError("Both a rate and an aspect are given. Choose one way to widen.")
        if size is not None and (by is not None or aspect is not None):
            raise InputError("A size is given with a rate or an aspect. Choose one way to widen.")
        if size is not None and not (np.shape(size) == (2,) and np.array(size).dtype.kind in "iu"):
            raise InputError(f"The size is {size!r}. Give (width, height) in whole pixels.")
        if max_age is not None and not max_age > 0:
            raise InputError(f"The greatest age is {max_age}. Give a positive number of seconds.")
        self._by = _DEFAULT_BY if all(it is None for it in (by, aspect, size, mask)) else by
        self._aspect, self._size, self._max_age = aspect, size, max_age
        self._mask = None if mask is None else check_not_all(as_mask(mask))
        self._engine = open_engine(engine, weights, device, painter)
        self._layout: _Framed | None = None
        self._stream: Stream | None = None
        self._first: Image | None = None
        self._steps, self._time = 0, 0.0
        self._calibrated = calibrated and camera is not None
        if camera is None and self._mask is not None:
            camera = default_camera(*self._mask.shape[::-1])
        if camera is not None:
            self._lay_out(camera)

    @property
    def camera(self) -> Camera:
        """The canvas's camera."""
        return self._laid_out().canvas.camera

    @property
    def margins(self) -> Margins:
        """The pixels that the canvas adds on each side of a frame."""
        return self._laid_out().margins

    @property
    def hole(self) -> Mask:
        """True where the canvas is filled."""
        return self._laid_out().canvas.hole

    def step(
        self,
        frame: ArrayLike,
        timestamp: float | None = None,
        pose: ArrayLike | None = None,
        *,
        depth: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        exchange: Exchange | None = None,
    ) -> View:
        """Fill one frame.

        Args:
            frame: Grey, RGB or RGBA: uint8, uint16, or float32 with white at 1. Not modified.
            timestamp: In seconds. Without it, frames count as 1/30 s apart. One that is no later
                than the last starts afresh.
            pose: 4x4 camera-to-world (x right, y down, z forward), in any unit of length.
            depth: (H, W) in metres, or uint16 in millimetres; 0 or NaN where unknown. It is z
                through a pinhole lens, and the range along the ray through any other.
            mask: (H, W), True on what is to be filled in this frame too, such as a wiper.
            exchange: How a `Rig` links its cameras.
        """
        if not (depth is None and mask is None and exchange is None):
            self._check_has_geometry()
        image, is_grey = _in_colour(frame)
        placed = self.place(self._steps, image, timestamp, pose, tag=is_grey)
        placed = replace(self._with_sensors(placed, image, depth, mask), exchange=exchange)
        self._stream = self._stream or self.driver(0).open()
        (result,) = self._stream.push(placed)
        self._steps += 1
        return _view_of(result)

    def views(
        self,
        frames: Iterable[ArrayLike],
        timestamps: Iterable[float | None] | None = None,
        *,
        lookahead: Lookahead = 0,
        references: Mapping[int, ArrayLike] | None = None,
    ) -> Iterator[View]:
        """Yield a view for each frame, reading at most `lookahead` frames ahead.

        `references` are pictures of the whole canvas, by frame number from 0, to be filled from.
        """
        plates = {
            number: as_frame(_in_colour(image)[0]) for number, image in (references or {}).items()
        }
        _check_lookahead(lookahead, plates)
        pairs = _timed(frames, repeat(None) if timestamps is None else iter(timestamps))
        if lookahead == 0:
            return starmap(self.step, pairs)
        return self._looking_ahead(pairs, lookahead, plates)

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._first = self._stream = None

    def driver(self, lookahead: Lookahead, plates: Mapping[int, Image] | None = None) -> Driver:
        """What fills the frames that `place` gives."""
        canvas = self._laid_out().canvas
        _check_lookahead(lookahead, plates)
        if plates and self._max_age:
            raise InputError("A reference reaches frames of any age. Leave out the greatest age.")
        if plates:  # only windows take them
            frame_bytes = next(iter(plates.values())).nbytes
            return removal(self._engine, frame_bytes, plates)
        most = min(_MOST_AHEAD, _MOST_PIXELS_AHEAD // canvas.hole.size)
        if lookahead != "all" and lookahead > most:
            raise InputError(
                f"A look-ahead of {lookahead} frames is past the limit of {most} for a canvas of "
                f'{size_of(canvas.hole)}. Give fewer, or "all".'
            )
        return widening(self._engine, canvas, None if lookahead == "all" else int(lookahead))

    def place(
        self,
        number: int,
        frame: ArrayLike,
        timestamp: float | None,
        pose: ArrayLike | None = None,
        tag: object = None,
    ) -> Input:
        """A frame, checked and put on the canvas. It is not copied."""
        matrix = None if pose is None else as_pose(pose)
        image = as_frame(frame, like=self._first)
        if self._layout is None:  # with no camera, the first frame decides
            self._lay_out(default_camera(image.shape[1], image.shape[0]))
        canvas, (left, top, right, bottom), hole = self._laid_out()
        sensor = canvas.hole[top : -bottom or None, left : -right or None]
        if sensor.shape != image.shape[:2]:
            raise InputError(
                f"A frame is {size_of(image)}, but the camera or mask is {size_of(sensor)}. "
                "Resize the frames, or pass camera.fitted_to(width, height)."
            )
        time = self._time + _DEFAULT_INTERVAL if timestamp is None else float(timestamp)
        if not math.isfinite(time):
            raise InputError(f"A timestamp is {time}. Give seconds, or None.")
        self._first, self._time = np.broadcast_to(np.zeros((), image.dtype), image.shape), time
        return Input(number, Pixels(image, left, top), hole, time, matrix, tag)

    def _check_has_geometry(self) -> None:
        from outframe.engines.recall import Recall  # slow to import

        if not isinstance(self._engine, Recall):
            raise InputError(
                "Only the recall engine takes a depth image, a mask for one frame, or a rig's "
                "extrinsics. Leave them out, or use that engine."
            )

    def _with_sensors(
        self, placed: Input, image: Image, depth: ArrayLike | None, mask: ArrayLike | None
    ) -> Input:
        canvas, (left, top, right, bottom), _ = self._laid_out()
        hole, padding = canvas.hole, ((top, bottom), (left, right))
        if mask is not None:
            hidden = as_mask(mask)
            if hidden.shape != image.shape[:2]:
                raise InputError(
                    f"A mask is {size_of(hidden)}, but its frame is {size_of(image)}. Resize it."
                )
            if hidden.any():
                hole = hole | np.pad(hidden, padding)
                placed = replace(placed, hole=Hole.of(hole, 0), masked=True)
        if depth is not None:
            metres = np.pad(as_depth(depth, image), padding)
            metres[hole] = np.nan
            placed = replace(placed, depth=metres)
        return placed

    def _looking_ahead(
        self,
        pairs: Iterator[tuple[ArrayLike, float | None]],
        lookahead: Lookahead,
        plates: Mapping[int, Image],
    ) -> Iterator[View]:
        # Copies, since the caller may reuse its buffer.
        copies = ((*_in_colour(np.array(frame)), time) for frame, time in pairs)
        placed = (self.place(n, it, time, tag=grey) for n, (it, grey, time) in enumerate(copies))
        if first := next(placed, None):  # the canvas may be unknown until then
            for result in self.driver(lookahead, plates).results(
                with_plates(chain([first], placed), plates)
            ):
                yield _view_of(result)

    def _lay_out(self, sensor: Camera) -> None:
        mask = np.zeros((sensor.height, sensor.width), bool) if self._mask is None else self._mask
        if mask.shape != (sensor.height, sensor.width):
            raise InputError(
                f"The mask is {size_of(mask)}, but the camera is {sensor.width}x{sensor.height}. "
                "Give both at the size of the frames."
            )
        margins = Margins(0, 0, 0, 0)
        if self._by is not None:
            margins = margins_by(sensor, self._by)
        elif self._aspect is not None:
            margins = margins_to_aspect(sensor.width, sensor.height, self._aspect)
        elif self._size is not None:
            margins = margins_to_size(sensor.width, sensor.height, self._size)
        left, top, right, bottom = margins
        hole = np.pad(mask, ((top, bottom), (left, right)), constant_values=True)
        ages = self._max_age or _DEFAULT_AGE, self._max_age or math.inf
        canvas = Canvas(sensor.padded(margins), hole, self._calibrated, *ages)
        self._layout = _Framed(canvas, margins, Hole.of(hole, 0))

    def _laid_out(self) -> _Framed:
        if self._layout is None:
            raise InputError(
                "With no camera and no mask, the canvas is unknown until the first frame."
            )
        return self._layout


class ExpanderOptions(TypedDict, total=False):
    """The keywords of `Expander`, for the functions that pass them on."""

    by: float | None
    aspect: float | None
    size: tuple[int, int] | None
    mask: ArrayLike | None
    max_age: float | None
    calibrated: bool
    engine: str | Engine
    weights: str | PathLike[str] | None
    device: str | None
    painter: PainterSource | None


def expand(
    frames: Iterable[ArrayLike],
    camera: Camera | None = None,
    *,
    lookahead: Lookahead = 0,
    references: Mapping[int, ArrayLike] | None = None,
    **options: Unpack[ExpanderOptions],
) -> Iterator[View]:
    """Yield a view for each frame. The options are `Expander`'s.

    With `lookahead`, that many later frames are used too, and views come that much later.
    `references` are as for `Expander.views`.
    """
    return Expander(camera, **options).views(frames, lookahead=lookahead, references=references)


def _in_colour(frame: ArrayLike) -> tuple[Image, bool]:
    """A frame with at least three channels, and whether it was grey."""
    image = np.asarray(frame)
    return (np.dstack([image] * 3), True) if image.ndim == 2 else (image, False)


def _view_of(result: Result) -> View:
    """Grey, if the frame's tag says that it was."""
    view = result.view()
    return replace(view, image=cv2.extractChannel(view.image, 1)) if result.frame.tag else view


def _check_lookahead(lookahead: Lookahead, plates: Mapping[int, Image] | None) -> None:
    if plates and lookahead != "all":
        raise InputError('References are carried both ways in time. Set the look-ahead to "all".')
    if lookahead != "all" and not (isinstance(lookahead, Integral) and lookahead >= 0):
        raise InputError(f'The look-ahead is {lookahead!r}. Give a number of frames, or "all".')


def _timed(
    frames: Iterable[ArrayLike], times: Iterator[float | None]
) -> Iterator[tuple[ArrayLike, float | None]]:
    for count, frame in enumerate(frames):
        try:
            time = next(times)
        except StopIteration:
            raise InputError(
                f"There are {count} timestamps, but more frames. Give one for each frame."
            ) from None
        yield frame, time
