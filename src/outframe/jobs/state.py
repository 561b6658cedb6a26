"""The hidden folder beside an output, in which finished segments of a job wait for the rest."""

import json
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from outframe.common.errors import OutputError
from outframe.media.publishing import hidden_name
from outframe.media.snapshot import Snapshot
from outframe.media.staging import remove_abandoned, reporting

FORMAT_VERSION = 1

Note = dict[str, Any]

_NOTE = "segment.json"
_OWN_NAME = re.compile(r"[0-9a-f]{32}-[a-z]+-\d+(\.\w+\.partial)?")  # all that is ever removed


class State:
    """Named segments. Each is a folder that is there whole, with a checksum, or does not count."""

    def __init__(self, output: Path) -> None:
        self.output, target = output, Path(os.path.realpath(output))
        self.folder = target.parent / f"{hidden_name(target)}.resume"
        with reporting(output):
            if target.is_dir() and not self.folder.exists():  # its parent may be read-only
                self.folder = target / self.folder.name
        self._sound: dict[str, Note] = {}

    @contextmanager
    def held(self, outputs: Collection[Path], inputs: Snapshot) -> Iterator[None]:
        """Keep other runs away. On leaving, only the segments that were not cleared stay.

        If `inputs` have changed none stay, as there is no telling which they were made from.
        """
        lock_file = self.folder / "lock"
        with reporting(self.output):
            made = [self.folder, *takewhile(lambda it: not it.exists(), self.folder.parents)]
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock = FileLock(lock_file, blocking=False).acquire()
            except Timeout:
                raise OutputError(
                    f"Another run is writing {self.output}. Wait for it, or choose another output."
                ) from None
        try:
            with lock:
                self._tidy(outputs)
                try:
                    yield
                finally:
                    if self.names() and inputs.fault():
                        self.clear()
                    self._tidy(outputs)
                    with suppress(OSError):
                        lock_file.unlink()
        finally:
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()

    def names(self) -> list[str]:
        return sorted(it.name for it in self.folder.glob("*") if _OWN_NAME.fullmatch(it.name))

    def note(self, name: str) -> Note | None:
        """What was noted with a segment, unless it is missing or damaged."""
        if name not in self._sound:
            with suppress(OSError, ValueError, LookupError, TypeError):
                stored = json.loads((self.folder / name / _NOTE).read_bytes())
                if stored == _sealed(self.folder / name, stored["note"]):
                    self._sound[name] = stored["note"]
        return self._sound.get(name)

    @contextmanager
    def adding(self, name: str) -> Iterator[tuple[Path, Note]]:
        """Yield a folder and a note to fill. They become the segment if the block succeeds."""
        note: Note = {}
        with reporting(self.output):
            folder = Path(tempfile.mkdtemp(".partial", f"{name}.", self.folder)) / "segment"
            folder.mkdir()  # with the usual permissions, unlike its parent
        try:
            yield folder, note
            with reporting(self.output):
                (folder / _NOTE).write_text(json.dumps(_sealed(folder, note)))
                self.remove(name)
                folder.rename(self.folder / name)
            self._sound[name] = note
        finally:
            shutil.rmtree(folder.parent, ignore_errors=True)

    def remove(self, name: str) -> None:
        self._sound.pop(name, None)
        shutil.rmtree(self.folder / name, ignore_errors=True)

    def clear(self, but: Collection[str] = ()) -> None:
        """Remove the segments, but for those whose names begin in one of the given ways."""
        for name in self.names():
            if not name.startswith(tuple(but)):
                self.remove(name)

    def _tidy(self, outputs: Collection[Path]) -> None:
        for name in self.names():
            if name.endswith(".partial"):
                self.remove(name)
        for path in outputs:
            remove_abandoned(path)


def _sealed(folder: Path, note: Note) -> dict[str, object]:
    checksum = zlib.crc32(json.dumps(note).encode())
    for file in sorted(folder.rglob("*")):
        if file.is_file() and file.name != _NOTE:
            checksum = zlib.crc32(os.fsencode(file.relative_to(folder)), checksum)
            with file.open("rb") as opened:
                while block := opened.read(1 << 20):
                    checksum = zlib.crc32(block, checksum)
    return {"version": FORMAT_VERSION, "checksum": checksum, "note": note}
