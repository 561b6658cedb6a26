"""Widening one or several cameras into a bag."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from heapq import merge

from outframe.common.errors import OutputError
from outframe.common.progress import FILLING
from outframe.expansion import Expander
from outframe.jobs.feed import Feed
from outframe.jobs.render import Destination, Report, Tally
from outframe.media import ahead
from outframe.media.bags.bag import NANOSECONDS, Message
from outframe.media.bags.messages import Dialect, Record, ViewMessages, prefix_for
from outframe.media.bags.output import BagOutput, open_bag_output
from outframe.media.bags.topic import BagFrame, Topic
from outframe.media.clip import check_size
from outframe.view import View

# For each camera, what makes further messages by topic: from a header, a view and its seconds.
Observer = Callable[[Dialect, Expander], Callable[[Message, View, float], dict[str, Message]]]


def render_bag(
    feeds: Sequence[Feed], destination: Destination, observer: Observer | None = None
) -> Report:
    """Run each feed on threads of its own, and write their messages in order of recording."""
    started, clips = time.perf_counter(), [feed.clip for feed in feeds]
    total = sum(clip.frame_count for clip in clips)
    tally, options = Tally(), destination.options
    with ExitStack() as stack:
        bag = stack.enter_context(
            open_bag_output(
                destination.path,
                compress=any(clip.lossy for clip in clips),
                overwrite=options.overwrite,
                inputs=[*clips[0].files, *options.protected],
            )
        )
        streams = [
            stack.enter_context(closing(_packed(feed, bag, observer, lossless=options.lossless)))
            for feed in feeds
        ]
        FILLING.report(options.progress, 0, total)
        for logged, records, counts in merge(*streams, key=lambda packed: packed[0]):
            bag.write(logged, records)
            tally.add(counts)
            FILLING.report(options.progress, tally.frames, total)
    canvas, seconds = feeds[0].expander.camera, time.perf_counter() - started
    size = canvas.width, canvas.height
    return Report(destination.path, tally.frames, size, seconds, tally.recalled, tally.invented)


def _packed(
    feed: Feed, bag: BagOutput, observer: Observer | None, *, lossless: bool
) -> Generator[tuple[int, list[Record], Tally], None, None]:
    """For each frame: the nanosecond at which it was recorded, its messages, and its counts."""
    clip, canvas, dialect = feed.clip, feed.expander.camera, bag.dialect
    check_size("The output", (canvas.width, canvas.height))
    if clip.layout.floating:
        raise OutputError(f"{bag.path} cannot hold floating-point frames. Write a folder.")
    topic, frame_id = (clip.name, clip.frame_id) if isinstance(clip, Topic) else ("", "camera")
    grey, jpeg = clip.layout.model == "grey", bool(topic) and clip.lossy and not lossless
    messages_of = ViewMessages(dialect, canvas, calibrated=feed.calibrated, grey=grey, jpeg=jpeg)
    observe, prefix = observer and observer(dialect, feed.expander), prefix_for(topic)
    with closing(feed.views()) as views, closing(ahead(views)) as ready:
        for index, (frame, view) in enumerate(ready):
            if isinstance(frame, BagFrame):
                stamp, logged = frame.stamp, frame.logged
            else:
                stamp = max(round(frame.time * NANOSECONDS), 0)
                logged = max(stamp, 1)  # ROS 1 takes a time of 0 for none
            header = dialect.header(index, stamp, frame_id)
            messages = messages_of(header, view)
            if observe:
                messages |= observe(header, view, frame.taken)
            records = [dialect.record(f"{prefix}/{name}", it) for name, it in messages.items()]
            yield logged, records, Tally.of_frame([view])
