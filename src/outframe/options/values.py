"""The forms that values take as text: on a command line, in a job list and in the app."""

import math
import re
import sys
from pathlib import Path
from typing import Literal

from outframe.common.errors import InputError

_WHOLE_NUMBER = r"\d{1,9}"


def parse_whole(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"{text!r} is not a whole number. Write it as 4.") from None


def parse_number(text: str) -> float:
    if math.isnan(number := _number(text)):
        raise InputError(f"{text!r} is not a number. Write it as 4 or as 0.5.")
    return number


def parse_share(text: str) -> float:
    """A fraction, from "20%" or "0.2". A bare 20 could mean either, and is refused."""
    number = text.strip().removesuffix("%")
    is_percentage = number != text.strip()
    share = _number(number) / (100 if is_percentage else 1)
    if not 0 <= share < (math.inf if is_percentage else 1):
        raise InputError(f"{text!r} is not a share. Write it as 20% or as 0.2.")
    return share


def parse_aspect(text: str) -> float:
    """Width over height, from "16:9", "16/9", "16x9" or "2.39"."""
    width, colon, height = text.replace("/", ":").replace("x", ":").partition(":")
    across, down = _number(width), _number(height) if colon else 1
    if not (across > 0 and down > 0 and 0 < across / down < math.inf):
        raise InputError(f"{text!r} is not a shape. Write it as 16:9 or as 2.39.")
    return across / down


def parse_lookahead(text: str) -> int | Literal["all"]:
    if text.lower() == "all":
        return "all"
    if not re.fullmatch(_WHOLE_NUMBER, text):
        raise InputError(f"{text!r} is not a look-ahead. Give a number of frames, or all.")
    return int(text)


def parse_span(text: str) -> range:
    """Frames, from "10-99" (both included), "10-" or "10"."""
    if found := re.fullmatch(rf"\s*({_WHOLE_NUMBER})\s*(?:(-)\s*({_WHOLE_NUMBER})?\s*)?", text):
        last = int(found[3] or (sys.maxsize - 1 if found[2] else found[1]))
        if span := range(int(found[1]), last + 1):
            return span
    raise InputError(
        f"{text!r} is not a range of frames. Write it as 10-99, or as 10- for the rest."
    )


def parse_size(text: str) -> tuple[int, int]:
    """Width and height, from "1920x1080"."""
    if found := re.fullmatch(rf"({_WHOLE_NUMBER})\s*x\s*({_WHOLE_NUMBER})", text.strip().lower()):
        return int(found[1]), int(found[2])
    raise InputError(f"{text!r} is not a size. Write it as 1920x1080.")


def parse_references(texts: list[str]) -> dict[int, Path]:
    """Pictures by frame number, from "12=plate.png" and the like."""
    references: dict[int, Path] = {}
    for text in texts:
        number, _, name = text.partition("=")
        if not (name and re.fullmatch(_WHOLE_NUMBER, number)):
            raise InputError(f"{text!r} is not a reference. Write it as 12=plate.png.")
        if int(number) in references:
            raise InputError(f"Frame {int(number)} has two references. Choose one.")
        references[int(number)] = Path(name)
    return references


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
