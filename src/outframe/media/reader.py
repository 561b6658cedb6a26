"""Opening whatever holds frames."""

from fractions import Fraction
from pathlib import Path

from outframe.errors import InputError
from outframe.media.clip import Clip, parse_rate
from outframe.media.sequence import Sequence
from outframe.media.stills import SUFFIXES
from outframe.media.video import Video

FOLDER_RATE = 25


def open_clip(path: Path | str, *, rate: float | Fraction | str | None = None) -> Clip:
    """Open a video file, a folder of frames or one picture, and refuse it if it is damaged.

    Args:
        rate: Frames a second, for pictures, which have no times of their own.
    """
    path = Path(path)
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the name.")
        if not path.is_dir() and not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Record it to a file first.")
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path} is empty. Copy or export it again.")
        if path.is_dir() or path.suffix.lower() in SUFFIXES:
            return Sequence.open(path, parse_rate(FOLDER_RATE if rate is None else rate))
        if rate is not None:
            raise InputError(f"{path} has a frame rate of its own. Give one only for a folder.")
        return Video.open(path)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the name and your permissions."
        ) from error
