"""Widening one or several cameras into a bag."""

import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from heapq import merge

from outframe.common.progress import FILLING
from outframe.jobs.feed import Feed
from outframe.jobs.render import Destination, Report, Tally
from outframe.media import ahead
from outframe.media.bags.output import Publisher, Record, open_bag_output


def render_bag(feeds: Sequence[Feed], destination: Destination) -> Report:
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
        streams = []
        for feed in feeds:
            publisher = Publisher(
                bag,
                feed.clip,
                feed.expander.camera,
                calibrated=feed.calibrated,
                lossless=options.lossless,
            )
            streams.append(stack.enter_context(closing(_packed(feed, publisher))))
        FILLING.report(options.progress, 0, total)
        for logged, records, counts in merge(*streams, key=lambda packed: packed[0]):
            bag.write(logged, records)
            tally.add(counts)
            FILLING.report(options.progress, tally.frames, total)
    canvas, seconds = feeds[0].expander.camera, time.perf_counter() - started
    size = canvas.width, canvas.height
    return Report(destination.path, tally.frames, size, seconds, tally.recalled, tally.invented)


def _packed(
    feed: Feed, publisher: Publisher
) -> Generator[tuple[int, list[Record], Tally], None, None]:
    with closing(feed.views()) as views, closing(ahead(views)) as ready:
        for index, (frame, view) in enumerate(ready):
            yield *publisher.pack(index, frame, view), Tally.of_frame([view])
