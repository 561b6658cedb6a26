"""Making and reading ROS messages as bytes, which bags and the node have in common."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from outframe.cameras import Camera
from outframe.common.arrays import Array
from outframe.common.errors import InputError
from outframe.media.bags.bag import CAMERA_INFO, COMPRESSED, IMAGE, NANOSECONDS, Message
from outframe.media.bags.calibration import describe
from outframe.view import View

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)
VIEW_TOPICS = dict.fromkeys(("image", "origin", "age", "confidence"), IMAGE)
VIEW_TOPICS["camera_info"] = CAMERA_INFO


class Record(NamedTuple):
    topic: str
    kind: str
    data: bytes | memoryview


class Dialect:
    """The messages of ROS 1 or of ROS 2. Types are spelt as in ROS 2: sensor_msgs/msg/Image."""

    def __init__(self, *, is_ros1: bool) -> None:
        self.is_ros1 = is_ros1
        self.store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)

    def define(self, definitions: dict[str, str]) -> None:
        """Add types, each by the lines of its .msg file."""
        for kind, text in definitions.items():
            if kind not in self.store.types:
                self.store.register(get_types_from_msg(text, kind))

    def make(self, kind: str, *values: Any, **fields: Any) -> Message:
        return self.store.types[kind](*values, **fields)

    def header(self, number: int, stamp: int, frame_id: str) -> Message:
        """`stamp` is in nanoseconds. Only ROS 1 holds the number."""
        time = self.make("builtin_interfaces/msg/Time", *divmod(stamp, NANOSECONDS))
        return self.make("std_msgs/msg/Header", *[number % 2**32] * self.is_ros1, time, frame_id)

    def image(self, header: Message, pixels: Array) -> Message:
        height, width = pixels.shape[:2]
        encoding = f"{'rgb' if pixels.ndim == 3 else 'mono'}{8 * pixels.itemsize}"
        data = pixels.astype(f"<u{pixels.itemsize}", copy=False).ravel().view(np.uint8)
        return self.make(IMAGE, header, height, width, encoding, 0, len(data) // height, data)

    def record(self, topic: str, message: Message) -> Record:
        serialise = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        return Record(topic, message.__msgtype__, serialise(message, message.__msgtype__))

    def read(self, record: Record) -> Message:
        parse = self.store.deserialize_ros1 if self.is_ros1 else self.store.deserialize_cdr
        try:
            return parse(record.data, record.kind)
        except SerdeError as error:
            raise InputError(
                f"{record.topic} carries something other than {record.kind}. Check its name."
            ) from error


class ViewMessages:
    """Turns the views of one camera into messages, by their names in `VIEW_TOPICS`.

    Args:
        calibrated: False if the canvas's lens is a guess.
        grey: Give the picture in one channel.
        jpeg: Give it compressed, as image/compressed.
    """

    def __init__(
        self, dialect: Dialect, canvas: Camera, *, calibrated: bool, grey: bool, jpeg: bool
    ) -> None:
        self._dialect, self._grey, self._jpeg = dialect, grey, jpeg
        self._info = {
            name.upper() if dialect.is_ros1 and len(name) == 1 else name: value
            for name, value in describe(canvas, calibrated=calibrated).items()
        } | {
            "width": canvas.width,
            "height": canvas.height,
            "binning_x": 0,
            "binning_y": 0,
            "roi": dialect.make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
        }

    def __call__(self, header: Message, view: View) -> dict[str, Message]:
        dialect = self._dialect
        picture = np.ascontiguousarray(view.image[..., 1]) if self._grey else view.image
        messages = {
            "camera_info": dialect.make(CAMERA_INFO, header=header, **self._info),
            "origin": dialect.image(header, view.origin),
            "age": dialect.image(header, view.age),
            "confidence": dialect.image(header, cv2.convertScaleAbs(view.confidence, alpha=255)),
        }
        if self._jpeg:
            return messages | {"image/compressed": self._compressed(header, picture)}
        return messages | {"image": dialect.image(header, picture)}

    def _compressed(self, header: Message, pixels: Array) -> Message:
        stored = pixels if self._grey else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        encoding = "mono8" if self._grey else "bgr8"
        data = cv2.imencode(".jpg", stored, _JPEG)[1].ravel()
        description = f"{encoding}; jpeg compressed {encoding}"
        return self._dialect.make(COMPRESSED, header, description, data)


def prefix_for(topic: str) -> str:
    """What the names of a camera's output topics begin with."""
    return f"/outframe/{topic.removesuffix('/compressed').lstrip('/')}".rstrip("/")
