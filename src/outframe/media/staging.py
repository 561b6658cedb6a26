"""Output that appears only when complete, and never in place of an input."""

import glob
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from outframe.common.errors import OutputError, refuse_address
from outframe.media.publishing import Staged, hidden_name, is_left_by_a_kill, publish
from outframe.media.publishing import reporting as reporting


class DryRun(Exception):
    """Raised in a block that stages output, to have had its checks and to leave nothing."""


def frame_stem(index: int) -> str:
    return f"frame_{index:06d}"


def name_pattern(path: Path) -> str:
    """What the files of one sequence share: their name without its numbers."""
    return re.sub(r"\d+(\.\d+)?", "#", path.stem).lower()


@contextmanager
def staged_file(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a hidden path to write. It becomes `path` if the block succeeds, and goes if not."""

    def check() -> None:
        if target.exists() and not target.is_file():
            raise OutputError(f"{path} exists and is not a file. Choose another output.")
        if target.exists() and not (overwrite or is_left_by_a_kill(target, [target])):
            raise _exists(path)

    with reporting(path):
        target = _target_of(path)
        _refuse_inputs([target], inputs)
        check()
    with ExitStack() as stack:
        new = stack.enter_context(_scratch(path, target, target.parent)) / target.name
        yield new
        publish(Staged(path, target, new, check), stack)


@contextmanager
def staged_folder(
    path: Path, names: Collection[str], *, overwrite: bool, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a hidden folder to write `names` in. They move to `path` if the block succeeds.

    In an existing folder, files of those names are replaced and nothing else is touched. Other
    frames of the same sequence are refused, as they would be mixed with the new ones.
    """

    def check() -> None:  # again: the folder may have changed, or fewer frames have decoded
        earlier = _earlier_files(target, names)
        if earlier and not (overwrite or is_left_by_a_kill(target, earlier)):
            raise _exists(path)
        _refuse_leftovers(earlier, {target / name for name in names if (new / name).exists()})

    with reporting(path):
        target = _target_of(path)
        if target.exists() and not target.is_dir():
            raise OutputError(f"{path} exists and is not a folder. Choose another output.")
        earlier = _earlier_files(target, names)
        _refuse_inputs([target, *earlier], inputs)
        if any(target.glob("[!.]*")) and not (overwrite or is_left_by_a_kill(target, earlier)):
            raise _exists(path)
        _refuse_leftovers(earlier, {target / name for name in names})
    with ExitStack() as stack:
        new = stack.enter_context(_scratch(path, target, target)) / "new"
        with reporting(path):
            for folder in {Path(name).parent for name in names}:
                (new / folder).mkdir(parents=True, exist_ok=True)
        yield new
        publish(Staged(path, target, new, check), stack)


def link_files(folders: Iterable[Path], target: Path) -> None:
    """Put what is in `folders` in `target` too, in no more space where the file system allows."""
    for folder in folders:
        for file in filter(Path.is_file, folder.rglob("*")):
            try:
                os.link(file, target / file.relative_to(folder))
            except OSError:
                shutil.copyfile(file, target / file.relative_to(folder))


def remove_abandoned(path: Path) -> None:
    """Remove what a killed run had staged for `path`. No other run may be writing it."""
    target = Path(os.path.realpath(path))
    for folder in (target, *target.parents):
        for scratch in folder.glob(f"{glob.escape(_scratch_prefix(target))}*.partial"):
            shutil.rmtree(scratch, ignore_errors=True)


def _target_of(path: Path) -> Path:
    refuse_address(str(path), "an output")
    return Path(os.path.realpath(path))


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


def _refuse_leftovers(earlier: list[Path], replaced: Collection[Path]) -> None:
    if left := [file for file in earlier if file not in replaced or file.is_dir()]:
        more = f" and {len(left) - 1} more" * (len(left) > 1)
        raise OutputError(
            f"{left[0]}{more} would be left among the new frames, and outframe deletes nothing "
            "that it does not replace. Move the earlier frames away, or choose another folder."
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


def _exists(path: Path) -> OutputError:
    return OutputError(f"{path} already exists. Choose another output, or add --overwrite.")
