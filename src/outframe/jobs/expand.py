"""Widening a video file, a folder of frames or a bag."""

import os
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from outframe.common.errors import InputError, OutputError
from outframe.engines import Fill, Input, Result
from outframe.engines.driver import PartPlan
from outframe.jobs.feed import Feed
from outframe.jobs.framing import expander_for, lens_of
from outframe.jobs.render import Destination, Filled, Renderer, Report
from outframe.jobs.running import run, watching
from outframe.jobs.state import State
from outframe.jobs.work import Work
from outframe.media import Clip, read_plate
from outframe.media.masks import Read
from outframe.media.poses import PoseOf, match_poses, read_poses
from outframe.media.reader import BAG_SUFFIXES, open_clips
from outframe.options import Name, Widening, keywords_of
from outframe.options.records import Annotate

if TYPE_CHECKING:
    from outframe.jobs.bag import Observer


@keywords_of(Widening)
def expand_file(source: Name, output: Name, options: Widening) -> Report:
    """Do what `outframe expand` does with files; docs/command.md describes the options."""
    if is_bag_name(output):
        return expand_to_bag(source, output, options)
    with watching(source, options) as inputs:
        return run(open_expansion(source, output, options), inputs)


def expand_to_bag(
    source: Name, output: Name, options: Widening, observer: "Observer | None" = None
) -> Report:
    with watching(source, options):
        _check_for_bag(output, options)
        feeds = _feeds(source, output, options)
        from outframe.jobs.bag import render_bag  # needs an extra

        return render_bag(feeds, Path(output), options, observer)


def is_bag_name(output: Name) -> bool:
    return Path(output).suffix.lower() in BAG_SUFFIXES


def open_expansion(source: Name, output: Name, options: Widening) -> Work:
    """The work of writing a video or a folder."""
    (feed,) = _feeds(source, output, options)
    return _Expansion(feed, Path(output), options)


def _feeds(source: Name, output: Name, options: Widening) -> list[Feed]:
    clips, poses = open_clips(source, rate=options.rate, topics=options.topics), options.poses
    pose_file = Path(poses) if poses and os.path.isfile(poses) else None  # noqa: PTH113
    if len(clips) > 1:
        plate = next(iter((options.references or {}).values()), None)
        _check_several(output, options.calibration or options.mask or pose_file or plate)

    def feed(clip: Clip) -> Feed:
        lens = lens_of(clip, options)
        pose_of = None if poses is None else _poses(options, clip, poses, pose_file)
        expander = expander_for(clip, options, lens)
        size, references = expander.hole.shape[::-1], options.references or {}
        plates = {index: read_plate(path, clip, index, size) for index, path in references.items()}
        return Feed(
            clip, expander, lens is not None, pose_of, options.lookahead, options.outline, plates
        )

    return [feed(clip) for clip in clips]


class _Expansion(Work):
    def __init__(self, feed: Feed, output: Path, options: Widening) -> None:
        self._options, self._feed, expander = options, feed, feed.expander
        destination, annotated = Destination(output, options), options.annotator is not None
        self.renderer = Renderer(feed.clip, destination, expander.margins, whole=annotated)
        self.driver = feed.driver

    @property
    def memory(self) -> int:
        return super().memory * (2 if self._options.lookahead else 1)

    def frames(self, state: State, read: Read, start: int) -> Generator[Input, None, None]:
        # What is drawn on the views is RGB.
        return self._feed.inputs(read(self._feed.clip, start), start, alpha=not self._annotate)

    def to_write(self, result: Result) -> Filled:
        frame, view = self._feed.shown(result)
        return frame, [
            Fill(result.frame.box, self._annotate(frame, view) if self._annotate else view)
        ]

    @property
    def plan(self) -> PartPlan | None:
        return None if self._options.annotator else self.driver.plan

    @cached_property
    def _annotate(self) -> Annotate | None:
        annotator = self._options.annotator
        return annotator(self._feed.expander) if annotator else None


def _check_for_bag(output: Name, options: Widening) -> None:
    if options.annotator:
        raise OutputError(f"{output} is a bag, which takes no drawings. Write a video or a folder.")
    if options.maps is not None:
        raise OutputError(f"{output} holds origin, age and confidence as topics. Leave --maps out.")
    if options.codec or options.quality is not None:
        raise OutputError(f"{output} is a bag, not a video. Leave out --codec and --quality.")


def _check_several(output: Name, file_of_one: Name | None) -> None:
    if not is_bag_name(output):
        raise OutputError(
            f"{output} holds one camera. Choose one topic, or write {', '.join(BAG_SUFFIXES)}."
        )
    if file_of_one:
        raise InputError(f"{file_of_one} describes one camera. Run each topic on its own.")


def _poses(options: Widening, clip: Clip, name: Name, file: Path | None) -> PoseOf:
    if file or not clip.stamped:
        trajectory = read_poses(name)
    else:
        from outframe.media.bags.odometry import read_odometry
        from outframe.media.bags.topic import Topic

        assert isinstance(clip, Topic)
        trajectory = read_odometry(clip, str(name))
    timed = options.rate is not None or clip.stamped or not clip.path.is_dir()
    return match_poses(
        trajectory,
        name,
        clip,
        timed=timed,
        calibration=options.calibration,
        camera_name=options.camera_name,
    )
