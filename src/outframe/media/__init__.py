"""Reading and writing videos, folders of frames and masks."""

from outframe.media.new_video import write_video

__all__ = ["write_video"]
