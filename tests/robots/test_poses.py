import json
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


def tum(times, places):
    return "".join(f"{time} {x} 0 0 0 0 0 1\n" for time, x in zip(times, places, strict=True))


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


EUROC = (
    "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], "
    "q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []"
)
NANOSECONDS = 1403636580500000000
ECHOED = ",".join(
    ["%time", "field.header.stamp", "field.header.frame_id"]
    + [f"field.pose.position.{axis}" for axis in "xyz"]
    + [f"field.pose.orientation.{axis}" for axis in "xyzw"]
)


@pytest.mark.parametrize(
    "text",
    [
        f"{EUROC}\n{NANOSECONDS},1,2,3,0.8,0,0.6,0",
        f"{EUROC}, v_RS_R_x [m s^-1], v_RS_R_y, v_RS_R_z\n{NANOSECONDS},1,2,3,0.8,0,0.6,0,7,8,9",
        f"{NANOSECONDS},1,2,3,0.8,0,0.6,0" + ",0" * 9,
        f"{NANOSECONDS}.000000 1 2 3 0 0.6 0 0.8",  # ORB-SLAM 3
        f"{ECHOED}\n{NANOSECONDS + 10**8},{NANOSECONDS},,1,2,3,0,0.6,0,0.8",
        "qz,z,qw,time,x,qx,y,qy\n0,3,0.8,1403636580.5,1,0,2,0.6",
        "t x y z w x y z\n1403636580.5 1 2 3 0.8 0 0.6 0",
        "A title\n\nqw,qx,qy,qz,x,y,z,time_ms\n0.8,0,0.6,0,1,2,3,1403636580500",
        '"t";"x";"y";"z";"qx";"qy";"qz";"qw"\n1403636580,5;1;2;3;0;0,6;0;0,8',
        "# The format is: stamp tx ty tz qw qx qy qz\n1403636580.5 1 2 3 0.8 0 0.6 0",
        "t\tx\ty\tz\tq0\tq1\tq2\tq3\n1403636580500000\t1\t2\t3\t0.8\t0\t0.6\t0",
    ],
)
def test_other_columns_and_units_give_the_same_pose(tmp_path, text):
    (tmp_path / "poses").write_text(text)
    trajectory = read_poses(tmp_path / "poses")
    assert trajectory.times.tolist() == pytest.approx([1403636580.5], abs=1e-6)
    np.testing.assert_allclose(trajectory.poses, rigid([[1, 2, 3, 0, 0.6, 0, 0.8]]))


def test_repeated_and_unsorted_times(tmp_path):
    (tmp_path / "poses").write_text(tum([0, 0.2, 0.1, 0.2, 0.3], [0, 2, 1, 2.5, 3]))
    trajectory = read_poses(tmp_path / "poses")
    found = [trajectory.at(time)[0, 3] for time in (0.05, 0.15, 0.2, 0.3)]
    assert found == pytest.approx([0.5, 1.5, 2, 3])
    assert matched(trajectory, open_clip(folder(tmp_path, "01234"))) == [0, 1, 2, 2.5, 3]


def test_the_limit_is_met_before_any_line_is_parsed(tmp_path):
    (tmp_path / "poses").write_bytes(b"1 2 3\n" + b"\n" * 10_000_000)
    with pytest.raises(InputError, match="over 10,000,000 lines"):
        read_poses(tmp_path / "poses")


@pytest.mark.parametrize("source", ["beside", "chain", None])
def test_eurocs_poses_are_carried_from_the_marker_to_the_camera(tmp_path, caplog, source):
    def sensor(name, pose):
        (tmp_path / name / "sensor.yaml").write_text(f"T_BS:\n  data: {pose.ravel().tolist()}")

    marker, camera, measured = rigid(
        [[0.1, 0, 0.2, 0.6, 0, 0, 0.8], [0, 0.3, 0, 0, 0, 0.8, 0.6], [1, 2, 3, 0, 0.6, 0, 0.8]]
    )
    (frames := tmp_path / "cam0/data").mkdir(parents=True)
    (tmp_path / "vicon0").mkdir()
    (tmp_path / "vicon0/data.csv").write_text(f"{EUROC}\n{NANOSECONDS},1,2,3,0.8,0,0.6,0")
    sensor("vicon0", marker)
    chain = {
        "camera_model": "pinhole",
        "intrinsics": [],
        "T_cam_imu": np.linalg.inv(camera).tolist(),
    }
    (tmp_path / "chain").write_text(json.dumps({"cam0": chain}))
    if source == "beside":
        sensor("cam0", camera)
    clip, poses = open_clip(folder(frames, [NANOSECONDS])), read_poses(tmp_path / "vicon0/data.csv")
    calibration = tmp_path / "chain" if source == "chain" else None
    pose = match_poses(poses, "it", clip, timed=False, calibration=calibration)(0, None)
    body = measured @ np.linalg.inv(marker)
    np.testing.assert_allclose(pose, body @ camera if source else body, atol=1e-12)
    assert ("mounting is unknown" in caplog.text) == (source is None)


def test_nerfstudios_poses_are_sorted_and_turned_to_optical_axes(tmp_path):
    frames = [
        {"file_path": f"images/{x}.png", "transform_matrix": along_x([x]).poses[0].tolist()}
        for x in (10, 9)
    ]
    (path := tmp_path / "transforms.json").write_text(json.dumps({"frames": frames}))
    assert read_poses(path).poses[0, :3].tolist() == [[1, 0, 0, 9], [0, -1, 0, 0], [0, 0, -1, 0]]
    path.write_text('{"frames": []}')
    with pytest.raises(InputError, match="not understood"):
        read_poses(path)


@pytest.mark.parametrize("last_row", ["", " 0 0 0 1"])
def test_kitti_rows_are_matrices(tmp_path, last_row):
    (tmp_path / "poses").write_text(f"0 0 1.0e+00 4 0 1 0 5 -1 0 0 6{last_row}\n")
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
        (
            tum([0, 1, 2, 3, 0.5, 1.5, 2.5], [0, 1, 2, 3, 50, 51, 52]),
            "line 5: the time starts again",
        ),
        (tum(["1.3E+09"] * 5, range(5)), "line 2: most times are repeated"),
        (TUM + "#NUM! 0 0 0 0 0 0 1", "line 4: '#NUM!' is not a number"),
        ("1403636580838555648,1,2,3,1,0,0,0", "line 1 could have qw first"),
        (EUROC + "\n1,403,636,1,2,3,1,0,0,0", "8 names for 10 columns"),
        ("1 2 3 0 0 0 1", "line 1 holds 7 numbers, which is not understood"),
        (
            "# IMAGE_ID, QW, QX, QY, QZ, TX, TY, TZ, CAMERA_ID, NAME\n1 1 0 0 0 1 2 3 1 a.png",
            "heading",
        ),
        ("image_width: 640\nimage_height: 480", "no poses in a form that outframe understands"),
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
    with pytest.raises(InputError, match=r"from 1305031102\.250 to .* frames' clock"):
        matched(along_x([0, 1, 2]), open_clip(tmp_path), False)


def test_the_command_reports_frames_without_a_pose_and_refuses_look_ahead(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    (tmp_path / "poses.txt").write_text("0 0 0 0 0 0 0 1\n0.1 0 0 1 0 0 0 1\n")
    command = "expand", folder(frames, "01234"), "--fps", 10, "--poses", tmp_path / "poses.txt"
    result = outframe(*command, "-o", tmp_path / "a")
    assert result.status == 0
    assert "3 of the 5 frames" in result.err
    assert "only without look-ahead" in outframe(*command, "-o", "b", "--lookahead", 2).err
