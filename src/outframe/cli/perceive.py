"""`outframe perceive`, and the options for models that `outframe eval` shares."""

import inspect
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from outframe.cli import options
from outframe.cli.expand import expand
from outframe.cli.live import is_live_run, run_live

if TYPE_CHECKING:
    from outframe.perception.percepts import Detector, Segmenter

Detect = Annotated[bool, typer.Option("--detect", help="Detect objects, by default with DETR.")]
Segment = Annotated[bool, typer.Option("--segment", help="Segment, by default with SegFormer.")]
_MODEL = "A Transformers model's hub name or folder. Implies --{}."
DetectorName = Annotated[str | None, typer.Option(metavar="MODEL", help=_MODEL.format("detect"))]
SegmenterName = Annotated[str | None, typer.Option(metavar="MODEL", help=_MODEL.format("segment"))]
MinScore = Annotated[float, typer.Option(metavar="0..1", help="Drop less certain detections.")]

# The options taken over from expand, with the names that `expand_file` has for them.
_RENAMED = {"calib": "calibration", "camera": "camera_name", "fps": "rate"}
_NOT_TAKEN = ("source", "output", "outline")


def perceive(
    source: options.AnyInput,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="OUTPUT",
            help="A video, or a folder if it has no suffix. "
            "For a live INPUT: a video, a URL, or - (a pipe).",
        ),
    ],
    *,
    detect: Detect = False,
    segment: Segment = False,
    detector: DetectorName = None,
    segmenter: SegmenterName = None,
    min_score: MinScore = 0.7,
    max_invented: Annotated[
        float,
        typer.Option(
            parser=lambda text: options.parse_share(str(text)),
            metavar="50%",
            help="Drop detections with more of their box invented. 100% keeps all.",
        ),
    ] = 0.5,
    json_path: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Save a JSON line for each frame.")
    ] = None,
    **widening: Any,
) -> None:
    """Widen a video, and detect or segment in the wider picture."""
    from outframe.cli.progress import showing_progress, summary
    from outframe.jobs import Job
    from outframe.media.snapshot import Snapshot
    from outframe.perception import Perceiver, perceive_file, perceive_live

    given = {_RENAMED.get(name, name): value for name, value in widening.items()}
    quiet, device = given.pop("quiet"), given["device"]
    given["lookahead"] = options.parse_lookahead(given["lookahead"])
    given["topics"] = given.pop("topic") or ()
    if given["engine"] == "recall":  # it runs on the CPU, wherever the models do
        given["device"] = None
    pace = {"timeout": given.pop("timeout"), "drop": not given.pop("no_drop")}
    live = is_live_run(source, output, given)
    detect = detect or not (segment or segmenter)
    models = load_models(detect, detector, segment, segmenter, min_score, device)
    perceiver = Perceiver(*models, max_invented)
    given |= {"perceiver": perceiver, "json_path": json_path}
    if live:
        run_live(perceive_live, source, output, given, quiet=quiet, **pace)
        return
    inputs = Snapshot(Job("expand", source, output, given).inputs)
    with showing_progress(quiet=quiet) as given["progress"], inputs.watched():
        report = perceive_file(source, output, **given)
    if not quiet:
        typer.echo(summary(report))


def load_models(
    detect: bool,
    detector: str | None,
    segment: bool,
    segmenter: str | None,
    min_score: float,
    device: str | None,
) -> "tuple[Detector | None, Segmenter | None]":
    from outframe.perception.models import DETECTOR, SEGMENTER, load_detector, load_segmenter

    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if sys.stderr.isatty() else "1")

    detector = detector or (DETECTOR if detect else None)
    segmenter = segmenter or (SEGMENTER if segment else None)
    return (
        load_detector(detector, min_score=min_score, device=device) if detector else None,
        load_segmenter(segmenter, device=device) if segmenter else None,
    )


def _with_expands_options(command: Any) -> None:
    """Put them in place of `**widening`, where Typer looks for a command's options."""
    *own, _ = inspect.signature(command).parameters.values()
    taken = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in inspect.signature(expand).parameters.items()
        if name not in _NOT_TAKEN
    ]
    command.__signature__ = inspect.Signature([*own, *taken])


_with_expands_options(perceive)
