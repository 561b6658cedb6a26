"""Cameras, network streams and pipes: frames that do not wait."""

from outframe.media.live.addresses import is_live, is_stream, shown
from outframe.media.live.sink import check_sink, open_sink
from outframe.media.live.source import LiveSource

__all__ = ["LiveSource", "check_sink", "is_live", "is_stream", "open_sink", "shown"]
