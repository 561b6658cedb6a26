"""Telling a stream's address from a file's name."""

import os
import re
from pathlib import Path

STANDARD = "-"  # standard input or output
_URL = re.compile(r"([a-z][a-z0-9+]+)://(?:[^?]*@)?([^?]*)")


def scheme_of(address: str) -> str | None:
    return match[1] if (match := _URL.match(address)) else None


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
    """Its name in messages, without the password and the query that a URL may hold."""
    if match := _URL.match(address):
        return f"{match[1]}://{match[2]}"
    return standard if address == STANDARD else address
