"""`outframe train`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from outframe.cli import options


def train(
    network: Annotated[
        Literal["flowlens", "flowlens-s", "lafc", "fgt"], typer.Argument(help="What to train.")
    ],
    data: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="Videos or folders of frames; or KITTI-360, KITTI360-EX, DAVIS or YouTube-VOS.",
        ),
    ],
    output: Annotated[
        Path, options.output_option("A folder. The same command resumes a run in it.", "RUN")
    ],
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="In all.  [default: as published]")
    ] = None,
    init: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Fine-tune this checkpoint or run.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in YAML; see docs/training.md.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="As in model.hub=late. Repeatable."),
    ] = None,
    as_described: Annotated[
        bool,
        typer.Option("--as-described", help="FlowLens without the quirks of its released code."),
    ] = False,
    validation: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Validate on these.  [default: the test split, or every tenth video]",
        ),
    ] = None,
    side: Annotated[
        Literal["outer", "inner"], typer.Option(help="Which part of the field to learn to fill.")
    ] = "outer",
    calib: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Shape the masks by this calibration.")
    ] = None,
    camera: options.Camera = None,
    mask: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="Learn to fill what is white in this.")
    ] = None,
    lafc: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="For fgt.  [default: that in RUN, trained first if there is none]"
        ),
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="cpu, cuda or mps.  [default: the best]")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start afresh, replacing this network in RUN.")
    ] = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a network on your own footage, or as its paper did."""
    from outframe import training
    from outframe.cli.progress import showing_progress

    settings = training.read_settings(config, assignments or ())
    settings |= {} if steps is None else {"steps": steps}
    with showing_progress(quiet=quiet or os.environ.get("RANK", "0") != "0") as progress:
        reports = training.train(
            network,
            data,
            output,
            settings=settings,
            as_described=as_described,
            init=init,
            lafc=lafc,
            validation=validation,
            side=side,
            calib=calib,
            camera=camera,
            mask=mask,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    for report in () if quiet else reports:
        typer.echo(
            f"Wrote {report.weights} after {report.steps} steps. On held-out video the "
            f"{report.measure} went from {report.before:.3f} to {report.after:.3f}; "
            f"the {report.baseline_name} has {report.baseline:.3f}."
        )
