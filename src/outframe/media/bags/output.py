"""Writing widened pictures, with their calibration and provenance, to a bag."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from outframe.cameras import Camera
from outframe.common.arrays import Array
from outframe.common.errors import OutputError
from outframe.media.bags.bag import CAMERA_INFO, COMPRESSED, IMAGE, NANOSECONDS, Message
from outframe.media.bags.calibration import describe
from outframe.media.bags.topic import BagFrame, Topic
from outframe.media.clip import Clip, check_size
from outframe.media.frame import Frame
from outframe.media.staging import reporting, staged_file
from outframe.view import View

Record = tuple[str, str, bytes | memoryview]  # a topic, its type, and a serialised message
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


class BagOutput:
    """An open bag, in the format that its suffix names."""

    def __init__(self, writer: Any, path: Path) -> None:
        self._writer, self.path = writer, path
        self.is_ros1 = isinstance(writer, rosbag1.Writer)
        self.store = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.ROS2_HUMBLE)
        self._connections: dict[str, Any] = {}

    def write(self, logged: int, records: Iterable[Record]) -> None:
        with reporting(self.path):
            for topic, kind, data in records:
                if topic not in self._connections:
                    connection = self._writer.add_connection(topic, kind, typestore=self.store)
                    self._connections[topic] = connection
                self._writer.write(self._connections[topic], logged, data)


class Publisher:
    """Turns the views of one camera into the messages of its four topics."""

    def __init__(
        self, bag: BagOutput, clip: Clip, canvas: Camera, *, calibrated: bool, lossless: bool
    ) -> None:
        check_size("The output", (canvas.width, canvas.height))
        if clip.layout.floating:
            raise OutputError(f"{bag.path} cannot hold floating-point frames. Write a folder.")
        topic = clip if isinstance(clip, Topic) else None
        self._prefix = f"/outframe/{topic.stem.lstrip('/')}" if topic else "/outframe"
        self._frame_id = topic.frame_id if topic else "camera"
        self._jpeg = bool(topic and topic.lossy and not lossless)
        self._grey = clip.layout.model == "grey"
        self._bag, self._types = bag, bag.store.types
        self._info = {
            name.upper() if bag.is_ros1 and len(name) == 1 else name: value
            for name, value in describe(canvas, calibrated=calibrated).items()
        } | {
            "width": canvas.width,
            "height": canvas.height,
            "binning_x": 0,
            "binning_y": 0,
            "roi": self._make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
        }

    def pack(self, index: int, frame: Frame, view: View) -> tuple[int, list[Record]]:
        """When the frame was recorded, and its messages."""
        if isinstance(frame, BagFrame):
            stamp, logged = frame.stamp, frame.logged
        else:
            stamp = max(round(frame.time * NANOSECONDS), 0)
            logged = max(stamp, 1)  # ROS 1 takes a time of 0 for none
        time = self._make("builtin_interfaces/msg/Time", *divmod(stamp, NANOSECONDS))
        number = [index] if self._bag.is_ros1 else []
        header = self._make("std_msgs/msg/Header", *number, time, self._frame_id)
        picture = np.ascontiguousarray(view.image[..., 1]) if self._grey else view.image
        messages = {
            "camera_info": self._make(CAMERA_INFO, header=header, **self._info),
            "origin": self._raw(header, view.origin),
            "confidence": self._raw(header, cv2.convertScaleAbs(view.confidence, alpha=255)),
        }
        if self._jpeg:
            messages["image/compressed"] = self._compressed(header, picture)
        else:
            messages["image"] = self._raw(header, picture)
        store = self._bag.store
        serialise = store.serialize_ros1 if self._bag.is_ros1 else store.serialize_cdr
        return logged, [
            (f"{self._prefix}/{name}", each.__msgtype__, serialise(each, each.__msgtype__))
            for name, each in messages.items()
        ]

    def _make(self, kind: str, *values: Any, **fields: Any) -> Message:
        return self._types[kind](*values, **fields)

    def _raw(self, header: Message, pixels: Array) -> Message:
        height, width = pixels.shape[:2]
        encoding = f"{'rgb' if pixels.ndim == 3 else 'mono'}{8 * pixels.itemsize}"
        data = pixels.astype(f"<u{pixels.itemsize}", copy=False).ravel().view(np.uint8)
        return self._make(IMAGE, header, height, width, encoding, 0, len(data) // height, data)

    def _compressed(self, header: Message, pixels: Array) -> Message:
        stored = pixels if self._grey else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        encoding = "mono8" if self._grey else "bgr8"
        data = cv2.imencode(".jpg", stored, _JPEG)[1].ravel()
        return self._make(COMPRESSED, header, f"{encoding}; jpeg compressed {encoding}", data)


@contextmanager
def open_bag_output(
    path: Path, *, compress: bool, overwrite: bool, inputs: Iterable[Path]
) -> Iterator[BagOutput]:
    """Start a .bag, .mcap or .db3 file, which appears only if the block succeeds.

    With `compress`, its chunks are packed, so that the maps do not dwarf JPEG pictures.
    """
    suffix = path.suffix.lower()
    # rosbags hands SQLite the path as a URI without quoting it, so another file would be written.
    if suffix == ".db3" and (mark := re.search(r"[?#]|%[0-9a-fA-F]{2}", str(path.resolve()))):
        raise OutputError(
            f"{path} cannot be written, as SQLite misreads the {mark[0]} in its path. "
            "Choose another name or folder, or write .mcap."
        )
    with staged_file(path, overwrite=overwrite, inputs=inputs) as file:
        folder = file.parent / "bag"  # rosbags writes ROS 2 files only inside a folder
        writer: Any
        if suffix == ".bag":
            writer = rosbag1.Writer(file)
            if compress:
                writer.set_compression(writer.CompressionFormat.LZ4)
        else:
            plugin = rosbag2.StoragePlugin["MCAP" if suffix == ".mcap" else "SQLITE3"]
            writer = rosbag2.Writer(folder, version=8, storage_plugin=plugin)
            if compress and suffix == ".mcap":
                mode, codec = rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD
                writer.set_compression(mode, codec)
        try:
            with ExitStack() as stack:
                with reporting(path):
                    stack.enter_context(writer)
                yield BagOutput(writer, path)
                with reporting(path):
                    stack.close()
                    if suffix != ".bag":
                        (folder / f"bag{suffix}").rename(file)
        except sqlite3.Error as error:
            raise OutputError(f"Cannot write {path}: {error}. Check the free space.") from error
