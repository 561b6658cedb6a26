"""Taking in the files that go with a video: its calibration, clean plates and a painter."""

from dataclasses import replace
from typing import Literal

from outframe.cameras.files.load import camera_names
from outframe.common.errors import InputError
from outframe.media.stills import SUFFIXES
from outframe.ui.project import Project
from outframe.ui.storage import File

Attachment = Literal["calibration", "plate", "painter"]


def attach(project: Project, kind: Attachment, file: File, frame: int) -> None:
    """`frame` is the one that a plate stands for. It is checked with the settings."""
    attached, settings = project.attached, project.settings
    if kind == "calibration":
        attached.cameras, camera = camera_names(file.path)
        attached.calibration = None  # whose name is then free
        attached.calibration = _named_apart(project, file)
        project.settings = replace(settings, mode="widen", camera=camera or "")
    elif kind == "painter":
        attached.painter = None
        attached.painter = _named_apart(project, file)
        project.settings = replace(settings, painter="file")
    else:
        project.check_frame(frame)
        if file.path.suffix.lower() not in SUFFIXES:
            raise InputError(f"{file.name} is not a picture. Save the plate as PNG or TIFF.")
        attached.plates[settings.mode].pop(frame, None)
        attached.plates[settings.mode][frame] = _named_apart(project, file)


def _named_apart(project: Project, file: File) -> File:
    """The command reads all inputs from one folder."""
    taken = {other.name for other in (project.source, *project.attached.files())}
    while file.name in taken:
        file = File(file.folder, file.path.rename(file.path.with_stem(f"{file.path.stem}+")).name)
    return file
