"""Where a camera was: trajectories, and the KITTI and TUM files that hold them."""

import math
import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from outframe.arrays import Doubles
from outframe.errors import InputError
from outframe.media.clip import Clip
from outframe.media.frame import Frame
from outframe.media.sequence import Sequence

MAX_POSES = 10_000_000
LONGEST_GAP = 1.0  # seconds between two poses, past which the motion between them is unknown
_SLACK = 1e-3  # seconds: files round their times
_LONGEST_LINE = 4096
_TUM, _KITTI = 8, 12
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*")  # but for a spreadsheet's #NUM! and the like
_W_FIRST = re.compile(r"\bq\w*w\b.*\bq\w*x\b", re.IGNORECASE)  # in a heading, as EuRoC's
_FORMATS = "12 (KITTI: a 3x4 matrix, row by row) or 8 (TUM: time tx ty tz qx qy qz qw)"

PoseOf = Callable[[int, Frame], Doubles | None]  # from a frame and its number


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Poses, (N, 4, 4) camera-to-world, and their rising times in seconds, if known."""

    poses: Doubles
    times: Doubles | None = None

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
    """Read a KITTI or TUM trajectory, which are told apart by their number of columns."""
    path = Path(path)
    rows, lines = _table(path)

    def require(good: ArrayLike, fault: str) -> None:
        if not np.all(good):
            raise InputError(f"{path}, line {lines[int(np.argmin(good))]}: {fault}")

    if rows.shape[1] == _TUM:
        poses = rigid(rows[:, 1:])
        require(
            np.isfinite(poses).all(axis=(1, 2)),
            "the last four numbers are not a unit quaternion. Write time tx ty tz qx qy qz qw.",
        )
        require(
            np.diff(rows[:, 0], prepend=-np.inf) > 0,
            "the time is no later than the one before. Sort the poses, and keep every digit.",
        )
        return Trajectory(poses, rows[:, 0])
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3] = rows.reshape(-1, 3, 4)
    turns = poses[:, :3, :3].clip(-2, 2)
    require(
        (abs(turns @ turns.mT - np.eye(3)).max(axis=(1, 2)) < 0.01) & (np.linalg.det(turns) > 0),
        "the matrix holds no rotation. Write the 3x4 camera-to-world matrix row by row.",
    )
    return Trajectory(poses)


def match_poses(trajectory: Trajectory, name: object, clip: Clip, *, timed: bool) -> PoseOf:
    """Pair the poses called `name` with the frames of `clip`.

    Args:
        timed: False if the clip's times are only assumed, as a folder's are without a rate.
    """
    poses, times = trajectory.poses, trajectory.times
    if times is not None:
        stamps = _times_in_names(clip)
        if stamps and stamps[0] < times[-1] and times[0] < stamps[-1]:
            return lambda index, _: trajectory.at(stamps[index])
    by_stamp = times is not None and clip.stamped
    if len(poses) == clip.frame_count and not by_stamp:
        return lambda index, _: poses[index]
    counts = f"{name} holds {len(poses)} poses but {clip.path} has {clip.frame_count} frames"
    if times is None:
        raise InputError(f"{counts}. Give one for each frame, or a TUM file, which has times.")
    if not timed:
        raise InputError(f"{counts}, which have no times. Give one for each frame, or add --fps.")
    start = next(clip.frames()).taken
    end = start + float(clip.frame_count / clip.rate)
    if not (start < times[-1] and times[0] < end):
        raise InputError(
            f"{name} runs from {times[0]:.3f} to {times[-1]:.3f} s, but {clip.path} from "
            f"{start:.3f} to {end:.3f} s. Give poses in seconds on the frames' clock."
        )
    return lambda _, frame: trajectory.at(frame.taken)


def _times_in_names(clip: Clip) -> list[float]:
    """The times of frames named by them, in seconds as in TUM or nanoseconds as in EuRoC."""
    stems = [file.stem for file in clip.files] if isinstance(clip, Sequence) else []
    if all(len(stem) == 19 and stem.isdecimal() for stem in stems):
        return [int(stem) / 1e9 for stem in stems]
    if all("." in stem and stem.replace(".", "", 1).isdecimal() for stem in stems):
        return [float(stem) for stem in stems]
    return []


def _between(first: Doubles, second: Doubles, share: float) -> Doubles:
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0]
    pose = first + share * (second - first)
    pose[:3, :3] = first[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    return pose


def _table(path: Path) -> tuple[Doubles, "array[int]"]:
    """The numbers in a file, and the line that each row is on."""
    values, lines, width = array("d"), array("L"), 0
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), start=1):
                if "\0" in line:
                    raise InputError(f"{path} is not UTF-8 text. Save it as that.")
                if row := _row(line, f"{path}, line {number}", width):
                    width = len(row)
                    values.extend(row)
                    lines.append(number)
                if number > MAX_POSES:
                    raise InputError(f"{path} has over {MAX_POSES:,} lines. Cut it to the clip.")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a file of poses.") from error
    if not width:
        raise InputError(f"{path} holds no poses. Give lines of numbers: {_FORMATS}.")
    return np.reshape(values, (-1, width)), lines


def _row(line: str, where: str, width: int) -> list[float]:
    if _W_FIRST.search(line):
        raise InputError(f"{where} puts qw first. Write seconds tx ty tz qx qy qz qw, as in TUM.")
    row = []
    for word in _COMMENT.sub("", line).replace(",", " ").split():
        try:
            row.append(float(word))
        except ValueError:
            row.append(math.nan)
        if not math.isfinite(row[-1]):
            raise InputError(
                f"{where}: {word[:40]!r} is not a number. Write numbers like -1.5, with spaces "
                "or commas between them, and start a heading with #."
            )
    if row and len(row) not in ((width,) if width else (_TUM, _KITTI)):
        raise InputError(
            f"{where} holds {len(row)} numbers. Give every line {width or _FORMATS}, "
            "with a point as the decimal mark."
        )
    return row
