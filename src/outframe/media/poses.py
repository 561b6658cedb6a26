"""Where a camera was: trajectories, and how they meet the frames of a clip."""

import json
import logging
import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from outframe.cameras.files.entry import naming
from outframe.common.arrays import Array, Doubles
from outframe.common.errors import InputError
from outframe.media.clip import Clip
from outframe.media.frame import Frame
from outframe.media.pose_tables import PoseTable, read_table
from outframe.media.sequence import Sequence, frame_order

log = logging.getLogger(__name__)

LONGEST_GAP = 1.0  # seconds between two poses, past which the motion between them is unknown
_SLACK = 1e-3  # seconds: files round their times
UNIX_TIMES = (5e8, 5e9)  # seconds: from 1985 to 2128
_HISTORY = 4096  # poses kept of a live feed: four seconds at 1 kHz
_PATIENCE = 0.1  # seconds that a frame waits for a live feed's next pose
_SENSOR_FILE = "sensor.yaml"  # EuRoC keeps one beside each sensor's data

PoseOf = Callable[[int, Frame], Doubles | None]  # from a frame and its number


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Poses, (N, 4, 4) camera-to-world, and their sorted times in seconds, if known.

    With `of_body`, they are those of the body that carries the camera: see `mounted`.
    """

    poses: Doubles
    times: Doubles | None = None
    of_body: bool = False

    def mounted(self, camera_to_body: Doubles) -> "Trajectory":
        """The poses of a camera that rides on this body."""
        return Trajectory(self.poses @ camera_to_body, self.times)

    def at(self, time: float) -> Doubles | None:
        """The pose, interpolated. None outside the trajectory and in its gaps."""
        if self.times is None:
            raise InputError("These poses have no times. Take them by frame number.")
        after = int(np.searchsorted(self.times, time))
        if 0 < after < len(self.times):
            start, end = self.times[after - 1 : after + 1]
            if end - start <= LONGEST_GAP:
                first, second = self.poses[after - 1 : after + 1]
                return _between(first, second, (time - start) / (end - start))
        for index in (max(after - 1, 0), min(after, len(self.times) - 1)):
            if abs(self.times[index] - time) <= _SLACK:
                return np.array(self.poses[index])
        return None


class PoseHistory:
    """The latest poses of a live feed, which one thread adds to while another looks them up."""

    def __init__(self) -> None:
        self._timed: deque[tuple[float, Doubles]] = deque(maxlen=_HISTORY)
        self._changed = threading.Condition()

    def add(self, time: float, pose: Doubles) -> None:
        if not (np.isfinite(pose).all() and np.isfinite(time)):  # from a lost estimator
            return
        with self._changed:
            if self._timed and time < self._timed[-1][0] - LONGEST_GAP:  # the clock was set back
                self._timed.clear()
            if not self._timed or time > self._timed[-1][0]:
                self._timed.append((time, pose))
                self._changed.notify_all()

    def at(self, time: float) -> Doubles | None:
        """As `Trajectory.at`. If the feed is only just behind, it is given a moment to catch up."""

        def is_settled() -> bool:
            return not (self._timed and _SLACK < time - self._timed[-1][0] < LONGEST_GAP)

        with self._changed:
            self._changed.wait_for(is_settled, _PATIENCE)
            after = bisect_left(self._timed, time, key=lambda timed: timed[0])
            near = [self._timed[it] for it in (after - 1, after) if 0 <= it < len(self._timed)]
        if not near:
            return None
        times, poses = map(np.array, zip(*near, strict=True))
        return Trajectory(poses, times).at(time)


def rigid(rows: ArrayLike) -> Doubles:
    """(..., 4, 4) poses from (..., 7) rows of tx ty tz qx qy qz qw; NaN if q is far from unit."""
    values = np.asarray(rows, np.float64)
    with np.errstate(over="ignore"):
        length = np.linalg.norm(values[..., 3:], axis=-1, keepdims=True)
    unit = values[..., 3:] / np.where(abs(length - 1) < 0.02, length, np.nan)
    cross = np.cross(np.eye(3), unit[..., None, :3])
    poses = np.zeros((*values.shape[:-1], 4, 4))
    poses[..., :3, :3] = np.eye(3) + 2 * unit[..., 3, None, None] * cross + 2 * cross @ cross
    poses[..., :3, 3], poses[..., 3, 3] = values[..., :3], 1
    return poses


def read_poses(path: Path | str) -> Trajectory:
    """Read a trajectory in any of the formats in docs/bags.md."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        return _read_nerfstudio(path)
    table = read_table(path)
    if len(table.columns.chosen) == 12:
        poses = np.tile(np.eye(4), (len(table.rows), 1, 1))
        poses[:, :3] = table.rows.reshape(-1, 3, 4)
        table.require(
            _is_rigid(poses),
            f"the matrix holds no rotation, if its {table.columns.width} numbers are a matrix. "
            "Write camera-to-world row by row, or name the columns in a heading.",
        )
        return Trajectory(poses)
    trajectory = _timed(table)
    if trajectory.of_body and (sensor := _mounting(path)) is not None:  # a Vicon marker
        return replace(trajectory, poses=trajectory.poses @ np.linalg.inv(sensor))
    return trajectory


def of_camera(
    trajectory: Trajectory,
    name: object,
    frames: Path,
    calibration: Path | str | None,
    camera_name: str | None,
) -> Trajectory:
    """The camera's own poses, if those called `name` are a body's."""
    if not trajectory.of_body:
        return trajectory
    if (mounting := _mounting(frames, calibration, camera_name)) is not None:
        return trajectory.mounted(mounting)
    log.warning(
        "%s has EuRoC's layout, which holds the body's poses, but the camera's mounting "
        "is unknown, so they are taken as the camera's. If they are not, give --calib a "
        "sensor.yaml with T_BS, or a camera chain with T_cam_imu.",
        name,
    )
    return trajectory


def match_poses(
    trajectory: Trajectory,
    name: object,
    clip: Clip,
    *,
    timed: bool,
    calibration: Path | str | None = None,
    camera_name: str | None = None,
) -> PoseOf:
    """Pair the poses called `name` with the frames of `clip`.

    Args:
        timed: False if the clip's times are only assumed, as a folder's are without a rate.
        calibration, camera_name: Where to look first for the camera's mounting on a body.
    """
    trajectory = of_camera(trajectory, name, clip.path, calibration, camera_name)
    poses, times = trajectory.poses, trajectory.times
    stamps = _times_in_names(clip)
    if times is not None and stamps and stamps[0] <= times[-1] and times[0] <= stamps[-1]:
        return lambda index, _: trajectory.at(stamps[index])
    by_stamp = times is not None and clip.stamped
    if len(poses) == clip.frame_count and not by_stamp:
        return lambda index, _: poses[index]
    counts = f"{name} holds {len(poses)} poses but {clip.path} has {clip.frame_count} frames"
    if times is None:
        raise InputError(f"{counts}. Give one for each frame, or a TUM file, which has times.")
    if not (timed or stamps):
        raise InputError(f"{counts}, which have no times. Give one for each frame, or add --fps.")
    if timed:
        start = next(clip.frames()).taken
        end = start + float(clip.frame_count / clip.rate)
    else:
        start, end = stamps[0], stamps[-1]
    if not (start < times[-1] and times[0] < end):
        raise InputError(
            f"{name} runs from {times[0]:.3f} to {times[-1]:.3f} s, but {clip.path} from "
            f"{start:.3f} to {end:.3f} s. Give poses in seconds on the frames' clock."
        )
    return lambda _, frame: trajectory.at(frame.taken)


def _timed(table: PoseTable) -> Trajectory:
    """Loggers repeat a time now and then, and write lines out of order."""
    poses, ticks = rigid(table.rows[:, 1:]), table.rows[:, 0]
    is_tum = table.columns.chosen == list(range(table.columns.width))
    table.require(
        np.isfinite(poses).all(axis=(1, 2)),
        f"{'the last four numbers' if is_tum else 'qx, qy, qz and qw'} are not a unit quaternion. "
        "Write time tx ty tz qx qy qz qw, or name the columns in a heading.",
    )
    order = np.argsort(ticks, kind="stable")
    steps, places = np.diff(ticks, prepend=-np.inf), poses[:, :3, 3]
    if _length(places[order]) > 2 * _length(places):  # sorting has interleaved two runs
        table.require(steps >= 0, "the time starts again, as if for another run. Keep one run.")
    clashes = (np.diff(ticks[order]) == 0) & np.diff(table.rows[order], axis=0).any(axis=1)
    if clashes.sum() > max(len(ticks) / 2, 1):
        table.require(steps != 0, "most times are repeated, as here. Write them with every digit.")
    per_second = table.columns.per_second or _ticks_per_second(ticks[0]) or 1
    return Trajectory(poses[order], ticks[order] / per_second, table.columns.of_body)


def _read_nerfstudio(path: Path) -> Trajectory:
    """The poses of a `transforms.json`, in the order of their frames' names."""
    from outframe.cameras.files.parsing import read_text  # slow to import

    with naming(path):
        text = read_text(path)
    try:
        frames = json.loads(text)["frames"]
        frames.sort(key=lambda frame: frame_order(Path(frame["file_path"]).stem))
        poses = np.array(
            [[*frame["transform_matrix"][:3], [0, 0, 0, 1]] for frame in frames], float
        )
        if _is_rigid(poses).all():
            return Trajectory(poses * (1, -1, -1, 1))  # its cameras have y up and z backward
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise InputError(
        f"{path} is not understood. The only JSON that poses are read from is nerfstudio's, "
        "with a file_path and a rigid transform_matrix for each of its frames."
    )


def _is_rigid(poses: Doubles) -> Array:
    turns = poses[:, :3, :3].clip(-2, 2)
    error = abs(turns @ turns.swapaxes(1, 2) - np.eye(3)).max(axis=(1, 2))
    return np.asarray((error < 0.01) & (np.linalg.det(turns) > 0))


def _length(places: Doubles) -> float:
    with np.errstate(over="ignore"):
        return float(abs(np.diff(places, axis=0)).sum())


def _mounting(
    data: Path, calibration: Path | str | None = None, name: str | None = None
) -> Doubles | None:
    """Sensor-to-body, from a calibration or else from the file beside the sensor's data."""
    from outframe.cameras.files.mounting import read_mounting  # slow to import

    if calibration and (given := read_mounting(Path(calibration), name)) is not None:
        return given
    beside = data.absolute().parent / _SENSOR_FILE
    return read_mounting(beside) if beside.is_file() else None


def _ticks_per_second(time: float) -> float | None:
    """The unit that makes this a date of our times: seconds, milli-, micro- or nanoseconds."""
    earliest, latest = UNIX_TIMES
    return next((each for each in (1, 1e3, 1e6, 1e9) if earliest < time / each < latest), None)


def _times_in_names(clip: Clip) -> list[float]:
    """The times of frames named by them: in seconds as in TUM, or in ticks as in EuRoC."""
    stems = [file.stem for file in clip.files] if isinstance(clip, Sequence) else []
    if all("." in stem and stem.replace(".", "", 1).isdecimal() for stem in stems):
        return [float(stem) for stem in stems]
    if all(map(str.isdecimal, stems)):
        per_second = _ticks_per_second(int(stems[0])) or (1e9 if len(stems[0]) == 19 else None)
        return [int(stem) / per_second for stem in stems] if per_second else []
    return []


def _between(first: Doubles, second: Doubles, share: float) -> Doubles:
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0]
    pose = first + share * (second - first)
    pose[:3, :3] = first[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    return pose
