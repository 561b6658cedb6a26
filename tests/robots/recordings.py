"""Rendered drives, and bags of them as ROS drivers would record them."""

from contextlib import contextmanager
from functools import cache

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from outframe import Camera
from outframe.scenes import Scene, mounted, turn

CAMERA = Camera.from_fov(160, 96, 75)
START = 1_700_000_000_123_456_789  # nanoseconds
INTERVAL = 100_000_000
LAG = 7_000_001  # from a picture's stamp to its recording


@cache
def drive(yaw=0, count=6):
    return list(Scene(CAMERA, mounted(turn(at=0), yaw=yaw)).clip(count, rate=10))


def tum_row(time, pose):
    return [time, *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()]


class Recorder:
    def __init__(self, writer):
        self.writer, self.ros1, self.connections = writer, isinstance(writer, rosbag1.Writer), {}
        self.store = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        if self.ros1:
            definition = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))

    def make(self, kind, *values):
        return self.store.types[kind.replace("/", "/msg/")](*values)

    def header(self, stamp, frame):
        time = self.make("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.make("std_msgs/Header", *[0] * self.ros1, time, frame)

    def write(self, topic, stamp, kind, *values):
        message = self.make(kind, *values)
        kind = message.__msgtype__
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        self.writer.write(self.connections[topic], stamp + LAG, serialise(message, kind))

    def pictures(self, topic, images, frame="optical", suffix=None, interval=INTERVAL):
        for index, image in enumerate(images):
            stamp, bgr = START + index * interval, np.ascontiguousarray(image[..., ::-1])
            header, (height, width, _) = self.header(stamp, frame), image.shape
            if suffix:
                data = cv2.imencode(suffix, bgr)[1].ravel()
                self.write(topic, stamp, "sensor_msgs/CompressedImage", header, suffix[1:], data)
            else:
                fields = height, width, "bgr8", 0, 3 * width, bgr.ravel()
                self.write(topic, stamp, "sensor_msgs/Image", header, *fields)

    def raw(self, topic, encoding, samples):
        height, width = samples.shape[:2]
        fields = height, width, encoding, 0, samples[0].nbytes, samples.view(np.uint8).ravel()
        self.write(topic, START, "sensor_msgs/Image", self.header(START, "optical"), *fields)

    def packed(self, topic, description, data):
        header = self.header(START, "optical")
        self.write(topic, START, "sensor_msgs/CompressedImage", header, description, data.ravel())

    def info(
        self,
        topic,
        camera=CAMERA,
        model="plumb_bob",
        d=(0,) * 5,
        p=None,
        r=None,
        roi=(0, 0, 0, 0),
        binning=(0, 0),
        frame="optical",
    ):
        k = np.array(camera.matrix)
        p = np.array(k if p is None else p, float)
        r = np.eye(3) if r is None else r
        lens = model, np.array(d, float), k.ravel(), r.ravel(), (p @ np.eye(p.shape[1], 4)).ravel()
        region = self.make("sensor_msgs/RegionOfInterest", *roi, False)
        head = self.header(START, frame), camera.height, camera.width
        self.write(topic, START, "sensor_msgs/CameraInfo", *head, *lens, *binning, region)

    def placed(self, kind, point, pose):
        row = tum_row(0, pose)
        turned = self.make("geometry_msgs/Quaternion", *row[4:])
        return self.make(kind, self.make(point, *row[1:4]), turned)

    def odometry(self, stamp, pose, body="base_link"):
        placed = self.placed("geometry_msgs/Pose", "geometry_msgs/Point", pose)
        still = self.make("geometry_msgs/Twist", *[self.make("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        self.write(
            "/odom",
            stamp,
            "nav_msgs/Odometry",
            self.header(stamp, "odom"),
            body,
            self.make("geometry_msgs/PoseWithCovariance", placed, np.zeros(36)),
            self.make("geometry_msgs/TwistWithCovariance", still, np.zeros(36)),
        )

    def moving(self, stamp, parent, child, pose, topic="/tf"):
        placed = self.placed("geometry_msgs/Transform", "geometry_msgs/Vector3", pose)
        header = self.header(stamp, parent)
        link = self.make("geometry_msgs/TransformStamped", header, child, placed)
        self.write(topic, stamp, "tf2_msgs/TFMessage", [link])

    def static(self, parent, child, pose):
        self.moving(START, parent, child, pose, "/tf_static")


@contextmanager
def recording(path, storage="MCAP"):
    """A ROS 1 bag, or a ROS 2 folder."""
    plugin = rosbag2.StoragePlugin[storage]
    ros1 = path.suffix == ".bag"
    writer = (
        rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    )
    with writer:
        yield Recorder(writer)


def played(path):
    """For each topic, its (recording time, message) pairs."""
    topics = {}
    with AnyReader([path]) as reader:
        for connection, logged, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append((logged, message))
    return topics


def pixels(message):
    return message.data.reshape(message.height, message.width, -1).squeeze()
