"""The values of the page's controls, and the command's options that they stand for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from outframe.common.errors import InputError
from outframe.media.codecs import FAMILIES
from outframe.ui.marks import WIDEST_BRUSH
from outframe.ui.messages import sentence

Mode = Literal["remove", "widen"]
CODECS = [
    f"{name}_{profile}".rstrip("_")
    for name, family in FAMILIES.items()
    for profile in ("", *family.profiles)
    if name != "gif"
]
CLICK_MODULES = ("torch", "transformers")
_MOST_PIXELS = 1000  # of growth or feather


@dataclass(frozen=True)
class Settings:
    """Text is kept as it was typed, right or wrong."""

    mode: Mode = "remove"
    tool: Literal["click", "brush", "hand", "box"] = "click"
    stroke: Literal["add", "subtract"] = "add"
    brush: str = "1"
    within: str = ""
    shadow: bool = False
    borders: bool = False
    grow: str = ""
    feather: str = ""
    extend: Literal["by", "aspect", "size"] = "by"
    by: str = "20"
    aspect: str = "2.39:1"
    size: str = ""
    lookahead: str = "all"
    fov: str = ""
    camera: str = ""
    painter: Literal["", "hub", "file"] = ""
    suffix: Literal["", ".mp4", ".mov", ".mkv", ".webm", ".mxf"] = ""
    codec: str = ""
    quality: str = ""
    lossless: bool = False


@dataclass
class Form:
    """Reads settings, and collects what is wrong with each under its name."""

    settings: Settings
    root: Path
    faults: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            self.faults.setdefault(name, sentence(fault, self.root))

    def text(self, name: str) -> str | None:
        """None if it is empty."""
        return str(getattr(self.settings, name)).strip() or None

    def pixels(self, name: str, least: int = 0, most: int = _MOST_PIXELS) -> int | None:
        with self.blaming(name):
            text = self.text(name) or ""
            if re.fullmatch(r"[0-9]{1,9}", text) and least <= int(text) <= most:
                return int(text)
            if text or least:
                raise InputError(f"Give whole pixels, from {least} to {most}.")
        return None

    def brush(self) -> int | None:
        return self.pixels("brush", 1, WIDEST_BRUSH)

    def percent(self, name: str) -> str | None:
        """As the command line takes it."""
        with self.blaming(name):
            number = (self.text(name) or "").removesuffix("%").strip()
            if re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", number) and float(number) > 0:
                return f"{number}%"
            raise InputError("Give a percentage above 0, such as 20.")
        return None

    def option(self, name: str, record: Any, *, required: bool = False) -> str | None:
        """The text of a setting that is named like an option, if the command would take it."""
        with self.blaming(name):
            if (text := self.text(name)) or required:
                record.declared()[name].read(text or "")
            return text
        return None
