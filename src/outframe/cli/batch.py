"""`outframe batch`."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from outframe.cli import options
from outframe.common.errors import InputError
from outframe.common.messages import printable

if TYPE_CHECKING:
    from outframe.batch import Job, Outcome

SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
_LIST_SUFFIXES = (".csv", ".tsv", ".txt")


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
    from outframe.cli.progress import showing_warnings
    from outframe.cli.stages import showing_stages

    def finished(outcome: "Outcome") -> None:
        if not quiet and outcome.status != "skipped":
            print(printable(f"{outcome.status.title()}: {outcome.job.source}"), file=sys.stderr)

    with showing_warnings(), showing_stages(quiet=quiet) as stages:
        jobs = _jobs(context, source, command, ["--overwrite"] * overwrite)
        try:
            outcomes = run_batch(
                jobs,
                workers=workers,
                ray=ray,
                progress=lambda done, total: stages("Parts", done, total),
                finished=finished,
            )
        except BaseException as stop:
            if not isinstance(stop, Exception):
                stop.add_note("Run the same command again to resume.")
            raise
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    if failed or not quiet:
        _show(failed if quiet else outcomes, Counter(outcome.status for outcome in outcomes))
    raise typer.Exit(1 if failed else 0)


def _jobs(context: Any, source: Path, command: str | None, flags: list[str]) -> list["Job"]:
    from outframe.batch import jobs_in_folder
    from outframe.batch.videos import is_video
    from outframe.cli.joblist import job_of, read_jobs

    given = context.args
    if not os.path.lexists(source):
        raise InputError(f"{source} does not exist. Give a folder, a video or a job list.")
    may_be_list = not given or source.suffix.lower() in _LIST_SUFFIXES  # a list takes no options
    if may_be_list and not (source.is_dir() or is_video(source)):
        if given or (command or "").startswith("-"):
            raise InputError(f"{source} is taken for a job list. Put the options in its columns.")
        return read_jobs(source, command, flags)
    if command is None or command.startswith("-"):
        raise InputError(f"Say what to do first, as in: outframe batch {source} expand -o OUTPUT")
    if command in ("inpaint", "expand"):
        parser = context.parent.command.get_command(context.parent, command)
        own = typer.Context(parser, context.parent, command, **parser.context_settings)
        parser.check(own, ["INPUT", *given])
    job = job_of(command, str(source), [*given, *flags])
    return jobs_in_folder(job) if source.is_dir() else [job]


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
        cells = outcome.job.source, outcome.job.output, outcome.status, details
        table.add_row(*(Text(printable(str(cell))) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else 100_000)  # in a log, a line a job
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        typer.echo(line.rstrip())
    typer.echo(", ".join(f"{counts[it]} {it}" for it in ("done", "skipped", "failed")) + ".")
