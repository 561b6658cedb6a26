"""The files that the app holds. Each is deleted when nothing refers to it any more."""

import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path

from outframe.common.errors import InputError
from outframe.media import open_clip
from outframe.media.demuxing import open_container
from outframe.media.video import Video

# Formats that are lists of other files, which FFmpeg would open.
_PLAYLISTS = {"concat", "dash", "hls", "imf"}


class Folder:
    """A new folder. Its name is never used again, so it also names what the folder holds."""

    def __init__(self, parent: Path) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="f", dir=parent))
        self.delete = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def keep(self) -> None:
        """Until the folder around it is deleted."""
        self.delete.detach()


@dataclass(frozen=True)
class File:
    """A file in a folder of the app's, under the name that the user knows it by."""

    folder: Folder
    name: str

    def __post_init__(self) -> None:
        if self.path.name != self.name or self.name == ".." or "\0" in self.name:
            raise InputError(f"{self.name!r} is not a file's name. Rename the file.")

    @property
    def path(self) -> Path:
        return self.folder.path / self.name


def open_video(path: Path) -> Video:
    if path.stat().st_size:
        with open_container(path) as container:
            if container.format.name in _PLAYLISTS:
                raise InputError(f"{path} is a playlist. Open the video itself.")
    if not isinstance(clip := open_clip(path), Video):
        raise InputError(f"{path} is not a video. For pictures and bags, use the outframe command.")
    return clip
