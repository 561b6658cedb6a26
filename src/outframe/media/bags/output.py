"""Writing a bag."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from outframe.common.errors import OutputError
from outframe.media.bags.messages import Dialect, Record
from outframe.media.staging import reporting, staged_file


class BagOutput:
    """An open bag, in the format that its suffix names."""

    def __init__(self, writer: Any, path: Path) -> None:
        self._writer, self.path = writer, path
        self.dialect = Dialect(is_ros1=isinstance(writer, rosbag1.Writer))
        self._connections: dict[str, Any] = {}

    def write(self, logged: int, records: Iterable[Record]) -> None:
        store = self.dialect.store
        with reporting(self.path):
            for topic, kind, data in records:
                if topic not in self._connections:
                    connection = self._writer.add_connection(topic, kind, typestore=store)
                    self._connections[topic] = connection
                self._writer.write(self._connections[topic], logged, data)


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
