"""Faults that a user can mend. Each message names the input, the cause and the cure."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from outframe.common.messages import holds_address, redacted, without_secrets


class OutframeError(Exception):
    """The base of every fault that a user can mend. Its message holds no password."""

    def __init__(self, message: str = "") -> None:
        super().__init__(redacted(message))


class InputError(OutframeError):
    """A frame, mask, file or option cannot be used as given."""


class CalibrationError(InputError):
    """A camera or its calibration file cannot be used as given."""


class OutputError(OutframeError):
    """The result cannot be written where, or as, it was asked for."""


def refuse_address(name: str, place: str) -> None:
    """Refuse a URL in a `place` that takes none, before it can get into a message or a name."""
    if holds_address(name) and not os.path.lexists(name):
        raise InputError(
            f"{without_secrets(name)} is an address, which {place} does not take. Give a local "
            "file. Only expand and perceive read and write streams."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report what the system refuses as a failure to read `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the name and your permissions."
        ) from error
