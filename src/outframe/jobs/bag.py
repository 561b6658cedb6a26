"""Widening one or several cameras into a bag."""

import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from heapq import merge

from outframe.jobs.feed import Feed
from outframe.jobs.render import Destination, Progress, Report, Tally
from outframe.media import ahead
from outframe.media.bags.output import Publisher, Record, open_bag_output


def render_bag(
    feeds: Sequence[Feed], destination: Destination, progress: Progress | None = None
) -> Report:
    """Run each feed on threads of its own, and write their messages in order of recording."""
    started, clips = time.perf_counter(), [feed.clip for feed in feeds]
    total = sum(clip.frame_count for clip in clips)
    tally = Tally()
    with ExitStack() as stack:
        bag = stack.enter_context(
            open_bag_output(
                destination.path,
                compress=any(clip.lossy for clip in clips),
                overwrite=destination.overwrite,
                inputs=[*clips[0].files, *destination.protect],
            )
        )
        streams = []
        for feed in feeds:
            publisher = Publisher(
                bag,
                feed.clip,
                feed.expander.camera,
                calibrated=feed.calibrated,
                lossless=destination.lossless,
            )
            streams.append(stack.enter_context(closing(_packed(feed, publisher))))
        if progress:
            progress(0, total)
        for logged, records, counts in merge(*streams, key=lambda packed: packed[0]):
            bag.write(logged, records)
            tally.add(counts)
            if progress:
                progress(tally.frames, total)
    canvas, seconds = feeds[0].expander.camera, time.perf_counter() - started
    size = canvas.width, canvas.height
    return Report(destination.path, tally.frames, size, seconds, tally.recalled, tally.invented)


def _packed(
    feed: Feed, publisher: Publisher
) -> Generator[tuple[int, list[Record], Tally], None, None]:
    with closing(feed.views()) as views, closing(ahead(views)) as ready:
        for index, (frame, view) in enumerate(ready):
            yield *publisher.pack(index, frame, view), Tally.of_frame([view])
