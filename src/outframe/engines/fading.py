"""Joining two windows or parts, over the frames that both have filled."""

from collections.abc import Iterable

import numpy as np

from outframe.engines.streams import Fill, overlaid
from outframe.view import Origin


class CrossFade:
    """From the `earlier` fills to those of the same frames that follow, over `length` frames."""

    def __init__(self, earlier: Iterable[list[Fill]] = (), length: int = 0) -> None:
        shares = ((position + 1) / (length + 1) for position in range(length))
        self._steps = zip(earlier, shares, strict=False)

    def __call__(self, later: list[Fill]) -> list[Fill]:
        """Mix the next earlier fills, if any are left, into these. Their regions may differ."""
        earlier, share = next(self._steps, ([], 1))
        for box, view in later if earlier else ():
            filled = view.origin != Origin.SEEN.value
            view.mix(overlaid(view.copy(), box, earlier), filled, np.float32(1 - share))
        return later
