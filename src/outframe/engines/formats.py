"""Fitting an engine to the frames that it is to be given."""

import numpy as np

from outframe.arrays import Image
from outframe.engines.alpha import WithAlpha
from outframe.engines.base import Engine
from outframe.engines.levels import Stretched


def adapted(engine: Engine, sample: Image) -> Engine:
    """`engine`, for frames of this one's type and channels."""
    if sample.dtype == np.uint16:
        engine = Stretched(engine)
    return WithAlpha(engine) if sample.shape[2] == 4 else engine
