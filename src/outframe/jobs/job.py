"""One run of `inpaint` or `expand` on files, as a value that can be checked, listed and sent."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from outframe.common.errors import InputError, refuse_address
from outframe.engines import check_engine_name
from outframe.jobs.expand import Widening, expand_file
from outframe.jobs.inpaint import Removal, inpaint_file
from outframe.jobs.render import Progress, Report
from outframe.media.snapshot import Snapshot

_INPUTS = ("mask", "calibration", "weights")
_INPUTS_OR_NAMES = ("poses", "selector")  # a file if there is one; else a topic, or a hub's model
_OUTPUTS = ("maps", "save_masks")


@dataclass(frozen=True)
class Job:
    """`options` are the keywords of `inpaint_file` or `expand_file`, without `progress`."""

    command: Literal["inpaint", "expand"]
    source: Path | str
    output: Path | str
    options: Mapping[str, Any] = field(default_factory=dict)

    def run(self, progress: Progress | None = None) -> Report:
        function = {"inpaint": inpaint_file, "expand": expand_file}[self.command]
        with Snapshot(self.inputs).watched():
            return function(self.source, self.output, progress=progress, **self.options)

    def checked(self) -> Removal | Widening:
        """The options, refused if they are wrong whatever the files hold."""
        if self.command not in ("inpaint", "expand"):
            raise InputError(f"{self.command!r} is not a command. Give inpaint or expand.")
        for path in (*self.inputs, *self.outputs):
            refuse_address(str(path), "a batch")
        options = (Removal if self.command == "inpaint" else Widening)(**self.options)
        check_engine_name(options.engine)
        return options

    @property
    def inputs(self) -> list[Path]:
        named = [self.options.get(name) for name in _INPUTS + _INPUTS_OR_NAMES]
        named += (self.options.get("references") or {}).values()
        return [Path(it) for it in (self.source, *named) if isinstance(it, Path | str)]

    @property
    def outputs(self) -> list[Path]:
        return [Path(it) for it in (self.output, *map(self.options.get, _OUTPUTS)) if it]

    def within(self, folder: Path) -> "Job":
        """The job with its relative paths taken from `folder`."""
        return self.with_paths(lambda path: folder / os.path.expanduser(path))  # noqa: PTH111

    def with_paths(self, change: Callable[[Path], Path]) -> "Job":
        options = dict(self.options)
        for name in _INPUTS + _INPUTS_OR_NAMES + _OUTPUTS:
            if isinstance(value := options.get(name), Path | str):
                changed = change(Path(value))
                if name not in _INPUTS_OR_NAMES or os.path.exists(changed):  # noqa: PTH110
                    options[name] = changed
        if references := options.get("references"):
            options["references"] = {key: change(Path(it)) for key, it in references.items()}
        source, output = change(Path(self.source)), change(Path(self.output))
        return replace(self, source=source, output=output, options=options)
