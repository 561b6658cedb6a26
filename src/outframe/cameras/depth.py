"""Depth images.

Through a pinhole lens, depth is z, as depth cameras and ROS give it. Other lenses can see past
90 degrees, where z says nothing, so their depth is the range along the ray.
"""

from functools import lru_cache

import numpy as np

from outframe.cameras.camera import Camera
from outframe.cameras.profiles import Pinhole
from outframe.common.arrays import Floats
from outframe.common.grids import positions


@lru_cache(maxsize=16)  # a rig's canvases
def depth_per_range(camera: Camera) -> Floats:
    """(H, W), read-only: each pixel's depth, for a point at a range of 1."""
    shape = camera.height, camera.width
    if not isinstance(camera.lens.profile, Pinhole):
        return np.broadcast_to(np.float32(1), shape)
    return np.broadcast_to(camera.unproject(positions(shape))[..., 2].astype(np.float32), shape)
