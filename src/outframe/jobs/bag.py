"""Widening one or several cameras into a bag."""

import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from heapq import merge

from outframe.jobs.feed import Feed
from outframe.jobs.render import Destination, Progress, Report, count_origins
from outframe.media import ahead
from outframe.media.bags.output import Publisher, Record, open_bag_output


def render_bag(
    feeds: Sequence[Feed], destination: Destination, progress: Progress | None = None
) -> Report:
    """Run each feed on threads of its own, and write their messages in order of recording."""
    started, clips = time.perf_counter(), [feed.clip for feed in feeds]
    total = sum(clip.frame_count for clip in clips)
    done = recalled = invented = 0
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
            done, recalled, invented = done + 1, recalled + counts[0], invented + counts[1]
            if progress:
                progress(done, total)
    canvas, seconds = feeds[0].expander.camera, time.perf_counter() - started
    return Report(
        destination.path, done, (canvas.width, canvas.height), seconds, recalled, invented
    )


def _packed(
    feed: Feed, publisher: Publisher
) -> Generator[tuple[int, list[Record], tuple[int, int]], None, None]:
    with closing(feed.views()) as views, closing(ahead(views)) as ready:
        for index, (frame, view) in enumerate(ready):
            yield *publisher.pack(index, frame, view), count_origins([view])
