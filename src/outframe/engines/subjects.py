"""Filling around a subject that is kept, and giving it back what the object hid of it.

The background is filled with the subject hidden too. Where the two touch, there are two more
passes: one of the picture with the subject in view, and one of the subject's matte, which tells
what the first has copied from the subject.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image, Mask, as_type, white_level
from outframe.common.boxes import Box
from outframe.engines.despill import spill
from outframe.engines.mattes import BoxedMatte, MattedInput
from outframe.engines.streams import Fill, Input, Picture, Result, Stream, overlaid
from outframe.view import Origin, View


@dataclass(frozen=True)
class SubjectParameters:
    """Levels are those of the filled matte, from 0 to 1."""

    trace: float = 0.125  # below this, a fill holds next to nothing of the subject
    subject: tuple[float, float] = (0.25, 0.75)  # from a smear of the subject to the thing itself
    smoothing: int = 7  # pixels over which confidence is pooled, lest the mix be speckled
    faintest_tint: float = 0.02  # of white, under which a kept pixel is left exactly as it is


PARAMETERS = SubjectParameters()


class WithSubject:
    """A stream made of those for the background, the subject in view, and its matte."""

    def __init__(self, streams: tuple[Stream, Stream, Stream], wanted: range) -> None:
        self._streams, self._wanted = streams, wanted
        self._frames = deque[MattedInput]()
        self._ready = [deque[View]() for _ in streams]

    @property
    def delay(self) -> int:
        return self._streams[0].delay

    def push(self, frame: Input) -> Iterator[Result]:
        assert isinstance(frame, MattedInput)
        assert frame.subject
        if frame.number in self._wanted:
            self._frames.append(frame)
        in_view = replace(frame, hole=frame.subject.hole)
        matte = replace(in_view, picture=_MattePicture(frame.picture, frame.subject.matte))
        return self._merged(
            stream.push(each)
            for stream, each in zip(self._streams, (frame, in_view, matte), strict=True)
        )

    def flush(self) -> Iterator[Result]:
        return self._merged(stream.flush() for stream in self._streams)

    def _merged(self, passes: Iterable[Iterable[Result]]) -> Iterator[Result]:
        for ready, results in zip(self._ready, passes, strict=True):
            ready.extend(_shared_part(it) for it in results if it.frame.number in self._wanted)
        while all(self._ready):
            frame = self._frames.popleft()
            yield _layered(frame, *(ready.popleft() for ready in self._ready))


def _layered(frame: MattedInput, view: View, in_view: View, matte: View) -> Result:
    """The background's `view`, with the subject laid over it where the object hid that."""
    assert frame.subject
    box = frame.share.box
    where = (in_view.origin != Origin.SEEN.value) & (matte.origin != Origin.SEEN.value)
    if where.any():
        level = matte.image[..., 0] / np.float32(white_level(matte.image))
        subject = np.interp(level, PARAMETERS.subject, (0, 1)).astype(np.float32)
        # Free of the subject, either is background. The second has its shadow too.
        ours, theirs = _odds(view, where), _odds(in_view, where)
        clean = np.clip(1 - level / PARAMETERS.trace, 0, 1) * theirs / (ours + theirs)
        share = np.maximum(subject * frame.subject.hidden.within(box), clean)
        view.mix(in_view, where, share[where])
        frame = _despilled(frame, view, level, where)
    return Result(frame, [Fill(box, view)] if view.image.size else [])


def _despilled(frame: MattedInput, view: View, level: Floats, filled: Mask) -> MattedInput:
    """Write the subject's tinted pixels to `view` without their tint, and give them a share."""
    assert frame.subject
    box, white = frame.share.box, np.float32(white_level(view.image))
    kept = frame.subject.matte.within(box)
    core, fringe = (
        filled & (frame.subject.hidden.within(box) > 0) & (kept == 0),
        filled & (kept == 1),
    )
    if not (core.any() and fringe.any()):
        return frame
    source = frame.picture.crop(box)
    tint = spill(source[..., :3] / white - view.image[..., :3] / white, level, core, fringe)
    is_tinted = np.abs(tint).max(1) > PARAMETERS.faintest_tint
    fringe[fringe] = is_tinted
    view.image[fringe] = source[fringe]
    view.image[fringe, :3] = as_type(source[fringe, :3] - tint[is_tinted] * white, source.dtype)
    return replace(frame, share=BoxedMatte(box, np.maximum(frame.share.values, fringe)))


def _odds(view: View, where: Mask) -> Floats:
    """That the view is right around each pixel."""
    odds = view.confidence / (1.01 - view.confidence) * where
    return cv2.blur(odds, (PARAMETERS.smoothing,) * 2).clip(1e-6)


def _shared_part(result: Result) -> View:
    """Passes give their results at different times, so no more than this is left to wait."""
    frame = result.frame
    assert isinstance(frame, MattedInput)
    box = frame.share.box
    image = frame.picture.crop(box) if all(box.shape) else frame.sample()[:0, :0]
    return overlaid(View.of_seen(image), box, result.fills)


class _MattePicture(NamedTuple):
    """A matte as red, and the subject's brightness alone as the rest, to show only its motion."""

    picture: Picture
    matte: BoxedMatte

    def crop(self, box: Box) -> Image:
        image = self.picture.crop(box)
        matte, white = self.matte.within(box), np.float32(white_level(image))
        grey = white / 2 + (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) - white / 2) * matte
        return as_type(cv2.merge([matte * white, grey, grey]), image.dtype)
