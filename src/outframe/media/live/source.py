"""Reading a live source so that its newest frame is the next one processed."""

import os
import stat
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, dropwhile
from pathlib import Path
from typing import Self

import av

from outframe.common.errors import InputError
from outframe.media.clip import Clip, check_size
from outframe.media.demuxing import open_input, picture_stream
from outframe.media.frame import Frame
from outframe.media.live.addresses import STANDARD, is_device, is_pipe, scheme_of, shown
from outframe.media.orientation import UPRIGHT
from outframe.media.video import upright_frame

_POLL_SECONDS = 0.1
_CATCH_UP = 1.25  # times real time, at which a pipe's backlog is worked off
_RATES = (1, 1000)


@dataclass(frozen=True)
class LiveClip(Clip):
    """A source's frames, which can be read once. Its `frame_count` is 0."""

    remaining: Iterator[Frame]

    def frames(self) -> Iterator[Frame]:
        return self.remaining


class LiveSource:
    """Decodes a camera, URL or pipe on a thread, and keeps only the newest frame.

    Args:
        timeout: Seconds without a frame after which the source counts as stalled.
        drop: False to make the source wait instead. A redirected file always waits.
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
        stop: threading.Event | None = None,
    ) -> None:
        if not 0 < timeout <= 86_400:
            raise InputError(f"The timeout is {timeout}. Give seconds, above 0 and up to a day.")
        self.name, self.dropped = shown(address, "standard input"), 0
        self._address, self._timeout, self._stop = address, timeout, stop or threading.Event()
        self._drop = drop and not (address == STANDARD and stat.S_ISREG(os.fstat(0).st_mode))
        self._changed = threading.Condition()
        self._newest: tuple[av.VideoFrame, Fraction] | None = None
        self._rate = Fraction(25)
        self._fault: Exception | None = None
        self._ended = self._closed = False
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

    def clip(self) -> Clip:
        """Wait for the first frame. A source that stalls or fails raises from `frames()`."""
        frames = iter(self._take, None)
        first = next(frames, None)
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
            remaining=chain([first], frames),
        )

    def _take(self) -> Frame | None:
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
            return upright_frame(newest[0], UPRIGHT, newest[1], 1 / self._rate)
        if self._fault:
            raise self._fault
        return None

    def _run(self) -> None:
        try:
            with self._open() as container:
                self._read(container)
        except av.error.ExitError:
            self._fault = self._stalled()
        except av.FFmpegError as error:
            self._fault = InputError(
                f"Cannot read {self.name}: {error.strerror}. Check the address, and that it "
                "sends video in a form that can be streamed, such as MPEG-TS."
            )
        except Exception as error:  # raised again where the frames are taken
            self._fault = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _open(self) -> av.container.InputContainer:
        address = self._address
        if address == STANDARD:
            address = "pipe:0"
        elif scheme := scheme_of(address):
            address = scheme + address[len(scheme) :]  # FFmpeg knows it only in lower case
        else:
            address = str(Path(address).absolute())
        # By default FFmpeg watches a stream for five seconds before it gives a frame.
        options = {"analyzeduration": "200000"}
        if address.startswith("rtsp"):
            options["rtsp_flags"] = "prefer_tcp"
        return open_input(
            address,
            format="v4l2" if is_device(self._address) else None,
            container_options=options,
            timeout=self._timeout + 1,  # only to end this thread; `_take` notices first
        )

    def _read(self, container: av.container.InputContainer) -> None:
        stream = picture_stream(container, Path(self.name))
        rates = (stream.guessed_rate, stream.average_rate, self._rate)
        self._rate = next(Fraction(r) for r in rates if r and _RATES[0] <= r <= _RATES[1])
        # A pipe may hold a recording, which comes as fast as it is read.
        patience = float(1 / self._rate) / _CATCH_UP if is_pipe(self._address) else 0
        clock = _Clock(1 / self._rate)
        for packet in dropwhile(lambda each: not each.is_keyframe, container.demux(stream)):
            try:
                frames = packet.decode()
            except av.InvalidDataError:  # part of it was lost on the way
                continue
            for frame in frames:
                self._offer(frame, clock.time_of(frame), patience if self._drop else None)
            if self._closed:
                return

    def _offer(self, frame: av.VideoFrame, taken: Fraction, patience: float | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or not self._newest, patience)
            if not self._closed:
                self.dropped += self._newest is not None
                self._newest = frame, taken
                self._changed.notify_all()

    def _stalled(self) -> InputError:
        return InputError(
            f"{self.name} stalled: no frame came for {self._timeout:g} s. "
            "Check the sender, or raise --timeout."
        )


class _Clock:
    """Rising times from 0, even if the sender restarts its own or has none."""

    def __init__(self, interval: Fraction) -> None:
        self._interval, self._time = interval, -interval
        self._last: Fraction | None = None

    def time_of(self, frame: av.VideoFrame) -> Fraction:
        sent = frame.pts * frame.time_base if frame.pts is not None and frame.time_base else None
        step = 0 if sent is None or self._last is None else sent - self._last
        self._time += step if step > 0 else self._interval
        self._last = sent
        return self._time
