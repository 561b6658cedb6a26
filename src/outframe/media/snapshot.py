"""Noticing that an input changed while it was in use."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from outframe.common.errors import InputError
from outframe.media.clip import MAX_FILES
from outframe.media.publishing import is_unfinished, only_if
from outframe.media.reader import BAG_SUFFIXES
from outframe.media.stills import SUFFIXES

# What is read from a folder. A log or a result may be written beside these.
_READ = (*SUFFIXES, *BAG_SUFFIXES, ".zstd", ".safetensors", ".pth", ".pt")


class _Stamp(NamedTuple):
    size: int
    modified_ns: int
    status_changed_ns: int
    access: tuple[int, ...]  # mode, owner, group and number of links

    def is_like(self, other: "_Stamp") -> bool:
        # The status time gives away a copy that kept the size and the date, unless a chmod or a
        # new link explains it. On macOS, playing a file moves it too.
        swapped = self.status_changed_ns != other.status_changed_ns and self.access == other.access
        return self[:2] == other[:2] and not (swapped and sys.platform == "linux")


class Snapshot:
    """The sizes and times of files, and of the frames in folders. Take it before opening them."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._paths = list(dict.fromkeys(paths))
        for folder in filter(os.path.isdir, self._paths):
            if is_unfinished(folder):
                raise InputError(
                    f"{folder} is unfinished: the run that wrote it was killed. "
                    "Repeat that command first."
                )
        self._stamps = _stamps(self._paths)

    def fault(self) -> str | None:
        """A message about the first file that is not as it was, if there is one."""
        before, now = self._stamps, _stamps(self._paths)
        for file in before | now:
            if file in before and file in now and before[file].is_like(now[file]):
                continue
            event = "changed" if file in now else "was removed"
            event = event if file in before else "appeared"
            return (
                f"{file} {event} during the run, so nothing was written. "
                "Run the command again when nothing else writes the input."
            )
        return None

    def check(self) -> None:
        if fault := self.fault():
            raise InputError(fault)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """After a change nothing in the block is published, and any failure is put down to it."""
        try:
            with only_if(self.check):
                yield
        except Exception:
            self.check()
            raise


def _stamps(paths: list[Path]) -> dict[str, _Stamp]:
    stamps = {}
    for file in dict.fromkeys(file for path in paths for file in _files_at(path)):
        with suppress(OSError, ValueError):  # whoever reads it says why that fails
            if stat.S_ISREG((it := os.stat(file)).st_mode):  # noqa: PTH116
                access = it.st_mode, it.st_uid, it.st_gid, it.st_nlink
                stamps[file] = _Stamp(it.st_size, it.st_mtime_ns, it.st_ctime_ns, access)
    return stamps


def _files_at(path: Path) -> list[str]:
    try:
        with os.scandir(path) as entries:
            read = (it for it in entries if it.name[0] != "." and it.name.lower().endswith(_READ))
            files = [it.path for it in islice(read, MAX_FILES + 1)]
    except (OSError, ValueError):
        return [str(path)]
    if len(files) > MAX_FILES:
        raise InputError(f"{path} holds more pictures than the limit of {MAX_FILES}. Split it.")
    return files
