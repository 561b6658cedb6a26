import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pictures import shifted, texture

from outframe.motion import flow

GREY = cv2.cvtColor(texture(121, 163), cv2.COLOR_RGB2GRAY).astype(np.float32)
INNER = np.s_[24:-24, 24:-24]


def dense(target, source, bands=1):
    targets, sources = flow.pyramid(target), flow.pyramid(source)
    return flow.densify(targets[0], sources[0], flow.match(targets, sources, reach=2, bands=bands))


@given(st.floats(-14, 14), st.floats(-14, 14), st.floats(-20, 20), st.integers(1, 4))
def test_finds_any_shift_whatever_the_brightness(dx, dy, brighter, bands):
    error = dense(shifted(GREY, dx, dy) + brighter, GREY, bands)[INNER] - (dx, dy)
    assert np.median(np.linalg.norm(error, axis=-1)) < 0.15


def test_a_still_hole_does_not_drag_the_flow_beside_it():
    target, source = shifted(GREY, 4.5, -2), GREY.copy()
    target[40:80, 60:100] = source[40:80, 60:100] = np.nan
    beside = dense(target, source)[44:76, 100:104]
    assert np.abs(beside - (4.5, -2)).mean() < 0.15


def test_stripes_pin_down_only_one_direction():
    stripes = flow.pyramid(np.tile(GREY[:1], (64, 1)))
    xx, _, yy, _ = np.median(flow.match(stripes, stripes).information, axis=(0, 1))
    assert xx > 10
    assert yy < 1e-3
