"""`outframe demo`."""

from pathlib import Path
from typing import Annotated

import typer

from outframe.cli import options


def demo(
    output: Annotated[Path, options.output_option("The folder to write in.", "DIR")],
    overwrite: options.Overwrite = False,
) -> None:
    """Widen a rendered drive, and show it beside the truth."""
    from outframe.cli.progress import showing_progress
    from outframe.demo import run_demo

    with showing_progress() as progress:
        video = run_demo(output, overwrite=overwrite, progress=progress)
    typer.echo(f"Wrote {video}")
