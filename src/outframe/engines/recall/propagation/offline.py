"""Propagation in a window: each hole is filled from the frames before and after it."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from outframe.common.parallel import parallel_map, submit
from outframe.engines.base import Window
from outframe.engines.recall.propagation import synthesis
from outframe.engines.recall.propagation.compositing import (
    EarlierFill,
    FilledFrame,
    carried,
    composite,
    warp_sources,
)
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.particles import follow_into_holes
from outframe.view import View


def fill(window: Window) -> Iterator[View]:
    """A view of each wanted frame, in order."""
    filled = filled_frames(window)
    for n in window.wanted:
        yield next(filled).view if window.masks[n].any() else View.of_seen(window.frames[n].copy())


def filled_frames(window: Window) -> Iterator[FilledFrame]:
    """The wanted frames that have a hole, in order."""
    buffer = _buffer_of(window)
    masked = [n for n in window.wanted if window.masks[n].any()]
    key: EarlierFill | None = None
    last: EarlierFill | None = None
    for n, warped in zip(masked, parallel_map(partial(warp_sources, buffer), masked), strict=True):
        back = buffer.flow_from(n, -1) if n - 1 in masked else None
        key, last = carried(key, back), carried(last, back)
        if n == window.wanted.start and window.opening is not None:
            key = EarlierFill.of(buffer, window.opening)
        filled = composite(buffer, warped, key, last)
        if is_key := synthesis.needs_texture(filled.smooth):
            synthesis.add_texture(filled.view.image, window.masks[n], filled.region, filled.smooth)
        last = EarlierFill.of(buffer, filled.view.image.copy())
        key = last if is_key else key
        yield filled


def _buffer_of(window: Window) -> FrameBuffer:
    """The frames at and around those with a hole, with their completed flow."""
    images, masks, around = window.frames, window.masks, PARAMETERS.frames.clean_frames
    buffer = FrameBuffer(masks[0].shape, window.frame_size, window.plates, window.max_age)
    masked = [mask.any() for mask in masks]
    needed = [n for n in range(len(masks)) if any(masked[max(n - around, 0) : n + around + 1])]
    frames = parallel_map(lambda n: buffer.prepare(images[n], masks[n], window.times[n]), needed)
    buffer.frames.update(zip(needed, frames, strict=True))

    starts = [n for n in needed if n + 1 in buffer.frames]
    measured = zip(starts, parallel_map(buffer.measure, starts), strict=True)
    pairs = {n: pair for n, pair in measured if pair}
    for _, run in groupby(enumerate(pairs), key=lambda item: item[1] - item[0]):
        shot = [pairs[n] for _, n in run]
        following = submit(follow_into_holes, [pair.forward for pair in shot])
        follow_into_holes([pair.backward for pair in reversed(shot)])
        following()
    completed = parallel_map(lambda n: buffer.complete(n, pairs[n]), pairs)
    buffer.flows.update(zip(pairs, completed, strict=True))
    return buffer
