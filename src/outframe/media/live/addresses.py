"""Telling a stream's address from a file's name."""

import os
import re
from pathlib import Path

from outframe.common.messages import without_secrets

STANDARD = "-"  # standard input or output
_SCHEME = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)


def scheme_of(address: str) -> str | None:
    return match[1].lower() if (match := _SCHEME.match(address)) else None


def is_pipe(address: str) -> bool:
    return address == STANDARD or (os.path.exists(address) and Path(address).is_fifo())  # noqa: PTH110


def is_device(address: str) -> bool:
    return os.path.realpath(address).startswith("/dev/video")


def is_stream(address: str) -> bool:
    """Whether it is a URL or a pipe."""
    return bool(scheme_of(address)) or is_pipe(address)


def is_live(address: str) -> bool:
    """Whether it is a stream or a camera."""
    return is_stream(address) or is_device(address)


def shown(address: str, standard: str) -> str:
    """Its name in messages: of a URL, only the scheme, the host and the port."""
    return standard if address == STANDARD else without_secrets(address)
