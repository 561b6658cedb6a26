"""What a job would make of a few frames, without running it on them all.

A preview draws only on the frames close by, so the whole job often recalls more.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Literal

from outframe.common.arrays import Mask
from outframe.common.progress import Progress, Stage
from outframe.engines import open_engine
from outframe.engines.streams import Pixels, run
from outframe.jobs.finding import unblended
from outframe.jobs.framing import expander_for, lens_of
from outframe.jobs.job import Job
from outframe.jobs.state import State
from outframe.marking import Marking
from outframe.media import Clip, open_clip, open_masks
from outframe.media.scrubbing import Scrubber
from outframe.media.video import Video
from outframe.options import Framing
from outframe.overlays import Finding
from outframe.selection import Prompt, Selector, follow
from outframe.view import View

PREVIEWING = Stage("Previewing")
_CONTEXT = 12  # frames at each end that are only copied from


def preview_inpaint(
    video: Video,
    frames: range,
    *,
    mask: Path | None = None,
    prompts: Sequence[Prompt] = (),
    shadow: bool = False,
    selector: Selector | None = None,
    grow: int | None = None,
    overlays: Sequence[Finding] = (),
    progress: Progress | None = None,
) -> Iterator[View]:
    """A view for each of `frames`. `progress` is told of the selecting, and when that ends."""
    read = _around(video, frames, _CONTEXT, _CONTEXT)
    with tempfile.TemporaryDirectory(prefix="outframe-") as folder:
        if prompts or shadow:
            follow(
                video,
                prompts,
                folder,
                mask=mask,
                invert=False,
                shadow=shadow,
                selector=selector,
                frames=read,
                progress=progress,
            )
            masks: Iterator[Mask] = (each.planes[0] > 0 for each in open_clip(folder).frames())
        else:
            masks = open_masks(video, mask, invert=False).starting_at(read.start)
        PREVIEWING.report(progress, 0, len(frames))
        frame = Scrubber(video).frame
        pictures = (Pixels(frame(n).rgb()) for n in read)
        marking = Marking(grow, {}, mattes=True)
        pairs = unblended(zip(pictures, masks, strict=False), overlays, read.start)
        driver = marking.driver(open_engine("recall", None, None), video.frame_bytes, keeps=False)
        views = (result.view() for result in driver.results(marking.inputs(pairs)))
        yield from islice(views, frames.start - read.start, frames.stop - read.start)


def preview_expand(
    video: Video, frames: range, framing: Framing, *, lookahead: int | Literal["all"] = 0
) -> Iterator[View]:
    """A view for each of `frames`."""
    context = 2 * _CONTEXT  # cheap here, and the edges fill only as the camera moves on
    read = _around(video, frames, context, context if lookahead == "all" else lookahead)
    frame = Scrubber(video).frame  # which keeps the latest, so none is decoded twice
    views = expander_for(video, framing, lens_of(video, framing)).views(
        (frame(n).rgb() for n in read), (frame(n).taken for n in read), lookahead=lookahead
    )
    return islice(views, frames.start - read.start, frames.stop - read.start)


def preview_job(job: Job, frames: range) -> Iterator[View]:
    """A view for each of `frames`, with all of a job's options. Its output is not written."""
    work = job.open()
    driver, state = work.driver, State(Path(job.output))
    context = _CONTEXT if job.command == "inpaint" else 2 * _CONTEXT
    read = _around(work.renderer.target.clip, frames, context, context)
    work.first_pass(state, None)
    with closing(
        work.frames(state, lambda clip, start: clip.frames_from(start), read.start)
    ) as inputs:
        results = run(driver.stream_for(frames, None), islice(inputs, len(read)))
        wanted = (result for result in results if result.frame.number in frames)
        yield from (driver.finish(result).view() for result in islice(wanted, len(frames)))


def _around(video: Clip, frames: range, before: int, after: int) -> range:
    return range(max(frames.start - before, 0), min(frames.stop + after, video.frame_count))
