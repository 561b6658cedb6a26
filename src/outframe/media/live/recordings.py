"""Placing the files of a live run. What it saw cannot be seen again, so none is ever replaced."""

import glob
import logging
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import permutations
from pathlib import Path

from outframe.common.errors import OutputError
from outframe.media.staging import DryRun, reporting, staged_file

log = logging.getLogger(__name__)


class Recording:
    """The files and folders of one run, which are checked at once and made by `begin`.

    If any is taken, a number tells the two runs apart: wide-1.mp4. It goes to this run, or with
    `overwrite` to the earlier one.

    Args:
        folders: For each, the names that it may hold if an earlier run made it.
    """

    def __init__(
        self,
        files: Collection[Path],
        folders: dict[Path, Collection[str]],
        *,
        overwrite: bool,
        inputs: Iterable[Path],
    ) -> None:
        self._files, self._folders, self._overwrite = files, folders, overwrite
        self._places = {path: path for path in (*files, *folders)}
        for one, other in permutations((*files, *folders), 2):
            if _real(one).is_relative_to(_real(other)):
                raise OutputError(f"{one} lies in another output. Give it a place of its own.")
        for folder, names in folders.items():
            with reporting(folder):
                if folder.exists() and not {it.name for it in folder.iterdir()} <= {*names}:
                    raise OutputError(f"{folder} holds other files. Give a folder of its own.")
        protected = list(inputs)
        for file in (*files, *(folder / "probe" for folder in folders)):
            with suppress(DryRun), staged_file(file, overwrite=True, inputs=protected):
                raise DryRun

    def place_of(self, path: Path) -> Path:
        """Where what was asked for at `path` is written, once the recording has begun."""
        return self._places[path]

    def begin(self) -> None:
        if taken := list(filter(_is_taken, self._places)):
            number = 1 + max(map(_last_number, self._places))
            if self._overwrite:
                for path in taken:
                    with reporting(path):
                        _real(path).rename(_numbered(_real(path), number))
                log.warning("The earlier %s is kept as %s.", taken[0], _numbered(taken[0], number))
            else:
                self._places = {path: _numbered(path, number) for path in self._places}
                log.warning("%s exists, so this run writes %s.", taken[0], self._places[taken[0]])
        for path, place in self._places.items():
            with reporting(place):
                (place if path in self._folders else place.parent).mkdir(
                    parents=True, exist_ok=True
                )
                if path in self._files:
                    _real(place).touch(exist_ok=False)  # of two runs at once, one fails


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_taken(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _numbered(path: Path, number: int) -> Path:
    path = path if path.stem else _real(path)  # the current folder
    return path.with_stem(f"{path.stem}-{number}")


def _last_number(path: Path) -> int:
    """The highest in use, so that the runs stay in order when the oldest are deleted."""
    numbers = [0]
    for each in {path, _real(path)}:
        pattern = re.compile(f"{re.escape(each.stem)}-([0-9]+){re.escape(each.suffix)}")
        beside = each.parent.glob(f"{glob.escape(each.stem)}-*")
        numbers += (int(match[1]) for it in beside if (match := pattern.fullmatch(it.name)))
    return max(numbers)
