"""Widening a camera's view, or closing a fixed hole in it."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat, starmap
from numbers import Integral
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from outframe.arrays import Image, Mask
from outframe.cameras import Camera, Margins, margins_by, margins_to_aspect
from outframe.engines import Canvas, Engine, Stream, open_engine
from outframe.engines.fills import Fill, fade_in
from outframe.engines.formats import adapted
from outframe.engines.parts import Cuts, Span
from outframe.errors import InputError
from outframe.media.frame import Box
from outframe.validation import as_frame, as_mask, as_pose, check_not_all, size_of
from outframe.view import View

_DEFAULT_BY = 0.2
_DEFAULT_DEGREES = 75
_DEFAULT_INTERVAL = 1 / 30
_DEFAULT_AGE = 3.0
_MOST_AHEAD, _MOST_PIXELS_AHEAD = 1000, 2_000_000_000

# With no limit on looking ahead. Parts are long, as each must first see a stretch to remember.
_PART, _LEAD, _FADE, _TRAIL = 2400, 60, 18, 48
_HELD_PIXELS = 100_000_000  # in the fade; large frames shorten it, and the context likewise

Timed = tuple[ArrayLike, float | None]


def default_camera(width: int, height: int) -> Camera:
    """The lens assumed when none is given: a pinhole, 75 degrees along its longer side."""
    focal = max(width, height) / 2 / math.tan(math.radians(_DEFAULT_DEGREES / 2))
    return Camera.pinhole(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


class Expander:
    """Fills what a camera does not see from what it saw earlier, one frame at a time.

    Args:
        camera: The lens and size of the frames. With None, the lens is learned from the footage.
        by: Widen each field angle by this fraction: 0.2, unless `aspect` or `mask` is given.
        aspect: Instead, widen or heighten the picture to this width over height.
        mask: (H, W) at the frames' size, True where they are to be filled.
        max_age: Use only frames within this many seconds. By default, those of the last 3 seconds
            and all that are read ahead.
        calibrated: False if `camera` is a guessed pinhole, to be improved from the footage.
        engine: The engine, or its name.
        weights: The engine's checkpoint, if it takes one.
        device: Where the engine runs, if it has a choice.
    """

    def __init__(
        self,
        camera: Camera | None = None,
        *,
        by: float | None = None,
        aspect: float | None = None,
        mask: ArrayLike | None = None,
        max_age: float | None = None,
        calibrated: bool = True,
        engine: str | Engine = "recall",
        weights: str | PathLike[str] | None = None,
        device: str | None = None,
    ) -> None:
        if by is not None and aspect is not None:
            raise InputError("Both a rate and an aspect are given. Choose one way to widen.")
        if max_age is not None and not max_age > 0:
            raise InputError(f"The greatest age is {max_age}. Give a positive number of seconds.")
        self._by = _DEFAULT_BY if by is None and aspect is None and mask is None else by
        self._aspect, self._max_age = aspect, max_age
        self._mask = None if mask is None else check_not_all(as_mask(mask))
        self._engine = open_engine(engine, weights, device)
        self._layout: tuple[Canvas, Margins] | None = None
        self._stream: Stream | None = None
        self._first: Image | None = None
        self._time = 0.0
        self._calibrated = calibrated and camera is not None
        if camera is None and self._mask is not None:
            camera = default_camera(*self._mask.shape[::-1])
        if camera is not None:
            self._lay_out(camera)

    @property
    def camera(self) -> Camera:
        """The canvas's camera."""
        return self._laid_out()[0].camera

    @property
    def margins(self) -> Margins:
        """The pixels that the canvas adds on each side of a frame."""
        return self._laid_out()[1]

    @property
    def hole(self) -> Mask:
        """True where the canvas is filled."""
        return self._laid_out()[0].hole

    @property
    def cuts(self) -> Cuts:
        """Where a long video is cut when it looks ahead without limit."""
        room = max(2, _HELD_PIXELS // self.hole.size)
        return Cuts(_PART, min(_LEAD, 2 * room), min(_FADE, room), min(_TRAIL, 2 * room))

    def step(
        self, frame: ArrayLike, timestamp: float | None = None, pose: ArrayLike | None = None
    ) -> View:
        """Fill one frame.

        Args:
            frame: RGB or RGBA: uint8, uint16, or float32 with white at 1. Not modified or kept.
            timestamp: In seconds. Without it, frames count as 1/30 s apart. One that is no later
                than the last starts afresh.
            pose: 4x4 camera-to-world (x right, y down, z forward), in any unit of length.
        """
        matrix = None if pose is None else as_pose(pose)
        canvas, time = self._place(frame, timestamp)
        self._stream = self._stream or adapted(self._engine, canvas).stream(self._laid_out()[0])
        return self._stream.step(canvas, time, matrix)

    def views(
        self,
        frames: Iterable[ArrayLike],
        timestamps: Iterable[float | None] | None = None,
        *,
        lookahead: int | Literal["all"] = 0,
    ) -> Iterator[View]:
        """Yield a view for each frame, reading at most `lookahead` frames ahead."""
        pairs = _timed(frames, repeat(None) if timestamps is None else iter(timestamps))
        if lookahead == 0:
            return starmap(self.step, pairs)
        if lookahead == "all":
            return self._in_parts(pairs)
        if not (isinstance(lookahead, Integral) and lookahead > 0):
            raise InputError(f'The look-ahead is {lookahead!r}. Give a number of frames, or "all".')
        return self._look_ahead(pairs, int(lookahead))

    def part(self, pairs: Iterator[Timed], span: Span) -> Iterator[View]:
        """The views of one part, from the frames that it reads and their timestamps."""
        return islice(self._look_ahead(pairs, None), span.start - span.first, None)

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._first = self._stream = None

    def _in_parts(self, pairs: Iterator[Timed]) -> Iterator[View]:
        if (first := next(pairs, None)) is None:
            return
        self._checked(first[0])
        whole = Box(0, 0, *self.hole.shape[::-1])

        def mix(earlier: View, later: View, share: float) -> View:
            return fade_in([Fill(whole, earlier)], [Fill(whole, later)], share)[0].view

        def keep(pair: Timed) -> Timed:  # the caller may reuse its buffer
            return np.array(pair[0]), pair[1]

        yield from self.cuts.joined(self.cuts.parts(chain([first], pairs), self.part, keep), mix)

    def _look_ahead(self, pairs: Iterator[Timed], count: int | None) -> Iterator[View]:
        placed = (self._place(*pair) for pair in pairs)
        if first := next(placed, None):  # the canvas may be unknown until then
            most = min(_MOST_AHEAD, _MOST_PIXELS_AHEAD // self.hole.size)
            if count is not None and count > most:
                raise InputError(
                    f"A look-ahead of {count} frames is past the limit of {most} for a canvas of "
                    f'{size_of(self.hole)}. Give fewer, or "all".'
                )
            engine = adapted(self._engine, first[0])
            yield from engine.look_ahead(self._laid_out()[0], chain([first], placed), count)

    def _checked(self, frame: ArrayLike) -> Image:
        """The frame as an image. With no camera, the first one lays out the canvas."""
        image = as_frame(frame, like=self._first)
        if self._layout is None:
            self._lay_out(default_camera(image.shape[1], image.shape[0]))
        return image

    def _place(self, frame: ArrayLike, timestamp: float | None) -> tuple[Image, float]:
        """A new canvas that holds the frame, and its time."""
        image = self._checked(frame)
        height, width = self.hole.shape
        left, top, right, bottom = self.margins
        canvas = np.zeros((height, width, image.shape[2]), image.dtype)
        sensor = canvas[top : height - bottom, left : width - right]
        if sensor.shape != image.shape:
            raise InputError(
                f"A frame is {size_of(image)}, but the camera or mask is {size_of(sensor)}. "
                "Resize the frames, or pass camera.fitted_to(width, height)."
            )
        time = self._time + _DEFAULT_INTERVAL if timestamp is None else float(timestamp)
        if not math.isfinite(time):
            raise InputError(f"A timestamp is {time}. Give seconds, or None.")
        sensor[:] = image
        self._first, self._time = np.broadcast_to(np.zeros((), image.dtype), image.shape), time
        return canvas, time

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
        left, top, right, bottom = margins
        hole = np.pad(mask, ((top, bottom), (left, right)), constant_values=True)
        ages = self._max_age or _DEFAULT_AGE, self._max_age or math.inf
        self._layout = Canvas(sensor.padded(margins), hole, self._calibrated, *ages), margins

    def _laid_out(self) -> tuple[Canvas, Margins]:
        if self._layout is None:
            raise InputError(
                "With no camera and no mask, the canvas is unknown until the first frame."
            )
        return self._layout


def expand(
    frames: Iterable[ArrayLike],
    camera: Camera | None = None,
    *,
    lookahead: int | Literal["all"] = 0,
    **options: Any,
) -> Iterator[View]:
    """Yield a view for each frame. The options are `Expander`'s.

    With `lookahead`, that many later frames are used too, and views come that much later.
    """
    return Expander(camera, **options).views(frames, lookahead=lookahead)


def _timed(frames: Iterable[ArrayLike], times: Iterator[float | None]) -> Iterator[Timed]:
    for count, frame in enumerate(frames):
        try:
            time = next(times)
        except StopIteration:
            raise InputError(
                f"There are {count} timestamps, but more frames. Give one for each frame."
            ) from None
        yield frame, time
