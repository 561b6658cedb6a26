"""`outframe dataset`."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from outframe.cli import options


def dataset(
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="KITTI-360, or a folder of one camera's videos."),
    ],
    output: Annotated[Path, options.output_option("Gets a folder for each side.", "DIR")],
    side: Annotated[
        Literal["outer", "inner", "both"], typer.Option(help="Mask the border, or the centre.")
    ] = "both",
    calib: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The camera's calibration.  [default: KITTI-360's own]"),
    ] = None,
    camera: options.Camera = None,
    fov: Annotated[
        float | None, typer.Option(metavar="DEG", help="Or the horizontal field of view.")
    ] = None,
    test: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Test on these videos; * is a wildcard. Repeatable.  "
            "[default: drive 10, or every tenth video]",
        ),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Stretch the frames to this size.")
    ] = None,
    quiet: options.Quiet = False,
) -> None:
    """Derive a beyond-FoV data set, with its masks."""
    from outframe.cli.progress import showing_progress
    from outframe.datasets.derive import derive

    with showing_progress(quiet=quiet) as progress:
        results = derive(
            source,
            output,
            sides=("outer", "inner") if side == "both" else (side,),
            calib=calib,
            camera=camera,
            fov=fov,
            test=test or (),
            size=None if size is None else _parse_size(size),
            progress=progress,
        )
    for result in () if quiet else results:
        typer.echo(f"Wrote {result.folder}: {result.train} to train on, {result.test} to test on.")


def _parse_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", text)):
        raise typer.BadParameter(f"{text!r} is not a size. Write it as 432x240.")
    return int(found[1]), int(found[2])
