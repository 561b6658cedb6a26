"""Laying fills over their frames, each pixel by its share.

A hole is all that an engine must not read. The share says how much of its fill is then used.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from outframe.common.arrays import Floats, Image, Mask, as_type, white_level
from outframe.engines.driver import Driver
from outframe.engines.mattes import BoxedMatte, MattedInput
from outframe.engines.streams import Fill, Picture, Result, Stream
from outframe.engines.subjects import WithSubject
from outframe.engines.unblending import restored
from outframe.view import Origin, View


def compositing(
    driver: Driver, for_mattes: Driver | None, *, layer: bool, fills_first: bool
) -> Driver:
    """`driver`, with each fill used by its share.

    Args:
        for_mattes: Where a subject is kept: a driver for its matte, with no plates or painter.
        layer: Leave the fills unmixed, and give them their share as alpha.
        fills_first: Whether frame 0 is filled. If not it shows the object, and is no source.
    """

    def stream_for(wanted: range, first_fill: Picture | None) -> Stream:
        if for_mattes is None:
            return driver.stream_for(wanted, first_fill if fills_first else None)
        # The first fill shows the subject, which must not be copied.
        behind, in_view, matte = (
            it.stream_for(wanted, None) for it in (driver, driver, for_mattes)
        )
        return WithSubject((behind, in_view, matte), wanted)

    return replace(driver, stream_for=stream_for, finish=partial(_composited, layer=layer))


def _composited(result: Result, *, layer: bool) -> Result:
    frame, fills = result.frame, []
    if not (layer or isinstance(frame, MattedInput)):
        return result
    for box, view in restored(result).fills:
        matte = frame.share if isinstance(frame, MattedInput) else None
        share = (matte or BoxedMatte(frame.hole.box, frame.hole.mask)).within(box)
        if not share.any():
            continue
        if (partly := (view.origin != Origin.SEEN.value) & (share < 1)).any():
            _give_back(view, frame.picture.crop(box), share, partly, layer=layer)
        if layer:
            alpha = as_type(share * white_level(view.image), view.image.dtype)
            view = View(np.dstack([view.image[..., :3], alpha]), *view.planes[1:])
        fills.append(Fill(box, view))
    return Result(frame, fills)


def _give_back(view: View, source: Image, share: Floats, where: Mask, *, layer: bool) -> None:
    """Mix the frame's own pixels into those of a fill that have less than a whole share."""
    soft, unused = where & (share > 0), where & (share == 0)
    colours = view.image[soft]
    view.image[unused], view.confidence[unused] = source[unused], 1
    view.origin[unused], view.age[unused] = Origin.SEEN, 0
    view.mix(replace(view, image=source, confidence=np.ones_like(share)), soft, 1 - share[soft])
    if layer:
        view.image[soft] = colours
