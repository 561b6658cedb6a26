import cv2
import numpy as np
import pytest

pytest.importorskip("rosbags")

from cli.commands import outframe
from robots.recordings import CAMERA, INTERVAL, LAG, START, drive, pixels, played, recording
from rosbags.highlevel import AnyReader

from outframe import Camera, Expander, OutputError
from outframe.jobs import expand_file
from outframe.media import open_clip
from outframe.media.bags.calibration import describe
from outframe.media.bags.odometry import read_mountings, read_odometry
from outframe.media.bags.output import open_bag_output
from outframe.media.reader import open_clips
from outframe.scenes import Scene, turn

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
    names = ("image", "origin", "age", "confidence", "camera_info")
    assert set(topics) == {f"{OUT}/{name}" for name in names}
    for index, (view, *row) in enumerate(
        zip(views, *(topics[f"{OUT}/{name}"] for name in names), strict=True)
    ):
        for logged, message in row:
            stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            assert (stamp, logged - LAG) == (START + index * INTERVAL,) * 2
            assert message.header.frame_id == "optical"
        image, origin, age, confidence, info = (message for _, message in row)
        assert image.encoding == "rgb8"
        np.testing.assert_array_equal(pixels(image), view.image)
        np.testing.assert_array_equal(pixels(origin), view.origin)
        assert (age.encoding, age.data.view("<u2").tolist()) == (
            "mono16",
            view.age.ravel().tolist(),
        )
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
    decoded = cv2.cvtColor(cv2.imdecode(last.data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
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


@pytest.mark.parametrize(
    ("topic", "info", "takes_p"),
    [
        ("/cam/image_rectified", "/cam/camera_info", True),
        ("/cam/rect/image", "/cam/camera_info", True),
        ("/zed/color/rect/image", "/zed/color/rect/camera_info", True),
        ("/cam/imageRect", "/cam/camera_info", True),
        ("/cam/image_unrectified", "/cam/camera_info", False),
        ("/direct/image_corrected", "/direct/camera_info", False),
    ],
)
def test_names_that_mean_rectified(tmp_path, topic, info, takes_p):
    plain = Camera.pinhole(160, 96, 90, 91, 80, 47)
    with recording(tmp_path / "in.bag") as bag:
        bag.info(info, p=plain.matrix, frame="")
        bag.pictures(topic, images()[:1])
    assert open_clip(tmp_path / "in.bag").camera() == (plain if takes_p else CAMERA)


@pytest.mark.parametrize(
    ("model", "build", "d"),
    [
        ("Brown Conrady", Camera.pinhole, (0.1, -0.2, 0.001, 0.002, 0.05)),
        ("Inverse Brown Conrady", Camera.pinhole, (-0.05, 0.06, 0.001, 0.002, -0.02)),
        ("None", Camera.pinhole, (0,) * 5),
        ("Kannala Brandt4", Camera.fisheye, (-0.007, 0.04, -0.04, 0.008, 0)),
    ],
)
def test_realsenses_own_recordings(tmp_path, model, build, d):
    colour, depth = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
    with recording(tmp_path / "in.bag") as bag:
        bag.info(f"{depth}/info/camera_info", Camera.from_fov(160, 96, 90), frame="")
        bag.raw(f"{depth}/image/data", "mono16", np.ones((96, 160), np.uint16))
        zeros = {"p": np.zeros((3, 4)), "r": np.zeros((3, 3))}
        bag.info(f"{colour}/info/camera_info", model=model, d=d, frame="", **zeros)
        bag.pictures(f"{colour}/image/data", images()[:1])
    (fx, _, cx), (_, fy, cy), _ = CAMERA.matrix
    camera = open_clip(tmp_path / "in.bag").camera()
    assert camera == build(160, 96, fx, fy, cx, cy, d)
    written = describe(camera, calibrated=True)
    assert (written["p"][0], written["r"][0]) == (fx, 1)


def test_unequal_binning(tmp_path):
    full = Camera.pinhole(321, 96, 200, 200, 160.5, 50)
    camera = open_clip(simple(tmp_path / "in.bag", camera=full, binning=(2, 1))).camera()
    np.testing.assert_allclose(camera.matrix, [[100, 0, 80], [0, 200, 50], [0, 0, 1]])


@pytest.mark.parametrize("topic", ["/front/image_rect", "/front/image_raw"])
def test_r_and_the_stereo_baseline_are_kept(tmp_path, topic):
    r = cv2.Rodrigues(np.array([0.01, 0.02, -0.01]))[0]
    p = np.array([[100.0, 0, 81, -12], [0, 100, 47, 0], [0, 0, 1, 0]])
    expand_file(simple(tmp_path / "in.bag", topic=topic, p=p, r=r), tmp_path / "out.bag")
    topics = played(tmp_path / "out.bag")
    (_, info), *_ = topics[f"/outframe{topic}/camera_info"]
    top, left = np.argwhere(pixels(topics[f"/outframe{topic}/origin"][0][1]) == 0)[0]
    p[:2, 2] += left, top
    np.testing.assert_allclose(info.P, p.ravel())
    np.testing.assert_array_equal(info.R, r.ravel())


def test_a_fisheye_labelled_plumb_bob_is_warned_of(tmp_path, caplog):
    t265 = Camera.pinhole(160, 96, 54, 54, 80, 48)
    open_clip(simple(tmp_path / "in.bag", camera=t265, d=(-0.007, 0.04, -0.04, 0.008, 0))).camera()
    assert "/front/camera_info in" in caplog.text
    assert "look like a fisheye's" in caplog.text


@pytest.mark.parametrize(
    ("source", "profile", "indexed"),
    [("in.bag", "ros1", True), ("in.bag", "ros1", False), ("in", "", True)],
)
def test_mcap_of_other_profiles(tmp_path, source, profile, indexed):
    mcap = pytest.importorskip("mcap.writer")
    options = {} if indexed else {"use_chunking": False, "use_statistics": False}
    schema, wire = ("ros1msg", "ros1") if profile else ("ros2msg", "cdr")
    with (
        AnyReader([simple(tmp_path / source)]) as reader,
        (tmp_path / "other.mcap").open("wb") as file,
    ):
        writer = mcap.Writer(file, **options)
        writer.start(profile)
        for each in reader.connections:
            name = each.msgtype.replace("/msg", "") if profile else each.msgtype
            kind = writer.register_schema(name, schema, each.msgdef.data.encode())
            channel = writer.register_channel(each.topic, wire, kind)
            for _, logged, data in reader.messages([each]):
                writer.add_message(channel, logged, bytes(data), logged)
        writer.finish()
    clip = open_clip(tmp_path / "other.mcap")
    assert (clip.frame_count, clip.rate, clip.camera()) == (6, 10, CAMERA)
    np.testing.assert_array_equal([frame.rgb() for frame in clip.frames()], images())


@pytest.mark.parametrize("name", ["out.db3", "out.mcap", "out.bag"])
def test_a_full_disk_gives_a_message_and_leaves_nothing(tmp_path, name):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def write():
        with open_bag_output(tmp_path / name, compress=False, overwrite=False, inputs=()) as bag:
            for logged in range(1, 9):
                bag.write(logged, [("/image", "sensor_msgs/msg/Image", bytes(2**21))])

    resource.setrlimit(resource.RLIMIT_FSIZE, (2**23, limits[1]))
    try:
        with pytest.raises(OutputError, match="free space"):
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_sqlite_is_not_given_a_path_that_it_would_misread(tmp_path):
    with pytest.raises(OutputError, match="misreads the #"):
        expand_file(simple(tmp_path / "in.bag"), tmp_path / "run #2.db3")


@pytest.mark.parametrize(
    ("file", "topic", "size", "count", "focal"),
    [
        ("grey_with_info.bag", None, (752, 480), 10, 414.536),
        ("realsense.bag", None, (640, 480), 1, 613.204),
        ("ros1_profile.mcap", "/dvs/image_raw", (346, 260), 4, None),
    ],
)
def test_real_bags(shared, file, topic, size, count, focal):
    pytest.importorskip("mcap" if file.endswith("mcap") else "rosbags")
    (clip,) = open_clips(shared / "footage/robots" / file, topics=[topic] if topic else ())
    assert (clip.size, clip.frame_count, len(list(clip.frames()))) == (size, count, count)
    camera = clip.camera()
    assert (camera and round(camera.matrix[0][0], 3)) == focal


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
        ("base_link", 0, "/odom", "both in the frame 'base_link'"),
        ("optical", 2, "/wheels", "odometry topics are: /odom (6 messages)"),
    ],
)
def test_odometry_that_cannot_be_placed_is_refused(tmp_path, frame, links, poses, message):
    source = with_odometry(tmp_path / "in.bag", frame, links)
    result = outframe("expand", source, "-o", tmp_path / "out.bag", "--poses", poses)
    assert result.status == 1
    assert message in result.err


def test_a_rigs_extrinsics_come_from_the_static_transforms(tmp_path):
    behind = np.diag([-1.0, -1, 1, 1])
    behind[0, 3] = -2
    with recording(tmp_path / "in.bag") as bag:
        for name, place in ("front", np.eye(4)), ("rear", behind):
            bag.pictures(f"/{name}/image_raw", images()[:1], f"{name}_optical")
            bag.static("base_link", f"{name}_optical", place @ OPTICAL)
    front, rear = names = ["/front/image_raw", "/rear/image_raw"]
    extrinsics = read_mountings(open_clips(tmp_path / "in.bag", topics=names))
    np.testing.assert_allclose(extrinsics[front], np.eye(4), atol=1e-9)
    np.testing.assert_allclose(extrinsics[rear] @ (1, 1, 1, 1), (-1, 1, -3, 1), atol=1e-9)


@pytest.mark.parametrize("mounted", [True, False])
def test_cameras_that_tf_joins_fill_each_others_margins(tmp_path, caplog, mounted):
    """Of two cameras in one place, the second is turned so as to see the first one's margin."""
    with recording(tmp_path / "in.bag") as bag:
        for name, yaw in ("front", 0), ("right", 50):
            bag.info(f"/{name}/camera_info")
            shots = drive(yaw, count=3)
            bag.pictures(f"/{name}/image_raw", [it.image for it in shots], f"{name}_optical")
            if mounted:
                bag.static("base_link", f"{name}_optical", shots[0].pose)
    topics = ["/front/image_raw", "/right/image_raw"]
    assert expand_file(tmp_path / "in.bag", tmp_path / "out.bag", topics=topics).frames == 6
    written, front = played(tmp_path / "out.bag"), Expander(CAMERA)
    image, origin = (pixels(written[f"{OUT}/{name}"][0][1]) for name in ("image", "origin"))
    margin = np.s_[30:-30, -front.margins.right :]
    assert (origin[margin] == (1 if mounted else 2)).all()
    assert ("do not fill each other" in caplog.text) != mounted
    truth = Scene(front.camera, turn(at=0)).shot(0).image
    assert (cv2.PSNR(image[margin], truth[margin]) > 25) == mounted


def test_odometry_of_the_camera_itself_needs_no_mounting(tmp_path):
    with recording(tmp_path / "in.bag") as bag:
        bag.pictures("/image", images()[:1], "cam0")
        bag.odometry(START, drive()[0].pose, "cam0")
    (pose,) = read_odometry(open_clip(tmp_path / "in.bag"), "/odom").poses
    np.testing.assert_allclose(pose, drive()[0].pose, atol=1e-9)
