"""Telling videos from what else lies on a camera's card."""

from pathlib import Path

from outframe.common.errors import InputError
from outframe.media.demuxing import open_container, picture_stream
from outframe.media.encoders import CONTAINERS
from outframe.media.reader import BAG_SUFFIXES, VIDEO_SUFFIXES
from outframe.media.stills import SUFFIXES

_SIDECARS = (  # text, sound and indexes, which never hold footage
    *(".aae", ".ass", ".csv", ".edl", ".gpx", ".ini", ".json", ".jsonl", ".log", ".md", ".md5"),
    *(".mhl", ".mp3", ".srt", ".thm", ".tsv", ".txt", ".vtt", ".wav", ".xml", ".xmp", ".yaml"),
    ".yml",
)
# FFmpeg also finds a video track in a picture, a playlist and text art.
_NOT_FOOTAGE = ("image2", "ico", "concat", "dash", "hls", "adf", "bin", "idf", "xbin")


def is_video_by_name(file: Path) -> bool:
    return file.suffix.lower() in (*CONTAINERS, *VIDEO_SUFFIXES, *BAG_SUFFIXES)


def is_sidecar(file: Path) -> bool:
    return (file.suffix.lower() in _SIDECARS or file.name == "Thumbs.db") and not file.is_dir()


def is_video(file: Path) -> bool:
    """Whether it is a video or a bag: by its suffix or, if that says nothing, by its content."""
    if is_video_by_name(file):
        return True
    if is_sidecar(file) or file.suffix.lower() in SUFFIXES or not file.is_file():
        return False
    try:
        with open_container(file) as container:
            name, codec = container.format.name, picture_stream(container, file).codec_context
            return codec.width > 0 and name not in _NOT_FOOTAGE and not name.endswith("_pipe")
    except (InputError, OSError):
        return False
