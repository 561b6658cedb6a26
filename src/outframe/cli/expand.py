"""`outframe expand`."""

from pathlib import Path
from typing import Annotated

import typer

from outframe.cli import options
from outframe.cli.options import parse_aspect, parse_lookahead, parse_share


def expand(
    source: options.Input,
    output: options.Output,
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
) -> None:
    """Widen a video's field of view from what its other frames saw."""
    from outframe.cli.progress import showing_progress, summary
    from outframe.jobs import expand_file

    with showing_progress(quiet=quiet) as progress:
        report = expand_file(
            source,
            output,
            calibration=calib,
            camera_name=camera,
            fov=fov,
            by=by,
            aspect=aspect,
            mask=mask,
            blind_spot=blind_spot,
            lookahead=parse_lookahead(lookahead),
            rate=fps,
            maps=maps,
            outline=outline,
            max_age=max_age,
            engine=engine,
            weights=weights,
            device=device,
            lossless=lossless,
            overwrite=overwrite,
            progress=progress,
        )
    if not quiet:
        typer.echo(summary(report))
