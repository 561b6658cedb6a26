"""How the node is doing, as a diagnostic status."""

import logging
import math
import time

from outframe.jobs.render import Tally
from outframe.media.bags.bag import Message
from outframe.node.ends import End
from outframe.view import View

log = logging.getLogger(__name__)

_ARRAY = "diagnostic_msgs/msg/DiagnosticArray"
_OK, _WARN, _ERROR = 0, 1, 2
_PERIOD = 1.0  # seconds between two reports
_SILENCE = 2.0  # seconds without a frame that make an error


class Diagnostics:
    """Gathers what happened since its last report, and publishes one each second.

    Attributes:
        frames: How many have been published.
    """

    def __init__(self, end: End, topic: str) -> None:
        self.frames, self._last_frame = 0, time.monotonic()
        self._end, self._topic, self._send = end, topic, end.advertise("/diagnostics", _ARRAY)
        self._reported, self._message = self._last_frame, ""
        self._tally, self._seconds = Tally(), 0.0
        self._troubles: dict[str, None] = {}  # in order
        self._frame_id, self._tracking = "", False

    def note(self, trouble: str) -> None:
        self._troubles[trouble] = None

    def add(self, header: Message, view: View, seconds: float) -> None:
        """Count a frame that took this long."""
        if self.frames and view.geometry and not view.tracking:
            self.note("Tracking was lost, so the margins start afresh.")
        self.frames, self._last_frame = self.frames + 1, time.monotonic()
        self._tally.add(Tally.of_frame([view]))
        self._seconds += seconds
        self._frame_id, self._tracking = header.frame_id, view.tracking

    def report_if_due(self, dropped: int) -> None:
        now, tally = time.monotonic(), self._tally
        is_silent = now - self._last_frame > _SILENCE or not self.frames
        if now < self._reported + _PERIOD or not (tally.frames or is_silent or self._troubles):
            return
        if is_silent:
            self._troubles = {f"No frames from {self._topic}.": None} | self._troubles
        level = _ERROR if is_silent else _WARN if self._troubles else _OK
        message = " ".join(self._troubles) or "Running."
        if level != _OK and message != self._message:
            log.warning("%s", message)
        values = {
            "frames": self.frames,
            "dropped": dropped,
            "frames a second": round(tally.frames / (now - self._reported), 1),
            "ms a frame": round(1000 * self._seconds / (tally.frames or math.nan), 1),
            "recalled": round(tally.recalled / (tally.recalled + tally.invented or math.nan), 2),
            "tracking": self._tracking and not is_silent,
        }
        self._publish(level, message, values)
        self._reported, self._message = now, message
        self._tally, self._seconds, self._troubles = Tally(), 0.0, {}

    def _publish(self, level: int, message: str, values: dict[str, float]) -> None:
        dialect, name = self._end.dialect, f"outframe: {self._topic}"
        pairs = [
            dialect.make("diagnostic_msgs/msg/KeyValue", *map(str, it)) for it in values.items()
        ]
        fields = level, name, message, self._frame_id, pairs
        status = dialect.make("diagnostic_msgs/msg/DiagnosticStatus", *fields)
        array = dialect.make(_ARRAY, dialect.header(0, self._end.now(), ""), [status])
        self._send(bytes(dialect.record("", array).data))
