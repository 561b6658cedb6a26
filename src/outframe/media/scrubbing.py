"""Reading a video's frames in any order, for someone who is looking at them."""

import math
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import av
import cv2

from outframe.common.arrays import Image, white_level
from outframe.common.errors import InputError
from outframe.media.demuxing import decoded_from, open_input, picture_stream
from outframe.media.frame import Frame
from outframe.media.index import SeekPoint
from outframe.media.video import Video, upright_frame

_RECENT_BYTES = 50_000_000  # of decoded frames, kept for stepping back

Numbered = tuple[int, Frame]


class Scrubber:
    """Frames by number. Threads may share it.

    Unlike `Video.frames_from`, it keeps its decoder open, and lets it use every core.
    """

    def __init__(self, video: Video) -> None:
        self._video = video
        self._container = open_input(str(video.path.absolute()))
        self._stream = picture_stream(self._container, video.path)
        self._stream.codec_context.thread_type = "AUTO"
        self._ahead: Iterator[Numbered] = iter(())
        self._recent = deque[Numbered](maxlen=1 + _RECENT_BYTES // video.frame_bytes)
        self._lock = threading.Lock()

    def frame(self, number: int) -> Frame:
        return self.toward(number, math.inf)[1]

    def toward(self, number: int, seconds: float) -> Numbered:
        """Decode towards a frame for about so long, and return the one reached, with its number.

        The next call goes on from there. Key frames can lie hundreds of frames apart, and a
        caller that follows a pointer need not wait for a frame that is no longer wanted.
        """
        with self._lock:
            deadline = time.monotonic() + seconds
            if kept := [each for each in self._recent if each[0] == number]:
                return kept[0]
            start, frames = self._way_to(number)
            if not (self._recent and start - 1 <= self._recent[-1][0] < number):
                self._recent.clear()
                self._ahead = frames
            for reached in self._ahead:
                self._recent.append(reached)
                if reached[0] > number:
                    break
                if reached[0] == number or time.monotonic() > deadline:
                    return reached
        # The slow, sure way, which also names the fault in a damaged file.
        if frame := next(self._video.frames_from(number), None):
            return number, frame
        raise InputError(f"Frame {number} of {self._video.path} is missing.")

    def _way_to(self, number: int) -> tuple[int, Iterator[Numbered]]:
        """The nearest frame at which decoding can begin, and lazily the frames from it on."""
        index = self._video.index
        if index and number < len(index.times) and (keys := index.ways_to(number)):
            return bisect_left(index.times, keys[0].pts), self._from(keys[0], index.times)
        return 0, enumerate(self._video.frames())

    def _from(self, key: SeekPoint, times: tuple[int, ...]) -> Iterator[Numbered]:
        video = self._video
        with suppress(av.FFmpegError):
            for decoded in decoded_from(self._container, self._stream, key):
                if decoded.pts is not None and decoded.pts >= max(key.pts, times[0]):
                    when = decoded.pts * video.time_base
                    frame = upright_frame(decoded, video.orientation, when, 1 / video.rate)
                    yield bisect_left(times, decoded.pts), frame


def thumbnail(frame: Frame, factor: int) -> Image:
    """8-bit RGB, shrunk by a whole factor."""
    if factor > 1:
        width, height = (max(side // factor, 1) for side in frame.size)
        sizes = [(-(-width // across), -(-height // down)) for across, down in frame.layout.steps]
        planes = (
            cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
            for plane, size in zip(frame.planes, sizes, strict=True)
        )
        frame = replace(frame, planes=tuple(planes))
    image = frame.rgb()
    return (
        image if image.itemsize == 1 else cv2.convertScaleAbs(image, alpha=255 / white_level(image))
    )
