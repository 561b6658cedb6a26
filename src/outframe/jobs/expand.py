"""Widening a video file, a folder of frames or a bag."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

from outframe.errors import InputError, OutputError
from outframe.expansion import Expander
from outframe.inpainting import Fill
from outframe.jobs.feed import Feed
from outframe.jobs.framing import Framing
from outframe.jobs.render import Destination, Progress, Report, render
from outframe.media import Box, Clip, Frame
from outframe.media.poses import PoseOf, match_poses, read_poses
from outframe.media.reader import BAG_SUFFIXES, open_clips
from outframe.view import View

Annotate = Callable[[Frame, View], View]


def expand_file(
    source: Path | str,
    output: Path | str,
    *,
    topics: Sequence[str] = (),
    poses: Path | str | None = None,
    lookahead: int | Literal["all"] = 0,
    rate: float | Fraction | str | None = None,
    maps: Path | str | None = None,
    outline: bool = False,
    lossless: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    annotator: Callable[[Expander], Annotate] | None = None,
    **options: Any,
) -> Report:
    """Do what `outframe expand` does with files; docs/command.md describes the options.

    `rate` is the frames a second of a folder, and the other `options` are those of `Framing`.
    `annotator` makes a function that may draw anywhere on each view.
    """
    framing, output = Framing(**options), Path(output)
    clips = open_clips(source, rate=rate, topics=topics)
    to_bag = output.suffix.lower() in BAG_SUFFIXES
    if poses is not None and lookahead != 0:
        raise InputError("Poses are used only without look-ahead. Leave out one of the two.")
    if to_bag and annotator:
        raise OutputError(f"{output} is a bag, which takes no drawings. Write a video or a folder.")
    if to_bag and maps is not None:
        raise OutputError(f"{output} holds origin and confidence as topics. Leave --maps out.")
    pose_file = Path(poses) if poses and os.path.isfile(poses) else None  # noqa: PTH113
    if len(clips) > 1:
        _check_several(output, to_bag, framing.calibration or framing.mask or pose_file)

    def feed(clip: Clip) -> Feed:
        lens = framing.lens(clip)
        pose_of = None if poses is None else _poses(clip, poses, pose_file, rate is not None)
        expander = framing.expander(clip, lens)
        return Feed(clip, expander, lens is not None, pose_of, lookahead, outline)

    feeds = [feed(clip) for clip in clips]
    protect = framing.files + ((pose_file,) if pose_file else ())
    destination = Destination(
        output, None if maps is None else Path(maps), lossless, overwrite, protect
    )
    if to_bag:
        from outframe.jobs.bag import render_bag  # needs an extra

        return render_bag(feeds, destination, progress)
    margins = feeds[0].expander.margins
    filled = _filled(feeds[0], annotator(feeds[0].expander) if annotator else None)
    return render(
        clips[0], filled, destination, margins=margins, whole=bool(annotator), progress=progress
    )


def _check_several(output: Path, to_bag: bool, file_of_one: Path | str | None) -> None:
    if not to_bag:
        raise OutputError(
            f"{output} holds one camera. Choose one topic, or write {', '.join(BAG_SUFFIXES)}."
        )
    if file_of_one:
        raise InputError(f"{file_of_one} describes one camera. Run each topic on its own.")


def _poses(clip: Clip, name: Path | str, file: Path | None, has_rate: bool) -> PoseOf:
    if file or not clip.stamped:
        trajectory = read_poses(name)
    else:
        from outframe.media.bags.odometry import read_odometry
        from outframe.media.bags.topic import Topic

        assert isinstance(clip, Topic)
        trajectory = read_odometry(clip, str(name))
    timed = has_rate or clip.stamped or not clip.path.is_dir()
    return match_poses(trajectory, name, clip, timed=timed)


def _filled(
    feed: Feed, annotate: Annotate | None
) -> Generator[tuple[Frame, list[Fill]], None, None]:
    canvas = Box(0, 0, feed.expander.camera.width, feed.expander.camera.height)
    with closing(feed.views()) as views:
        for frame, view in views:
            yield frame, [Fill(canvas, annotate(frame, view) if annotate else view)]
