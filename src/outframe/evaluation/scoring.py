"""Passing frames through meters, and adding up what they find."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol

from outframe.cameras import Camera
from outframe.common.arrays import Image, Mask
from outframe.common.parallel import submit
from outframe.common.progress import Progress, Stage
from outframe.evaluation.metrics import IDENTICAL_DB, psnr, ssim
from outframe.evaluation.warping import MotionFinder
from outframe.view import View

Scores = dict[str, Any]
Tallies = dict[str, Any]
FORMAT_VERSION = 1
_MEANS_OVER_VIDEOS = ("warp_error", "warp_error_truth")  # all others are means over frames


@dataclass(eq=False)
class Attempt:
    """One method's version of a frame, and what the meters have found about it.

    Attributes:
        view: Only from an engine.
        scores: Numbers that are averaged, and plotted.
        tallies: Anything that `+` adds up, for a meter's `summary`.
    """

    image: Image
    view: View | None = None
    scores: dict[str, float] = field(default_factory=dict)
    tallies: Tallies = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Moment:
    """One true frame, and each method's attempt at it."""

    index: int
    truth: Image
    hole: Mask | None
    attempts: dict[str, Attempt]


@dataclass(frozen=True)
class Case:
    """One video under one mask. Nothing is read until `moments` is asked for its first."""

    name: str
    video: str  # its name in the data set, which several cases can share
    length: int  # an estimate, for showing progress
    source_size: tuple[int, int]  # before any resizing
    moments: Iterable[Moment]
    source_length: int | None = None  # before any cutting, if it is known
    alone: bool = True  # whether the data set has no other video
    camera: Camera | None = None
    interval: float | None = None  # seconds between its frames, if it is a video file


class Meter(Protocol):
    def watch(self, case: Case, moments: Iterable[Moment]) -> Iterator[Moment]:
        """Pass the moments on, having added to their attempts' scores or tallies."""

    def summary(self, tallies: Tallies) -> Scores:
        """The figures that follow from the tallies of one video, or of all."""


@dataclass(frozen=True)
class VideoScores:
    name: str
    means: Scores
    curves: dict[str, list[float]]  # one value for each frame; NaN where there is none


@dataclass(frozen=True)
class MethodScores:
    means: Scores
    videos: list[VideoScores]


@dataclass(frozen=True)
class Evaluation:
    """Measured scores by method. `unavailable` says, for each metric left out, why it was."""

    settings: dict[str, Any]
    methods: dict[str, MethodScores]
    unavailable: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        """The first method's means and videos at the top level, and all under `methods`."""
        methods = {
            name: {
                **dict.fromkeys(self.unavailable),
                **method.means,
                "videos": [{"name": video.name, **video.means} for video in method.videos],
            }
            for name, method in self.methods.items()
        }
        about = {"settings": self.settings, "unavailable": self.unavailable, "methods": methods}
        return {"format_version": FORMAT_VERSION, **next(iter(methods.values())), **about}


class Fidelity:
    """PSNR, SSIM and warp error."""

    def watch(self, case: Case, moments: Iterable[Moment]) -> Iterator[Moment]:
        finder, previous = MotionFinder(), None
        for moment in moments:
            warp_errors = submit(_add_warp_errors, finder, previous, moment)
            for attempt in moment.attempts.values():
                pair, scores = (moment.truth, attempt.image), attempt.scores
                scores.update(psnr=psnr(*pair), ssim=ssim(*pair))
                if moment.hole is not None and moment.hole.any():
                    scores["psnr_hole"] = psnr(*pair, moment.hole)
                    scores["ssim_hole"] = ssim(*pair, moment.hole)
                attempt.tallies.update(frames=1, identical=int(scores["psnr"] == IDENTICAL_DB))
            warp_errors()
            previous = moment
            yield moment

    def summary(self, tallies: Tallies) -> Scores:
        return {"frames": tallies["frames"], "identical_frames": tallies["identical"]}


def score(
    cases: Sequence[Case], meters: Sequence[Meter], progress: Progress | None
) -> dict[str, MethodScores]:
    """Stream every case through the meters. Only numbers are kept."""
    videos: defaultdict[str, list[VideoScores]] = defaultdict(list)
    totals: defaultdict[str, Tallies] = defaultdict(dict)
    done, expected = 0, sum(case.length for case in cases)

    def summary(tallies: Tallies) -> Scores:
        return {key: value for meter in meters for key, value in meter.summary(tallies).items()}

    for case in cases:
        rows: defaultdict[str, list[dict[str, float]]] = defaultdict(list)
        tallies: defaultdict[str, Tallies] = defaultdict(dict)
        moments = case.moments
        for meter in meters:
            moments = meter.watch(case, moments)
        for moment in moments:
            for method, attempt in moment.attempts.items():
                rows[method].append(attempt.scores)
                _add(tallies[method], attempt.tallies)
            done += 1
            Stage("Scoring").report(progress, done, expected)
        for method, frames in rows.items():
            keys = sorted({key for frame in frames for key in frame})
            curves = {key: [frame.get(key, math.nan) for frame in frames] for key in keys}
            means = {key: _mean(curve) for key, curve in curves.items()}
            videos[method].append(VideoScores(case.name, means | summary(tallies[method]), curves))
            _add(totals[method], tallies[method])
    return {
        method: MethodScores(_overall(scored) | summary(totals[method]), scored)
        for method, scored in videos.items()
    }


def _add_warp_errors(finder: MotionFinder, previous: Moment | None, moment: Moment) -> None:
    motion = finder.advance(moment.truth)
    if motion is None or previous is None:
        return
    floor = motion.error(previous.truth, moment.truth)
    for method, attempt in moment.attempts.items():
        error = motion.error(previous.attempts[method].image, attempt.image)
        if error is not None and floor is not None:
            attempt.scores.update(warp_error=error, warp_error_truth=floor)


def _add(totals: Tallies, more: Tallies) -> None:
    for key, value in more.items():
        totals[key] = totals[key] + value if key in totals else value


def _mean(values: Iterable[float]) -> float:
    return fmean(value for value in values if not math.isnan(value))


def _overall(videos: list[VideoScores]) -> Scores:
    values: defaultdict[str, list[float]] = defaultdict(list)
    for video in videos:
        for key, curve in video.curves.items():
            values[key] += [video.means[key]] if key in _MEANS_OVER_VIDEOS else curve
    return {key: _mean(found) for key, found in values.items()}
