"""Poses for the frames of a live source: from a finished file, or as they are measured."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from outframe.common.arrays import Doubles
from outframe.common.errors import InputError, OutframeError, reading
from outframe.media.live.source import LiveFrame
from outframe.media.poses import UNIX_TIMES, PoseHistory, Trajectory, rigid

LivePoseOf = Callable[[LiveFrame], Doubles | None]

_RATE_TOLERANCE = 0.1  # the share by which poses that go one to a frame may differ in rate
_FRESH_SECONDS = 60  # a file whose last pose is younger is still being written


def match_live(trajectory: Trajectory, name: object, rate: float) -> LivePoseOf:
    """Pair a finished trajectory with frames, by their time from the first or by their number."""
    poses, times = trajectory.poses, trajectory.times
    if times is not None and times[0] < UNIX_TIMES[0]:
        return lambda frame: trajectory.at(frame.taken)
    if times is not None and not (
        len(times) > 1
        and abs(np.median(np.diff(times)) * rate - 1) < _RATE_TOLERANCE
        and times[-1] < time.time() - _FRESH_SECONDS
    ):
        raise InputError(
            f"{name} is timed by the calendar, which cannot be matched to a live source's frames. "
            "Give seconds from its first frame, or one pose for each frame. If the poses are "
            "being measured now, send them through a pipe: --poses <(tail -f FILE)."
        )
    return lambda frame: poses[frame.number] if frame.number < len(poses) else None


class PosePipe:
    """Reads TUM lines from a named pipe as they come, for as long as the process runs."""

    def __init__(self, path: Path) -> None:
        self._path, self._history = path, PoseHistory()
        self._fault: OutframeError | None = None
        self._is_unix = True
        # A daemon, as nothing can interrupt the reading of a silent pipe.
        threading.Thread(target=self._read, name="outframe-poses", daemon=True).start()

    def __call__(self, frame: LiveFrame) -> Doubles | None:
        if self._fault:
            raise self._fault
        return self._history.at(frame.unix_time if self._is_unix else frame.taken)

    def _read(self) -> None:
        try:
            while self._path.is_fifo():  # its writer may restart
                with (
                    reading(self._path),
                    self._path.open(encoding="utf-8-sig", errors="replace") as lines,
                ):
                    for line in lines:
                        if fields := line.partition("#")[0].replace(",", " ").split():
                            self._add(fields)
                time.sleep(0.1)
        except OutframeError as error:
            self._fault = error

    def _add(self, fields: list[str]) -> None:
        try:
            seconds, *row = np.array(fields, float).reshape(8)
        except ValueError:
            raise InputError(
                f"A line from {self._path} is no pose. Send: time tx ty tz qx qy qz qw."
            ) from None
        self._is_unix = bool(seconds >= UNIX_TIMES[0])
        self._history.add(seconds, rigid(row))
