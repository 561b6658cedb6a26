from contextlib import suppress

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from outframe import InputError
from outframe.media import open_clip
from outframe.media.poses import Trajectory, match_poses, read_poses, rigid

turns = st.tuples(*[st.floats(-0.8, 0.8)] * 3)
TUM = "# time tx ty tz qx qy qz qw\n10.0 0 0 0 0 0 0 1\n10.5 1 2 3 0 0.6 0 0.8\n"


def along_x(times, speed=1):
    return Trajectory(rigid([[speed * t, 0, 0, 0, 0, 0, 1] for t in times]), np.array(times, float))


def folder(path, stems):
    for stem in stems:
        cv2.imwrite(str(path / f"{stem}.png"), np.zeros((32, 48, 3), np.uint8))
    return path


def matched(trajectory, clip, timed=True):
    pose_of = match_poses(trajectory, "poses.txt", clip, timed=timed)
    return [pose_of(index, frame)[0, 3] for index, frame in enumerate(clip.frames())]


@given(turns, turns, st.floats(0, 1))
def test_interpolation_agrees_with_scipy(first, second, share):
    rotations = Rotation.from_rotvec([first, second])
    poses = rigid(np.column_stack([[[0, 0, 0], [2, 4, 6]], rotations.as_quat()]))
    pose = Trajectory(poses, np.array([5.0, 6.0])).at(5 + share)
    np.testing.assert_allclose(pose[:3, :3], Slerp([0, 1], rotations)(share).as_matrix(), atol=1e-4)
    np.testing.assert_allclose(pose[:3, 3], np.multiply(share, [2, 4, 6]), atol=1e-9)


def test_there_is_no_pose_outside_a_trajectory_or_in_its_gaps():
    trajectory = along_x([0, 0.5, 5])
    assert [trajectory.at(time) for time in (-0.1, 2, 5.1)] == [None] * 3
    assert [trajectory.at(time)[0, 3] for time in (0, 0.5, 5.0001)] == [0, 0.5, 5]


@pytest.mark.parametrize(
    "text", [TUM, "\ufeff" + TUM.replace("\n", "\r\n\r\n"), TUM.replace(" ", ", "), TUM.strip()]
)
def test_tum_files_as_people_save_them(tmp_path, text):
    (tmp_path / "poses").write_bytes(text.encode())
    trajectory = read_poses(tmp_path / "poses")
    assert trajectory.times.tolist() == [10, 10.5]
    expected = [[0.28, 0, 0.96, 1], [0, 1, 0, 2], [-0.96, 0, 0.28, 3], [0, 0, 0, 1]]
    np.testing.assert_allclose(trajectory.poses[1], expected, atol=1e-12)


def test_kitti_rows_are_matrices(tmp_path):
    (tmp_path / "poses").write_text("0 0 1.0e+00 4 0 1 0 5 -1 0 0 6\n")
    trajectory = read_poses(tmp_path / "poses")
    assert trajectory.times is None
    assert trajectory.poses.tolist() == [[[0, 0, 1, 4], [0, 1, 0, 5], [-1, 0, 0, 6], [0, 0, 0, 1]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "holds no poses"),
        (TUM + "11 0 0 0", "line 4 holds 4 numbers"),
        (TUM + "11 0 nan 0 0 0 0 1", "line 4: 'nan' is not a number"),
        (TUM + "11 0 0 0 0 0 0 0", "line 4: the last four"),
        (TUM + "10.2 0 0 0 0 0 0 1", "line 4: the time is no later"),
        (TUM + "#NUM! 0 0 0 0 0 0 1", "line 4: '#NUM!' is not a number"),
        ("#timestamp [ns], q_RS_w [], q_RS_x []\n" + TUM, "line 1 puts qw first"),
        (TUM.replace(".", ","), "decimal mark"),
        ("1 0 0 0 1 0 0 0 1 4 5 6", "line 1: the matrix holds no rotation"),
    ],
)
def test_faults_name_their_line(tmp_path, text, message):
    (tmp_path / "poses").write_text(text)
    with pytest.raises(InputError, match=message):
        read_poses(tmp_path / "poses")


@given(st.lists(st.sampled_from(["0", "1", "-1", "1e308", "inf", "x", "#", "\n"]), max_size=25))
def test_any_text_gives_rigid_poses_or_a_refusal(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text("0 0 0 0 0 " + " ".join(words))
    with suppress(InputError):
        np.testing.assert_allclose(np.linalg.det(read_poses(path).poses), 1, atol=0.05)


def test_poses_meet_frames_by_number_or_by_time(tmp_path):
    clip = open_clip(folder(tmp_path, "012"), rate=10)
    assert matched(along_x([100, 101, 102]), clip) == [100, 101, 102]
    assert matched(along_x([0, 1], speed=10), clip) == pytest.approx([0, 1, 2])
    with pytest.raises(InputError, match="add --fps"):
        matched(along_x([0, 1]), clip, timed=False)
    with pytest.raises(InputError, match="on the frames' clock"):
        matched(along_x([100, 101]), clip)
    with pytest.raises(InputError, match=r"2 poses but .* has 3 frames"):
        matched(Trajectory(along_x([0, 1]).poses), clip)


@pytest.mark.parametrize(
    "stems", [("1305031102.25", "1305031102.5"), ("1305031102250000000", "1305031102500000000")]
)
def test_frames_named_by_their_times_meet_poses_at_those_times(tmp_path, stems):
    found = matched(along_x([1305031102, 1305031103]), open_clip(folder(tmp_path, stems)), False)
    assert found == pytest.approx([1305031102.25, 1305031102.5], abs=1e-5)


def test_the_command_reports_frames_without_a_pose_and_refuses_look_ahead(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    (tmp_path / "poses.txt").write_text("0 0 0 0 0 0 0 1\n0.1 0 0 1 0 0 0 1\n")
    command = "expand", folder(frames, "01234"), "--fps", 10, "--poses", tmp_path / "poses.txt"
    result = outframe(*command, "-o", tmp_path / "a")
    assert result.status == 0
    assert "3 of the 5 frames" in result.err
    assert "only without look-ahead" in outframe(*command, "-o", "b", "--lookahead", 2).err
