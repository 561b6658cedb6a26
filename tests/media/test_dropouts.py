import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media.make_inputs import save_folder

from outframe.media import TimedBox, open_clip, open_masks
from outframe.media.dropouts import Bridge
from outframe.selection import follow


def disc(x, y=48, radius=12):
    return cv2.circle(np.zeros((96, 200), np.uint8), (int(x), int(y)), radius, 1, -1) > 0


def bridged(masks):
    return list(Bridge("The mask").across(masks))


def without(masks, *lost):
    return [mask & (number not in lost) for number, mask in enumerate(masks)]


def saved(folder, masks):
    return save_folder(folder, [mask * np.uint8(255) for mask in masks])


PATHS = {
    "still": lambda t: disc(60),
    "steady": lambda t: disc(20 + 10 * t),
    "small and fast": lambda t: disc(10 + 18 * t, radius=4),
    "thrown": lambda t: disc(20 + 12 * t, 20 + 2 * (t - 5) ** 2),
    "growing": lambda t: disc(100, radius=6 + 2 * t),
    "along the edge": lambda t: disc(20 + 10 * t, 92),
}


@pytest.mark.parametrize("lost", [(5,), (4, 5), (3, 5)], ids=str)
@pytest.mark.parametrize("path", PATHS)
def test_the_bridge_covers_the_object_and_names_the_frames(path, lost, caplog):
    truth = [PATHS[path](t) for t in range(10)]
    for number, (mask, true) in enumerate(zip(bridged(without(truth, *lost)), truth, strict=True)):
        assert mask[true].all()
        assert mask.sum() <= true.sum() * (7 if number in lost else 1)
    assert tuple(map(int, re.findall(r"drops out in frame (\d+)", caplog.text))) == lost


def test_one_of_two_objects_and_a_mask_that_collapses_are_bridged():
    truth = [disc(20 + 8 * t, 25) | disc(180 - 8 * t, 70, 8) for t in range(7)]
    for left in (disc(44, 25), disc(156, 70, 8), disc(44, 25, 3)):
        assert bridged([*truth[:3], left, *truth[4:]])[3][truth[3]].all()


@pytest.mark.parametrize(
    "masks",
    [
        without([disc(20 + 10 * t) for t in range(9)], 3, 4, 5),
        without([disc(20 + 10 * t) for t in range(6)], 0, 5),
        [disc(x) for x in (185, 196, 207, 230, 207, 196)],
        [disc(x) for x in (20, 22, -50, 150, 152)],
        [disc(x) for x in (20, 22, 60, 26, 28)],
    ],
    ids=["for long", "at the ends", "out and back", "another one", "a jolt"],
)
def test_what_is_no_drop_out_is_left_alone(masks, caplog):
    np.testing.assert_array_equal(bridged(masks), masks)
    assert not caplog.text


def test_a_rider_who_passes_behind_a_tree_is_no_drop_out(shared, caplog):
    video = shared / "footage/davis/bmx-trees.mp4"
    assert len(list(open_masks(open_clip(video), video.with_suffix(".masks")))) == 80
    assert not caplog.text


def test_a_gap_between_boxes_is_meant(tmp_path):
    clip = open_clip(saved(tmp_path / "in", [disc(60)] * 5))
    masks = open_masks(clip, boxes=map(TimedBox.parse, ["0,0,9,9@0-1", "0,0,9,9@3-"]))
    assert [mask.sum() for _, mask in masks.beside(clip.frames())] == [81, 81, 0, 81, 81]


def test_every_start_gives_the_same_masks_and_one_warning_a_frame(tmp_path, caplog):
    folder = saved(tmp_path / "masks", without([PATHS["thrown"](t) for t in range(10)], 4, 5))
    masks = open_masks(open_clip(folder), folder)
    whole = list(masks)
    for start in range(10):
        np.testing.assert_array_equal(list(masks.starting_at(start)), whole[start:])
    assert len(caplog.records) == 2


def test_saved_masks_read_back_as_they_are(tmp_path, caplog):
    truth = [PATHS["steady"](t) for t in range(8)]
    source = saved(tmp_path / "given", [~mask for mask in without(truth, 2, 5, 6, 7)])
    follow(open_clip(source), [], tmp_path / "saved", mask=source, invert=True)
    written = [cv2.imread(str(file), 0) > 0 for file in sorted((tmp_path / "saved").iterdir())]
    assert written[2][truth[2]].all()
    caplog.clear()
    np.testing.assert_array_equal(list(open_masks(open_clip(source), tmp_path / "saved")), written)
    assert not caplog.text


@given(st.lists(st.booleans(), max_size=10), st.integers(0, 15))
def test_only_short_gaps_change_and_a_second_pass_changes_nothing(shown, speed):
    masks = [disc(20 + speed * t) & each for t, each in enumerate(shown)]
    once, text = bridged(masks), "".join(str(int(each)) for each in shown)
    expected = re.sub(r"(?<=1)0{1,2}(?=1)", lambda gap: "1" * len(gap[0]), text)
    assert "".join(str(int(mask.any())) for mask in once) == expected
    np.testing.assert_array_equal(bridged(once), once)


@pytest.mark.parametrize("blinks", [False, True])
def test_a_still_mask_is_bridged_only_if_its_object_is_still_there(tmp_path, blinks):
    masks = [disc(60)] * 6
    shown = without(masks, 3) if blinks else masks
    clip = open_clip(saved(tmp_path / "frames", shown))
    found = list(open_masks(clip, saved(tmp_path / "masks", without(masks, 3))))
    np.testing.assert_array_equal(found, shown)
