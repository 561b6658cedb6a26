"""The parts that need no model."""

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from selection.stage import (
    HEIGHT,
    WIDTH,
    ellipse,
    iou,
    painted,
    read_masks,
    rectangle,
    save,
    texture,
)

from outframe.motion.cuts import is_hard_cut
from outframe.selection.carrying import carry
from outframe.selection.shadows import with_shadows

RED = (210, 40, 30)


def walk(count, *, speed, pan=0, sunny=True):
    """Frames of a figure that passes a dark mat and a dark wall, with its mask and its shadow."""
    ground = texture(1, WIDTH + count * pan)
    ground[:70] //= 3
    if speed:
        ground[125:150, 170:215] //= 2
    for index in range(count):
        x = 110 + (speed - pan) * index
        body = rectangle(x - 10, 50, x + 10, 130)
        shadow = ellipse(x - 30, 130, 34, 6) & ~body & sunny
        picture = ground[:, pan * index :][:, :WIDTH].copy()
        picture[shadow] = picture[shadow] * (0.5, 0.53, 0.6)
        yield painted(picture, (body, RED)), body, shadow


@pytest.mark.parametrize(("speed", "pan"), [(4, 0), (4, 3), (0, 0)])
def test_the_shadow_is_taken_and_dark_ground_is_not(speed, pan):
    pictures, bodies, shadows = zip(*walk(30, speed=speed, pan=pan), strict=True)
    masks = with_shadows(zip(pictures, bodies, strict=True))
    for mask, body, shadow in zip(masks, bodies, shadows, strict=True):
        near = cv2.dilate((body | shadow).view(np.uint8), np.ones((11, 11))) > 0
        assert mask[body].all()
        assert mask[shadow].mean() > 0.93
        assert (mask & ~near).sum() < 60  # the mat has 1125 pixels


@pytest.mark.parametrize(("width", "foot"), [(5, 120), (12, 128), (20, 180)])
def test_a_shadow_is_followed_across_a_dark_stripe(width, foot):
    ground = texture(1)
    ground[:foot, 150 : 150 + width] //= 3
    bodies = [rectangle(x - 10, 50, x + 10, 130) for x in range(60, 240, 6)]
    shadows = [ellipse(x + 30, 130, 34, 8) for x in range(60, 240, 6)]
    pictures = [
        painted(np.where(shadow[..., None], ground // 2, ground), (body, RED))
        for body, shadow in zip(bodies, shadows, strict=True)
    ]
    masks = with_shadows(zip(pictures, bodies, strict=True))
    for mask, body, shadow in zip(masks, bodies, shadows, strict=True):
        assert mask[shadow].mean() > 0.9
        assert not (mask & ~body)[:110].any()


def test_without_sun_nothing_is_added():
    pictures, bodies, _ = zip(*walk(30, speed=4, sunny=False), strict=True)
    for mask, body in zip(with_shadows(zip(pictures, bodies, strict=True)), bodies, strict=True):
        assert (mask & ~body).sum() < 60


def test_the_command_adds_shadows_to_given_masks_and_keeps_saved_ones(tmp_path):
    pictures, bodies, shadows = zip(*walk(8, speed=8), strict=True)
    source, given = save(tmp_path / "in", pictures).path, save(tmp_path / "given", bodies).path
    command = "inpaint", source, "--mask", given, "--shadow", "--save-masks"
    assert outframe(*command, tmp_path / "saved", "-o", tmp_path / "out").status == 0
    assert read_masks(tmp_path / "saved")[1][shadows[1]].mean() > 0.93
    assert "already exists" in outframe(*command, tmp_path / "saved", "-o", tmp_path / "b").err
    for own in (source, given):
        assert "the input" in outframe(*command, own, "-o", tmp_path / "b", "--overwrite").err


def test_a_mask_is_carried_along_an_uneven_path():
    skin, lefts = texture(2, colour=RED), [60, 67, 70, 71, 76]
    masks = [ellipse(left, 90, 30) for left in lefts]
    pictures = [
        np.where(mask[..., None], np.roll(skin, left, axis=1), texture(3))
        for mask, left in zip(masks, lefts, strict=True)
    ]
    for carried, true in zip(carry(pictures, masks[0], masks[-1]), masks[1:-1], strict=True):
        assert carried[true].mean() > 0.98
        assert iou(carried, true) > 0.9
    assert carry(pictures, masks[0], masks[-1] | ellipse(115, 90, 15)) is None


def test_a_cut_is_told_from_a_pan_and_a_flash():
    one, other = (2 * texture(seed, colour=(60,) * 3)[:72, :, 0].clip(0, 127) for seed in (1, 2))
    view = one[:, :128].copy()
    assert is_hard_cut(view, other[:, :128].copy())
    assert not is_hard_cut(view, one[:, 8:136].copy())
    assert not is_hard_cut(view, view // 2 + 120)
    assert not is_hard_cut(view, np.full_like(view, 255))


def neighbour(x, stride, trousers, shoes):
    """The layers of a figure whose legs lean by `stride` pixels, and whose soles are in row 131."""
    legs, feet = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    for end in (x - stride, x + stride):
        cv2.line(legs, (x, 88), (end, 124), 1, 6)
        feet[124:132, end - 4 : end + 8] = 1
    return (rectangle(x - 9, 52, x + 9, 92), RED), (legs > 0, trousers), (feet > 0, shoes)


@pytest.mark.parametrize(
    ("speed", "stride", "trousers"),
    [(4, 16, (45, 45, 45)), (4, 3, (235, 235, 235)), (0, 16, (45, 45, 45)), (0, 3, (225, 170, 60))],
)
def test_the_feet_of_a_neighbour_in_the_shadow_are_left_alone(speed, stride, trousers):
    pictures, bodies, neighbours, shadows = [], [], [], []
    for x in (130 + speed * index for index in range(26)):
        body, shadow = rectangle(x - 10, 50, x + 10, 130), ellipse(x - 30, 130, 34, 5)
        layers = neighbour(x - 48 - stride, stride, trousers, shoes=(45, 45, 45))
        ground = np.where(shadow[..., None], texture(1) // 2, texture(1))
        pictures.append(painted(ground, (body, RED), *layers))
        bodies.append(body)
        neighbours.append(np.any([mask for mask, _ in layers], axis=0))
        shadows.append(shadow & rectangle(x - 25, 0, x, HEIGHT))
    masks = with_shadows(zip(pictures, bodies, strict=True))
    for mask, other, shadow in zip(masks, neighbours, shadows, strict=True):
        assert not mask[other].any()
        assert mask[shadow].mean() > 0.93


def test_a_shadow_on_grass_is_taken_though_the_sky_fades_its_green():
    grass = texture(1, colour=(110, 140, 30))
    shade = (grass * (0.32, 0.39, 0.67)).astype(np.uint8)
    bodies = [rectangle(x - 10, 50, x + 10, 130) for x in range(60, 240, 12)]
    shadows = [ellipse(x + 30, 130, 34, 8) for x in range(60, 240, 12)]
    pictures = [
        painted(np.where(shadow[..., None], shade, grass), (body, RED))
        for body, shadow in zip(bodies, shadows, strict=True)
    ]
    for mask, shadow in zip(with_shadows(zip(pictures, bodies, strict=True)), shadows, strict=True):
        assert mask[shadow].mean() > 0.9
