"""Perceiving in a video file, a folder of frames, a bag or a live source."""

import json
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from outframe.common.errors import OutputError
from outframe.expansion import Expander
from outframe.jobs import Report, expand_file, expand_live
from outframe.jobs.expand import Annotate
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
    **options: Any,
) -> Report:
    """Do what `outframe perceive` does. The options are `outframe.jobs.expand_file`'s."""
    with ExitStack() as stack:
        lines = None
        if json_path is not None:
            staged = stack.enter_context(_staged_json(Path(json_path), source, output, options))
            stack.enter_context(reporting(Path(json_path)))
            lines = stack.enter_context(staged.open("w", buffering=1))
        return expand_file(
            source, output, annotator=lambda it: _annotating(it, perceiver, lines), **options
        )


def perceive_live(
    source: Path | str,
    output: Path | str,
    perceiver: Perceiver,
    *,
    json_path: Path | str | None = None,
    **options: Any,
) -> Report:
    """The same for a camera, URL or pipe, with the options of `outframe.jobs.expand_live`.

    Like the recording, the JSON is written in place: it can be followed, and outlasts a failure.
    """
    with ExitStack() as stack, ExitStack() as claim:
        if json_path is not None:
            stack.enter_context(reporting(Path(json_path)))
            claim.enter_context(_staged_json(Path(json_path), source, output, options)).touch()

        def annotator(expander: Expander) -> Annotate:
            claim.close()  # the source has proved good, so an earlier file may go
            if json_path is None:
                return _annotating(expander, perceiver, None)
            lines = stack.enter_context(Path(json_path).open("w", buffering=1))
            return _annotating(expander, perceiver, lines)

        return expand_live(source, output, annotator=annotator, **options)


def _staged_json(
    path: Path, source: Path | str, output: Path | str, options: dict[str, Any]
) -> AbstractContextManager[Path]:
    others = output, options.get("maps")
    if any(path.resolve().is_relative_to(Path(it).resolve()) for it in others if it):
        raise OutputError(f"{path} lies in another output. Give it a place of its own.")
    source = "/dev/stdin" if source == "-" else source
    named = source, *map(options.get, ("calibration", "mask", "weights", "poses"))
    inputs = [file for it in named if it for file in (Path(it), *Path(it).glob("*"))]
    frames = [file for file in inputs if file.suffix != ".jsonl"]  # not an earlier run's
    return staged_file(path, overwrite=options.get("overwrite", False), inputs=frames)


def _annotating(expander: Expander, perceiver: Perceiver, lines: TextIO | None) -> Annotate:
    labels = getattr(perceiver.segmenter, "labels", {})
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
