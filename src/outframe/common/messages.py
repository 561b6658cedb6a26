"""Passing warnings and file names on to whoever shows them."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Of an address only the scheme, the host and the port are shown: cameras and servers take
# passwords, tokens and stream keys in every other part. hf:// names a public file.
_NETWORK = r"rtsps?|rtmp[ets]{0,2}|https?|s?ftps?|s?rtp|srt|rist|udp|tcp|tls|smb|wss?|mms[ht]?"
_START = re.compile(
    rf"""(?<![a-z0-9+])(?:
        (?!hf://[^\s:?]*(?:\s|$))(?P<scheme>[a-z][a-z0-9+]+)://
        | (?P<collapsed>{_NETWORK}):[/\\]  # as a Path holds it
    )
    | (?<![^\s'"(=])/{{0,2}}[\w.+-]{{2,}}+:[^\s@]\S{{0,255}}@  # user:password@host, with no scheme
        (?:\d+(?:\.\d+){{3}} | [a-z][\w.-]*(?::\d|/|\.local\b))
    | (?:pass(?:word|wd|phrase) | [?&;](?:pass|pwd|token|secret|key))=""",
    re.IGNORECASE | re.VERBOSE,
)
_HOST = re.compile(
    r"(?:[^/\\?#]*@)?(?P<host>(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?)(?:[/\\?#][^@]*)?",
    re.IGNORECASE,
)
# In a sentence an address ends at a space, unless that is in its password.
_REST = re.compile(r"(?:[^@\s]*(?: [^@\s]+){0,3} (?=\S*@\S*[a-z.]))?\S*?(?=[.,:;'\")]*(?:\s|$))")
_HIDDEN = "***"


def holds_address(name: str) -> bool:
    """Whether a name is, or holds, a network address or a password."""
    return bool(_START.search(name))


def without_secrets(name: str) -> str:
    """A name, with an address in it cut down to its scheme, host and port."""
    if not (start := _START.search(name)):
        return name
    before, scheme = name[: start.start()], start["scheme"] or start["collapsed"]
    if not scheme:
        return before + _HIDDEN
    # After a slash, an @ may end a password or be in one. The host is then not known.
    found = _HOST.fullmatch(name, start.end())
    return f"{before}{scheme}://{found['host'] if found else _HIDDEN}"


def redacted(message: str) -> str:
    """A message, with each address in it `without_secrets`."""
    parts, position = [], 0
    while start := _START.search(message, position):
        rest = _REST.match(message, start.end())
        assert rest
        parts += [message[position : start.start()], without_secrets(start[0] + rest[0])]
        position = rest.end()
    return "".join(parts) + message[position:]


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
