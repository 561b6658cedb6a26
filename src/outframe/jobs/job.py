"""One run of `inpaint` or `expand` on files, as a value that can be checked, listed and sent."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from outframe.common.errors import InputError, refuse_address
from outframe.common.progress import Progress
from outframe.engines import check_engine_name
from outframe.jobs.expand import expand_file, open_expansion
from outframe.jobs.inpaint import Inpainting, inpaint_file
from outframe.jobs.render import Report
from outframe.jobs.work import Work
from outframe.options import Removal, Widening


@dataclass(frozen=True)
class Job:
    """`options` are the keywords of `inpaint_file` or `expand_file`, without `progress`."""

    command: Literal["inpaint", "expand"]
    source: Path | str
    output: Path | str
    options: Mapping[str, Any] = field(default_factory=dict)

    def run(self, progress: Progress | None = None) -> Report:
        function = inpaint_file if self._record is Removal else expand_file
        return function(self.source, self.output, progress=progress, **self.options)

    def checked(self) -> Removal | Widening:
        """The options, refused if they are wrong whatever the files hold."""
        for path in (*self.inputs, *self.outputs):
            refuse_address(str(path), "a batch")
        options = self._record.of(**self.options)
        check_engine_name(options.engine)
        return options

    def open(self) -> Work:
        """Its work, to be done in steps. A bag cannot be written that way."""
        if isinstance(options := self.checked(), Removal):
            return Inpainting(self.source, self.output, options)
        return open_expansion(self.source, self.output, options)

    @property
    def inputs(self) -> list[Path]:
        return [Path(self.source), *self._record.inputs_in(self.options)]

    @property
    def outputs(self) -> list[Path]:
        return [Path(self.output), *self._record.outputs_in(self.options)]

    def within(self, folder: Path) -> "Job":
        """The job with its relative paths taken from `folder`."""
        return self.with_paths(lambda path: folder / os.path.expanduser(path))  # noqa: PTH111

    def with_paths(self, change: Callable[[Path], Path]) -> "Job":
        source, output = change(Path(self.source)), change(Path(self.output))
        options = self._record.with_paths(self.options, change)
        return replace(self, source=source, output=output, options=options)

    @property
    def _record(self) -> type[Removal | Widening]:
        check_command(self.command)
        return Removal if self.command == "inpaint" else Widening


def check_command(command: str) -> None:
    if command not in ("inpaint", "expand"):
        raise InputError(f"{command!r} is not a command. Give inpaint or expand.")
