import cv2
import numpy as np
import pytest
from pictures import texture

from outframe.motion.cuts import is_hard_cut

WALL, OTHER = (cv2.cvtColor(texture(72, 160, seed=seed), cv2.COLOR_RGB2GRAY) for seed in (1, 2))
VIEW, PANNED = WALL[:, :128].copy(), WALL[:, 14:142].copy()


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (2, 0), (0.3, 0), (0.3, 178), (0, 255)])
def test_a_pan_is_no_cut_in_any_light(gain, offset):
    lit = cv2.convertScaleAbs(PANNED, alpha=gain, beta=offset)
    assert not is_hard_cut(VIEW, lit)
    assert not is_hard_cut(lit, VIEW)


@pytest.mark.parametrize("gain", [1, 0.3])
def test_another_picture_is_a_cut_in_any_light(gain):
    assert is_hard_cut(VIEW, np.uint8(OTHER[:, :128] * gain))
