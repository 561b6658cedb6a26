"""A short name for all that decides a result, so that a change to any of it starts afresh."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

import outframe
from outframe.errors import InputError

_LIBRARIES = ("av", "numba", "numpy", "opencv-python-headless")
_BYSTANDERS = ("cli", "datasets", "evaluation", "perception", "scenes", "training", "ui")


def key_of(*facts: object) -> str:
    """Paths among the facts count by their names and contents, and not by where they are."""
    text = json.dumps([program_key(), facts], default=_described, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def program_key() -> str:
    """Stands for this outframe. Its source counts, as every checkout has the same version."""
    package = Path(outframe.__file__).parent
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for file in sorted(package.rglob("*.py")):
        if file.relative_to(package).parts[0] not in _BYSTANDERS:
            digest.update(file.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


def _described(fact: object) -> object:
    if not isinstance(fact, Path):
        return repr(fact)
    try:
        if fact.is_dir():
            return [file for file in sorted(fact.glob("**/[!.]*")) if file.is_file()]
        with fact.open("rb") as file:
            return fact.name, hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(
            f"Cannot read {fact}: {error.strerror}. Check the name and your permissions."
        ) from error
