"""What one browser tab is working on. It is kept until the app stops, so a reload finds it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from outframe.common.errors import InputError
from outframe.common.extras import require_extra
from outframe.common.messages import hearing_warnings
from outframe.jobs import Progress
from outframe.selection import Click
from outframe.ui.brush import Stroke
from outframe.ui.edits import Edit, RemovalEdit, WideningEdit
from outframe.ui.example import write_example
from outframe.ui.pictures import Rendering, scrubber
from outframe.ui.storage import File, Folder, OpenVideo
from outframe.ui.tasks import BackgroundTask, Cancelled, sentence

Mode = Literal["remove", "widen"]
_LONGEST_PREVIEW = 60  # frames, for footage that was shot for slow motion


@dataclass(frozen=True)
class Settings:
    """The values of the page's controls. A slider's is None while its number is being retyped."""

    tool: str = "click"
    keep: bool = False
    brush: float | None = 5  # the diameter, in hundredths of the picture's longer side
    shadow: bool = False
    grow: str = ""
    reframe: bool = False
    by: float | None = 20
    aspect: str = "2.39:1"
    lookahead: str = "all"
    fov: str = ""
    camera: str = ""
    suffix: str = ""
    lossless: bool = False


class AppState:
    """Hold `lock` while using it."""

    def __init__(self, name: str, root: Path) -> None:
        self.name, self.root, self.lock = name, root, threading.RLock()
        self.revision = time.time_ns() // 10**6  # past any that a page had before a restart
        self.mode: Mode = "remove"
        self.settings = Settings()
        self.footage: OpenVideo | None = None
        self.calibration: File | None = None
        self.marks: list[Click | Stroke] = []
        self.previews: dict[Mode, Rendering] = {}
        self.results: dict[Mode, Rendering] = {}
        self.task: BackgroundTask | None = None
        self.notices: list[tuple[str, str]] = []  # "fault" or "warning", and its text

    @property
    def clicks(self) -> tuple[Click, ...]:
        return tuple(mark for mark in self.marks if isinstance(mark, Click))

    @property
    def strokes(self) -> tuple[Stroke, ...]:
        return tuple(mark for mark in self.marks if isinstance(mark, Stroke))

    def edit(self) -> Edit | None:
        """What Run would do, or None while there is nothing to do."""
        if not self.footage:
            return None
        chosen = self.settings
        common = self.footage, chosen.suffix, chosen.lossless
        if self.mode == "remove":
            grow = _number(chosen.grow, int, "a margin. Give whole pixels")
            removal = RemovalEdit(*common, self.clicks, self.strokes, chosen.shadow, grow)
            return removal if self.marks else None
        return WideningEdit(
            *common,
            by=None if chosen.reframe else f"{chosen.by or 0:g}%",
            aspect=chosen.aspect if chosen.reframe else None,
            fov=None if self.calibration else _number(chosen.fov, float, "an angle. Give degrees"),
            calibration=self.calibration,
            camera=(chosen.camera.strip() or None) if self.calibration else None,
            lookahead=chosen.lookahead,
        )

    def outcome_of(self, edit: Edit | None) -> Rendering | None:
        """The result of this very edit, or else its preview."""
        kept = self.results.get(self.mode), self.previews.get(self.mode)
        return next((each for each in kept if each and each.edit == edit), None)

    def open(self, file: File) -> None:
        warnings: list[str] = []
        with hearing_warnings(warnings.append, own_thread=True):
            footage = OpenVideo.open(file)
        with self.lock:
            self.footage, self.marks, self.previews = footage, [], {}
            self.notices = [("warning", sentence(text, self.root)) for text in warnings]

    def open_example(self) -> None:
        def work(progress: Progress) -> None:
            file = File(Folder(self.root), "example.mp4")
            write_example(file.path, progress)
            if not self.footage:  # the user may have opened a video meanwhile
                self.open(file)

        self._start(work)

    def mark(self, mark: Click | Stroke) -> None:
        if isinstance(mark, Click):
            require_extra(
                "click", "The brush works as it is, but clicking needs", "torch", "transformers"
            )
        if isinstance(mark, Click) or not mark.keep or self.strokes:
            self.marks.append(mark)

    def preview(self, first: int) -> None:
        """Try the edit on the second that begins at this frame, or on the last second."""
        if (edit := self.edit()) is None:
            return
        video, mode = edit.footage.video, self.mode
        count = min(max(round(video.rate), 1), _LONGEST_PREVIEW, video.frame_count)
        first = max(min(first, video.frame_count - count), 0)

        def work(progress: Progress) -> None:
            frames = range(first, first + count)
            self.previews[mode] = Rendering.of_preview(edit, frames, Folder(self.root), progress)

        self._start(work)

    def run(self) -> None:
        if (edit := self.edit()) is None:
            return
        mode = self.mode

        def work(progress: Progress) -> None:
            self.results[mode] = Rendering.of_run(edit, Folder(self.root), progress)

        self._start(work)

    def cancel(self) -> None:
        if self.task:
            self.task.cancelled = True

    def tell(self, fault: Exception | str) -> None:
        notice = "warning" if isinstance(fault, str) else "fault", sentence(fault, self.root)
        if notice not in self.notices:
            self.notices.append(notice)

    def _start(self, work: Callable[[Progress], None]) -> None:
        def attempt(task: BackgroundTask) -> None:
            try:
                with hearing_warnings(self.tell, own_thread=True):
                    work(task)
            except Cancelled:
                self.tell("Cancelled.")
            except Exception as fault:
                self.tell(fault)
            with self.lock:
                self.task = None

        if not self.task:
            self.task = BackgroundTask(attempt)
            self.task.thread.start()


class AppStates:
    """Every tab's app state, by the random name that the tab chose."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._states: dict[str, AppState] = {}

    def __getitem__(self, name: str) -> AppState:
        return self._states.setdefault(name, AppState(name, self.root))

    def close(self) -> None:
        """Stop the jobs, and close the files, so that they can be deleted."""
        tasks = [task for state in self._states.values() if (task := state.task)]
        for task in tasks:
            task.cancelled = True
        for task in tasks:
            task.thread.join()
        scrubber.cache_clear()


def _number(text: str, kind: Callable[[str], Any], cure: str) -> Any:
    try:
        return kind(text) if text.strip() else None
    except ValueError:
        raise InputError(f"{text!r} is not {cure}, or leave it empty.") from None
