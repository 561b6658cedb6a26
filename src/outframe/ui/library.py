"""All open videos. Each is reached by its random id, which only its browser's key lists."""

import secrets
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from outframe.ui.example import write_example
from outframe.ui.pictures import scrubber
from outframe.ui.processes import JobProcesses
from outframe.ui.project import Project
from outframe.ui.storage import File, Folder
from outframe.ui.tasks import BackgroundTask


class Library:
    def __init__(self, root: Path) -> None:
        self.root, self.processes = root, JobProcesses(root)
        self.run = secrets.token_hex(8)  # by which a page notices a restart
        self._projects: dict[str, tuple[str, Project]] = {}  # by id, each with its browser's key
        self._example = root / "example.mp4"
        self._example_task, self._example_lock = BackgroundTask("Example"), threading.Lock()

    def find(self, id: str) -> Project | None:
        return self._projects.get(id, ("", None))[1]

    def projects_of(self, key: str) -> list[Project]:
        return [project for owner, project in list(self._projects.values()) if owner == key]

    def open(self, key: str, file: File) -> Project:
        project = Project(file, self.processes)
        self._projects[project.id] = key, project
        self.processes.warm_up()
        return project

    def open_example(self, key: str) -> Project:
        with self._example_lock:
            if not self._example.exists():
                self.processes.call(self._example_task, write_example, self._example)
        file = File(Folder(self.root), self._example.name)
        shutil.copyfile(self._example, file.path)
        return self.open(key, file)

    def discard(self, project: Project) -> None:
        with suppress(KeyError):  # another tab was quicker
            del self._projects[project.id]
        scrubber.cache_clear()  # which holds files open
        project.close()

    def close(self) -> None:
        self._example_task.cancel()
        for _, project in list(self._projects.values()):
            self.discard(project)
        self.processes.close()
