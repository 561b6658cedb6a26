"""`outframe expand`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from outframe.cli import options
from outframe.cli.live import is_live_run, run_live
from outframe.cli.options import parse_aspect, parse_lookahead, parse_share
from outframe.cli.requests import Request


def expand(
    source: options.AnyInput,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="OUTPUT",
            help="A video (.mp4, .mov, .mkv, .webm, .mxf, .ts, .gif), a bag (.bag, .mcap, .db3), "
            "or a folder if it has no suffix. For a live INPUT: a video, a URL, or - (a pipe).",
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
    invert: options.Invert = None,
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
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Use only frames within this time.  "
            "[default: 3 into the past of a live or travelling camera]",
        ),
    ] = None,
    engine: options.Engine = "recall",
    weights: options.Weights = None,
    device: options.Device = None,
    codec: options.Codec = None,
    quality: options.Quality = None,
    lossless: options.Lossless = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> Request | None:
    """Widen a video's field of view from what its other frames saw."""
    from outframe.jobs import Job, expand_live

    given: dict[str, Any] = {
        "calibration": calib,
        "camera_name": camera,
        "fov": fov,
        "by": by,
        "aspect": aspect,
        "mask": mask,
        "invert": invert,
        "blind_spot": blind_spot,
        "outline": outline,
        "max_age": max_age,
        "engine": engine,
        "weights": weights,
        "device": device,
        "overwrite": overwrite,
        "topics": topic or (),
        "poses": poses,
        "lookahead": parse_lookahead(lookahead),
        "rate": fps,
        "maps": maps,
        "codec": codec,
        "quality": quality,
        "lossless": lossless,
    }
    if not is_live_run(source, output, given):
        return Request(Job("expand", source, output, given), quiet)
    run_live(expand_live, source, output, given, timeout=timeout, drop=not no_drop, quiet=quiet)
    return None
