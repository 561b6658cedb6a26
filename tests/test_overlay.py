import numpy as np
import pytest

from outframe import Origin, View
from outframe.overlay import ORIGIN_COLOURS, colour_origins


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.float32(1)])
def test_origins_are_coloured_and_the_picture_shows_through(white):
    image = np.zeros((2, len(Origin), 3), white.dtype)
    image[0] = white
    origin = np.array([list(Origin)] * 2, np.uint8)
    view = View(image, origin, np.zeros(origin.shape, np.uint16), np.ones(origin.shape, np.float32))
    bright, dark = colour_origins(view)
    assert bright.tolist() == [list(ORIGIN_COLOURS[origin]) for origin in Origin]
    np.testing.assert_allclose(dark / bright, 0.47, atol=0.02)
