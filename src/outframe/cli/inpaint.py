"""`outframe inpaint`."""

from pathlib import Path
from typing import Annotated

import typer

from outframe.cli import options
from outframe.cli.requests import Request


def inpaint(
    source: options.Input,
    output: options.Output,
    mask: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="Remove what is white, or opaque, in this picture, folder or video.",
        ),
    ] = None,
    invert: options.Invert = None,
    box: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H[@A-B]",
            help="Remove this rectangle, in all frames or from A to B, counted from 0. Repeatable.",
        ),
    ] = None,
    click: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[not:]X,Y[@FRAME]",
            help="Remove the object at this point, through its whole shot; with not: in front, "
            "leave out what is there. Repeatable.",
        ),
    ] = None,
    track: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H[@FRAME]",
            help="Remove the object in this rectangle, through its whole shot. Repeatable.",
        ),
    ] = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Also remove the shadow that it casts on the ground.")
    ] = False,
    save_masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the masks here, for --mask to read.")
    ] = None,
    selector: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="The SAM 2.1 model for --click and --track, by name or folder.  "
            "[default: facebook/sam2.1-hiera-tiny]",
        ),
    ] = None,
    grow: Annotated[
        int | None,
        typer.Option(
            metavar="PX",
            help="Enlarge the masks; 0 is exact.  [default: a few pixels, by frame size]",
        ),
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FRAME=IMAGE",
            help="A clean picture of one frame, counted from 0, to fill from. Repeatable.",
        ),
    ] = None,
    layer: Annotated[
        bool, typer.Option("--layer", help="Write only the fill, with its matte as alpha.")
    ] = False,
    fps: options.Rate = None,
    maps: options.Maps = None,
    engine: options.Engine = "recall",
    weights: options.Weights = None,
    device: options.Device = None,
    codec: options.Codec = None,
    quality: options.Quality = None,
    lossless: options.Lossless = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> Request:
    """Remove an object, a logo or subtitles from a video."""
    from outframe.jobs import Job

    keywords = {
        "mask": mask,
        "invert": invert,
        "boxes": box or (),
        "clicks": click or (),
        "tracks": track or (),
        "shadow": shadow,
        "save_masks": save_masks,
        "selector": selector,
        "grow": grow,
        "references": options.parse_references(reference or []),
        "layer": layer,
        "rate": fps,
        "maps": maps,
        "engine": engine,
        "weights": weights,
        "device": device,
        "codec": codec,
        "quality": quality,
        "lossless": lossless,
        "overwrite": overwrite,
    }
    first_pass = "Selecting" if click or track or shadow or save_masks else ""
    return Request(Job("inpaint", source, output, keywords), quiet, first_pass)
