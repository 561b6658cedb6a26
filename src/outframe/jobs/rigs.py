"""The views of a bag's cameras, which fill each other's margins if their mountings are known."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from heapq import merge
from itertools import repeat
from typing import NamedTuple

from outframe.common.errors import InputError
from outframe.jobs.feed import Decoded, Feed
from outframe.media import Frame, ahead
from outframe.media.bags.odometry import read_mountings
from outframe.media.bags.topic import BagFrame, Topic
from outframe.options import Widening
from outframe.rig import Rig
from outframe.view import View

log = logging.getLogger(__name__)

_TOGETHER = 0.02  # seconds within which frames count as one step of the rig


class Widened(NamedTuple):
    camera: int  # its feed's place among the feeds
    frame: Frame
    view: View


def widen_all(feeds: Sequence[Feed], options: Widening) -> Generator[Widened, None, None]:
    """Every frame of every feed, in order of time. They are made on other threads."""
    rig = _rig_of(feeds, options)
    with ExitStack() as stack:
        if rig:
            streams = [_together(feeds, rig)]
        else:
            streams = [_alone(camera, feed) for camera, feed in enumerate(feeds)]
        ready = [
            stack.enter_context(closing(ahead(stack.enter_context(closing(stream)))))
            for stream in streams
        ]
        yield from merge(*ready, key=lambda it: _recorded(it.frame))


def _recorded(frame: Frame) -> int:
    return frame.logged if isinstance(frame, BagFrame) else 0


def _alone(camera: int, feed: Feed) -> Generator[Widened, None, None]:
    with closing(feed.views()) as views:
        for frame, view in views:
            yield Widened(camera, frame, view)


def _rig_of(feeds: Sequence[Feed], options: Widening) -> Rig | None:
    topics = [feed.clip for feed in feeds if isinstance(feed.clip, Topic)]
    if len(topics) < 2 or options.lookahead or options.engine != "recall":
        return None
    # Any other frame may have x along the lens, and a stereo pair may share one.
    frames = {topic.frame_id for topic in topics if "optical" in topic.frame_id}
    if len(frames) < len(topics) or not all(feed.calibrated for feed in feeds):
        return None
    try:
        mountings = read_mountings(topics)
    except InputError as error:
        log.warning("The cameras do not fill each other's margins. %s", error)
        return None
    expanders = {str(camera): feed.expander for camera, feed in enumerate(feeds)}
    return Rig(expanders, dict(zip(expanders, mountings.values(), strict=True)))


def _together(feeds: Sequence[Feed], rig: Rig) -> Generator[Widened, None, None]:
    with ExitStack() as stack:
        decoded = (stack.enter_context(closing(it.decoded(it.clip.frames()))) for it in feeds)
        named = [zip(repeat(str(camera)), frames) for camera, frames in enumerate(decoded)]
        for moment in _moments(merge(*named, key=lambda pair: pair[1].frame.taken)):
            views = rig.step(
                {name: it.image for name, it in moment.items()},
                {name: it.frame.taken for name, it in moment.items()},
                {name: it.pose for name, it in moment.items()},
            )
            for name, view in views.items():
                yield Widened(int(name), moment[name].frame, feeds[int(name)].outlined(view))


def _moments(frames: Iterable[tuple[str, Decoded]]) -> Iterator[dict[str, Decoded]]:
    """Frames by camera, gathered where they were taken at about the same time."""
    moment: dict[str, Decoded] = {}
    start = 0.0
    for name, decoded in frames:
        if moment and (name in moment or abs(decoded.frame.taken - start) > _TOGETHER):
            yield moment
            moment = {}
        start = start if moment else decoded.frame.taken
        moment[name] = decoded
    yield moment
