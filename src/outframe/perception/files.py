"""Perceiving in a video file, a folder of frames, a bag or a live source."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TextIO

from outframe.common.errors import OutputError
from outframe.expansion import Expander
from outframe.jobs import Report, expand_file
from outframe.jobs.expand import expand_to_bag, is_bag_name
from outframe.jobs.framing import outliner
from outframe.jobs.live import is_live_run, recording_of, run_live
from outframe.media import Frame
from outframe.media.staging import reporting, staged_file
from outframe.options import LiveWidening, Name, Widening, keywords_of
from outframe.options.records import Annotate, Logging, Perception
from outframe.perception.drawing import drawn
from outframe.perception.lines import line_of
from outframe.perception.models import load_perceiver
from outframe.perception.percepts import Perceiver
from outframe.view import View


class _Perceiving(Logging):
    perceiver: Perceiver = field(kw_only=False)


class _FilePerceiving(_Perceiving, Widening):
    pass


class _LivePerceiving(_Perceiving, LiveWidening):
    pass


@keywords_of(Perception)
def perceive_any(source: Name, output: Name, options: Perception) -> Report:
    """Do what `outframe perceive` does: load the models, and run them on any source."""
    is_live = is_live_run(source, output, options)
    perceiver = load_perceiver(options, options.device)
    if options.engine == "recall":  # it runs on the CPU, wherever the models do
        options = replace(options, device=None)
    if is_live:
        return perceive_live(source, output, perceiver, **_LivePerceiving.among(vars(options)))
    return perceive_file(source, output, perceiver, **_FilePerceiving.among(vars(options)))


@keywords_of(_FilePerceiving)
def perceive_file(source: Name, output: Name, options: _FilePerceiving) -> Report:
    """Draw what `perceiver` finds, or put it in a bag. The other options are `expand_file`'s."""
    perceiver, json_path = options.perceiver, options.json_path
    if is_bag_name(output):
        if json_path is not None:
            raise OutputError(f"{output} holds the JSON lines as a topic. Leave --json out.")
        from outframe.perception.messages import PerceptMessages  # needs an extra

        return expand_to_bag(source, output, options, partial(PerceptMessages, perceiver))
    with ExitStack() as stack:
        lines = None
        if json_path is not None:
            staged = stack.enter_context(_staged_json(Path(json_path), source, output, options))
            stack.enter_context(reporting(Path(json_path)))
            lines = stack.enter_context(staged.open("w", buffering=1))
        options = replace(options, annotator=lambda it: _annotating(it, perceiver, lines))
        return expand_file(source, output, **Widening.among(vars(options)))


@keywords_of(_LivePerceiving)
def perceive_live(source: Name, output: Name, options: _LivePerceiving) -> Report:
    """The same for a camera, URL or pipe, with the options of `outframe.jobs.expand_live`.

    Like the recording, the JSON is written in place: it can be followed, and outlasts a failure.
    """
    paths = [Path(options.json_path)] if options.json_path else []
    recording = recording_of(source, output, options, *paths)
    with ExitStack() as stack:

        def annotator(expander: Expander) -> Annotate:
            lines = None
            for path in map(recording.place_of, paths):
                stack.enter_context(reporting(path))
                lines = stack.enter_context(path.open("w", buffering=1))
            return _annotating(expander, options.perceiver, lines)

        return run_live(source, str(output), replace(options, annotator=annotator), recording)


def _staged_json(
    path: Path, source: Name, output: Name, options: _FilePerceiving
) -> AbstractContextManager[Path]:
    others = output, *Widening.outputs_in(vars(options))
    if any(path.resolve().is_relative_to(Path(it).resolve()) for it in others):
        raise OutputError(f"{path} lies in another output. Give it a place of its own.")
    named = Path(source), *options.inputs
    inputs = [file for it in named for file in (it, *it.glob("*"))]
    frames = [file for file in inputs if file.suffix != ".jsonl"]  # not an earlier run's
    return staged_file(path, overwrite=options.overwrite, inputs=frames)


def _annotating(expander: Expander, perceiver: Perceiver, lines: TextIO | None) -> Annotate:
    labels, step = getattr(perceiver.segmenter, "labels", {}), perceiver.follow(expander.camera)
    outline, numbers = outliner(expander.hole), count()

    def annotate(frame: Frame, view: View) -> View:
        percept = step(view, frame.taken)
        if lines:
            print(line_of(percept, next(numbers), frame.taken, expander.margins), file=lines)
        image = drawn(percept, labels)
        outline(image)
        return replace(view, image=image)

    return annotate
