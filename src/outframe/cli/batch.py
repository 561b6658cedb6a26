"""`outframe batch`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from outframe.cli import options
from outframe.common.messages import printable

if TYPE_CHECKING:
    from outframe.batch import Outcome

SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def batch(
    context: typer.Context,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER|VIDEO|LIST", help="A folder of videos, one video, or a CSV job list."
        ),
    ],
    command: Annotated[
        str | None,
        typer.Argument(metavar="[inpaint|expand OPTIONS]", help="What to do to each video."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many run at once.  [default: by cores and memory]"),
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, or auto."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Make finished outputs again.")
    ] = False,
    quiet: options.Quiet = False,
) -> None:
    """Run inpaint or expand on many videos, or share out a long one.

    \b
    outframe batch clips inpaint -o clean --box 1640,50,220,90
    outframe batch clips inpaint -o "clean/{name}.mov" --mask "masks/{name}"
    outframe batch jobs.csv

    A job list has the columns command, input and output, and one for each option used.
    """
    from outframe.batch import run_batch
    from outframe.cli.joblist import jobs_of
    from outframe.cli.progress import showing_progress

    def finished(outcome: "Outcome") -> None:
        if not quiet and outcome.status != "skipped":
            print(printable(f"{outcome.status.title()}: {outcome.job.source}"), file=sys.stderr)

    with showing_progress(quiet=quiet) as progress:
        jobs = jobs_of(context, source, command, overwrite)
        try:
            outcomes = run_batch(
                jobs, workers=workers, ray=ray, progress=progress, finished=finished
            )
        except BaseException as stop:
            if not isinstance(stop, Exception):
                stop.add_note("Run the same command again to resume.")
            raise
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    if failed or not quiet:
        _show(failed if quiet else outcomes, Counter(outcome.status for outcome in outcomes))
    raise typer.Exit(1 if failed else 0)


def _show(outcomes: list["Outcome"], counts: Counter[str]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    names = "Input", "Output", "Result", "Details"
    table = Table(*(Column(name, overflow="fold") for name in names), box=None, pad_edge=False)
    for outcome in outcomes:
        details = outcome.error or "It is there already."
        if report := outcome.report:
            details = f"{report.frames} frames in {report.seconds:.1f} s"
            details += f", {report.resumed} of them kept from an earlier run" * (report.resumed > 0)
            if report.found is not None:
                details += f", {len(report.found) or 'no'} overlay{'s' * (len(report.found) != 1)}"
        cells = outcome.job.source, outcome.job.output, outcome.status, details
        table.add_row(*(Text(printable(str(cell))) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else 100_000)  # in a log, a line a job
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        typer.echo(line.rstrip())
    typer.echo(", ".join(f"{counts[it]} {it}" for it in ("done", "skipped", "failed")) + ".")
