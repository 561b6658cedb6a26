"""Reading the messages of a bag."""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outframe.common.errors import InputError, OutframeError, reading
from outframe.media.bags.readers import Reader, open_reader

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
            for topic, kind, count in reader.channels():
                if count:
                    types[topic] = kind
                    counts[topic] += count
        return cls(path, types, counts)

    def topics(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def find(self, name: str) -> str | None:
        """The topic called `name`, with or without its first slash."""
        return next((each for each in self.types if each.lstrip("/") == name.lstrip("/")), None)

    def listed(self, topics: Iterable[str]) -> str:
        counts = ((topic, self.counts[topic]) for topic in topics)
        return ", ".join(f"{topic} ({n} message{'s' * (n != 1)})" for topic, n in counts) or "none"

    def messages(self, topic: str) -> Generator[tuple[int, Message], None, None]:
        """Each message with the nanosecond it was recorded at. Each call is a pass of its own."""
        with _reading(self.path) as reader:
            yield from reader.messages(topic)

    def first(self, topic: str) -> Message:
        with closing(self.messages(topic)) as messages:
            for _, message in messages:
                return message
        raise _damaged(self.path, f"{topic} lacks the messages that its index lists")


def stamp_of(message: Message) -> int:
    """The nanoseconds in a message's header."""
    return int(message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec)


def words_of(topic: str) -> set[str]:
    """The words of a topic's name, in lower case."""
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", topic)}


@contextmanager
def _reading(path: Path) -> Iterator[Reader]:
    with reading(path):
        try:
            with open_reader(path) as reader:
                yield reader
        except (MemoryError, PermissionError, OutframeError):
            raise
        except Exception as error:  # the decompressors and SQLite each raise their own
            raise _damaged(path, str(error).rstrip(".") or type(error).__name__) from error


def _damaged(path: Path, sign: str) -> InputError:
    return InputError(
        f"{path} cannot be read as a ROS bag: {sign}. If its recording was cut short, run "
        "rosbag reindex, ros2 bag reindex or mcap recover on it."
    )
