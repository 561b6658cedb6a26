"""Videos decoded once, at the training size, so that any frame can be read at once."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array
from outframe.common.errors import InputError, OutputError
from outframe.common.parallel import parallel_map
from outframe.datasets import Footage
from outframe.datasets.archives import encoded
from outframe.datasets.footage import Size
from outframe.media.staging import reporting, staged_file

_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class PreparedVideo:
    """Consecutive frames of a prepared video. Indices count from the first of them."""

    name: str
    archive: Path
    span: range

    def __len__(self) -> int:
        return len(self.span)

    def frames(self, indices: Iterable[int]) -> Array:
        """(T, H, W, 3) uint8 RGB."""
        return np.ascontiguousarray(self._read(self.archive, indices, cv2.IMREAD_COLOR)[..., ::-1])

    def masks(self, indices: Iterable[int]) -> Array:
        """(T, H, W) stored masks."""
        return self._read(_masks_of(self.archive), indices, cv2.IMREAD_GRAYSCALE) > 0

    def pieces(self, length: int) -> list["PreparedVideo"]:
        """As many equal parts as there can be, none shorter than `length` unless the whole is."""
        count = max(len(self) // length, 1)
        ends = pairwise(len(self) * index // count for index in range(count + 1))
        return [replace(self, span=self.span[start:stop]) for start, stop in ends]

    def _read(self, path: Path, indices: Iterable[int], flags: int) -> Array:
        query = "SELECT data FROM pictures WHERE number = ?"
        with _reading(path) as table:
            stored = [table.execute(query, [self.span[index]]).fetchone()[0] for index in indices]
        return np.array([cv2.imdecode(np.frombuffer(data, np.uint8), flags) for data in stored])


def prepare(
    videos: Sequence[Footage],
    folder: Path,
    size: Size,
    *,
    with_masks: bool,
    first: int,
    progress: Callable[[int, int], None],
) -> list[PreparedVideo]:
    """Decode what `folder` does not hold yet, and name every video that cannot be used.

    Processes that share the folder share the work, if each has another `first` video.
    """

    def attempt(video: Footage) -> PreparedVideo | InputError:
        try:
            return _prepared(video, folder, size, with_masks)
        except InputError as error:
            return error

    with reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
    results = {}
    order = [*videos[first:], *videos[:first]]
    for video, result in zip(order, parallel_map(attempt, order), strict=True):
        results[video] = result
        progress(len(results), len(videos))
    if faults := [str(each) for each in results.values() if isinstance(each, InputError)]:
        heading = f"{len(faults)} of the {len(videos)} videos cannot be used. Mend or remove them."
        raise InputError("\n".join([heading, *faults[:_FAULTS_SHOWN]]))
    return [reel for reel in map(results.get, videos) if isinstance(reel, PreparedVideo)]


def _prepared(video: Footage, folder: Path, size: Size, with_masks: bool) -> PreparedVideo:
    path = folder / f"{_fingerprint(video, size)}.sqlite"
    _store(path, video.frames(size))
    count = _count(path)
    if count < 2:
        raise InputError(f"{video.path} has fewer than two frames, so it shows no motion.")
    if with_masks:
        _store(_masks_of(path), islice(video.masks(size), count))
        if (masks := _count(_masks_of(path))) < count:
            raise InputError(f"{video.mask_path} holds {masks} masks for {count} frames.")
    return PreparedVideo(video.name, path, range(count))


def _store(path: Path, pictures: Iterable[Array]) -> None:
    if path.exists():
        return
    try:
        with staged_file(path, overwrite=True) as staged, closing(sqlite3.connect(staged)) as table:
            table.execute("CREATE TABLE pictures (number INTEGER PRIMARY KEY, data BLOB)")
            table.executemany(
                "INSERT INTO pictures VALUES (?, ?)", enumerate(map(encoded, pictures))
            )
            table.commit()
    except sqlite3.Error as error:
        raise OutputError(f"Cannot write {path}: {error}. Check the free space there.") from error


def _reading(path: Path) -> closing[sqlite3.Connection]:
    # Immutable files need no locks, which network file systems may lack.
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True))


def _count(path: Path) -> int:
    with _reading(path) as table:
        return int(table.execute("SELECT count(*) FROM pictures").fetchone()[0])


def _masks_of(archive: Path) -> Path:
    return archive.with_suffix(".masks.sqlite")


def _fingerprint(video: Footage, size: Size) -> str:
    """Changes when any of the video's files does."""
    sources = [*(video.files or [video.path]), *filter(None, [video.mask_path])]
    files = [file for source in sources for file in (source, *sorted(source.glob("*")))]
    marks = [
        (file, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()
    ]
    return hashlib.sha256(repr((size, video.path, marks)).encode()).hexdigest()[:32]
