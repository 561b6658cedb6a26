"""The node's loop: take the newest picture, widen it, and publish."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from outframe.cameras import Camera, depth_per_range
from outframe.common.arrays import Array, Doubles, Floats
from outframe.common.errors import InputError
from outframe.common.grids import positions
from outframe.common.progress import FILLING
from outframe.jobs.framing import expander_for, lens_of, outliner
from outframe.jobs.warming import warm_up, warm_up_ahead
from outframe.media.bags.bag import NANOSECONDS, Message, stamp_of
from outframe.media.bags.calibration import camera_in, lens_fields
from outframe.media.bags.images import pixels_of
from outframe.media.bags.messages import VIEW_TOPICS, Dialect, ViewMessages, prefix_for
from outframe.media.bags.topic import check_not_depth, layout_of, rgb_of
from outframe.media.clip import Clip, check_size
from outframe.media.live.source import LiveClip, check_timeout
from outframe.node.ends import End, open_end
from outframe.node.inbox import Inbox
from outframe.node.status import Diagnostics
from outframe.options.records import NodeOptions
from outframe.perception import Perceiver
from outframe.perception.messages import PerceptMessages, percept_topics
from outframe.perception.models import load_perceiver
from outframe.view import View

_POLL_SECONDS = 0.1
_INFO_PATIENCE = 2.0  # seconds of pictures, after which a lens is assumed until its info comes


def run_node(arguments: Sequence[str] = (), **keywords: Any) -> int:
    """Do what `outframe node` does until ROS shuts down or `stop` is set, and count the frames.

    Args:
        arguments: For ROS itself, such as remappings.
        keywords: The fields of `outframe.options.records.NodeOptions`.
    """
    options = NodeOptions.of(**keywords)
    if options.timeout is not None:
        check_timeout(options.timeout)
    with closing(open_end(arguments)) as end:
        return _Node(end, options).run()


class _Pipeline:
    """From the pictures of one size, type and calibration to their messages."""

    def __init__(
        self,
        clip: Clip,
        lens: Camera | None,
        options: NodeOptions,
        dialect: Dialect,
        perceiver: Perceiver | None,
    ) -> None:
        self.expander = expander = expander_for(clip, options, lens)
        self.calibrated, grey = lens is not None, clip.layout.model == "grey"
        self._views = ViewMessages(
            dialect, expander.camera, calibrated=self.calibrated, grey=grey, jpeg=False
        )
        self._percepts = perceiver and PerceptMessages(perceiver, dialect, expander)
        self._outline = outliner(expander.hole) if options.outline else None
        self._depth_per_z = _depth_per_z(lens) if lens and options.depth else None

    def step(
        self, pixels: Array, seconds: float, pose: Doubles | None, depth: Floats | None
    ) -> View:
        factors = self._depth_per_z
        if depth is not None and factors is not None and depth.shape == factors.shape:
            depth = depth * factors
        return self.expander.step(rgb_of(pixels), seconds, pose, depth=depth)

    def messages(self, header: Message, view: View, seconds: float) -> dict[str, Message]:
        found = self._percepts(header, view, seconds) if self._percepts else {}
        if self._outline:
            self._outline(view.image)
        return self._views(header, view) | found


def _depth_per_z(lens: Camera) -> Floats:
    """ROS's depth is z through any lens, and the engine's is range through a fisheye."""
    along = lens.unproject(positions((lens.height, lens.width)))[..., 2]
    return np.asarray(depth_per_range(lens) / np.where(along > 0, along, np.nan), np.float32)


class _Node:
    def __init__(self, end: End, options: NodeOptions) -> None:
        FILLING.report(options.progress, 0, 0)
        self._perceiver: Perceiver | None = None
        if options.detects or options.segments:
            self._perceiver = load_perceiver(options, options.device)
            if options.engine == "recall":  # it runs on the CPU, wherever the models do
                options = replace(options, device=None)
        warm_up_ahead(options, "uint8", "uint16", depth=bool(options.depth))
        self._end, self._options, topic = end, options, end.resolve(options.topic)
        topics = VIEW_TOPICS | (
            percept_topics(end.dialect, self._perceiver) if self._perceiver else {}
        )
        self._senders = {
            name: end.advertise(f"{prefix_for(topic)}/{name}", kind)
            for name, kind in topics.items()
        }
        self._status, self._inbox = Diagnostics(end, topic), Inbox(end, options)
        self._pipeline: _Pipeline | None = None
        self._made_for: object = None
        self._first_came: float | None = None

    def run(self) -> int:
        options, status, inbox = self._options, self._status, self._inbox
        silent_since = time.monotonic()
        while self._end.is_running() and not (options.stop and options.stop.is_set()):
            if picture := inbox.take(_POLL_SECONDS):
                self._widen(picture)
                silent_since = time.monotonic()
            status.report_if_due(inbox.dropped)
            if not picture and time.monotonic() > silent_since + (options.timeout or math.inf):
                raise InputError(
                    f"{inbox.topic} stalled: no frame came for {options.timeout:g} s, after "
                    f"{status.frames} in all. Check its publisher, or raise --timeout."
                )
        return status.frames

    def _widen(self, picture: Message) -> None:
        options, status, inbox = self._options, self._status, self._inbox
        if self._pipeline is None:
            check_not_depth(picture, inbox.topic, inbox.topic)
        try:
            pixels = pixels_of(picture, inbox.topic)
        except InputError as error:
            if self._pipeline is None:
                raise
            status.note(str(error))  # a frame that was damaged on its way ends nothing
            return
        if (pipeline := self._pipeline_for(pixels)) is None:
            status.note("The pictures wait for their camera_info.")
            return
        started, stamp, dialect = time.perf_counter(), stamp_of(picture), self._end.dialect
        seconds = (stamp or self._end.now()) / NANOSECONDS  # some drivers leave the header empty
        pose, depth = inbox.pose_of(picture), inbox.depth_of(picture)
        view = pipeline.step(pixels, seconds, pose, depth)
        header = dialect.header(status.frames, stamp, picture.header.frame_id)
        for name, message in pipeline.messages(header, view, seconds).items():
            self._senders[name](bytes(dialect.record(name, message).data))
        if not pipeline.calibrated:
            status.note("There is no calibration, so an ordinary lens is assumed.")
        if pose is None and (options.odometry or options.fixed_frame):
            status.note(f"The frame {header.frame_id!r} has no pose, so it is tracked by sight.")
        if depth is None and options.depth:
            status.note(f"{options.depth} has no depth at the pictures' stamps.")
        status.add(header, view, time.perf_counter() - started)
        FILLING.report(options.progress, status.frames, 0)

    def _pipeline_for(self, pixels: Array) -> _Pipeline | None:
        """Made anew when the pictures or their calibration change. None while that is awaited."""
        options, topic, info = self._options, self._inbox.topic, self._inbox.info
        wanted = pixels.shape, pixels.dtype, info and repr(lens_fields(info))  # as NaN != NaN
        if wanted == self._made_for:
            return self._pipeline
        self._first_came = self._first_came or time.monotonic()
        is_awaited = info is None and options.calibration is None and options.fov is None
        if is_awaited and time.monotonic() < self._first_came + _INFO_PATIENCE:
            return None
        clip = _clip_of(topic, pixels)
        lens = lens_of(clip, options)
        if info:
            lens = camera_in(info, topic, clip.size, f"The camera_info of {topic}")
        pipeline = _Pipeline(clip, lens, options, self._end.dialect, self._perceiver)
        if self._pipeline is None:
            warm_up(pipeline.expander, pixels.dtype, depth=bool(options.depth))
        self._pipeline, self._made_for = pipeline, wanted
        return pipeline


def _clip_of(topic: str, pixels: Array) -> Clip:
    """What a picture tells of its topic, for the code that frames any source."""
    size = pixels.shape[1], pixels.shape[0]
    check_size(topic, size)
    return LiveClip(
        path=Path(topic),
        files=(),
        size=size,
        layout=layout_of(pixels),
        frame_count=0,
        rate=Fraction(1),
        pixel_aspect=Fraction(1),
        lossy=False,
        remaining=iter(()),
    )
