"""Propagation in a window: each hole is filled from the frames before and after it."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from outframe.common.arrays import Image
from outframe.common.parallel import parallel_map, submit
from outframe.engines.base import GrainyView, Window
from outframe.engines.painters import Painter
from outframe.engines.recall.propagation.compositing import Draft, FilledFrame, draft, finish
from outframe.engines.recall.propagation.frames import FrameBuffer
from outframe.engines.recall.propagation.grain import Grain, denoised, measure_grain
from outframe.engines.recall.propagation.locking import lock, registered
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.particles import follow_into_holes
from outframe.engines.recall.propagation.synthesis import (
    add_key_frames,
    keep_key_frame,
)
from outframe.view import View


def fill(window: Window, painter: Painter | None = None) -> Iterator[View]:
    """A view of each wanted frame, in order."""
    buffer, grain = _buffer_of(window)

    def view_of(item: tuple[int, dict[int, Draft]]) -> View:
        number, drafts = item
        if number not in drafts:
            return View.of_seen(window.frames[number].copy())
        filled = finish(buffer, number, drafts)
        seed = window.first_number + number
        return _with_grain(filled, grain, seed) if grain else filled.view

    yield from parallel_map(view_of, _neighbourhoods(buffer, window, painter))


def filled_frames(window: Window) -> Iterator[FilledFrame]:
    """The wanted frames that have a hole, in order and without fresh grain."""
    buffer, _ = _buffer_of(window)
    for number, drafts in _neighbourhoods(buffer, window):
        if number in drafts:
            yield finish(buffer, number, drafts)


def _neighbourhoods(
    buffer: FrameBuffer, window: Window, painter: Painter | None = None
) -> Iterator[tuple[int, dict[int, Draft]]]:
    """Each wanted frame's number, with the drafts of the frames around it that have a hole."""
    wanted, reach = window.wanted, PARAMETERS.steadying.reach
    around = range(max(wanted.start - reach, 0), min(wanted.stop + reach, len(window.masks)))
    masked = [n for n in around if window.masks[n].any()]
    if wanted.start in masked and (opening := _opening(buffer, window)) is not None:
        keep_key_frame(buffer, wanted.start, opening, buffer.frames[wanted.start].hole)
    made = add_key_frames(buffer, [n for n in masked if n in wanted], window.frame_size, painter)
    drafts = parallel_map(lambda n: made.pop(n, None) or draft(buffer, n), masked)
    waiting, near = deque(masked), dict[int, Draft]()
    for number in wanted:
        near = {n: each for n, each in near.items() if n >= number - reach}
        while waiting and waiting[0] <= number + reach:
            near[waiting.popleft()] = next(drafts)
        yield number, near


def _opening(buffer: FrameBuffer, window: Window) -> Image | None:
    """An earlier fill of the first wanted frame's view, whose invented parts are to be kept."""
    now = buffer.frames[start := window.wanted.start]
    if window.opening is not None and buffer.grain_strength:  # or its rim's would stay in the fill
        return np.where(now.mask[..., None], window.opening, denoised(buffer, start))
    if window.first_fill is None:
        return window.opening
    return registered(buffer, window.first_fill, start)


def _with_grain(filled: FilledFrame, grain: Grain, seed: int) -> View:
    view, region = GrainyView(*filled.view.planes, filled.view.image.copy()), filled.draft.region
    missing = np.maximum(1 - PARAMETERS.grain.steadied_share * filled.draft.grain_left, 0)
    grain.add_to(view, region, missing, seed)
    return view


def _buffer_of(window: Window) -> tuple[FrameBuffer, Grain | None]:
    """The frames at and around those with a hole, with their completed flow; and their grain."""
    images, masks, around = window.frames, window.masks, PARAMETERS.frames.clean_frames
    buffer = FrameBuffer(masks[0].shape, window.frame_size, window.plates, window.max_age)
    grain = measure_grain(buffer, window)
    buffer.grain_strength = grain.strength if grain else 0
    masked = [mask.any() for mask in masks]
    needed = [n for n in range(len(masks)) if any(masked[max(n - around, 0) : n + around + 1])]
    frames = parallel_map(lambda n: buffer.prepare(images[n], masks[n], window.times[n]), needed)
    buffer.frames.update(zip(needed, frames, strict=True))

    starts = [n for n in needed if n + 1 in buffer.frames]
    measured = zip(starts, parallel_map(buffer.measure, starts), strict=True)
    pairs = {n: pair for n, pair in measured if pair}
    for _, run in groupby(enumerate(pairs), key=lambda item: item[1] - item[0]):
        numbered = {n: pairs[n] for _, n in run}
        lock(buffer, numbered)
        shot = list(numbered.values())
        following = submit(follow_into_holes, [pair.forward for pair in shot])
        follow_into_holes([pair.backward for pair in reversed(shot)])
        following()
    completed = parallel_map(lambda n: buffer.complete(n, pairs[n]), pairs)
    buffer.flows.update(zip(pairs, completed, strict=True))
    return buffer, grain
