"""Faults that a user can mend. Each message names the input, the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class OutframeError(Exception):
    """The base of every fault that a user can mend."""


class InputError(OutframeError):
    """A frame, mask, file or option cannot be used as given."""


class CalibrationError(InputError):
    """A camera or its calibration file cannot be used as given."""


class OutputError(OutframeError):
    """The result cannot be written where, or as, it was asked for."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report what the system refuses as a failure to read `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the name and your permissions."
        ) from error
