"""The three passes, from a video to its findings."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from outframe.common.parallel import parallel_map
from outframe.common.progress import Progress, Stage
from outframe.media import Clip, TimedBox, open_clip
from outframe.media.boxes import fitted
from outframe.media.staging import reporting
from outframe.overlays.candidates import Candidate
from outframe.overlays.detector import TextDetector
from outframe.overlays.findings import Finding, Kind, load_layer, save_layer
from outframe.overlays.learning import Sampler
from outframe.overlays.passes import visited
from outframe.overlays.repeats import without_repeats
from outframe.overlays.scan import scan
from outframe.overlays.timing import Timer

LEARNING, TIMING = Stage("Learning"), Stage("Timing")
_MOST_EVERYWHERE = 8  # logos that are looked for in every frame, which bounds the time


def find_overlays(
    source: Clip | Path | str,
    folder: Path | str,
    *,
    subtitles: bool = True,
    logos: bool = True,
    within: TimedBox | str | None = None,
    progress: Progress | None = None,
) -> list[Finding]:
    """The subtitles and logos of a video, in the order in which they come.

    Args:
        folder: Where their mattes are kept. It is made if need be, and must outlive them.
        subtitles: Whether to give those. Like `logos`, it changes no finding's name.
        within: Where, and when, to look: "X,Y,W,H" or "X,Y,W,H@A-B". All that stands still there
            is taken for an overlay.
        progress: Is told of three stages, each through the video.
    """
    detector = TextDetector()
    clip, folder = source if isinstance(source, Clip) else open_clip(source), Path(folder)
    within = TimedBox.parse(within) if isinstance(within, str) else within
    place = fitted(within, clip) if within else None
    with reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
    candidates = scan(clip, detector, place, progress)
    learned = list(_learned(clip, candidates, folder, progress))
    logo_like = (it for it, _ in learned if it.is_logo and not it.is_edited)
    longest = heapq.nlargest(_MOST_EVERYWHERE, logo_like, key=lambda it: len(it.frames))
    timers = (
        Timer(it, file, clip.frame_count, float(clip.rate), everywhere=it in longest)
        for it, file in learned
    )
    lasting, brief = dict[Finding, int](), list[Finding]()
    for timer in visited(clip, timers, TIMING, progress):
        if not (finding := _finding(timer, place)):
            continue
        if finding.kind == "logo" and not timer.candidate.is_edited:
            lasting[finding] = len(timer.candidate.frames)
        else:
            brief.append(finding)
    best_first = sorted(lasting, key=lambda it: -lasting[it])
    with reporting(folder):
        found = _named([*brief, *without_repeats(best_first, min(clip.size))])
    return [it for it in found if (subtitles if it.kind == "subtitle" else logos)]


def _learned(
    clip: Clip, candidates: list[Candidate], folder: Path, progress: Progress | None
) -> Iterator[tuple[Candidate, Path]]:
    samplers = visited(clip, (Sampler(it, clip.size) for it in candidates), LEARNING, progress)
    layers = parallel_map(lambda it: (it.candidate, it.layer()), samplers)
    for index, (candidate, layer) in enumerate(layers):
        if layer:
            with reporting(folder):
                save_layer(file := folder / f"{index}.npz", layer)
            yield candidate, file


def _finding(timer: Timer, within: TimedBox | None) -> Finding | None:
    opacities, first = timer.opacities(), timer.frames.start
    if within:
        opacities *= [within.covers(first + index) for index in range(len(opacities))]
    if not len(shown := np.flatnonzero(opacities)):
        return None
    layer, candidate = load_layer(timer.file), timer.candidate
    is_watermark = layer.alpha.max() < 1 and not candidate.is_subtitle
    kind: Kind = "logo" if candidate.is_logo or is_watermark else "subtitle"
    start, stop = int(shown[0]), int(shown[-1]) + 1
    frames = range(first + start, first + stop)
    return Finding(
        "", kind, layer.box, frames, layer.is_translucent(), opacities[start:stop], timer.file
    )


def _named(findings: list[Finding]) -> list[Finding]:
    counts, named = Counter[str](), []
    for finding in sorted(findings, key=lambda it: (it.frames.start, it.box.top, it.box.left)):
        counts[finding.kind] += 1
        named.append(replace(finding, name=f"{finding.kind[0].upper()}{counts[finding.kind]}"))
    return named
