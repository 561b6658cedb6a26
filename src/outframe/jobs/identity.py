"""A short name for all that decides a result, so that a change to any of it starts afresh."""

import hashlib
import json
from functools import cache
from pathlib import Path

import av
import cv2
import numba
import numpy as np

from outframe.common.errors import reading

_BYSTANDERS = ("cli", "datasets", "evaluation", "perception", "scenes", "training", "ui")


def key_of(*fingerprint: object) -> str:
    """Paths in a fingerprint count by their names and contents, and not by where they are."""
    text = json.dumps([program_key(), fingerprint], default=_described, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def program_key() -> str:
    """Stands for this outframe. Its source counts, as every checkout has the same version."""
    package = Path(__file__).parents[1]
    versions = av.__version__, cv2.__version__, numba.__version__, np.__version__
    digest = hashlib.sha256(" ".join(versions).encode())
    for file in sorted(package.rglob("*.py")):
        if file.relative_to(package).parts[0] not in _BYSTANDERS:
            digest.update(file.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


def _described(value: object) -> object:
    if not isinstance(value, Path):
        return repr(value)
    with reading(value):
        if value.is_dir():  # less what is hidden, as a job's own state may be there
            found = sorted(file.relative_to(value) for file in value.rglob("*") if file.is_file())
            return [value / it for it in found if not any(name[0] == "." for name in it.parts)]
        with value.open("rb") as file:
            return value.name, hashlib.file_digest(file, "sha256").hexdigest()
