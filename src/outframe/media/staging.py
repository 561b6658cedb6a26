"""Output that appears only when complete, and never in place of an input."""

import glob
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from outframe.errors import OutputError

# The names that outframe gives to frames. Only such files are ever removed from a folder.
_OWN_STEM = re.compile(r"frame_\d{6,}")


class Rehearsal(Exception):
    """Raised in a block that stages output, to have had its checks and to leave nothing."""


def frame_stem(index: int) -> str:
    return f"frame_{index:06d}"


def name_pattern(path: Path) -> str:
    """What the files of one sequence share: their name without its numbers."""
    return re.sub(r"\d+(\.\d+)?", "#", path.stem).lower()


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


@contextmanager
def staged_file(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a hidden path to write. It becomes `path` if the block succeeds, and goes if not."""
    with reporting(path):
        target = Path(os.path.realpath(path))
        _refuse_inputs([target], inputs)
        if target.exists() and not target.is_file():
            raise OutputError(f"{path} exists and is not a file. Choose another output.")
        if target.exists() and not overwrite:
            raise _exists(path)
    with _scratch(path, target, target.parent) as scratch:
        yield scratch / target.name
        with reporting(path):
            if target.exists() and not overwrite:
                raise _exists(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            (scratch / target.name).replace(target)


@contextmanager
def staged_folder(
    path: Path, names: Collection[str], *, overwrite: bool, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a hidden folder to write `names` in. They move to `path` if the block succeeds.

    In an existing folder, files of those names are replaced, and the rest of an earlier sequence
    that outframe named is removed. Nothing else is touched.
    """
    with reporting(path):
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_dir():
            raise OutputError(f"{path} exists and is not a folder. Choose another output.")
        earlier = _earlier_files(target, names)
        _refuse_inputs([target, *earlier], inputs)
        if not overwrite and any(target.glob("[!.]*")):
            raise _exists(path)
        _refuse_leftovers(target, earlier, names)
    with _scratch(path, target, target) as scratch:
        with reporting(path):
            for folder in {Path(name).parent for name in names}:
                (scratch / "new" / folder).mkdir(parents=True, exist_ok=True)
        yield scratch / "new"
        with reporting(path):
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                (scratch / "new").rename(target)
            elif not overwrite and _earlier_files(target, names):
                raise _exists(path)
            else:
                _swap_in(scratch, target, earlier)


def link_files(folders: Iterable[Path], target: Path) -> None:
    """Put what is in `folders` in `target` too, in no more space where the file system allows."""
    for folder in folders:
        for file in filter(Path.is_file, folder.rglob("*")):
            try:
                os.link(file, target / file.relative_to(folder))
            except OSError:
                shutil.copyfile(file, target / file.relative_to(folder))


def hidden_name(target: Path) -> str:
    """How the names of what is kept beside an unfinished output begin."""
    return f".outframe-{target.name[:40]}-{zlib.crc32(os.fsencode(target.name)):08x}"


def remove_abandoned(path: Path) -> None:
    """Remove what a killed run had staged for `path`. No other run may be writing it."""
    target = Path(os.path.realpath(path))
    for folder in (target, *target.parents):
        for scratch in folder.glob(f"{glob.escape(_scratch_prefix(target))}*.partial"):
            shutil.rmtree(scratch, ignore_errors=True)


def _scratch_prefix(target: Path) -> str:
    return f"{hidden_name(target)}-{zlib.crc32(os.fsencode(target.parent)):08x}-"


@contextmanager
def _scratch(path: Path, target: Path, near: Path) -> Iterator[Path]:
    """A hidden folder on the output's file system, so that a rename completes the output."""
    with reporting(path):
        home = next(folder for folder in (near, *near.parents) if folder.exists())
        scratch = tempfile.TemporaryDirectory(
            ".partial", _scratch_prefix(target), home, ignore_cleanup_errors=True
        )
    with scratch as name:
        yield Path(name)


def _earlier_files(folder: Path, names: Collection[str]) -> list[Path]:
    """The files in `folder` that belong to the same sequences as `names`."""
    sequences = {(path.parent, name_pattern(path), path.suffix) for path in map(Path, names)}
    return [
        file
        for parent, pattern, suffix in sequences
        if (folder / parent).is_dir()
        for file in sorted((folder / parent).iterdir())
        if (name_pattern(file), file.suffix) == (pattern, suffix)
    ]


def _refuse_leftovers(folder: Path, earlier: list[Path], names: Collection[str]) -> None:
    replaced = {folder / name for name in names}
    for file in earlier:
        if file.is_dir() or not (file in replaced or _OWN_STEM.fullmatch(file.stem)):
            raise OutputError(
                f"{file} would be left among the new frames, and outframe does not delete what "
                "it may not have written. Move it away, or choose another folder."
            )


def _refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    def identities(paths: Iterable[Path]) -> dict[tuple[int, int], Path]:
        found = ((path.stat(), path) for path in paths if path.exists())
        return {(status.st_dev, status.st_ino): path for status, path in found}

    protected = identities(inputs)
    for identity, output in identities(outputs).items():
        if identity in protected:
            raise OutputError(
                f"Writing {output} would overwrite the input {protected[identity]}. "
                "Choose another output."
            )


def _swap_in(scratch: Path, target: Path, earlier: list[Path]) -> None:
    """Exchange the earlier files for the new ones, and undo it all if that is interrupted."""
    new = scratch / "new"
    moves = [(file, scratch / f"old-{index}") for index, file in enumerate(earlier)]
    moves += [(file, target / file.relative_to(new)) for file in new.rglob("*") if file.is_file()]
    begun = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(exist_ok=True)
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.replace(source)
        raise


def _exists(path: Path) -> OutputError:
    return OutputError(f"{path} already exists. Choose another output, or add --overwrite.")
