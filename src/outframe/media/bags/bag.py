"""Reading the messages of a bag."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from outframe.errors import InputError

Message = Any  # rosbags makes its classes at run time
IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
NANOSECONDS = 10**9


@dataclass(frozen=True)
class Bag:
    """A bag's table of contents: the type and the number of messages of each topic with any."""

    path: Path
    types: dict[str, str]
    counts: Counter[str]

    @classmethod
    def open(cls, path: Path) -> "Bag":
        types, counts = {}, Counter[str]()
        with _reading(path) as reader:
            for connection in reader.connections:
                if connection.msgcount:
                    types[connection.topic] = connection.msgtype
                    counts[connection.topic] += connection.msgcount
        return cls(path, types, counts)

    def topics(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def find(self, name: str) -> str | None:
        """The topic called `name`, with or without its first slash."""
        return next((each for each in self.types if each.lstrip("/") == name.lstrip("/")), None)

    def listed(self, topics: Iterable[str]) -> str:
        return ", ".join(f"{topic} ({self.counts[topic]} messages)" for topic in topics) or "none"

    def messages(self, topic: str) -> Generator[tuple[int, Message], None, None]:
        """Each message with the nanosecond it was recorded at. Each call is a pass of its own."""
        with _reading(self.path) as reader:
            connections = [each for each in reader.connections if each.topic == topic]
            for connection, logged, data in reader.messages(connections):
                yield logged, reader.deserialize(data, connection.msgtype)

    def first(self, topic: str) -> Message:
        with closing(self.messages(topic)) as messages:
            for _, message in messages:
                return message
        raise _damaged(self.path, f"{topic} lacks the messages that its index lists")


def stamp_of(message: Message) -> int:
    """The nanoseconds in a message's header."""
    return int(message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec)


@contextmanager
def _reading(path: Path) -> Iterator[AnyReader]:
    try:
        # Bags from before ROS 2 Iron carry no message definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except MemoryError:
        raise
    except Exception as error:  # its decompressors and SQLite each raise their own
        raise _damaged(path, str(error).rstrip(".")) from error


def _damaged(path: Path, sign: str) -> InputError:
    return InputError(
        f"{path} cannot be read as a ROS bag: {sign}. If its recording was cut short, run "
        "rosbag reindex, ros2 bag reindex or mcap recover on it."
    )
