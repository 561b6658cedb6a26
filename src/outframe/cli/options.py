"""The options that commands share, and the forms that their values take."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal

import typer

_WHOLE_NUMBER = r"\d{1,9}"

Input = Annotated[Path, typer.Argument(metavar="INPUT", help="A video file or a folder of frames.")]
AnyInput = Annotated[
    str,
    typer.Argument(
        metavar="INPUT",
        help="A video, a folder of frames or a bag. Live: /dev/video0, a URL, or - (a pipe).",
    ),
]
Output = Annotated[
    Path,
    typer.Option(
        "--output",
        "-o",
        metavar="OUTPUT",
        help="A video file (.mp4, .mov, .mkv, .webm, .mxf, .ts, .gif), "
        "or a folder if it has no suffix.",
    ),
]
Invert = Annotated[
    bool | None,
    typer.Option(
        "--invert/--no-invert",
        help="Fill what is black in --mask; or what is white, even if it looks inverted.",
    ),
]
Rate = Annotated[
    str | None,
    typer.Option("--fps", metavar="RATE", help="Frames a second of a folder.  [default: 25]"),
]
Maps = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Also save each pixel's origin, age and confidence here."),
]
Engine = Annotated[str, typer.Option(metavar="NAME", help="What does the filling.")]
Weights = Annotated[
    Path | None, typer.Option(metavar="PATH", help="The engine's checkpoint, if it takes one.")
]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="Where the engine runs, if it has a choice.")
]
Codec = Annotated[
    str | None,
    typer.Option(
        parser=lambda text: _known_codec(text),
        metavar="NAME",
        help="The video codec: h264, hevc, av1, vp9, prores, dnxhr, ffv1 and others.  "
        "[default: an editing codec is kept; else by suffix]",
    ),
]
Quality = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="The CRF of h264, hevc, av1 or vp9. Lower is better and larger."
    ),
]
Lossless = Annotated[
    bool, typer.Option("--lossless", help="Keep every pixel that is not filled bit for bit.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier output.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show only warnings and errors.")]


def parse_share(text: str) -> float:
    """A fraction, from "20%" or "0.2". A bare 20 could mean either, and is refused."""
    number = text.strip().removesuffix("%")
    is_percentage = number != text.strip()
    share = _number(number) / (100 if is_percentage else 1)
    if not 0 <= share < (math.inf if is_percentage else 1):
        raise typer.BadParameter(f"{text!r} is not a share. Write it as 20% or as 0.2.")
    return share


def parse_aspect(text: str) -> float:
    """Width over height, from "16:9", "16/9", "16x9" or "2.39"."""
    width, colon, height = text.replace("/", ":").replace("x", ":").partition(":")
    across, down = _number(width), _number(height) if colon else 1
    if not (across > 0 and down > 0 and 0 < across / down < math.inf):
        raise typer.BadParameter(f"{text!r} is not a shape. Write it as 16:9 or as 2.39.")
    return across / down


def parse_lookahead(text: str) -> int | Literal["all"]:
    if text.lower() == "all":
        return "all"
    if not re.fullmatch(_WHOLE_NUMBER, text):
        raise typer.BadParameter(f"{text!r} is not a look-ahead. Give a number of frames, or all.")
    return int(text)


def parse_references(texts: list[str]) -> dict[int, Path]:
    """Pictures by frame number, from "12=plate.png" and the like."""
    references: dict[int, Path] = {}
    for text in texts:
        number, _, name = text.partition("=")
        if not (name and re.fullmatch(_WHOLE_NUMBER, number)):
            raise typer.BadParameter(f"{text!r} is not a reference. Write it as 12=plate.png.")
        if int(number) in references:
            raise typer.BadParameter(f"Frame {int(number)} has two references. Choose one.")
        references[int(number)] = Path(name)
    return references


def _known_codec(name: str) -> str:
    from outframe.media.encoders import parse_codec

    parse_codec(name)
    return name


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
