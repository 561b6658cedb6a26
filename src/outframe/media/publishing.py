"""Moving finished outputs into place: all of a job's, or none.

Only a single rename is atomic. While several are under way each output has a journal, which lists
the files that the run may replace. After a kill, it lets the next run replace them too.
"""

import json
import os
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import av

from outframe.common.errors import OutputError

T = TypeVar("T")
Move = tuple[Path, Path]  # from, to

_JOURNAL = ".outframe-unfinished"


@dataclass(frozen=True)
class Staged:
    """A finished output that is still hidden.

    Attributes:
        path: As the user named it. `target` is the same without links.
        new: The file or folder to move there. Its parent is scratch space.
        check: Raises if what is at `target` by now may not be replaced.
    """

    path: Path
    target: Path
    new: Path
    check: Callable[[], None]

    def files(self) -> list[Move]:
        if not self.new.is_dir():
            return [(self.new, self.target)]
        found = sorted(filter(Path.is_file, self.new.rglob("*")))
        return [(file, self.target / file.relative_to(self.new)) for file in found]


class _Group(NamedTuple):
    paths: Collection[Path]
    waiting: list[Staged]
    scratch: ExitStack


_group: ContextVar[_Group | None] = ContextVar("group", default=None)
_conditions: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("conditions", default=())


@contextmanager
def together(paths: Collection[Path]) -> Iterator[None]:
    """Hold back the outputs that are staged at or in `paths`, until the whole block succeeds."""
    waiting: list[Staged] = []
    with ExitStack() as scratch:
        with _setting(_group, _Group(paths, waiting, scratch)):
            yield
        _publish(waiting)


def only_if(check: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `check`, which may raise, before anything is published in the block."""
    return _setting(_conditions, (*_conditions.get(), check))


def publish(output: Staged, scratch: ExitStack) -> None:
    """Move an output into place, or leave it and its `scratch` to an enclosing `together`."""
    if (group := _group.get()) and any(map(output.path.is_relative_to, group.paths)):
        group.waiting.append(output)
        group.scratch.enter_context(scratch.pop_all())
    else:
        _publish([output])


def is_unfinished(path: Path) -> bool:
    """Whether a run was killed while it moved this output, or one beside it, into place."""
    target = Path(os.path.realpath(path))
    return os.path.lexists(_journal_of(target, is_folder=os.path.isdir(target)))  # noqa: PTH112


def is_left_by_a_kill(target: Path, files: list[Path]) -> bool:
    """Whether `target` is unfinished, and each of `files` is as the killed run found or left it."""
    try:
        listed = set(json.loads(_journal_of(target, is_folder=target.is_dir()).read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
    return listed.issuperset(_entry(file, file) for file in files)


def hidden_name(target: Path) -> str:
    """How the names of what is kept beside an unfinished output begin."""
    return f".outframe-{target.name[:40]}-{zlib.crc32(os.fsencode(target.name)):08x}"


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Report what the system or FFmpeg refuses as a failure to write `path`."""
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the free space and your permissions there, or choose another output."
        ) from error


def _publish(outputs: list[Staged]) -> None:
    for check in _conditions.get():
        check()
    steps: list[tuple[Staged, Move]] = []
    journals = [_journal_of(it.target, is_folder=it.new.is_dir()) for it in outputs]
    for output, journal in zip(outputs, journals, strict=True):
        with reporting(output.path):
            output.check()
            moves = _moves(output, journal, alone=len(outputs) == 1)
        steps += ((output, move) for move in moves)
    with ExitStack() as undo:
        for number, (output, (source, destination)) in enumerate(steps):
            earlier = output.new.with_name(f"earlier-{number}")
            with reporting(output.path):
                _make_folder(destination.parent, undo)
                undo.callback(_move_back, source, destination, earlier)
                _move(source, destination, earlier)
        undo.pop_all()
    for output, journal in zip(outputs, journals, strict=True):
        with reporting(output.path):
            journal.unlink(missing_ok=True)


def _moves(output: Staged, journal: Path, *, alone: bool) -> list[Move]:
    """The renames that publish an output. That of its journal is the first."""
    whole = [(output.new, output.target)]
    if alone and not output.target.is_dir():
        return whole
    files = output.files()
    entries = [_entry(it, move[1]) for move in files for it in move if os.path.lexists(it)]
    is_new_folder = output.new.is_dir() and not output.target.exists()
    draft = (output.new if is_new_folder else output.new.parent) / _JOURNAL
    draft.write_text(json.dumps(entries))
    return whole if is_new_folder else [(draft, journal), *files]


def _make_folder(folder: Path, undo: ExitStack) -> None:
    """An empty one that stayed behind would count as an earlier output."""

    def remove() -> None:
        with suppress(OSError):
            folder.rmdir()

    if not folder.exists():
        _make_folder(folder.parent, undo)
        undo.callback(remove)
        folder.mkdir(exist_ok=True)


def _move(source: Path, destination: Path, earlier: Path) -> None:
    """Keep what is replaced as `earlier`: by a link if possible, so that it is never missing."""
    if os.path.lexists(destination):
        try:
            os.link(destination, earlier, follow_symlinks=False)
        except (OSError, NotImplementedError):
            destination.replace(earlier)
    source.replace(destination)


def _move_back(source: Path, destination: Path, earlier: Path) -> None:
    with suppress(OSError):  # what stopped the move is the fault to report
        if os.path.lexists(earlier):
            earlier.replace(destination)
        elif not os.path.lexists(source):
            destination.replace(source)


def _journal_of(target: Path, *, is_folder: bool) -> Path:
    return target / _JOURNAL if is_folder else target.parent / f"{hidden_name(target)}.unfinished"


def _entry(file: Path, place: Path) -> str:
    status = file.lstat()
    return f"{status.st_size} {status.st_mtime_ns} {place.name}"


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
