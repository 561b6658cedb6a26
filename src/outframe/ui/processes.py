"""Jobs run in processes of their own, so that Cancel ends them at once, wherever the engine is,
and so that a crash costs no marks.

`multiprocessing` would run the main script again, which a caller of `serving` need not guard.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from outframe.common.errors import OutframeError
from outframe.common.messages import hearing_warnings
from outframe.common.progress import Done, remarking_on_compiling
from outframe.ui.messages import sentence
from outframe.ui.tasks import BackgroundTask

T = TypeVar("T")


class JobProcesses:
    """Starts as many as are busy at once, and keeps one for the next job."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._idle: JobProcess | None = None
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        with self._lock:
            self._idle = self._idle or JobProcess(self._root)

    def call(self, task: BackgroundTask, function: Callable[..., T], *arguments: object) -> T:
        """`function(*arguments, progress)`. All of these must pickle, and so must its value."""
        with self._lock:
            process, self._idle = self._idle, None
        if not (process and process.is_alive):
            process = JobProcess(self._root)
        try:
            with task.interrupted_by(process.kill):
                return process.call(task, function, arguments)
        finally:
            with self._lock:
                if process.is_alive and not (task.is_cancelled or self._idle):
                    self._idle = process
                else:
                    process.close()

    def close(self) -> None:
        if self._idle:
            self._idle.close()


class JobProcess:
    def __init__(self, root: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(root)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # What a killed job leaves in the temporary folder then goes with the app's own files.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(root)},
            start_new_session=True,  # Ctrl-C is for the app, which ends this
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, task: BackgroundTask, function: Callable[..., T], arguments: object) -> T:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            pickle.dump((function, arguments), requests)
            requests.flush()
            while True:
                match pickle.load(replies):
                    case "progress", (stage, done, total):
                        stage.report(task, done, total)
                    case "warning", text:
                        task.warnings.append(text)
                    case "fault", text:
                        raise OutframeError(text)
                    case "value", value:
                        return value  # type: ignore[no-any-return]
        self.close()
        task.heed()
        raise OutframeError(
            "The job was ended from outside, perhaps for lack of memory. Close other programs, "
            "and try again."
        )

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.kill()


def _serve(root: Path) -> None:
    """Answer requests until the app has gone."""
    replies, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # or what a library prints would get between the replies
    requests = queue.SimpleQueue[Any]()

    def send(kind: str, content: object) -> None:
        with lock:
            replies.write(pickle.dumps((kind, content)))
            replies.flush()

    def report(done: Done, total: int) -> None:
        send("progress", (done.stage, int(done), total))

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    import_module("outframe.engines.recall")  # while the user is still marking
    import_module("outframe.jobs")
    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = requests.get()
        try:
            with (
                hearing_warnings(lambda text: send("warning", sentence(text, root))),
                remarking_on_compiling(report) as progress,
            ):
                send("value", function(*arguments, progress))
        except Exception as fault:
            send("fault", sentence(fault, root))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
