from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media.awkward import needs_ffmpeg, panning
from media.make_inputs import BT709, encode, save, save_folder

from outframe import InputError
from outframe.media import Box, TimedBox, open_clip, open_masks, write_video
from outframe.selection import Click, check_prompts


@pytest.fixture
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("in.mp4", panning(4, 64, 48), rate=25)
    return open_clip("in.mp4")


def areas(clip, path=None, boxes=()):
    masks = open_masks(clip, path, map(TimedBox.parse, boxes))
    return [int(mask.sum()) for _, mask in masks.beside(clip.frames())]


def test_boxes_with_frame_ranges(clip):
    assert areas(clip, boxes=["0,0,2,2", "10,10,3,3@1-2", "60,44,10,10@3-"]) == [4, 13, 13, 20]
    assert areas(clip, boxes=["-5,-5,10,10@2"]) == [0, 0, 25, 0]


def test_boxes_join_a_picture(clip):
    picture = np.zeros((48, 64), np.uint8)
    picture[:10, :10] = 255
    assert areas(clip, save("mask.png", picture), ["5,0,10,10@1"]) == [100, 150, 100, 100]


@needs_ffmpeg
def test_boxes_are_in_pixels_as_shown(clip):
    wide = open_clip(encode("wide.mp4", panning(1, 64, 48), vf=f"{BT709},setsar=2"))
    mask = open_masks(wide, boxes=[TimedBox.parse("100,0,20,5")]).constant
    assert cv2.boundingRect(mask.view(np.uint8)) == (50, 0, 10, 5)
    both = r"128x48 as shown \(64x48 as stored\)"
    with pytest.raises(InputError, match=both):
        open_masks(wide, boxes=[TimedBox.parse("128,0,20,5")])
    with pytest.raises(InputError, match=both):
        check_prompts([Click(128, 0)], wide)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ("64,0,5,5", "outside"),
        ("0,0,5,5@4", "has 4 frames"),
        ("0,0,64,48", "every pixel"),
        ("0,0,0,5", "not a box"),
        ("0,0,5,5@3-1", "not a box"),
        ("0,0,5", "not a box"),
    ],
)
def test_bad_boxes(clip, box, message):
    with pytest.raises(InputError, match=message):
        areas(clip, boxes=[box])


@given(*[st.integers(-99, 9999)] * 2, *[st.integers(1, 9999)] * 2, *[st.integers(0, 999)] * 2)
def test_a_box_reads_as_written(x, y, width, height, first, length):
    parsed = TimedBox.parse(f"{x}, {y}, {width},{height} @{first}-{first + length}")
    assert parsed == TimedBox(Box(x, y, x + width, y + height), first, first + length)


@given(st.text("0123456789,@- x"))
def test_any_text_is_a_box_or_a_refusal(text):
    with suppress(InputError):
        box = TimedBox.parse(text).box
        assert box.left < box.right


def test_every_label_counts_and_soft_edges_are_cut_halfway(clip):
    labels = np.zeros((48, 64), np.uint8)
    labels[0, :3] = 1, 2, 255
    assert areas(clip, save("labels.png", labels)) == [3] * 4
    ramp = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (48, 1))
    assert areas(clip, save("ramp.png", ramp)) == [33 * 48] * 4


def test_masks_of_another_shape_or_count_are_refused(clip):
    picture = np.eye(48, 64, dtype=np.uint8)
    with pytest.raises(InputError, match=r"48x64 but in\.mp4 is 64x48"):
        open_masks(clip, save("turned.png", picture.T))
    with pytest.raises(InputError, match=r"5 masks but in\.mp4 has 4"):
        open_masks(clip, save_folder("many", [picture] * 5))
