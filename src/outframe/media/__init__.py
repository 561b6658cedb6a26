"""Reading and writing videos, folders of frames and masks. docs/files.md has an example."""

from outframe.common.boxes import Box
from outframe.media.boxes import TimedBox
from outframe.media.clip import Clip
from outframe.media.frame import Frame
from outframe.media.masks import Masks, open_masks
from outframe.media.new_video import write_video
from outframe.media.painting import Patch
from outframe.media.plates import read_plate
from outframe.media.reader import open_clip
from outframe.media.threads import ahead
from outframe.media.writer import open_writer

__all__ = [
    "Box",
    "Clip",
    "Frame",
    "Masks",
    "Patch",
    "TimedBox",
    "ahead",
    "open_clip",
    "open_masks",
    "open_writer",
    "read_plate",
    "write_video",
]
