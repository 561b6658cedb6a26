"""`outframe eval`."""

import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from outframe.cli import options
from outframe.options.records import Models
from outframe.options.values import parse_share

if TYPE_CHECKING:
    from outframe.evaluation import Evaluation, Results, Trial

_Protocol = StrEnum("_Protocol", "live online offline")
_Side = StrEnum("_Side", "outer inner")
_LONGEST_SIDE = 16384


def _option(metavar: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **more)


def _parse_rate(text: str) -> Any:
    return options.parsed(parse_share, text, "--rate")


@options.with_options(Models)
def evaluate(
    result: Annotated[
        Path | None, _option("PATH", "Any tool's output: a video, frames, or a folder of either.")
    ] = None,
    truth: Annotated[Path | None, _option("PATH", "What it should show.")] = None,
    data: Annotated[
        list[Path] | None,
        _option("PATH", "Instead: footage to hide part of, and run engines on. Repeatable."),
    ] = None,
    mask: Annotated[
        Path | None, _option("PATH", "The holes: one picture, or masks for each video.")
    ] = None,
    engine: Annotated[
        list[str] | None,
        _option("NAME", "An engine, or limited or smooth. Repeatable.  [default: recall]"),
    ] = None,
    protocol: Annotated[
        _Protocol | None,
        typer.Option(
            help="No look-ahead, a clip at a time, or the whole video.  "
            "[default: live; offline with a data set's test_masks]"
        ),
    ] = None,
    clip_length: Annotated[
        int | None, _option("N", "Frames in a clip of the online protocol.  [default: 5]")
    ] = None,
    side: Annotated[
        _Side | None, typer.Option(help="Hide the field's border or centre.  [default: outer]")
    ] = None,
    rate: Annotated[
        list[float] | None,
        _option("10%", "How much to hide. Repeatable.  [default: 5, 10, 20%]", parser=_parse_rate),
    ] = None,
    grow: Annotated[int | None, _option("PX", "Dilate the holes.  [default: 4]")] = None,
    size: Annotated[
        str | None, _option("WxH|native", "Stretch the frames.  [default with --data: the paper's]")
    ] = None,
    frames: Annotated[int | None, _option("N", "Use only the start of each video.")] = None,
    calib: Annotated[Path | None, _option("FILE", "The calibration of the data's camera.")] = None,
    camera: options.Camera = None,
    weights: options.Weights = None,
    device: options.Device = None,
    lpips: Annotated[
        str | None,
        _option("WEIGHTS", "Add LPIPS: vgg, torchvision (AlexNet), a file or an hf:// address."),
    ] = None,
    vfid: Annotated[
        str | None, _option("WEIGHTS", "Add VFID: I3D's file or hf:// address.")
    ] = None,
    *,
    labels: Annotated[
        Path | None, _option("DIR", "True class pictures, rather than the full view's. Segments.")
    ] = None,
    boxes: Annotated[
        Path | None, _option("PATH", "True KITTI boxes, rather than the full view's. Detects.")
    ] = None,
    every: Annotated[int, _option("N", "Run those models on every Nth frame only.")] = 1,
    json_path: Annotated[Path | None, _option("FILE", "Save the scores.", "--json")] = None,
    report: Annotated[
        Path | None, _option("FILE", "Save an HTML report with videos and plots.", "--report", "-o")
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    **for_models: Any,
) -> None:
    """Score any tool's output, or engines on a data set."""
    from outframe import evaluation
    from outframe.cli.progress import showing_progress
    from outframe.perception.models import load_models

    models = Models(**options.keywords_in(Models, for_models))
    models = replace(
        models, detect=bool(models.detect or boxes), segment=bool(models.segment or labels)
    )
    if data and (models.detects or models.segments):  # their tables compare with the limited view
        engine = list(dict.fromkeys([*(engine or ["recall"]), "limited"]))
    for_engines = {
        "engines": engine,
        "protocol": protocol and protocol.value,
        "clip_length": clip_length,
        "side": side and side.value,
        "rates": rate,
        "grow": grow,
        "frames": frames,
        "calibration": calib,
        "camera_name": camera,
        "weights": weights,
    }
    given = {name: value for name, value in for_engines.items() if value is not None}
    subject = _subject(result, truth, data, mask, size, device, given)
    finder, divider = load_models(models, device)
    meters: list[Any] = [evaluation.Objects(finder, boxes, every)] if finder else []
    meters += [evaluation.Semantics(divider, labels, every)] if divider else []
    with showing_progress(quiet=quiet) as progress:
        scores = evaluation.evaluate(
            subject,
            lpips=lpips,
            vfid=vfid,
            device=device,
            meters=meters,
            protect=[path for path in (labels, boxes) if path],
            json_path=json_path,
            report=report,
            overwrite=overwrite,
            progress=progress,
        )
    if not quiet:
        _show(scores)


def _subject(
    result: Path | None,
    truth: Path | None,
    data: list[Path] | None,
    mask: Path | None,
    size: str | None,
    device: str | None,
    for_engines: dict[str, Any],
) -> "Results | Trial":
    from outframe.evaluation import Results, Trial

    stretched = None if size in (None, "native") else _parse_size(str(size))
    if data and not (result or truth):
        chosen = "native" if size == "native" else stretched
        return Trial(data, mask=mask, size=chosen, device=device, **for_engines)  # type: ignore[arg-type]
    if data or not (result and truth):
        raise typer.BadParameter("Give either --result and --truth, or --data.")
    if for_engines:
        named = ", ".join(for_engines).replace("_", " ")
        raise typer.BadParameter(f"These apply only to engines run on --data: {named}.")
    return Results(result, truth, mask, stretched)


def _parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5})x(\d{1,5})", text)
    if not found or not all(16 <= int(side) <= _LONGEST_SIDE for side in found.groups()):
        raise typer.BadParameter(
            f"{text!r} is not a size. Write it as 432x240, with sides of 16 to {_LONGEST_SIDE}."
        )
    return int(found[1]), int(found[2])


def _show(evaluation: "Evaluation") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from outframe.evaluation.tables import notes_on, tables_of

    console = Console(markup=False, emoji=False, highlight=False)
    for title, header, rows in tables_of(evaluation):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for index, name in enumerate(header):
            table.add_column(name, justify="right" if index else "left", overflow="fold")
        for row in rows:
            table.add_row(*row)
        console.print(title, style="bold")
        console.print(table)
    for note in notes_on(evaluation):
        typer.echo(note)
