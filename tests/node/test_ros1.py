"""The node and our bags with a real ROS 1: a master and the rosbag tools, on 127.0.0.1 alone."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

pytest.importorskip("rosbags")
pytest.importorskip("stonesoup")

from robots.recordings import CAMERA, INTERVAL, START, drive, pixels, played
from robots.test_bags import with_odometry
from robots.test_live import LIMIT, free_port, is_listening, wait_until

from outframe import Expander
from outframe.media.bags.bag import stamp_of
from outframe.perception import Perceiver, perceive_file

pytestmark = pytest.mark.skipif(not shutil.which("rosmaster"), reason="needs Debian's ROS 1")

PREFIX = "/outframe/front/image_raw"
# ROS's packages come last, so that they hide none of this environment's.
NODE = """
import sys
sys.path.append("/usr/lib/python3/dist-packages")
from outframe.cli import main
main(["node", *sys.argv[1:]])
"""
# genpy builds each class from the definition in the bag, and works out its checksum anew.
READER = """
import json, sys, rosbag
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image
known = {it._type: it._md5sum for it in (DiagnosticArray, CameraInfo, Image)}
known["vision_msgs/Detection2DArray"] = "402071f61477de256df9f1aa45e6e4c8"  # Debian lacks it
found = []
with rosbag.Bag(sys.argv[1]) as bag:
    listed = bag.get_type_and_topic_info().msg_types
    for topic, message, _ in bag.read_messages():
        assert listed[message._type] == message._md5sum == known.get(message._type, message._md5sum)
        for it in getattr(message, "detections", ()):
            found.append([it.header.seq, it.results[0].id, it.bbox.center.x, it.bbox.size_x])
print(json.dumps(found))
"""


def read_by_ros(bag):
    return json.loads(subprocess.check_output(["/usr/bin/python3", "-c", READER, bag]))


@pytest.fixture
def start(tmp_path):
    """Starts programs that know where the master is to be. They end with the test."""
    port = free_port()
    environment = {name: it for name, it in os.environ.items() if not name.startswith("ROS_")} | {
        "ROS_MASTER_URI": f"http://127.0.0.1:{port}",
        "ROS_IP": "127.0.0.1",
        "ROS_HOME": str(tmp_path),
    }

    def end(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)  # rosbag has a child

    def start(*command, **options):
        process = subprocess.Popen(command, env=environment, process_group=0, **options)
        stack.callback(end, stack.enter_context(process))
        return process

    with ExitStack() as stack:
        start.port = port
        yield start


def test_a_played_bag_is_widened_and_recorded(tmp_path, start):
    with_odometry(source := tmp_path / "run.bag")
    start("rosmaster", "--core", "-p", str(start.port))
    wait_until(lambda: is_listening(start.port))
    node = start(
        *(sys.executable, "-c", NODE, "--poses", "odom", "--quiet"),
        *("image_raw:=/front/image_raw", "__name:=wide"),
        stderr=subprocess.PIPE,
        text=True,
    )
    names = "image", "origin", "age", "confidence", "camera_info"
    topics = [f"{PREFIX}/{name}" for name in names]
    pictures = start("rosbag", "record", "-O", tmp_path / "a.bag", "--limit=12", *topics)
    status = start("rosbag", "record", "-O", tmp_path / "b.bag", "--limit=2", "/diagnostics")
    start("rosbag", "play", "--quiet", "--loop", source, stdin=subprocess.DEVNULL)
    wait_until(lambda: node.poll() is not None or pictures.poll() is not None)
    assert node.poll() is None, node.stderr.read()
    assert status.wait(LIMIT) == 0
    node.send_signal(signal.SIGINT)
    assert node.wait(LIMIT) == 0
    assert "Traceback" not in node.stderr.read()

    recorded, expected = played(tmp_path / "a.bag"), Expander(CAMERA)
    left, top, *_ = expected.margins
    for _, image in recorded[f"{PREFIX}/image"]:
        number, rest = divmod(stamp_of(image) - START, INTERVAL)
        assert (rest, image.header.frame_id, image.encoding) == (0, "optical", "rgb8")
        assert np.array_equal(pixels(image)[top:, left:][:96, :160], drive()[number].image)
    for _, origin in recorded[f"{PREFIX}/origin"]:
        assert np.array_equal(pixels(origin) > 0, expected.hole)
    assert any(age.data.any() for _, age in recorded[f"{PREFIX}/age"])
    info = recorded[f"{PREFIX}/camera_info"][-1][1]
    assert pytest.approx(np.ravel(expected.camera.matrix)) == info.K
    (report,) = played(tmp_path / "b.bag")["/diagnostics"][-1][1].status
    assert report.name == "outframe: /front/image_raw"
    assert read_by_ros(tmp_path / "a.bag") == read_by_ros(tmp_path / "b.bag") == []


def test_without_a_master_the_node_says_so(start):
    node = start(sys.executable, "-c", NODE, stderr=subprocess.PIPE, text=True)
    assert node.wait(LIMIT) == 1
    assert f"No ROS master answers at http://127.0.0.1:{start.port}" in node.stderr.read()


def test_ros_reads_the_detections_in_our_bag(tmp_path):
    def detector(image):
        return [((80, 50, 120, 90), "car", 0.9)]

    detector.labels = {1: "person", 3: "car"}
    with_odometry(source := tmp_path / "run.bag")
    perceive_file(source, tmp_path / "found.bag", Perceiver(detector))
    assert read_by_ros(tmp_path / "found.bag") == [[1, 3, 99.5, 40]] * len(drive())
