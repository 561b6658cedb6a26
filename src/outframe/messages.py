"""Passing warnings and file names on to whoever shows them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def printable(text: str) -> str:
    """With control characters and undecodable bytes spelt out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@contextmanager
def hearing_warnings(hear: Callable[[str], None], *, own_thread: bool = False) -> Iterator[None]:
    """Pass on the warnings that outframe logs: on any thread, or on this one alone."""
    thread = threading.get_ident()

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread or not own_thread:
                hear(record.getMessage())

    logger, listener = logging.getLogger("outframe"), Listener(logging.WARNING)
    logger.addHandler(listener)
    try:
        yield
    finally:
        logger.removeHandler(listener)
