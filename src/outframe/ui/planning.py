"""From a project's marks, settings and files to an edit, or to the reasons why there is none."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from outframe.common.errors import InputError
from outframe.expansion import Expander
from outframe.jobs.framing import expander_for, lens_of
from outframe.media import TimedBox, read_plate
from outframe.media.boxes import fitted
from outframe.media.encoders import CONTAINERS
from outframe.media.video import Video
from outframe.media.writer import Target
from outframe.options import Removal, Widening
from outframe.ui.edits import Edit, Sides, as_argument, read_options
from outframe.ui.following import Follower
from outframe.ui.marks import Marks, Search
from outframe.ui.selection import Selection
from outframe.ui.settings import Form, Mode, Settings
from outframe.ui.storage import File

HUB_PAINTER = "opencv/inpainting_lama"
_NO_MARGINS = 0, 0, 0, 0


@dataclass
class Attachments:
    """What goes with a video. Plates are by mode and frame."""

    calibration: File | None = None
    cameras: list[str] = field(default_factory=list)
    painter: File | None = None
    plates: dict[Mode, dict[int, File]] = field(default_factory=lambda: {"remove": {}, "widen": {}})

    def files(self) -> list[File]:
        plates = (file for by_frame in self.plates.values() for file in by_frame.values())
        return [file for file in (self.calibration, self.painter, *plates) if file]


class Planner:
    """There is an `edit` only if something is to be done, and no setting that it uses is wrong."""

    def __init__(
        self,
        source: File,
        video: Video,
        marks: Marks,
        settings: Settings,
        attached: Attachments,
        follower: Follower,
    ) -> None:
        self._source, self._video, self._attached = source, video, attached
        self._settings, self._form = settings, Form(settings, source.folder.path.parent)
        self._options: dict[str, Any] = {}
        self._files: list[File] = []
        self.margins: Sides = _NO_MARGINS
        self.selection = self._selection(marks, follower)
        self.edit = self._removal(marks.search) if settings.mode == "remove" else self._widening()
        self.brush, self.within = self._form.brush(), self._within()  # last: no run needs them
        self.faults = self._form.faults

    def _selection(self, marks: Marks, follower: Follower) -> Selection:
        settings = self._settings
        form = self._form if settings.mode == "remove" else Form(settings, self._form.root)
        tracks = {item.id: follower.track_of(item, shadow=settings.shadow) for item in marks.items}
        return Selection(
            self._video,
            marks.items,
            tuple(it for it in marks.search.findings if it.name in marks.approved),
            settings.shadow,
            settings.borders,
            form.pixels("grow"),
            form.pixels("feather") or 0,
            {id: track for id, track in tracks.items() if track},
            marks.search.findings,
        )

    def _within(self) -> TimedBox | None:
        """Where the next search looks, in the video's samples."""
        if self._settings.mode == "remove" and (text := self._form.text("within")):
            with self._form.blaming("within"):
                return fitted(TimedBox.parse(text), self._video)
        return None

    def _removal(self, search: Search) -> Edit | None:
        selection, found = self.selection, search.findings
        kinds = {it.kind for it in selection.findings}
        left = [it.name for it in found if it.kind in kinds and it not in selection.findings]
        self._add(subtitles="subtitle" in kinds, logos="logo" in kinds, leave=left or None)
        self._add(within=search.within if kinds else None)
        self._add(borders=selection.borders, grow=selection.grow, feather=selection.feather or None)
        self._add_sources(None)
        edit = self._edit("clean", selection)
        return None if selection.is_empty else edit

    def _widening(self) -> Edit | None:
        form, extend = self._form, self._settings.extend
        amount = (
            form.percent("by") if extend == "by" else form.option(extend, Widening, required=True)
        )
        self._add(**{extend: amount})
        self._add_lens()
        expander = None
        with form.blaming(extend):
            if not form.faults:
                expander = _expander(self._video, **self._keywords())
                self.margins = expander.margins
                if not any(self.margins):
                    raise InputError("The video has that shape already.")
        self._add(lookahead=form.option("lookahead", Widening, required=True))
        left, top, right, bottom = self.margins
        width, height = self._video.size
        self._add_sources((width + left + right, height + top + bottom))
        with form.blaming("lookahead"):
            keywords = self._keywords()
            lookahead = Widening(**keywords).lookahead
            if expander:
                expander.driver(lookahead)  # which knows the limit
            if "references" in keywords and keywords.get("lookahead", "all") != "all":
                raise InputError("A clean plate is carried both ways. Look ahead to all frames.")
        name = re.sub(r"[:/]", "x", re.sub(r"[\s%]", "", amount or "")).lower()
        return self._edit(f"wide-{name}" if extend == "by" else name, None)

    def _add_lens(self) -> None:
        form, calibration, cameras = self._form, self._attached.calibration, self._attached.cameras
        with form.blaming("camera" if calibration else "fov"):
            if not calibration:
                self._add(fov=form.option("fov", Widening))
            elif len(cameras) > 1 and self._settings.camera not in cameras:
                raise InputError("Choose the camera that shot this video.")
            else:
                self._add(calibration=self._named(calibration))
                self._add(camera_name=self._settings.camera if len(cameras) > 1 else None)
            lens_of(self._video, Widening(**self._keywords()))

    def _add_sources(self, canvas: tuple[int, int] | None) -> None:
        """The clean plates and the painter."""
        plates = sorted(self._attached.plates[self._settings.mode].items())
        with self._form.blaming("plates"):
            for frame, file in plates if canvas is None or any(self.margins) else ():
                _check_plate(file.path, self._video, frame, canvas)
        self._add(references=[f"{frame}={self._named(file)}" for frame, file in plates] or None)
        with self._form.blaming("painter"):
            if self._settings.painter == "hub":
                self._add(painter=HUB_PAINTER)
            elif self._settings.painter == "file" and self._attached.painter:
                self._add(painter=self._named(self._attached.painter))
            elif self._settings.painter == "file":
                raise InputError("Choose the model's ONNX file.")

    def _edit(self, ending: str, selection: Selection | None) -> Edit | None:
        form, settings, own = self._form, self._settings, self._source.path.suffix
        suffix = settings.suffix or (own if own.lower() in CONTAINERS else ".mov")
        writing = {"codec": form.text("codec"), "quality": form.option("quality", Removal)}
        self._add(**writing, lossless=settings.lossless)
        with form.blaming("output"):
            keywords = read_options(Removal, _given(writing))
            _check_output(self._video, suffix, self.margins, settings.lossless, **keywords)
        if form.faults:
            return None
        files = tuple(self._files)
        return Edit(self._source, ending, suffix, self._options, files, selection, self.margins)

    def _add(self, **options: Any) -> None:
        self._options |= _given(options)

    def _named(self, file: File) -> str:
        self._files.append(file)
        return as_argument(file.name)

    def _keywords(self) -> dict[str, Any]:
        """Those of a widening, so far."""
        paths = {file.name: file.path for file in self._files}
        keywords = read_options(Widening, self._options)
        return Widening.with_paths(keywords, lambda path: paths.get(path.name, path))


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: it for name, it in options.items() if it is not None and it is not False}


@lru_cache(maxsize=2)
def _expander(video: Video, **keywords: Any) -> Expander:
    options = Widening(**keywords)
    return expander_for(video, options, lens_of(video, options))


@lru_cache(maxsize=64)
def _check_plate(path: Path, video: Video, frame: int, canvas: tuple[int, int] | None) -> None:
    read_plate(path, video, frame, canvas)


@lru_cache(maxsize=16)
def _check_output(video: Video, suffix: str, margins: Sides, lossless: bool, **more: Any) -> None:
    path = Path(f"{video.path.stem}{suffix}")
    Target.of(path, video, margins, lossless=lossless, layer=False, **more)
