import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outframe import Camera, InputError
from outframe.cameras import inner_mask, margins_by, margins_to_aspect, outer_mask


def test_margins_of_a_right_angled_pinhole():
    # From 45 to 60 degrees, the half-width grows from 200 to 200 tan(60) = 346.4.
    assert margins_by(Camera.from_fov(400, 400, 90), 1 / 3) == (146, 146, 146, 146)
    assert margins_by(Camera.from_fov(400, 400, 90), 0) == (0, 0, 0, 0)


@pytest.mark.parametrize("by", [0.001, 0.2, 0.5])
@pytest.mark.parametrize(
    "camera",
    [
        Camera.pinhole(1392, 512, 900, 905, 690, 230, (-0.364, 0.179, 0.0006, -0.0004, -0.054)),
        Camera.pinhole(641, 481, 700, 700, 320, -40),
        Camera.fisheye(1280, 960, 380, 380, 650, 470, (0.01, -0.002)),
    ],
)
def test_margins_scale_each_field_angle_and_are_even(camera, by):
    margins = margins_by(camera, by)
    expected = np.multiply(camera.field_of_view, 1 + by)
    assert camera.padded(margins).field_of_view == pytest.approx(expected, abs=0.6)
    assert all(type(side) is int and side > 0 for side in margins)
    canvas = camera.padded(margins)
    assert not any(n % 2 for n in (margins.left, margins.top, canvas.width, canvas.height))


@pytest.mark.parametrize(
    ("degrees", "by", "cause"),
    [
        (100, 0.9, "more than this lens can show"),
        (100, 6.5, "more than this lens can show"),
        (250, 0.5, "more than this lens can show"),
        (100, 0.78, "16 times"),
        (100, -0.1, "0 or more"),
        (100, float("nan"), "0 or more"),
    ],
)
def test_impossible_widening_is_refused(degrees, by, cause):
    with pytest.raises(InputError, match=cause):
        margins_by(Camera.from_fov(640, 480, degrees), by)


@given(st.integers(500, 2000), st.integers(500, 2000), st.floats(0.4, 2.5))
def test_margins_reach_the_aspect_on_one_axis(width, height, aspect):
    left, top, right, bottom = margins = margins_to_aspect(width, height, aspect)
    assert all(side >= 0 and side % 2 == 0 for side in margins)
    assert left + right == 0 or top + bottom == 0
    assert max(abs(left - right), abs(top - bottom)) <= 2
    assert (width + left + right) / (height + top + bottom) == pytest.approx(aspect, rel=0.0021)


def test_known_aspects():
    assert margins_to_aspect(1440, 1080, 16 / 9) == (240, 0, 240, 0)
    assert margins_to_aspect(1920, 1080, 16 / 9) == (0, 0, 0, 0)
    for aspect in (0, 1000):
        with pytest.raises(InputError):
            margins_to_aspect(640, 480, aspect)


@pytest.mark.parametrize("rate", [0, 0.05, 0.2, 0.63, 1])
def test_outer_mask_takes_its_share_of_each_angle(rate):
    x, y = np.arange(432) - 200.0, np.arange(240)[:, None] - 140.0
    angle_x, angle_y = np.arctan(x / 170), np.arctan(y / 350)
    kept = (angle_x > (1 - rate) * np.arctan(-200.5 / 170)) & (
        angle_x < (1 - rate) * np.arctan(231.5 / 170)
    )
    kept = (
        kept
        & (angle_y > (1 - rate) * np.arctan(-140.5 / 350))
        & (angle_y < (1 - rate) * np.arctan(99.5 / 350))
    )
    assert np.array_equal(outer_mask(Camera.pinhole(432, 240, 170, 350, 200, 140), rate), ~kept)


@pytest.mark.parametrize("rate", [0, 0.05, 0.2, 0.63, 1])
def test_inner_mask_of_an_f_theta_lens_is_a_share_of_the_radius(rate):
    radius = np.hypot(*(np.indices((336, 336)) - 167.5))
    assert np.array_equal(inner_mask(Camera.from_fov(336, 336, 190), rate), radius < rate * 168)


@pytest.mark.parametrize("mask", [inner_mask, outer_mask])
def test_a_rate_is_a_share(mask):
    with pytest.raises(InputError, match="from 0 to 1"):
        mask(Camera.from_fov(64, 48, 90), 20)
