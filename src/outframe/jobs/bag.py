"""Widening one or several cameras into a bag."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from outframe.common.errors import OutputError
from outframe.common.progress import FILLING
from outframe.expansion import Expander
from outframe.jobs.feed import Feed
from outframe.jobs.render import Report, Tally
from outframe.jobs.rigs import widen_all
from outframe.media import Frame
from outframe.media.bags.bag import NANOSECONDS, Message
from outframe.media.bags.messages import Dialect, Record, ViewMessages, prefix_for
from outframe.media.bags.output import BagOutput, open_bag_output
from outframe.media.bags.topic import BagFrame, Topic
from outframe.media.clip import check_size
from outframe.options import Widening
from outframe.view import View

# For each camera, what makes further messages by topic: from a header, a view and its seconds.
Observer = Callable[[Dialect, Expander], Callable[[Message, View, float], dict[str, Message]]]


def render_bag(
    feeds: Sequence[Feed], path: Path, options: Widening, observer: Observer | None = None
) -> Report:
    """Write the messages of each feed's views."""
    started, clips = time.perf_counter(), [feed.clip for feed in feeds]
    total = sum(clip.frame_count for clip in clips)
    tally = Tally()
    with ExitStack() as stack:
        bag = stack.enter_context(
            open_bag_output(
                path,
                compress=any(clip.lossy for clip in clips),
                overwrite=options.overwrite,
                inputs=[*clips[0].files, *options.protected],
            )
        )
        packers = [_packer(feed, bag, observer, lossless=options.lossless) for feed in feeds]
        FILLING.report(options.progress, 0, total)
        for camera, frame, view in stack.enter_context(closing(widen_all(feeds, options))):
            bag.write(*packers[camera](frame, view))
            tally.add(Tally.of_frame([view]))
            FILLING.report(options.progress, tally.frames, total)
    canvas, seconds = feeds[0].expander.camera, time.perf_counter() - started
    size = canvas.width, canvas.height
    return Report(path, tally.frames, size, seconds, tally.recalled, tally.invented)


def _packer(
    feed: Feed, bag: BagOutput, observer: Observer | None, *, lossless: bool
) -> Callable[[Frame, View], tuple[int, list[Record]]]:
    """What gives, for each frame, the nanosecond at which it was recorded and its messages."""
    clip, canvas, dialect = feed.clip, feed.expander.camera, bag.dialect
    check_size("The output", (canvas.width, canvas.height))
    if clip.layout.floating:
        raise OutputError(f"{bag.path} cannot hold floating-point frames. Write a folder.")
    topic, frame_id = (clip.name, clip.frame_id) if isinstance(clip, Topic) else ("", "camera")
    grey, jpeg = clip.layout.model == "grey", bool(topic) and clip.lossy and not lossless
    messages_of = ViewMessages(dialect, canvas, calibrated=feed.calibrated, grey=grey, jpeg=jpeg)
    observe, prefix = observer and observer(dialect, feed.expander), prefix_for(topic)
    numbers = count()

    def pack(frame: Frame, view: View) -> tuple[int, list[Record]]:
        if isinstance(frame, BagFrame):
            stamp, logged = frame.stamp, frame.logged
        else:
            stamp = max(round(frame.time * NANOSECONDS), 0)
            logged = max(stamp, 1)  # ROS 1 takes a time of 0 for none
        header = dialect.header(next(numbers), stamp, frame_id)
        messages = messages_of(header, view)
        if observe:
            messages |= observe(header, view, frame.taken)
        return logged, [dialect.record(f"{prefix}/{name}", it) for name, it in messages.items()]

    return pack
