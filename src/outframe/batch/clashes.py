"""Finding jobs that would write over each other's files."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from outframe.jobs import Job


def clashes(jobs: Sequence[Job]) -> Iterator[str]:
    """A message for each output that is, or holds, another output or an input."""
    written: dict[Path, tuple[Job, Path]] = {}
    for job in jobs:
        for path in job.outputs:
            if earlier := written.get(_place(path)):
                yield (
                    f"The jobs for {earlier[0].source} and {job.source} both write {path}. "
                    "Give each its own; for a folder of videos, put {name} in the path."
                )
            written[_place(path)] = job, path
    for place, (_, path) in written.items():
        if outer := next(filter(None, map(written.get, place.parents)), None):
            yield f"The output {path} lies in the output {outer[1]}. Give each a place of its own."
    for path in dict.fromkeys(path for job in jobs for path in job.inputs):
        place = _place(path)
        if writer := next(filter(None, map(written.get, (place, *place.parents))), None):
            yield (
                f"The job for {writer[0].source} writes {writer[1]}, but {path} is an input. "
                "Choose another output. Jobs that build on each other go in separate batches."
            )


def _place(path: Path) -> Path:
    real = os.path.realpath(path)
    return Path(real if sys.platform == "linux" else real.casefold())
