"""Reading a live source so that its newest frame is the next one processed."""

import logging
import os
import stat
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple, Self

import av

from outframe.common.errors import InputError
from outframe.media.clip import Clip, check_size
from outframe.media.demuxing import exact, open_input, picture_stream
from outframe.media.frame import Frame
from outframe.media.live.addresses import STANDARD, is_device, is_pipe, scheme_of, shown
from outframe.media.live.v4l2 import capture_options, format_named
from outframe.media.orientation import UPRIGHT
from outframe.media.video import upright_frame

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 0.25
_CATCH_UP = 1.25  # times real time, at which a pipe's backlog is worked off
_RATES = (1, 1000)
_FRAMES_FOR_CLOCK = 100  # the promptest of these ties the sender's clock to ours, as both drift


@dataclass(frozen=True, eq=False)
class LiveFrame(Frame):
    """A frame whose `time` counts from the source's first.

    Attributes:
        number: From 0, with the dropped frames counted.
        unix_time: When it came, by this computer's clock, less the jitter of its way here.
    """

    number: int = field(kw_only=True)
    unix_time: float = field(kw_only=True)


@dataclass(frozen=True)
class LiveClip(Clip):
    """A source's frames, which can be read once. Its `frame_count` is 0."""

    remaining: Iterator[LiveFrame]

    def frames(self) -> Iterator[LiveFrame]:
        return self.remaining


class _Arrival(NamedTuple):
    picture: av.VideoFrame
    time: Fraction
    number: int
    unix_time: float


class LiveSource:
    """Decodes a camera, URL or pipe on a thread, and keeps only the newest frame.

    Only a pipe, or a recording of known length, can end. Any other source is opened again when
    it stops, fails or is silent for half the timeout.

    Args:
        timeout: Seconds without a frame after which the source counts as stalled.
        drop: False to make the source wait instead. A redirected file always waits.
        pixel_format: Of a Video4Linux camera, such as "MJPG". By default, the one it is set to.
        stop: Ends the frames when it is set.

    Attributes:
        dropped: How many frames were replaced by a newer one before they were taken.
    """

    def __init__(
        self,
        address: str,
        *,
        timeout: float = 10,
        drop: bool = True,
        pixel_format: str | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        check_timeout(timeout)
        self.name, self.dropped = shown(address, "standard input"), 0
        self._address, self._timeout, self._stop = address, timeout, stop or threading.Event()
        self._drop = drop and not (address == STANDARD and stat.S_ISREG(os.fstat(0).st_mode))
        self._is_pipe = is_pipe(address)
        # Asked once, since a camera that is plugged in again has forgotten its mode.
        self._capture: dict[str, str] = {}
        if is_device(address):
            self._capture = capture_options(address, pixel_format and format_named(pixel_format))
        elif pixel_format:
            raise InputError(f"{self.name} is no Video4Linux camera. Leave out --pixel-format.")
        self._can_reconnect = bool(self._capture or scheme_of(address))
        self._changed = threading.Condition()
        self._newest: _Arrival | None = None
        self._rate, self._clock = Fraction(25), _Clock()
        self._fault: Exception | None = None
        self._outage = ""  # why no frames are coming
        self._started = self._ended = self._closed = False
        # A daemon, as nothing can interrupt the reading of a silent pipe.
        self._thread = threading.Thread(target=self._run, name="outframe-live", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join(2 * _POLL_SECONDS)

    def clip(self) -> LiveClip:
        """Wait for the first frame. A source that stalls or fails raises from `frames()`."""
        first = self._take()
        if first is None:
            raise InputError(f"No frame came from {self.name}. Check that it sends video.")
        check_size(self.name, first.size)
        return LiveClip(
            path=Path(self.name),
            files=(),
            size=first.size,
            layout=first.layout,
            frame_count=0,
            rate=self._rate,
            pixel_aspect=Fraction(1),
            lossy=True,
            remaining=self._frames(first),
        )

    def _frames(self, first: LiveFrame) -> Iterator[LiveFrame]:
        with self._changed:
            is_stale = self.dropped > 0 and self._newest is not None  # the caller took a while
            self.dropped += is_stale
            self._started = True
            self._changed.notify_all()
        if not is_stale:
            yield first
        yield from iter(self._take, None)

    def _take(self) -> LiveFrame | None:
        deadline = time.monotonic() + self._timeout
        with self._changed:
            while not (self._newest or self._ended or self._stop.is_set()):
                if time.monotonic() > deadline:
                    raise self._stalled()
                self._changed.wait(_POLL_SECONDS)
            newest, self._newest = self._newest, None
            self._changed.notify_all()
        if self._stop.is_set():
            return None
        if newest:
            frame = upright_frame(newest.picture, UPRIGHT, newest.time, 1 / self._rate)
            fields = frame.planes, frame.layout, frame.time, frame.duration
            return LiveFrame(*fields, number=newest.number, unix_time=newest.unix_time)
        if self._fault:
            raise self._fault
        return None

    def _run(self) -> None:
        try:
            self._stay_connected()
        except av.error.ExitError:
            self._fault = self._stalled()
        except av.FFmpegError as error:
            advice = (
                "Check that no other program has it, and its modes: v4l2-ctl --list-formats-ext."
                if self._capture
                else "Check the address, and that it sends video in a form that can be streamed, "
                "such as MPEG-TS."
            )
            self._fault = InputError(f"Cannot read {self.name}: {error.strerror}. {advice}")
        except Exception as error:  # raised again where the frames are taken
            self._fault = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _stay_connected(self) -> None:
        """A fault before the first frame is final: the address or the password is likely wrong."""
        while not self._closed:
            outage = "it ended the stream"
            try:
                with self._open() as container:
                    if not self._clock.count and (container.duration or (container.size or 0) > 0):
                        self._can_reconnect = False  # a recording
                    self._read(container)
                if self._closed or not (self._can_reconnect and self._clock.count):
                    return
            except (av.FFmpegError, InputError) as error:
                if not (self._can_reconnect and self._clock.count):
                    raise
                is_silent = isinstance(error, av.error.ExitError)
                outage = "it fell silent" if is_silent else getattr(error, "strerror", "no video")
            if not (self._outage or self._closed):
                log.warning("Lost %s: %s. Reconnecting.", self.name, outage)
            self._outage = outage
            self._clock.interrupt()
            time.sleep(_RETRY_SECONDS)

    def _open(self) -> av.container.InputContainer:
        address = self._address
        if address == STANDARD:
            address = "pipe:0"
        elif scheme := scheme_of(address):
            address = scheme + address[len(scheme) :]  # FFmpeg knows it only in lower case
        else:
            address = str(Path(address).absolute())
        # By default FFmpeg watches a stream for five seconds before it gives a frame.
        options = {"analyzeduration": "200000", **self._capture}
        if address.startswith("rtsp"):
            options["rtsp_flags"] = "prefer_tcp"
        opening = self._timeout + 1  # only to end this thread; `_take` notices first
        return open_input(
            address,
            format="v4l2" if self._capture else None,
            container_options=options,
            timeout=(opening, self._timeout / 2 if self._can_reconnect else opening),
        )

    def _read(self, container: av.container.InputContainer) -> None:
        stream = picture_stream(container, Path(self.name))
        rates = (stream.guessed_rate, stream.average_rate, self._rate)
        self._rate = exact(next(it for it in rates if it and _RATES[0] <= it <= _RATES[1]))
        for packet in dropwhile(lambda each: not each.is_keyframe, container.demux(stream)):
            try:
                frames = packet.decode()
            except av.InvalidDataError:  # part of it was lost on the way
                continue
            for frame in frames:
                if self._outage:
                    log.warning("%s is back.", self.name)
                    self._outage = ""
                self._offer(self._clock.timed(frame, 1 / self._rate))
            if self._closed:
                return

    def _offer(self, arrival: _Arrival) -> None:
        def is_free() -> bool:
            return self._closed or not self._newest

        with self._changed:
            if not self._drop:
                self._changed.wait_for(is_free)
            elif self._is_pipe:  # it may hold a recording, which comes as fast as it is read
                self._changed.wait_for(lambda: is_free() or self._started)
                self._changed.wait_for(is_free, float(1 / self._rate) / _CATCH_UP)
            if not self._closed:
                self.dropped += self._newest is not None
                self._newest = arrival
                self._changed.notify_all()

    def _stalled(self) -> InputError:
        cause = f", though it was asked again ({self._outage})" if self._outage else ""
        return InputError(
            f"{self.name} stalled: no frame came for {self._timeout:g} s{cause}. "
            "Check the sender, or raise --timeout."
        )


def check_timeout(seconds: float) -> None:
    if not 0 < seconds <= 86_400:
        raise InputError(f"The timeout is {seconds}. Give seconds, above 0 and up to a day.")


class _Clock:
    """Rising times from 0, even if the sender restarts its own or has none."""

    def __init__(self) -> None:
        self.count = 0
        self._time = Fraction(0)
        self._sent: Fraction | None = None
        self._interrupted = False
        self._offsets: deque[float] = deque(maxlen=_FRAMES_FOR_CLOCK)

    def interrupt(self) -> None:
        """The next frame's own time means nothing: it is timed by when it comes."""
        self._interrupted = True

    def timed(self, frame: av.VideoFrame, interval: Fraction) -> _Arrival:
        came = time.monotonic()
        sent = frame.pts * frame.time_base if frame.pts is not None and frame.time_base else None
        if self._interrupted:
            gap = came - min(self._offsets) - self._time
            self._time += interval * max(round(gap / interval), 1)
            self._offsets.clear()
        elif self.count:
            step = 0 if sent is None or self._sent is None else sent - self._sent
            self._time += step if step > 0 else interval
        self._sent, self._interrupted = sent, False
        self._offsets.append(came - self._time)
        self.count += 1
        lateness = self._offsets[-1] - min(self._offsets)
        return _Arrival(frame, self._time, self.count - 1, time.time() - lateness)
