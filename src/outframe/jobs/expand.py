"""Widening a video file, a folder of frames or a bag."""

import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from outframe.common.errors import InputError, OutputError
from outframe.engines import Fill, Input, Result
from outframe.engines.driver import PartPlan
from outframe.expansion import Expander
from outframe.jobs.feed import Feed
from outframe.jobs.framing import Framing
from outframe.jobs.render import Destination, Filled, Progress, Renderer, Report
from outframe.jobs.running import run
from outframe.jobs.state import State
from outframe.jobs.work import Work
from outframe.media import Clip, Frame
from outframe.media.masks import Read
from outframe.media.poses import PoseOf, match_poses, read_poses
from outframe.media.reader import BAG_SUFFIXES, open_clips
from outframe.media.snapshot import Snapshot
from outframe.view import View

Annotate = Callable[[Frame, View], View]


def expand_file(
    source: Path | str, output: Path | str, *, progress: Progress | None = None, **options: Any
) -> Report:
    """Do what `outframe expand` does with files. The `options` are those of `Widening`."""
    widening = Widening(**options)
    if not is_bag_name(output):
        return run(widening.open(source, output), progress)
    feeds, destination = widening.feeds(source, Path(output))
    from outframe.jobs.bag import render_bag  # needs an extra

    with Snapshot([feeds[0].clip.path, *destination.protect]).watched():
        return render_bag(feeds, destination, progress)


def is_bag_name(output: Path | str) -> bool:
    return Path(output).suffix.lower() in BAG_SUFFIXES


@dataclass(frozen=True, kw_only=True)
class Widening(Framing):
    """The options of `outframe expand` for files; docs/command.md describes them.

    `rate` is the frames a second of a folder. `annotator` makes a function that may draw
    anywhere on each view.
    """

    topics: Sequence[str] = ()
    poses: Path | str | None = None
    lookahead: int | Literal["all"] = 0
    rate: float | Fraction | str | None = None
    maps: Path | str | None = None
    outline: bool = False
    codec: str | None = None
    quality: int | None = None
    lossless: bool = False
    overwrite: bool = False
    annotator: Callable[[Expander], Annotate] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.poses is not None and self.lookahead != 0:
            raise InputError("Poses are used only without look-ahead. Leave out one of the two.")

    def open(self, source: Path | str, output: Path | str) -> Work:
        """The work of writing a video or a folder."""
        (feed,), destination = self.feeds(source, Path(output))
        return _Expansion(self, feed, destination)

    def feeds(self, source: Path | str, output: Path) -> tuple[list[Feed], Destination]:
        clips = open_clips(source, rate=self.rate, topics=self.topics)
        to_bag, poses = is_bag_name(output), self.poses
        if to_bag and self.annotator:
            raise OutputError(
                f"{output} is a bag, which takes no drawings. Write a video or a folder."
            )
        if to_bag and self.maps is not None:
            raise OutputError(f"{output} holds origin and confidence as topics. Leave --maps out.")
        if to_bag and (self.codec or self.quality is not None):
            raise OutputError(f"{output} is a bag, not a video. Leave out --codec and --quality.")
        pose_file = Path(poses) if poses and os.path.isfile(poses) else None  # noqa: PTH113
        if len(clips) > 1:
            _check_several(output, to_bag, self.calibration or self.mask or pose_file)

        def feed(clip: Clip) -> Feed:
            lens = self.lens(clip)
            pose_of = None if poses is None else _poses(self, clip, poses, pose_file)
            expander = self.expander(clip, lens)
            return Feed(clip, expander, lens is not None, pose_of, self.lookahead, self.outline)

        protect = self.files + ((pose_file,) if pose_file else ())
        maps = None if self.maps is None else Path(self.maps)
        destination = Destination(
            output,
            maps,
            self.lossless,
            self.overwrite,
            protect,
            codec=self.codec,
            quality=self.quality,
        )
        return [feed(clip) for clip in clips], destination


class _Expansion(Work):
    def __init__(self, options: Widening, feed: Feed, destination: Destination) -> None:
        self._options, self._feed, expander = options, feed, feed.expander
        annotated = options.annotator is not None
        self.renderer = Renderer(feed.clip, destination, expander.margins, whole=annotated)
        self.driver = expander.driver(options.lookahead)

    @property
    def memory(self) -> int:
        return super().memory * (2 if self._options.lookahead else 1)

    def facts(self) -> object:
        options = self._options
        framing = {each.name: getattr(options, each.name) for each in fields(Framing)}
        files = {name: Path(framing[name]) for name in Framing.FILES if framing[name]}
        return "expand", framing | files, list(options.topics), options.outline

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


def _check_several(output: Path, to_bag: bool, file_of_one: Path | str | None) -> None:
    if not to_bag:
        raise OutputError(
            f"{output} holds one camera. Choose one topic, or write {', '.join(BAG_SUFFIXES)}."
        )
    if file_of_one:
        raise InputError(f"{file_of_one} describes one camera. Run each topic on its own.")


def _poses(options: Widening, clip: Clip, name: Path | str, file: Path | None) -> PoseOf:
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
