"""`outframe expand`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from outframe.cli import options
from outframe.cli.options import parse_aspect, parse_lookahead, parse_share
from outframe.cli.requests import Request
from outframe.errors import InputError


def expand(
    source: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="A video, a folder of frames or a bag. Live: /dev/video0, a URL, or - (a pipe).",
        ),
    ],
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="OUTPUT",
            help="A video (.mp4, .mov, .mkv, .webm, .ts, .gif), a bag (.bag, .mcap, .db3), or a "
            "folder if it has no suffix. For a live INPUT: a video, a URL, or - (a pipe).",
        ),
    ],
    calib: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The camera's calibration.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which camera, if the file holds several.")
    ] = None,
    fov: Annotated[
        float | None,
        typer.Option(metavar="DEG", help="Instead of --calib: the horizontal field of view."),
    ] = None,
    by: Annotated[
        float | None,
        typer.Option(
            parser=parse_share,
            metavar="20%",
            help="Widen each field angle by this much: 20% if nothing else is asked for.",
        ),
    ] = None,
    aspect: Annotated[
        float | None,
        typer.Option(parser=parse_aspect, metavar="16:9", help="Instead: extend to this shape."),
    ] = None,
    mask: Annotated[
        Path | None,
        typer.Option(metavar="PICTURE", help="Fill what is white, or opaque, in this picture."),
    ] = None,
    blind_spot: Annotated[
        float | None,
        typer.Option(parser=parse_share, metavar="10%", help="Fill this much of the centre."),
    ] = None,
    lookahead: Annotated[
        str, typer.Option(metavar="N|all", help="Also fill from this many later frames.")
    ] = "0",
    topic: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A bag's image topic. Repeat it for several cameras."),
    ] = None,
    poses: Annotated[
        str | None,
        typer.Option(metavar="FILE|TOPIC", help="A KITTI or TUM trajectory, or a bag's odometry."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Give up on a live INPUT silent for this long.")
    ] = 10,
    no_drop: Annotated[
        bool, typer.Option("--no-drop", help="Make a live INPUT wait, however late that gets.")
    ] = False,
    fps: options.Rate = None,
    maps: options.Maps = None,
    outline: Annotated[
        bool, typer.Option("--outline", help="Draw a line around what the sensor saw.")
    ] = False,
    max_age: Annotated[
        float, typer.Option(metavar="SECONDS", help="Forget frames older than this.")
    ] = 3.0,
    engine: options.Engine = "recall",
    weights: options.Weights = None,
    device: options.Device = None,
    lossless: options.Lossless = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> Request | None:
    """Widen a video's field of view from what its other frames saw."""
    from outframe.cli.progress import showing_progress, summary
    from outframe.jobs import Job, expand_live
    from outframe.media.live import is_live, is_stream

    common: dict[str, Any] = {
        "calibration": calib,
        "camera_name": camera,
        "fov": fov,
        "by": by,
        "aspect": aspect,
        "mask": mask,
        "blind_spot": blind_spot,
        "outline": outline,
        "max_age": max_age,
        "engine": engine,
        "weights": weights,
        "device": device,
        "overwrite": overwrite,
    }
    ahead = parse_lookahead(lookahead)
    if not is_live(source):
        if is_stream(output):
            raise InputError(
                f"{source} is a file, and only a live source is written to a stream. "
                "Play it into one: ffmpeg -re -i FILE -f mpegts - | outframe expand - -o OUTPUT"
            )
        common |= {"topics": topic or (), "poses": poses, "lookahead": ahead, "rate": fps}
        common |= {"maps": maps, "lossless": lossless}
        return Request(Job("expand", source, output, common), quiet)
    _refuse_for_live(
        lookahead=ahead, topic=topic, poses=poses, fps=fps, maps=maps, lossless=lossless
    )
    with showing_progress(quiet=quiet) as common["progress"], _ending_on_signals() as stop:
        report = expand_live(source, output, timeout=timeout, drop=not no_drop, stop=stop, **common)
    if not quiet:
        typer.echo(summary(report), err=is_stream(output))  # the stream may be standard output
    return None


def _refuse_for_live(**given: object) -> None:
    for name, value in given.items():
        if value:
            raise InputError(f"--{name} is for files, not for a live source. Leave it out.")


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
