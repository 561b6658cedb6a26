"""The jobs that the arguments of `outframe batch` stand for."""

import os
from pathlib import Path
from typing import Any

import typer

from outframe.batch import Job, jobs_in_folder, read_jobs
from outframe.batch.joblist import job_of, record_of
from outframe.batch.videos import is_video
from outframe.cli.options import keywords_in
from outframe.common.errors import InputError

_LIST_SUFFIXES = (".csv", ".tsv", ".txt")


def jobs_of(context: Any, source: Path, command: str | None, overwrite: bool) -> list[Job]:
    given = context.args
    if not os.path.lexists(source):
        raise InputError(f"{source} does not exist. Give a folder, a video or a job list.")
    may_be_list = not given or source.suffix.lower() in _LIST_SUFFIXES  # a list takes no options
    if may_be_list and not (source.is_dir() or is_video(source)):
        if given or (command or "").startswith("-"):
            raise InputError(f"{source} is taken for a job list. Put the options in its columns.")
        return read_jobs(source, command, overwrite=overwrite)
    if command is None or command.startswith("-"):
        raise InputError(f"Say what to do first, as in: outframe batch {source} expand -o OUTPUT")
    record, parser = record_of(command), context.parent.command.get_command(context.parent, command)
    with typer.Context(parser, context.parent, command, **parser.context_settings) as own:
        parser.parse_args(own, ["INPUT", *given])
        options = keywords_in(record, own.params) | {"overwrite": overwrite}
    job = job_of(command, str(source), str(own.params["output"]), options)
    return jobs_in_folder(job) if source.is_dir() else [job]
