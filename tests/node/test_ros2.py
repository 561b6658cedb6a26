"""The node's own logic, through its ROS 2 end and a mock of rclpy."""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from cli.commands import outframe
from node.rclpy_mock import Rclpy

pytest.importorskip("rosbags")
pytest.importorskip("stonesoup")

from robots.recordings import CAMERA, INTERVAL, START, Recorder, drive, pixels
from robots.test_bags import OPTICAL
from robots.test_live import LIMIT, wait_until

from outframe import Expander, InputError
from outframe.media.bags.bag import stamp_of
from outframe.media.bags.messages import Dialect, Record
from outframe.node import run_node, running, status
from outframe.perception import Perceiver, models
from outframe.perception.messages import percept_topics

CAMERA_TOPIC, PREFIX = "/front/image_raw", "/outframe/front/image_raw"


class Robot(Recorder):
    """Publishes what a `Recorder` would write, and reads what the node publishes."""

    def __init__(self, ros):
        super().__init__(
            SimpleNamespace(
                add_connection=lambda topic, kind, typestore: (topic, kind),
                write=lambda connection, _, data: ros.send(*connection, data),
            )
        )
        self.ros, self.dialect = ros, Dialect(is_ros1=False)
        percept_topics(self.dialect, Perceiver(list))

    def heard(self, topic):
        sent = self.ros.published[topic if topic.startswith("/") else f"{PREFIX}/{topic}"]
        return [self.dialect.read(Record(topic, *each)) for each in list(sent)]

    def show(self, number, encoding="rgb8", image=None, topic=CAMERA_TOPIC, frame="optical"):
        stamp, image = START + number * INTERVAL, drive()[number].image if image is None else image
        fields = *image.shape[:2], encoding, 0, image[0].nbytes, image.view(np.uint8).ravel()
        self.write(topic, stamp, "sensor_msgs/Image", self.header(stamp, frame), *fields)

    def step(self, number, *picture):
        """Show a picture, and wait for its view."""
        before = len(self.heard("image"))
        self.show(number, *picture)
        wait_until(lambda: len(self.heard("image")) > before or self.run.done())
        assert not self.run.done(), self.run.exception()

    def says(self, level, text):
        def is_said():
            reports = (it.status[0] for it in self.heard("/diagnostics"))
            return any(it.level == level and text in it.message for it in reports)

        wait_until(is_said)

    @contextmanager
    def node(self, **options):
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            self.run = pool.submit(run_node, topic=CAMERA_TOPIC, stop=stop, **options)
            try:
                wait_until(lambda: CAMERA_TOPIC in self.ros.subscriptions or self.run.done())
                yield self.run
            finally:
                stop.set()
        assert not self.ros.ok()


@pytest.fixture
def robot(monkeypatch):
    ros = Rclpy()
    for name, module in ros.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.delenv("ROS_VERSION", raising=False)
    monkeypatch.setattr(status, "_PERIOD", 0)
    return Robot(ros)


@pytest.mark.parametrize("source", [{"odometry": "/odom"}, {"fixed_frame": "odom"}])
def test_it_steps_with_each_pose_and_depth_and_publishes_the_view(robot, source, monkeypatch):
    shots, steps, step = drive(), [], Expander.step

    def spy(self, frame, timestamp=None, pose=None, *, depth=None):
        steps.append((pose, depth, step(self, frame, timestamp, pose, depth=depth)))
        return steps[-1][-1]

    monkeypatch.setattr(Expander, "step", spy)
    with robot.node(depth="/depth", **source) as run:
        robot.info("/front/camera_info")
        robot.static("base_link", "optical", OPTICAL)
        for number, shot in enumerate(shots):
            stamp, body = START + number * INTERVAL, shot.pose @ np.linalg.inv(OPTICAL)
            robot.odometry(stamp, body)
            robot.moving(stamp, "odom", "base_link", body)
            robot.moving(stamp - 10**10, "map", "odom", np.eye(4))  # stale, and not needed
            robot.show(number, "32FC1", shot.depth.astype(np.float32), "/depth")
            robot.step(number)
            pose, depth, view = steps[-1]
            if number or "odometry" in source:  # tf is kept once asked
                assert pose == pytest.approx(shot.pose, abs=1e-5)
            known = np.isfinite(shot.depth)
            assert np.allclose(depth[known], shot.depth[known], rtol=1e-4)
        robot.says(0, "Running")
    assert run.result() == len(shots)
    image, origin, age = (robot.heard(name)[-1] for name in ("image", "origin", "age"))
    assert stamp_of(image) == stamp_of(origin) == stamp_of(age) == stamp
    assert np.array_equal(pixels(image), view.image)
    assert np.array_equal(pixels(origin), view.origin)
    assert np.array_equal(age.data.view("<u2"), view.age.ravel())
    assert view.age.any()


def test_a_busy_node_goes_on_with_the_newest_frame_and_its_objects(robot, monkeypatch):
    busy, free = threading.Event(), threading.Event()

    def detector(image):
        busy.set()
        assert free.wait(LIMIT)
        return [((80, 50, 120, 90), "car", 0.9)]

    monkeypatch.setattr(models, "load_detector", lambda *_, **__: detector)
    with robot.node(fov=75, detect=True):
        robot.show(0)
        assert busy.wait(LIMIT)
        for number in (1, 2, 3):
            robot.show(number)
        free.set()
        wait_until(lambda: len(robot.heard("objects")) == 2)
    assert [stamp_of(it) for it in robot.heard("image")] == [START, START + 3 * INTERVAL]
    values = {it.key: it.value for it in robot.heard("/diagnostics")[-1].status[0].values}
    assert (values["frames"], values["dropped"]) == ("2", "2")
    (car,) = robot.heard("detections")[-1].detections
    assert (car.results[0].hypothesis.class_id, car.bbox.center.position.x) == ("car", 99.5)
    assert car.id == str(json.loads(robot.heard("objects")[-1].data)["detections"][0]["id"])


def test_troubles_are_reported_and_outlived(robot, monkeypatch, caplog):
    monkeypatch.setattr(running, "_INFO_PATIENCE", 0)
    grey = drive()[0].image[..., 1] * np.uint16(257)
    with robot.node(odometry="/odom"):
        robot.says(2, "No frames from /front/image_raw")
        robot.step(0)
        robot.says(1, "no calibration")
        robot.says(1, "'optical' has no pose")
        robot.show(1, "rgb16")  # with half the data
        wait_until(lambda: robot.run.done() or "other data than its size" in caplog.text)
        robot.info("/front/camera_info")
        robot.step(2)
        robot.info("/front/image_raw/camera_info")
        robot.info("/front/camera_info", CAMERA.resized(80, 48), d=(np.nan,) * 5)  # not the nearest
        robot.step(3, "mono16", grey)
    assert [it.k.any() for it in robot.heard("camera_info")] == [False, True, True]
    assert [it.encoding for it in robot.heard("image")] == ["rgb8", "rgb8", "mono16"]


def test_pictures_that_wait_for_their_calibration_are_no_silence(robot, monkeypatch):
    def take(inbox, _):
        time.sleep(0.02)
        robot.show(0)
        return taking(inbox, 0)

    taking = running.Inbox.take
    monkeypatch.setattr(running.Inbox, "take", take)
    monkeypatch.setattr(running, "_INFO_PATIENCE", LIMIT)
    with robot.node(timeout=0.01) as run:
        robot.says(2, "wait for their camera_info")
    assert run.result() == 0


def test_pictures_in_a_frame_that_is_not_optical_are_refused(robot):
    with robot.node(fov=75, odometry="/odom") as run:
        robot.static("base_link", "camera", np.eye(4))
        robot.odometry(START, np.eye(4))
        robot.show(0, frame="camera")
        with pytest.raises(InputError, match="not to be an optical frame"):
            run.result(LIMIT)


def test_the_command_passes_on_remappings_and_fails_on_silence(robot):
    remapping = "--ros-args", "-r", "image_raw:=/rear/image_raw"
    result = outframe("node", "--timeout", 0.1, *remapping)
    assert (result.status, "/rear/image_raw stalled" in result.err) == (1, True)
    assert "/rear/camera_info" in robot.ros.subscriptions
    assert "/outframe/rear/image_raw/confidence" in robot.ros.published
    assert "No such option" in outframe("node", "--tpoic", "a").err
