"""Undoing a known blend, and estimating an unknown one. None of this needs the detector."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from overlays.burning import SIZE, lettering, over, psnr, ring, scenery

from outframe import Origin, View
from outframe.common.boxes import Box
from outframe.engines import Fill, Input, Result, open_engine
from outframe.engines.regions import Hole
from outframe.engines.streams import Pixels
from outframe.engines.unblending import Layer, Unblended, _disjoint, restored
from outframe.marking import Marking
from outframe.overlays.blends import fit_blend
from outframe.overlays.geometry import bounds, dilated, nearest, padded, painted
from outframe.overlays.layers import layer_of
from outframe.overlays.samples import Samples

WHOLE = Box(0, 0, *SIZE)


def veil(box, alpha, ink=255):
    ones = np.ones(box.shape, np.float32)
    return Layer(box, alpha * ones, np.dstack([ink * alpha * ones] * 3), ones)


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.float32(1)])
def test_a_known_blend_is_undone_at_any_depth_and_opacity(white):
    (scene,), box = scenery(1), Box(40, 30, 120, 90)
    inside, unit = painted([box], scene.shape), float(white) / 255
    seen = (scene + 0.5 * 0.6 * inside[..., None] * (255 - scene)) * unit
    picture = Unblended(Pixels(seen.astype(white.dtype)), [(veil(box, 0.6), 0.5)])
    result = picture.crop(WHOLE)
    assert result.dtype == white.dtype
    assert psnr(result / unit, scene, inside) > 44
    assert np.array_equal(result[~inside], seen.astype(white.dtype)[~inside])
    assert np.array_equal(picture.crop(Box(50, 0, 200, 60)), result[:60, 50:200])


def test_only_what_no_other_mask_or_overlay_hides_is_restored():
    boxes = Box(40, 30, 120, 90), Box(100, 70, 160, 120), Box(30, 20, 60, 50)
    first, second, mask = (painted([it], SIZE[::-1]) for it in boxes)
    scenes, layers = scenery(4), [(veil(it, 0.4), 1) for it in boxes[:2]]
    frames = (over(over(it, 0.4 * first, 255), 0.4 * second, 255) for it in scenes)
    marking = Marking(0, {}, mattes=False, span=range(1, 4))
    driver = marking.driver(open_engine("recall", None, None), scenes[0].nbytes, keeps=False)
    pairs = ((Unblended(Pixels(it), layers), mask) for it in frames)
    outside, _, result, _ = driver.results(marking.inputs(pairs))
    view, undone = result.view(), (first ^ second) & ~mask
    assert not outside.fills
    assert np.array_equal(view.origin == Origin.RESTORED, undone)
    assert np.array_equal(view.origin != Origin.SEEN, first | second | mask)
    assert psnr(view.image, scenes[2], undone) > 40
    assert not view.age[undone].any()


@pytest.mark.parametrize(
    ("alpha", "ink"), [(0.3, (255, 255, 255)), (0.55, (0, 0, 0)), (0.5, (200, 60, 120))]
)
def test_alpha_and_ink_are_found_though_the_two_sides_differ(alpha, ink):
    rng = np.random.default_rng(0)
    scene = rng.normal(120, 30, (20, 300, 1)) * np.ones(3)
    here, there = (scene + rng.normal(0, 15, (20, 300, 1)) for _ in range(2))
    found = fit_blend(here + alpha * (np.array(ink) - here), there, guess=False)
    assert found.alpha == pytest.approx(alpha, abs=0.02)
    np.testing.assert_allclose(found.ink, ink, atol=6)
    assert fit_blend(np.full_like(here, 230), there, guess=True) is None


def test_a_mark_of_two_colours_is_learned_from_a_pan():
    left, right, scenes = ring((130, 90)), ring((190, 90)), scenery(21)
    frames = [over(over(it, left / 2, (255, 230, 0)), right / 2, (0, 0, 90)) for it in scenes]
    mark = left + right > 0
    layer = layer_of(Samples(np.stack(frames), bounds(mark), ()), 180, is_logo=True)
    assert np.median(layer.alpha[left + right == 1]) == pytest.approx(0.5, abs=0.05)
    assert not layer.alpha[~dilated(mark, 3)].any()
    assert psnr(Unblended(Pixels(frames[9]), [(layer, 1)]).crop(WHOLE), scenes[9], mark) > 28


@pytest.mark.parametrize(("alpha", "ink"), [(0.5, 255), (0.35, 0)])
def test_a_veil_is_learned_from_a_still_scene(alpha, ink):
    cover, scenes = ring((130, 90)) + ring((190, 90)), scenery(5, speed=0)
    frames = [over(it, alpha * cover, ink) for it in scenes]
    layer = layer_of(Samples(np.stack(frames), bounds(cover > 0), ()), 180, is_logo=True)
    assert np.median(layer.alpha[cover == 1]) == pytest.approx(alpha, abs=0.03)
    assert ((layer.alpha > alpha / 2) != (cover > 0.5)).sum() < 0.06 * cover.sum()
    assert psnr(Unblended(Pixels(frames[0]), [(layer, 1)]).crop(WHOLE), scenes[0], cover > 0) > 28


def test_an_outline_is_covered_and_a_soft_shadow_is_undone():
    ink = lettering("Down by the river", (160, 90), 0.9, thickness=2)
    scenes = [it // 4 + 110 for it in scenery(9)]
    outline = cv2.dilate(ink, np.ones((3, 3)))
    shadow = 0.3 * cv2.GaussianBlur(outline, (0, 0), 3)
    frames = [over(over(over(it, shadow, 0), outline, 0), ink, 255) for it in scenes]
    line = padded(bounds(ink > 0), 5, 5, SIZE)
    layer = layer_of(Samples(np.stack(frames), line, (line,)), 180, is_logo=False)
    assert layer.error_at(1)[outline > 0.3].min() > 5
    beside = (shadow > 0.02) & (layer.alpha < 1) & (outline == 0)
    after = Unblended(Pixels(frames[4]), [(layer, 1)]).crop(WHOLE)
    assert psnr(after, scenes[4], beside) > psnr(frames[4], scenes[4], beside) + 3


def test_a_fill_takes_the_brightness_that_its_halo_shows():
    """As where an arm passes behind a stroke, and the fill is the wall."""
    (wall,), stroke = scenery(1), painted([Box(100, 60, 104, 120)], SIZE[::-1])
    arm, hole = wall // 2 + 40, dilated(stroke, 2)
    alpha = stroke.astype(np.float32)
    layer = Layer(WHOLE, alpha, np.dstack([255 * alpha] * 3), np.float32(6) * hole)
    picture = Unblended(Pixels(over(arm, alpha, 255)), [(layer, 1)])
    view = View.of_seen(np.where(hole[..., None], arm + 40, arm))
    view.origin[hole] = Origin.RECALLED
    ((_, merged),) = restored(
        Result(Input(0, picture, Hole.of(hole, 0)), [Fill(WHOLE, view)])
    ).fills
    assert psnr(merged.image, arm, stroke) > 28  # from 16
    assert (merged.origin[stroke] == Origin.RECALLED).all()


def test_a_backing_box_is_restored_and_its_letters_are_filled():
    ink, box = lettering("Down by the river", (160, 90), thickness=2), Box(55, 75, 265, 107)
    backing = painted([box], ink.shape)
    frames = [over(over(it, 0.6 * backing, 0), ink, 255) for it in scenery(9)]
    line = Box(66, 80, 254, 102)
    layer = layer_of(Samples(np.stack(frames), line, (line,)), 180, is_logo=False)
    assert bounds(layer.alpha > 0) == box
    assert layer.error_at(1)[ink > 0.3].min() > 100
    np.testing.assert_allclose(layer.alpha[backing & ~dilated(ink > 0, 3)], 0.6, atol=0.02)


CORNERS = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 9)] * 2)


@given(st.lists(CORNERS.map(lambda it: Box(*it[:2], it[0] + it[2], it[1] + it[3])), min_size=1))
def test_merged_boxes_cover_the_given_ones_once(boxes):
    counts = sum(painted([it], (30, 30)).astype(int) for it in _disjoint(boxes))
    assert counts.max() == 1
    assert counts[painted(boxes, (30, 30))].all()


@given(st.integers(0, 1000))
def test_the_nearest_pixel_is_as_near_as_any(seed):
    mask = np.random.default_rng(seed).random((12, 15)) > 0.9
    mask[3, 4] = True
    found = np.stack(nearest(mask, ~mask), 1)
    least = np.linalg.norm(np.argwhere(~mask)[:, None] - np.argwhere(mask), axis=2).min(1)
    assert mask[tuple(found.T)].all()
    assert (np.linalg.norm(found - np.argwhere(~mask), axis=1) <= 1.1 * least).all()
