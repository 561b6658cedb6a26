"""Opening whatever holds frames."""

from collections import abc
from fractions import Fraction
from pathlib import Path

from outframe.common.errors import InputError, reading, refuse_address
from outframe.media.clip import Clip, parse_rate
from outframe.media.pictures.animation import Animation, is_animated
from outframe.media.sequence import open_pictures
from outframe.media.stills import SUFFIXES
from outframe.media.video import Video

FOLDER_RATE = 25
BAG_SUFFIXES = (".bag", ".mcap", ".db3")
VIDEO_SUFFIXES = (  # for finding the videos in a folder; a file that is named may have any
    *(".264", ".265", ".360", ".3g2", ".3gp", ".apng", ".asf", ".avi", ".dav", ".divx"),
    *(".dv", ".f4v", ".flv", ".h264", ".h265", ".hevc", ".insv", ".ivf", ".lrf", ".lrv"),
    *(".m1v", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mod", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".osv", ".qt", ".rm"),
    *(".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".y4m"),
)


def open_clip(path: Path | str, *, rate: float | Fraction | str | None = None) -> Clip:
    """Open a video file, a folder of frames, one picture or a bag's only camera, unless damaged.

    Args:
        rate: Frames a second, for pictures, which have no times of their own.
    """
    return open_clips(path, rate=rate)[0]


def open_clips(
    path: Path | str, *, rate: float | Fraction | str | None = None, topics: abc.Sequence[str] = ()
) -> abc.Sequence[Clip]:
    """Like `open_clip`, but with a clip for each of a bag's `topics`."""
    path = Path(path)
    with reading(path):
        refuse_address(str(path), "this command")
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the name.")
        if not path.is_dir() and not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Record it to a file first.")
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path} is empty. Copy or export it again.")
        is_bag = _is_bag(path)
        if topics and not is_bag:
            raise InputError(f"{path} is not a bag, so it has no topics. Leave --topic out.")
        animated = path.is_file() and is_animated(path)
        if not (is_bag or animated) and (path.is_dir() or path.suffix.lower() in SUFFIXES):
            return [open_pictures(path, parse_rate(FOLDER_RATE if rate is None else rate))]
        if rate is not None:
            raise InputError(f"{path} has a frame rate of its own. Give one only for a folder.")
        if is_bag:
            from outframe.media.bags.bag import Bag  # needs an extra
            from outframe.media.bags.topic import open_topics

            return open_topics(Bag.open(path), topics)
        return [Animation.open(path) if animated else Video.open(path)]


def _is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(next(path.glob(pattern), None) for pattern in ("*.mcap*", "*.db3*"))
    return path.suffix in BAG_SUFFIXES
