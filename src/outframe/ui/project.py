"""One open video with its marks, settings, job and results. All that a page shows is kept here."""

import secrets
import threading
from collections.abc import Callable
from itertools import count
from math import ceil
from typing import Literal, NamedTuple

from outframe.common.errors import InputError
from outframe.common.extras import lacking
from outframe.common.messages import hearing_warnings
from outframe.media.video import Video
from outframe.overlays.findings import Kind
from outframe.ui.edits import Edit
from outframe.ui.following import Follower
from outframe.ui.marks import History, Marks, Search
from outframe.ui.messages import sentence
from outframe.ui.outlining import Outliner
from outframe.ui.planning import Attachments, Planner
from outframe.ui.processes import JobProcesses
from outframe.ui.rendering import render, render_preview, search
from outframe.ui.results import Rendering
from outframe.ui.settings import CLICK_MODULES, Settings
from outframe.ui.storage import File, Folder, open_video
from outframe.ui.tasks import BackgroundTask

_BRUSH_SHARE = 0.025  # of the longer side, at first
_LONGEST_PREVIEW = 60  # frames, for footage that was shot for slow motion
_PREVIEW_REACH = 30  # frames on each side, beyond which a preview reads no masks


class Notice(NamedTuple):
    kind: Literal["fault", "warning"]
    text: str


class NamedEdit(NamedTuple):
    edit: Edit
    output_name: str


class Project:
    """Hold `lock` while using it, and call `replan` after changing it."""

    def __init__(self, source: File, processes: JobProcesses) -> None:
        self.id, self.source, self.lock = secrets.token_urlsafe(), source, threading.RLock()
        self.root, self._processes = source.folder.path.parent, processes
        self.notices: dict[int, Notice] = {}
        self.news: str | None = None  # how a task has ended, until something else happens
        self.revision = 0  # of the selection
        self.last_request = ""
        self._numbers = count(1)
        with hearing_warnings(lambda text: self.tell("warning", text), own_thread=True):
            self.video = open_video(source.path)
        self.settings = Settings(
            tool="brush" if lacking(*CLICK_MODULES) else "click",
            brush=str(ceil(_BRUSH_SHARE * max(self.video.display_size))),
        )
        self.history, self.attached = History(), Attachments()
        self.chosen: int | None = None  # the item that the tools work on
        self.renderings: list[Rendering] = []  # the runs, and the last preview
        self.task: BackgroundTask | None = None
        self._running: NamedEdit | None = None
        self._thread: threading.Thread | None = None
        self._named: list[NamedEdit] = []  # of all runs, deleted or not
        self._searches: dict[str | None, Search] = {}  # by where they looked
        self._follower = Follower(self.video, source.folder.path)
        self.plan = self._planned()
        self.outliner = self._new_outliner()

    @property
    def marks(self) -> Marks:
        return self.history.present

    def new_folder(self) -> Folder:
        return Folder(self.source.folder.path)

    def check_frame(self, frame: int) -> None:
        if not 0 <= frame < self.video.frame_count:
            raise InputError(f"Give a frame from 0 to {self.video.frame_count - 1}.")

    def replan(self) -> None:
        before, self.plan, self.news = self.plan.edit, self._planned(), None
        if self.plan.edit != before:  # which may mend what a run failed on
            self.notices = {id: it for id, it in self.notices.items() if it.kind != "fault"}
        selection, outlined = self.plan.selection, self.outliner.selection
        selections = self._running and self._running.edit.selection, selection
        self._follower.pursue([it for each in selections if each for it in each.tracks.values()])
        if (selection, selection.tracks) != (outlined, outlined.tracks):
            self.outliner.stop()
            self.outliner, self.revision = self._new_outliner(), self.revision + 1

    def output_name(self, edit: Edit) -> str:
        """Each edit that is run keeps a name of its own, so that no download replaces another."""
        named = [*self._named, *filter(None, [self._running])]
        own = (name for other, name in named if other == edit)
        taken = {name for _, name in named} | {file.name for file in self.attached.files()}
        names = map(edit.output_name, count(1))
        return next(own, None) or next(
            name for name in names if taken.isdisjoint([name, *edit.mask_names(name).values()])
        )

    def result_of(self, edit: Edit | None) -> Rendering | None:
        return next((it for it in self.renderings if it.report and it.edit == edit), None)

    def run(self) -> None:
        if self.task or not (edit := self.plan.edit) or self.result_of(edit):
            return
        name, frames = self.output_name(edit), range(self.video.frame_count)

        def work(task: BackgroundTask, folder: Folder) -> str:
            output = File(folder, name)
            job = edit.prepare(output.path, task, frames)
            report = self._processes.call(task, render, job)
            video = Video.open(output.path)
            self._keep(Rendering(edit, output, range(report.frames), video, report))
            return f"{name} is ready."

        self._start(name, work, NamedEdit(edit, name))

    def preview(self, first: int) -> None:
        """Try the edit on the second that begins at this frame, or on the last second."""
        if self.task or not (edit := self.plan.edit):
            return
        name, total = self.output_name(edit), self.video.frame_count
        length = min(max(round(self.video.rate), 1), _LONGEST_PREVIEW, total)
        first = min(first, total - length)
        frames = range(first, first + length)

        def work(task: BackgroundTask, folder: Folder) -> str:
            output = File(folder, name)
            read = range(frames.start - _PREVIEW_REACH, frames.stop + _PREVIEW_REACH)
            job = edit.prepare(output.path, task, read)
            self._processes.call(task, render_preview, job, frames)
            self._keep(Rendering(edit, output, frames))
            return "The preview is ready."

        self._start("Preview", work, NamedEdit(edit, name))

    def find(self, kind: Kind) -> None:
        """List the subtitles or the logos for approval. One search finds both."""
        if fault := self.plan.faults.get("within"):
            raise InputError(fault)
        within = self.settings.within.strip() or None

        def work(task: BackgroundTask, folder: Folder) -> str:
            if within not in self._searches:
                found = self._processes.call(task, search, self.source.path, folder.path, within)
                self._searches[within] = Search(within, found)
                folder.keep()
            made = self._searches[within]
            names = frozenset(it.name for it in made.findings if it.kind == kind)
            if not names:
                cure = (
                    "Use the brush instead." if within else "Draw a box around one, and try again."
                )
                return f"No {kind} was found. {cure}"
            with self.lock:
                self.history.change(self.marks.with_listed(made, names))
            return f"Found {len(names)} {kind}{'s' * (len(names) > 1)}. Untick what should stay."

        if not self.task:
            self._start(f"Finding {kind}s", work)

    def tell(self, kind: Literal["fault", "warning"], text: str) -> None:
        notice = Notice(kind, sentence(text, self.root))
        if notice.text and notice not in self.notices.values():
            self.notices[next(self._numbers)] = notice

    def wait(self) -> None:
        """Until its task has ended."""
        if self._thread:
            self._thread.join()

    def close(self) -> None:
        """Stop its work, and delete its files."""
        if task := self.task:
            task.cancel()
        self.wait()
        self._follower.close()
        self.outliner.stop(wait=True)
        self.source.folder.delete()

    def _planned(self) -> Planner:
        return Planner(
            self.source, self.video, self.marks, self.settings, self.attached, self._follower
        )

    def _new_outliner(self) -> Outliner:
        return Outliner(self.plan.selection, is_idle=lambda: self.task is None)

    def _start(
        self,
        title: str,
        work: Callable[[BackgroundTask, Folder], str],
        running: NamedEdit | None = None,
    ) -> None:
        """Do `work` in a new folder, which is deleted if it fails. It gives the `news`."""

        def attempt() -> None:
            folder, news, fault = self.new_folder(), None, None
            try:
                news = work(task, folder)
            except Exception as error:
                folder.delete()
                if task.is_cancelled:
                    news = "Cancelled."
                else:
                    fault = sentence(error, self.root)
            with self.lock:
                for text in [fault] if fault else task.warnings * (not task.is_cancelled):
                    self.tell("fault" if fault else "warning", text)
                self.task = self._running = None
                self.replan()
                self.news = news

        task = self.task = BackgroundTask(title)
        self._running, self.notices = running, {}
        self._thread = threading.Thread(target=attempt, name="outframe-task")
        self._thread.start()

    def _keep(self, rendering: Rendering) -> None:
        with self.lock:
            self.renderings = [*(it for it in self.renderings if it.report), rendering]
            if rendering.report:
                self._named.append(NamedEdit(rendering.edit, rendering.output.name))
