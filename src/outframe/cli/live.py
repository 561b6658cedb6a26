"""Running `expand` or `perceive` on a live source."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from outframe.common.errors import InputError

if TYPE_CHECKING:
    from outframe.jobs import Report

# Keywords of `expand_file`, with their options.
_FOR_FILES = {
    "lookahead": "--lookahead",
    "topics": "--topic",
    "poses": "--poses",
    "rate": "--fps",
    "maps": "--maps",
    "lossless": "--lossless",
}


def is_live_run(source: str, output: str, given: dict[str, Any]) -> bool:
    """Whether the source is live. An output or an option for the other kind is refused."""
    from outframe.media.live import is_live, is_stream

    if not is_live(source):
        if is_stream(output):
            raise InputError(
                f"{source} is a file, and only a live source is written to a stream. "
                "Play it into one: ffmpeg -re -i FILE -f mpegts - | outframe expand - -o OUTPUT"
            )
        return False
    for keyword, option in _FOR_FILES.items():
        if given[keyword]:
            raise InputError(f"{option} is for files, not for a live source. Leave it out.")
    return True


def run_live(
    job: "Callable[..., Report]",
    source: str,
    output: str,
    given: dict[str, Any],
    *,
    quiet: bool,
    **more: Any,
) -> None:
    from outframe.cli.progress import showing_progress, summary
    from outframe.media.live import is_stream

    options = {name: value for name, value in given.items() if name not in _FOR_FILES}
    with showing_progress(quiet=quiet) as progress, _ending_on_signals() as stop:
        report = job(source, output, progress=progress, stop=stop, **options, **more)
    if not quiet:
        typer.echo(summary(report), err=is_stream(output))  # the stream may be standard output


@contextmanager
def _ending_on_signals() -> Iterator[threading.Event]:
    """Make a first Ctrl-C the regular end of a run. A second kills it, should its sink hang."""
    stop = threading.Event()

    def end(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    names = ("SIGINT", "SIGTERM", "SIGHUP")
    heeded = [n for n in signal.Signals if n.name in names and callable(signal.getsignal(n))]
    previous = {number: signal.signal(number, end) for number in heeded}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
