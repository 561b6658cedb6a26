"""Fills that know only the present frame, for engines to be measured against."""

from collections.abc import Callable

import numpy as np

from outframe.common.arrays import Image, Mask, as_type
from outframe.fill.pyramid import push_pull
from outframe.view import View

_KEEP = 1e3  # a weight at which push-pull leaves a pixel as it is


def limited(frame: Image, hole: Mask) -> View:
    """What the sensor alone gives: the hole is black."""
    return _invented(frame, hole, np.zeros_like(frame))


def smooth(frame: Image, hole: Mask) -> View:
    """The hole's surroundings, interpolated across it."""
    weight = np.float32(_KEEP) * ~hole[..., None]
    filled = push_pull(np.dstack([frame * weight, weight]))
    return _invented(frame, hole, as_type(filled[..., :3], frame.dtype))


def _invented(frame: Image, hole: Mask, fill: Image) -> View:
    view = View.of_seen(np.where(hole[..., None], fill, frame))
    view.mark_invented(hole, 0)
    return view


BASELINES: dict[str, Callable[[Image, Mask], View]] = {"limited": limited, "smooth": smooth}
