"""`outframe inpaint`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from outframe.cli.options import Quiet, keywords_in, output_option, with_options
from outframe.options import Removal

_INPUT = typer.Argument(metavar="INPUT", help="A video file or a folder of frames.")
_OUTPUT = output_option(
    "A video file (.mp4, .mov, .mkv, .webm, .mxf, .ts, .gif), or a folder if it has no suffix."
)


@with_options(Removal)
def inpaint(
    source: Annotated[Path, _INPUT],
    output: Annotated[Path, _OUTPUT],
    *,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Remove an object, a logo or subtitles from a video."""
    from outframe.cli.running import run_job
    from outframe.jobs import inpaint_file

    run_job(inpaint_file, source, output, keywords_in(Removal, given), quiet=quiet)
