"""Reading a video's frames in any order, for someone who is looking at them."""

import math
import threading
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, dropwhile
from typing import Any, NamedTuple

import av
import cv2

from outframe.arrays import Image, white_level
from outframe.errors import InputError
from outframe.media.frame import Frame
from outframe.media.video import Video, open_container, picture_stream, upright_frame

_RECENT_BYTES = 50_000_000  # of decoded frames, kept for stepping back


class _Key(NamedTuple):
    """Where decoding can begin: the first frame that it gives, and its packet's times."""

    number: int
    pts: int
    dts: int


class Scrubber:
    """Frames by number, as `Video.frames` counts them. Threads may share it."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._times, self._keys = _index(video)
        self._container = av.open(str(video.path.absolute()), metadata_errors="replace")
        self._stream = picture_stream(self._container, video.path)
        self._stream.thread_type = "AUTO"
        self._ahead: Iterator[tuple[int, Frame]] = iter(())
        self._recent = deque[tuple[int, Frame]](maxlen=1 + _RECENT_BYTES // video.frame_bytes)
        self._lock = threading.Lock()

    def frame(self, number: int) -> Frame:
        return self.toward(number, math.inf)[1]

    def toward(self, number: int, seconds: float) -> tuple[int, Frame]:
        """Decode towards a frame for about so long, and return the one reached, with its number.

        The next call goes on from there. Key frames can lie hundreds of frames apart, and a
        caller that follows a pointer need not wait for a frame that is no longer wanted.
        """
        with self._lock:
            deadline = time.monotonic() + seconds
            if kept := [each for each in self._recent if each[0] == number]:
                return kept[0]
            key = self._keys[bisect_right(self._keys, number, key=lambda key: key.number) - 1]
            if not (self._recent and key.number - 1 <= self._recent[-1][0] < number):
                self._recent.clear()
                self._ahead = self._from(key) if self._times else enumerate(self._video.frames())
            for reached in self._ahead:
                self._recent.append(reached)
                if reached[0] > number:
                    break
                if reached[0] == number or time.monotonic() > deadline:
                    return reached
            raise InputError(f"Frame {number} of {self._video.path} is missing or damaged.")

    def _from(self, key: _Key) -> Iterator[tuple[int, Frame]]:
        video = self._video
        try:
            for packet in self._packets_from(key):
                for decoded in self._stream.decode(packet):
                    if decoded.pts is not None and decoded.pts >= self._times[key.number]:
                        when = decoded.pts * video.time_base
                        frame = upright_frame(decoded, video.orientation, when, 1 / video.rate)
                        yield bisect_left(self._times, decoded.pts), frame
        except av.FFmpegError:
            return  # reported as a missing frame

    def _packets_from(self, key: _Key) -> Iterator["av.Packet[Any]"]:
        def is_early(packet: "av.Packet[Any]") -> bool:
            return not packet.is_keyframe or packet.pts is None or packet.pts < key.pts

        # Formats differ in which of the two times they seek by, and in how near they land.
        for target in (key.pts, key.dts, self._keys[0].dts):
            self._container.seek(target, stream=self._stream)
            packets = dropwhile(is_early, self._container.demux(self._stream))
            if (first := next(packets, None)) is not None and first.pts == key.pts:
                return chain([first], packets)
        return iter(())


def thumbnail(frame: Frame, longest: int) -> Image:
    """8-bit RGB, shrunk by the least whole factor that brings it within `longest` pixels."""
    if (factor := math.ceil(max(frame.size) / longest)) > 1:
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


def _index(video: Video) -> tuple[list[int], list[_Key]]:
    """The frames' times and the key frames. Without sound times, only counting finds a frame."""
    with open_container(video.path) as container:
        stream = picture_stream(container, video.path)
        untimed = container.format.name == "avi" and stream.has_b_frames
        stored = [
            (packet.pts, packet.dts, packet.is_keyframe)
            for packet in dropwhile(lambda each: not each.is_keyframe, container.demux(stream))
            if packet.size
        ]
    times = {pts for pts, _, _ in stored if pts is not None}
    keys = [(pts, dts or pts) for pts, dts, is_key in stored if is_key and pts is not None]
    if untimed or len(times) < len(stored) or keys != sorted(keys):
        return [], [_Key(0, 0, 0)]
    start = next(video.frames()).time / video.time_base  # an edit list hides what lies before it
    shown = sorted(pts for pts in times if pts >= start)
    later = [_Key(bisect_left(shown, pts), pts, dts) for pts, dts in keys[1:]]
    return shown, [_Key(0, *keys[0]), *later]
