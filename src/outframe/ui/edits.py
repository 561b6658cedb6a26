"""What the user has asked for, as a command line and as the job that this command runs."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from outframe.common.progress import Progress
from outframe.jobs import Job
from outframe.options import Options, Removal, Widening
from outframe.ui.selection import Selection
from outframe.ui.storage import File

Sides = tuple[int, int, int, int]  # left, top, right and bottom


@dataclass(frozen=True)
class Edit:
    """A run that would pass the checks.

    Attributes:
        ending: What follows the source's stem in the output's name.
        options: By keyword, as a command line gives them, less the masks.
        files: What the options name.
        selection: Of a removal. Without one, the video is widened.
        margins: The samples that the result adds.
    """

    source: File
    ending: str
    suffix: str
    options: Mapping[str, Any]
    files: tuple[File, ...]
    selection: Selection | None
    margins: Sides

    @property
    def verb(self) -> Literal["inpaint", "expand"]:
        return "inpaint" if self.selection else "expand"

    def output_name(self, number: int) -> str:
        """The first, second or later of its kind, less what a browser changes in a download."""
        stem = re.sub(r'^[-. ~]+|[<>:"\\|?*~%\x00-\x1f]', "_", self.source.path.stem)
        return f"{stem}-{self.ending}{f'-{number}' * (number > 1)}{self.suffix}"

    def mask_names(self, output: str) -> dict[str, str]:
        return self.selection.file_names(Path(output).stem) if self.selection else {}

    def input_names(self, output: str) -> list[str]:
        return [it.name for it in (self.source, *self.files)] + [*self.mask_names(output).values()]

    def command(self, output: str) -> str:
        """It makes the same result, in a folder that holds the inputs."""
        words = ["outframe", self.verb, as_argument(self.source.name), "-o", output]
        for name, given in self._given(output).items():
            words += self._record.declared()[name].words(given)
        if os.name == "nt":  # whose shells take double quotes, which no file's name can hold
            return " ".join(it if re.fullmatch(r"[\w.-]+", it) else f'"{it}"' for it in words)
        return shlex.join(words)

    def prepare(self, output: Path, progress: Progress, frames: range) -> Job:
        """Write the masks of `frames` beside `output`, and give the command's job.

        It is spared the search for subtitles and logos, which would find the same again.
        """
        if self.selection:
            self.selection.wait(progress)
            for option, name in self.mask_names(output.name).items():
                self.selection.save(option, output.with_name(name), progress, frames)
        options = read_options(self._record, self._given(output.name))
        if self.selection:
            options["findings"] = self.selection.found
        held = {file.name: file.path for file in (self.source, *self.files)}
        job = Job(self.verb, self.source.name, output.name, options)
        return job.with_paths(lambda path: held.get(path.name, output.parent / path))

    @property
    def _record(self) -> type[Options]:
        return Removal if self.selection else Widening

    def _given(self, output: str) -> dict[str, Any]:
        masks = self.mask_names(output)
        # Or the command might take a large mask for an inverted one.
        polarity = {"mask": masks["mask"], "invert": False} if "mask" in masks else {}
        return {**polarity, **masks, **self.options}


def read_options(record: type[Options], given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that the command makes of these words."""
    return {name: record.declared()[name].read(it) for name, it in given.items()}


def as_argument(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name
