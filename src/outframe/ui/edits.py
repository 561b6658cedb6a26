"""What the user has asked for: as a command line, as a preview and as the job itself."""

import os
import re
import shlex
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from outframe.common.progress import Progress
from outframe.jobs import Report, expand_file, inpaint_file
from outframe.jobs.framing import expander_for, lens_of
from outframe.jobs.preview import PREVIEWING, preview_expand, preview_inpaint
from outframe.media.encoders import CONTAINERS
from outframe.media.stills import write_pixels
from outframe.media.video import Video
from outframe.options import Options, Removal, Widening
from outframe.selection import Click, Selector
from outframe.ui.brush import Stroke, painted
from outframe.ui.storage import File, OpenVideo
from outframe.view import View

Margins = tuple[int, int, int, int]

_load_selector, _loading = cache(Selector), threading.Lock()


def selector() -> Selector:
    """The one model that all tabs share, loaded by the first to click."""
    with _loading:
        return _load_selector()


@dataclass(frozen=True)
class Edit(ABC):
    """`suffix` is the output's, or empty to follow the source."""

    footage: OpenVideo
    suffix: str
    lossless: bool
    verb: ClassVar[str]
    record: ClassVar[type[Options]]
    ending: ClassVar[str]

    @property
    def output_name(self) -> str:
        source = self.footage.file.path
        own = source.suffix if source.suffix.lower() in CONTAINERS else ".mov"
        return f"{self._stem}-{self.ending}{self.suffix or own}"

    @property
    def _stem(self) -> str:
        """The source's, less what a browser would change in the name of a download."""
        return re.sub(r'^[-. ~]+|[<>:"\\|?*~%\x00-\x1f]', "_", self.footage.file.path.stem)

    def command(self) -> str:
        """The command that makes the same result, in a folder that holds the inputs."""
        words = [
            "outframe",
            self.verb,
            _as_argument(self.footage.file.name),
            "-o",
            self.output_name,
        ]
        for name, given in (self._given() | {"lossless": self.lossless}).items():
            words += self.record.declared()[name].words(given)
        if os.name == "nt":  # whose shells take double quotes, which no file's name can hold
            return " ".join(it if re.fullmatch(r"[\w.-]+", it) else f'"{it}"' for it in words)
        return shlex.join(words)

    def margins(self) -> Margins:
        """The samples that the result adds left, top, right and bottom. Checks the settings."""
        return 0, 0, 0, 0

    def run(self, folder: Path, progress: Progress) -> Report:
        """Write `output_name`, and beside it the folder `maps`."""
        paths = self.footage.file.path, folder / self.output_name
        return self._run(*paths, maps=folder / "maps", lossless=self.lossless, progress=progress)

    @abstractmethod
    def preview(self, frames: range, folder: Path, progress: Progress) -> Iterator[View]: ...

    @abstractmethod
    def _run(self, source: Path, output: Path, **common: Any) -> Report: ...

    @abstractmethod
    def _given(self) -> dict[str, Any]:
        """The options as the command line gives them, by keyword."""


@dataclass(frozen=True)
class RemovalEdit(Edit):
    clicks: tuple[Click, ...]
    strokes: tuple[Stroke, ...]
    shadow: bool
    grow: int | None
    verb = "inpaint"
    record = Removal
    ending = "clean"

    @property
    def mask_name(self) -> str | None:
        return f"{self._stem}-mask.png" if self.strokes else None

    def preview(self, frames: range, folder: Path, progress: Progress) -> Iterator[View]:
        video, options = self.footage.video, self._selection(folder)
        return preview_inpaint(video, frames, prompts=self.clicks, progress=progress, **options)

    def _run(self, source: Path, output: Path, **common: Any) -> Report:
        options = self._selection(output.parent)
        return inpaint_file(source, output, clicks=self.clicks, invert=False, **options, **common)

    @property
    def _is_mostly_painted(self) -> bool:
        """If so, the command might take the mask for an inverted one."""
        size = self.footage.video.display_size
        return bool(self.strokes) and np.mean(painted(self.strokes, size) > 0).item() > 0.5

    def _selection(self, folder: Path) -> dict[str, Any]:
        if mask := folder / self.mask_name if self.mask_name else None:
            write_pixels(mask, painted(self.strokes, self.footage.video.display_size))
        model = selector() if self.clicks else None
        return {"mask": mask, "shadow": self.shadow, "grow": self.grow, "selector": model}

    def _given(self) -> dict[str, Any]:
        return {
            "clicks": self.clicks,
            "mask": self.mask_name,
            "invert": False if self._is_mostly_painted else None,
            "shadow": self.shadow,
            "grow": self.grow,
        }


@dataclass(frozen=True)
class WideningEdit(Edit):
    """`by`, `aspect` and `lookahead` are the options' texts, and are read as the command does."""

    by: str | None
    aspect: str | None
    fov: float | None
    calibration: File | None
    camera: str | None
    lookahead: str
    verb = "expand"
    record = Widening
    ending = "wide"

    def margins(self) -> Margins:
        return _margins(self.footage.video, **self._keywords())

    def preview(self, frames: range, folder: Path, progress: Progress) -> Iterator[View]:
        options = Widening(**self._keywords())
        PREVIEWING.report(progress, 0, len(frames))
        return preview_expand(self.footage.video, frames, options, lookahead=options.lookahead)

    def _run(self, source: Path, output: Path, **common: Any) -> Report:
        return expand_file(source, output, **self._keywords(), **common)

    def _keywords(self) -> dict[str, Any]:
        declared, given = Widening.declared(), self._given()
        keywords = {name: declared[name].read(it) for name, it in given.items() if it is not None}
        return keywords | {"calibration": self.calibration and self.calibration.path}

    def _given(self) -> dict[str, Any]:
        return {
            "by": self.by,
            "aspect": self.aspect,
            "fov": self.fov,
            "calibration": self.calibration and _as_argument(self.calibration.name),
            "camera_name": self.camera,
            "lookahead": self.lookahead,
        }


@lru_cache(maxsize=16)
def _margins(video: Video, **keywords: Any) -> Margins:
    options = Widening(**keywords)
    return expander_for(video, options, lens_of(video, options)).margins


def _as_argument(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name
