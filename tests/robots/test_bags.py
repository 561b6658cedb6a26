from types import SimpleNamespace

import cv2
import numpy as np
import pytest

pytest.importorskip("rosbags")

from cli.commands import outframe
from robots.recordings import CAMERA, INTERVAL, LAG, START, drive, pixels, played, recording

from outframe import Camera, Expander, InputError
from outframe.jobs import expand_file
from outframe.media import open_clip
from outframe.media.bags.calibration import describe
from outframe.media.bags.images import pixels_of
from outframe.media.bags.odometry import read_odometry

OUT = "/outframe/front/image_raw"
# The optical frame in a frame with x forward, y left and z up.
OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


def images(yaw=0):
    return [shot.image for shot in drive(yaw)]


def simple(path, storage="MCAP", topic="/front/image_raw", suffix=None, **info):
    with recording(path, storage) as bag:
        bag.info("/front/camera_info", **info)
        bag.pictures(topic, images(), suffix=suffix)
    return path


def stepped(frames, poses=(None,) * 6):
    expander = Expander(CAMERA, by=0.2)
    times = [(START + index * INTERVAL) / 10**9 for index in range(len(frames))]
    return expander, list(map(expander.step, frames, times, poses))


@pytest.mark.parametrize(
    ("source", "storage", "inside", "output"),
    [
        ("in.bag", "MCAP", "", "out.mcap"),
        ("in", "MCAP", "in.mcap", "out.bag"),
        ("in", "SQLITE3", "", "out.db3"),
    ],
)
def test_a_bag_gives_what_step_gives_with_its_stamps(tmp_path, source, storage, inside, output):
    result = outframe(
        "expand", simple(tmp_path / source, storage) / inside, "-o", tmp_path / output
    )
    assert (result.status, result.err) == (0, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == [source, output]
    topics = played(tmp_path / output)
    expander, views = stepped(images())
    assert (views[-1].origin == 1).any()
    names = ("image", "origin", "confidence", "camera_info")
    assert set(topics) == {f"{OUT}/{name}" for name in names}
    for index, (view, *row) in enumerate(
        zip(views, *(topics[f"{OUT}/{name}"] for name in names), strict=True)
    ):
        for logged, message in row:
            stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            assert (stamp, logged - LAG) == (START + index * INTERVAL,) * 2
            assert message.header.frame_id == "optical"
        image, origin, confidence, info = (message for _, message in row)
        assert image.encoding == "rgb8"
        np.testing.assert_array_equal(pixels(image), view.image)
        np.testing.assert_array_equal(pixels(origin), view.origin)
        np.testing.assert_allclose(pixels(confidence) / 255, view.confidence, atol=0.002)
        matrix = info.K if output == "out.bag" else info.k
        np.testing.assert_allclose(matrix.reshape(3, 3), expander.camera.matrix)
        assert (info.height, info.width) == view.origin.shape


@pytest.mark.parametrize("output", ["out.bag", "out.mcap"])
def test_jpeg_stays_jpeg_unless_lossless(tmp_path, output):
    source = simple(tmp_path / "in.bag", topic="/front/image_raw/compressed", suffix=".jpg")
    expander, views = stepped([frame.rgb() for frame in open_clip(source).frames()])
    expand_file(source, tmp_path / output)
    _, last = played(tmp_path / output)[f"{OUT}/image/compressed"][-1]
    decoded = cv2.imdecode(last.data, cv2.IMREAD_COLOR_RGB)
    assert cv2.PSNR(decoded, views[-1].image) > 33
    assert cv2.PSNR(decoded[~expander.hole].reshape(96, 160, 3), images()[-1]) > 30
    expand_file(source, tmp_path / output, lossless=True, overwrite=True)
    _, last = played(tmp_path / output)[f"{OUT}/image"][-1]
    np.testing.assert_array_equal(pixels(last), views[-1].image)


def test_several_cameras_are_listed_and_run_together_each_with_its_own_state(tmp_path):
    source, output = tmp_path / "in.bag", tmp_path / "out.mcap"
    with recording(source) as bag:
        for name, yaw in (("front", 0), ("side", 90)):
            bag.info(f"/{name}/camera_info")
            bag.pictures(f"/{name}/image_raw", images(yaw))
    refusal = outframe("expand", source, "-o", output)
    assert refusal.status == 1
    assert "/front/image_raw (6 messages), /side/image_raw (6 messages)" in refusal.err
    both = "--topic", "/front/image_raw", "--topic", "side/image_raw"
    assert "holds one camera" in outframe("expand", source, "-o", tmp_path / "a.mp4", *both).err
    assert outframe("expand", source, "-o", output, *both).status == 0
    topics = played(output)
    for name, yaw in (("front", 0), ("side", 90)):
        written = [pixels(each) for _, each in topics[f"/outframe/{name}/image_raw/image"]]
        np.testing.assert_array_equal(written, [view.image for view in stepped(images(yaw))[1]])


def test_a_bag_becomes_frames_or_video_and_a_video_becomes_a_bag(tmp_path):
    source = simple(tmp_path / "in.bag", topic="/front/image_raw/compressed", suffix=".png")
    expand_file(source, tmp_path / "frames")
    written = [frame.rgb() for frame in open_clip(tmp_path / "frames").frames()]
    np.testing.assert_array_equal(written, [view.image for view in stepped(images())[1]])
    expand_file(source, tmp_path / "wide.mp4", lookahead=2)
    video = open_clip(tmp_path / "wide.mp4")
    assert (video.rate, video.frame_count) == (10, 6)
    expand_file(video.path, tmp_path / "again.bag")
    infos = [each for _, each in played(tmp_path / "again.bag")["/outframe/camera_info"]]
    assert [each.header.stamp.nanosec for each in infos] == [INTERVAL * n for n in range(6)]
    assert not infos[0].K.any()  # a guessed lens is not passed off as a calibration


def test_camera_info_gives_the_raw_rectified_or_cropped_camera(tmp_path):
    d, size = (0.02, -0.01, 0.003, 0), (160, 96)
    raw = simple(tmp_path / "a.bag", model="equidistant", d=d)
    (fx, _, cx), (_, fy, cy), _ = CAMERA.matrix
    assert open_clip(raw).camera() == Camera.fisheye(*size, fx, fy, cx, cy, d)
    plain = Camera.pinhole(*size, 90, 91, 80, 47)
    rectified = simple(
        tmp_path / "b.bag", topic="/front/image_rect_color", d=(-0.2, 0, 0, 0, 0), p=plain.matrix
    )
    assert open_clip(rectified).camera() == plain
    full = Camera.pinhole(400, 300, 200, 200, 200.5, 150.5)
    binned = simple(tmp_path / "c.bag", camera=full, roi=(40, 50, 192, 320))
    np.testing.assert_allclose(open_clip(binned).camera().project((0, 0, 1)), (80, 50))


def test_a_bag_without_calibration_says_so(tmp_path, caplog):
    with recording(tmp_path / "in.bag") as bag:
        bag.pictures("/image", images())
    assert open_clip(tmp_path / "in.bag").camera() is None
    assert "holds no calibration for /image" in caplog.text


@pytest.mark.parametrize(
    ("build", "model", "d"),
    [
        (Camera.pinhole, "plumb_bob", [-0.1, 0.02, 0.001, -0.002, 0.003]),
        (Camera.pinhole, "rational_polynomial", [0.1, 0.02, 0.001, -0.002, 0, 0.2, 0.01, 0.001]),
        (Camera.fisheye, "equidistant", [0.02, -0.01, 0.003, 0.0001]),
    ],
)
def test_the_written_lens_is_the_one_read_moved_by_the_margins(build, model, d, caplog):
    sensor = build(640, 480, 400, 410, 320, 240, d)
    fields = describe(sensor.padded((10, 20, 10, 20)), calibrated=True)
    assert (fields["distortion_model"], fields["d"].tolist()) == (model, d)
    assert fields["k"].tolist() == [400, 0, 330, 0, 410, 260, 0, 0, 1]
    assert not caplog.text
    describe(sensor.padded((300,) * 4), calibrated=True)
    assert "pixels off" in caplog.text


def raw_message(encoding, samples, padding=0):
    rows = np.pad(samples.reshape(len(samples), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        encoding=encoding,
        height=samples.shape[0],
        width=samples.shape[1],
        step=rows.shape[1],
        is_bigendian=samples.dtype.byteorder == ">",
        data=rows.ravel(),
    )


@pytest.mark.parametrize(
    ("encoding", "tile", "expected"),
    [
        ("rgba8", [[[200, 100, 50, 255]]], (200, 100, 50)),
        ("bgr16", [[[50, 1000, 60000]]], (60000, 1000, 50)),
        ("mono16", [[1234]], 1234),
        ("bayer_rggb8", [[200, 100], [100, 50]], (200, 100, 50)),
        ("bayer_bggr8", [[50, 100], [100, 200]], (200, 100, 50)),
        ("bayer_gbrg16", [[100, 50], [200, 100]], (200, 100, 50)),
        ("bayer_grbg8", [[100, 200], [50, 100]], (200, 100, 50)),
        ("yuv422", [[[90, 81], [240, 81]]], (254, 0, 0)),
        ("yuv422_yuy2", [[[81, 90], [81, 240]]], (254, 0, 0)),
    ],
)
def test_encodings_with_padded_rows_and_big_endian_samples(encoding, tile, expected):
    samples = np.tile(tile, (4, 4, 1)[: np.ndim(tile)]).astype(">u2" if "16" in encoding else "u1")
    decoded = pixels_of(raw_message(encoding, samples, padding=3), "it")
    assert decoded.shape[:2] == samples.shape[:2]
    assert np.abs(decoded.astype(int) - expected).max() <= 1


def test_depth_and_short_pictures_are_refused():
    with pytest.raises(InputError, match="encoding 16UC1"):
        pixels_of(raw_message("16UC1", np.ones((4, 4), np.uint16)), "it")
    with pytest.raises(InputError, match="other data than its size"):
        pixels_of(raw_message("rgb8", np.ones((4, 4), np.uint8)), "it")


@pytest.mark.parametrize("name", ["in.bag", "in/in.mcap"])
def test_a_cut_bag_is_refused_and_an_input_is_never_replaced(tmp_path, name):
    simple(tmp_path / name.partition("/")[0])
    source = tmp_path / name
    assert "overwrite the input" in outframe("expand", source, "-o", source, "--overwrite").err
    source.write_bytes(source.read_bytes()[:100_000])
    result = outframe("expand", source, "-o", tmp_path / "out.bag")
    assert result.status == 1
    assert "reindex" in result.err
    assert not (tmp_path / "out.bag").exists()


def with_odometry(path, frame="optical", links=2):
    arm = np.eye(4)
    arm[:3, :3], arm[:3, 3] = cv2.Rodrigues(np.array([0, 0.1, 0.7]))[0], (1.2, -0.3, 1.6)
    with recording(path) as bag:
        bag.info("/front/camera_info")
        bag.pictures("/front/image_raw", images(), frame)
        for link in [("base_link", "/camera", arm), ("camera", "optical", OPTICAL)][:links]:
            bag.static(*link)
        for index, shot in enumerate(drive()):
            bag.odometry(START + index * INTERVAL, shot.pose @ np.linalg.inv(arm @ OPTICAL))
    return path


@pytest.mark.parametrize("name", ["in.bag", "in"])
def test_odometry_and_the_mounting_give_the_cameras_pose(tmp_path, name):
    source = with_odometry(tmp_path / name)
    trajectory = read_odometry(open_clip(source), "/odom")
    np.testing.assert_allclose(trajectory.poses, [shot.pose for shot in drive()], atol=1e-9)
    assert outframe("expand", source, "-o", tmp_path / "out.bag", "--poses", "/odom").status == 0
    last = pixels(played(tmp_path / "out.bag")[f"{OUT}/image"][-1][1])
    posed, plain = stepped(images(), trajectory.poses)[1], stepped(images())[1]
    assert cv2.PSNR(last, posed[-1].image) > cv2.PSNR(last, plain[-1].image)


@pytest.mark.parametrize(
    ("frame", "links", "poses", "message"),
    [
        ("optical", 0, "/odom", "mounting of /front/image_raw is unknown"),
        ("optical", 1, "/odom", "join its frame 'optical' to the odometry's 'base_link'"),
        ("camera", 2, "/odom", "not to be an optical frame"),
        ("optical", 2, "/wheels", "odometry topics are: /odom (6 messages)"),
    ],
)
def test_odometry_that_cannot_be_placed_is_refused(tmp_path, frame, links, poses, message):
    source = with_odometry(tmp_path / "in.bag", frame, links)
    result = outframe("expand", source, "-o", tmp_path / "out.bag", "--poses", poses)
    assert result.status == 1
    assert message in result.err
