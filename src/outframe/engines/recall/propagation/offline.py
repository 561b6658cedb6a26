"""Recall by propagation: fill each hole from the frames before and after, along completed flow.

What no frame shows is synthesised once, on a key frame, and carried forward from there.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import cv2
import numpy as np

from outframe.common.parallel import parallel_map, submit
from outframe.engines.base import Window
from outframe.engines.recall.propagation.completion import follow_into_holes
from outframe.engines.recall.propagation.compositing import as_source, carried, composite, gather
from outframe.engines.recall.propagation.frames import Reel
from outframe.engines.recall.propagation.region import Source
from outframe.engines.recall.propagation.upsampling import synthesise_in
from outframe.view import View

_CLEAN_FRAMES = 4
_SLIVER = np.ones((5, 5), np.uint8)


def fill(window: Window) -> Iterator[View]:
    reel = _reel_of(window)
    masked = [frame for frame in window.wanted if window.masks[frame].any()]
    gathering = parallel_map(partial(gather, reel), masked)
    key: Source | None = None  # these two chains cover the whole of the latest frame
    last: Source | None = None
    for frame in window.wanted:
        if frame not in masked:
            key = last = None
            yield View.of_seen(window.frames[frame].copy())
            continue
        step_back = reel.step(frame, -1)
        key, last = carried(key, step_back), carried(last, step_back)
        if frame == window.wanted.start and window.opening is not None:
            key = as_source(reel, window.opening)
        gathered = next(gathering)
        view, bare = composite(reel, gathered, key, last)
        # Slivers are left smooth, or a new key would be made on every frame.
        if needs_texture := np.count_nonzero(cv2.erode(bare.view(np.uint8), _SLIVER)) > 12:
            synthesise_in(view.image, window.masks[frame], bare, gathered.site.corner, reel.factor)
        last = as_source(reel, view.image.copy())
        key = last if needs_texture else key
        yield view


def _reel_of(window: Window) -> Reel:
    frames, masks = window.frames, window.masks
    reel = Reel(masks[0].shape, window.frame_size, window.plates, window.max_age)
    # A frame without a hole shows everything, so few are needed around those with one.
    masked = [mask.any() for mask in masks]
    needed = [
        n
        for n in range(len(masks))
        if any(masked[max(n - _CLEAN_FRAMES, 0) : n + _CLEAN_FRAMES + 1])
    ]
    stills = parallel_map(lambda n: reel.still(frames[n], masks[n], window.times[n]), needed)
    reel.stills.update(zip(needed, stills, strict=True))
    starts = [n for n in needed if n + 1 in reel.stills]
    measured = zip(starts, parallel_map(reel.measure, starts), strict=True)
    pairs = {n: pair for n, pair in measured if pair}
    for _, run in groupby(enumerate(pairs), key=lambda item: item[1] - item[0]):
        shot = [pairs[n] for _, n in run]
        following = submit(follow_into_holes, [pair.forward for pair in shot])
        follow_into_holes([pair.backward for pair in reversed(shot)])
        following()
    reel.fields.update(
        zip(pairs, parallel_map(lambda n: reel.complete(n, pairs[n]), pairs), strict=True)
    )
    return reel
