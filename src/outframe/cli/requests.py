"""`inpaint` and `expand` return what they are asked to do, so that a batch can ask them too."""

from typing import TYPE_CHECKING, NamedTuple

import typer

if TYPE_CHECKING:
    from outframe.jobs import Job


class Request(NamedTuple):
    job: "Job"
    quiet: bool
    first_pass: str = ""  # what the progress bar calls a pass before the filling


def carry_out(request: object, **_: object) -> None:
    """Run the job that a command returned, if it returned one."""
    if isinstance(request, Request):
        from outframe.cli.progress import showing_progress, summary

        with showing_progress(quiet=request.quiet, first_pass=request.first_pass) as progress:
            report = request.job.run(progress)
        if not request.quiet:
            typer.echo(summary(report))
