"""Perceiving in a video file, a folder of frames or a bag."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from outframe.errors import OutputError
from outframe.expansion import Expander
from outframe.jobs import Report, expand_file
from outframe.jobs.framing import outliner
from outframe.media import Frame
from outframe.media.staging import reporting, staged_file
from outframe.perception.drawing import drawn
from outframe.perception.percepts import Perceiver
from outframe.view import View

FORMAT_VERSION = 1


def perceive_file(
    source: Path | str,
    output: Path | str,
    perceiver: Perceiver,
    *,
    json_path: Path | str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Report:
    """Do what `outframe perceive` does. The options are `outframe.jobs.expand_file`'s."""
    labels = getattr(perceiver.segmenter, "labels", {})
    with ExitStack() as stack:
        lines = None
        if json_path is not None:
            path, maps = Path(json_path), options.get("maps")
            if any(
                path.resolve().is_relative_to(Path(it).resolve()) for it in (output, maps) if it
            ):
                raise OutputError(f"{path} lies in another output. Give it a place of its own.")
            named = source, *map(options.get, ("calibration", "mask", "weights", "poses"))
            inputs = [file for it in named if it for file in (Path(it), *Path(it).glob("*"))]
            frames = [file for file in inputs if file.suffix != ".jsonl"]  # not an earlier run's
            staged = stack.enter_context(staged_file(path, overwrite=overwrite, inputs=frames))
            stack.enter_context(reporting(path))
            lines = stack.enter_context(staged.open("w", buffering=1))

        def annotator(expander: Expander) -> Callable[[Frame, View], View]:
            outline, numbers = outliner(expander.hole), count()

            def annotate(frame: Frame, view: View) -> View:
                percept = perceiver(view, expander.camera)
                if lines:
                    record = {
                        "format_version": FORMAT_VERSION,
                        "frame": next(numbers),
                        "time": frame.taken,
                        "size": view.origin.shape[::-1],
                        "margins": expander.margins,
                        "detections": [asdict(each) for each in percept.detections],
                    }
                    print(json.dumps(record), file=lines)
                image = drawn(percept, labels)
                outline(image)
                return replace(view, image=image)

            return annotate

        return expand_file(source, output, annotator=annotator, overwrite=overwrite, **options)
