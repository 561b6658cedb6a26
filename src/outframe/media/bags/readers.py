"""The two libraries that read bags, behind one interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from outframe.common.extras import require_extra

_MCAP_MAGIC, _ROS2_PROFILE = b"\x89MCAP0\r\n", b"\4\0\0\0ros2"


class Channel(NamedTuple):
    """One publisher of a topic. `kind` is spelt as in ROS 2: sensor_msgs/msg/Image."""

    topic: str
    kind: str
    messages: int


class Reader(Protocol):
    def channels(self) -> list[Channel]: ...

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        """Each message with the nanosecond it was recorded at, in that order."""


@contextmanager
def open_reader(path: Path) -> Iterator[Reader]:
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(25)  # the magic, the header's type and length, and the profile
            if head.startswith(_MCAP_MAGIC) and not head.endswith(_ROS2_PROFILE):
                file.seek(0)
                yield _Mcap(file)
                return
    # Bags from before ROS 2 Iron carry no message definitions.
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
        yield _Rosbags(reader)


class _Rosbags:
    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader

    def channels(self) -> list[Channel]:
        return [Channel(it.topic, it.msgtype, it.msgcount) for it in self._reader.connections]

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        connections = [each for each in self._reader.connections if each.topic == topic]
        for connection, logged, data in self._reader.messages(connections):
            yield logged, self._reader.deserialize(data, connection.msgtype)


class _Mcap:
    """MCAP with the ROS 1 profile or none, which rosbags refuses."""

    def __init__(self, file: Any) -> None:
        require_extra("bags", "MCAP files without the ros2 profile need", "mcap")
        from mcap.reader import make_reader

        self._reader = make_reader(file)

    def channels(self) -> list[Channel]:
        summary = self._reader.get_summary()
        if summary and summary.statistics and summary.channels and summary.schemas:
            counts = summary.statistics.channel_message_counts
            return [
                Channel(each.topic, _kind(summary.schemas.get(each.schema_id)), counts.get(key, 0))
                for key, each in summary.channels.items()
            ]
        return [
            Channel(channel.topic, _kind(schema), 1)
            for schema, channel, _ in self._reader.iter_messages(log_time_order=False)
        ]

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        store = get_typestore(Stores.EMPTY)
        for schema, channel, message in self._reader.iter_messages([topic]):
            kind = _kind(schema)
            if schema and kind not in store.types:
                store.register(get_types_from_msg(schema.data.decode(), kind))
            is_ros1 = channel.message_encoding == "ros1"
            decode = store.deserialize_ros1 if is_ros1 else store.deserialize_cdr
            yield message.log_time, decode(message.data, kind)


def _kind(schema: Any) -> str:
    if schema is None or schema.encoding not in ("ros1msg", "ros2msg"):
        return ""
    package, *_, name = schema.name.split("/")
    return f"{package}/msg/{name}"
