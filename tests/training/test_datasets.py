import json
import math
from itertools import islice

import numpy as np
import pytest
from cli.commands import outframe
from training.footage import flat, kitti360, pan, plain, write_frames

from outframe import InputError
from outframe.datasets import open_dataset


def names(*arguments, **options):
    return [video.name for video in open_dataset(*arguments, **options).videos]


def levels(video):
    return [round(frame.mean()) for frame in video.frames()]


@pytest.fixture(scope="module")
def kitti(tmp_path_factory):
    return kitti360(tmp_path_factory.mktemp("kitti"))


@pytest.fixture(scope="module")
def derived(kitti, tmp_path_factory):
    folder = tmp_path_factory.mktemp("derived")
    result = outframe("dataset", kitti, "-o", folder)
    assert result.status == 0, result.err
    return folder


def test_a_plain_folder_gives_its_videos_in_order_and_skips_the_rest(tmp_path):
    write_frames(tmp_path / "day 10", flat(range(0, 120, 10)))
    write_frames(tmp_path / "day 2" / "front", flat([1, 2]))
    write_frames(tmp_path / ".thumbnails", flat([1, 2]))
    (tmp_path / "notes.txt").write_text("wet")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert names(tmp_path) == ["day 2/front", "day 10"]
    assert levels(open_dataset(tmp_path).videos[1]) == list(range(0, 120, 10))


def test_a_folder_without_footage_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no videos"):
        open_dataset(tmp_path)


def test_davis_follows_its_lists_and_brings_its_masks(tmp_path):
    (tmp_path / "DAVIS/ImageSets/2017").mkdir(parents=True)
    for name, split in (("bear", "train"), ("goat", "val")):
        write_frames(tmp_path / "DAVIS/JPEGImages/480p" / name, flat([9, 9]), ".jpg")
        (tmp_path / f"DAVIS/ImageSets/2017/{split}.txt").write_text(f"{name}\r\n")
    labels = flat([0, 0])
    labels[1][5:10, :4] = 128, 0, 0
    write_frames(tmp_path / "DAVIS/Annotations/480p/goat", labels)
    assert (names(tmp_path, "train"), names(tmp_path, "test")) == (["bear"], ["goat"])
    assert [mask.sum() for mask in open_dataset(tmp_path).videos[0].masks()] == [0, 20]


def test_youtube_vos_prefers_all_frames(tmp_path):
    write_frames(tmp_path / "train/JPEGImages/a1", flat([0, 50]), ".jpg")
    write_frames(tmp_path / "train_all_frames/JPEGImages/a1", flat([0, 10, 20]), ".jpg")
    write_frames(tmp_path / "valid/JPEGImages/b2", flat([0, 50]), ".jpg")
    assert levels(open_dataset(tmp_path, "train").videos[0]) == [0, 10, 20]
    assert names(tmp_path, "test") == ["b2"]


@pytest.mark.parametrize("side", ["outer", "inner"])
def test_the_derived_set_has_videos_of_100_frames_and_tests_on_drive_10(derived, side):
    train, test = (open_dataset(derived, split, side=side) for split in ("train", "test"))
    assert train.kind == "KITTI360-EX"
    assert [levels(video) for video in train.videos] == [[*range(100)], [*range(100, 200)]]
    assert [len(list(video.masks())) for video in train.videos] == [100, 100]
    sources = json.loads((test.root / "sources.json").read_text())["videos"]
    assert [sources[video.name]["video"] for video in test.videos] == [
        "2013_05_28_drive_0010_sync/0"
    ]


@pytest.mark.parametrize("percent", [5, 10, 20])
def test_the_masks_take_their_share_of_the_angle(derived, percent):
    outer, inner = (
        next(open_dataset(derived, percent=percent, side=side).videos[0].masks())
        for side in ("outer", "inner")
    )
    # A pinhole of 90 degrees, and a stereographic fisheye of 180.
    assert (~outer[24]).sum() == pytest.approx(
        176 * math.tan(math.pi / 4 * (1 - percent / 100)), abs=1
    )
    radius = 50 * math.tan(math.pi / 4 * percent / 100)
    assert np.array_equal(inner, np.hypot(*(np.indices((100, 100)) - 49.5)) < radius)


def test_any_footage_can_be_derived_with_chosen_test_videos(tmp_path):
    source, output = plain(tmp_path / "source"), tmp_path / "set"
    command = "dataset", source, "-o", output, "--side", "outer", "--test", "clip0"
    assert "--calib or --fov" in outframe(*command).err
    assert outframe(*command, "--fov", 80).status == 0
    frames = list(islice(open_dataset(output).videos[0].frames(), 20))
    assert np.abs(np.array(frames, float) - pan(12, 0)).mean() < 2
    assert "already exists" in outframe(*command, "--fov", 80).err


def test_a_damaged_frame_leaves_no_data_set(tmp_path):
    source = plain(tmp_path / "source")
    (source / "clip2" / "5.png").write_bytes(b"")
    result = outframe("dataset", source, "-o", tmp_path / "set", "--fov", 80, "--side", "outer")
    assert "5.png" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


def test_frames_beside_a_folder_of_masks_are_the_video_but_posters_are_not(tmp_path):
    write_frames(tmp_path, flat([1, 2]))
    write_frames(tmp_path / "bear", flat([10, 20, 30]))
    write_frames(tmp_path / "bear" / "masks", flat([255] * 3))
    for folder in (tmp_path, tmp_path / "bear"):
        assert list(map(levels, open_dataset(folder).videos)) == [[10, 20, 30]]
