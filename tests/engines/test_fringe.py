"""Mattes that are a little tight on a blurred edge."""

import cv2
import numpy as np
import pytest
from pictures import texture

import outframe
from outframe import Origin

WALL = texture(96, 280)


def disc(x, radius):
    return cv2.circle(np.zeros((96, 240), np.float32), (x, 48), radius, 1, -1)


def removed(colour, blur, radius):
    """The middle frame's truth and view, of a disc of radius 20 with a matte of `radius`."""
    truth, places = [WALL[:, 2 * n : 2 * n + 240] for n in range(16)], range(40, 200, 10)
    alphas = (cv2.GaussianBlur(disc(x, 20), (0, 0), blur)[..., None] for x in places)
    frames = [np.uint8(it * (1 - a) + a * colour) for it, a in zip(truth, alphas, strict=True)]
    return truth[8], list(outframe.inpaint(frames, [disc(x, radius) for x in places]))[8]


@pytest.mark.parametrize(
    ("colour", "blur", "radius"), [((255, 0, 0), 1.5, 18), ((0, 0, 0), 2, 17), ((255,) * 3, 3, 19)]
)
def test_a_tight_matte_does_not_tint_the_fill(colour, blur, radius):
    truth, view = removed(colour, blur, radius)
    assert np.abs((view.image - np.float32(truth))[disc(120, 10) > 0].mean(0)).max() < 4


def test_a_matte_that_covers_its_object_grows_by_the_usual_amount():
    _, view = removed((255, 0, 0), 0.3, 21)
    assert (view.origin[disc(120, 25) == 0] == Origin.SEEN).all()
