"""Following clicked objects and finding shadows in the background, while the user goes on."""

import logging
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Mask
from outframe.common.errors import InputError
from outframe.common.progress import Done, Stage, Stopwatch
from outframe.engines.windows import Windows
from outframe.media.video import Video
from outframe.selection import Click, Selector, follow
from outframe.selection.marks import Subject
from outframe.selection.selector import as_bytes
from outframe.selection.shadows import with_shadows
from outframe.selection.shots import shot_around
from outframe.ui.marks import Item, Stroke
from outframe.ui.masks import PackedMask, painted, union
from outframe.ui.messages import sentence
from outframe.ui.tasks import Cancelled

log = logging.getLogger(__name__)

_LOADING = Stage("Loading the model")
_LOOKING = Stage("Finding the object")
_SHADOWING = Stage("Finding shadows")
_REMEMBERED = 64  # tracks, for undo and redo
_PATIENCE_SECONDS = 5  # on closing, for a model that is still being downloaded

_load_selector, _loading = cache(Selector), threading.Lock()


def selector() -> Selector:
    """The one model that all videos share, loaded at the first click."""
    try:
        with _loading:
            return _load_selector()
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        log.warning("%s", error)
        raise InputError(
            "The model for clicks could not be downloaded or loaded. Check your connection to "
            "huggingface.co, and press Retry. The brush needs no model."
        ) from error


@dataclass(frozen=True)
class TrackSource:
    """What decides an item's masks, whichever frames they are made for."""

    clicks: tuple[Click, ...]
    strokes: tuple[Stroke, ...]
    shadow: bool


class Track:
    """An item's masks by frame, as far as they have been made.

    Until it is finished, the masks of an `earlier` track stand in for those that it lacks.
    """

    def __init__(self, source: TrackSource, frames: range, earlier: "Track | None") -> None:
        self.source, self.frames, self.earlier = source, frames, earlier
        self.masks: dict[int, PackedMask] = {}
        self.changes = 0
        self.progress = Stopwatch()
        self.is_finished = False
        self.fault: str | None = None

    def mask(self, frame: int) -> PackedMask | None:
        mask, earlier = self.masks.get(frame), self.earlier
        return earlier.mask(frame) if mask is None and earlier else mask

    def put(self, frame: int, mask: Mask) -> None:
        self.masks[frame] = PackedMask.of(mask)
        self.changes += 1

    def frames_shown(self) -> list[int]:
        return sorted(frame for frame, mask in self.masks.copy().items() if mask)

    def steps(self) -> list["Track"]:
        """The tracks that must be finished for this one, in order."""
        needs = self.earlier if self.source.shadow else None
        return [needs, self] if needs else [self]


class Follower:
    """Makes the tracks of one video, one at a time. One that is no longer wanted is left."""

    def __init__(self, video: Video, scratch: Path) -> None:
        self._video, self._scratch = video, scratch
        self._tracks: list[Track] = []
        self._wanted: list[Track] = []
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def track_of(self, item: Item, *, shadow: bool) -> Track | None:
        """None for paint without shadows, which needs none."""
        # An object is also hidden from the frames that the engine copies from.
        reach = Windows.delay if item.clicks else 0
        stop = min(item.last + 1 + reach, self._video.frame_count)
        frames = range(max(item.first - reach, 0), stop)
        source, track = TrackSource(item.clicks, item.strokes, False), None
        if item.clicks:
            before = replace(source, clicks=item.clicks[:-1])
            known = (it for it in reversed(self._tracks) if it.source in (source, before))
            track = self._track(source, frames, next(known, None))
        if shadow and not item.protects:
            track = self._track(replace(source, shadow=True), frames, track)
        return track

    def pursue(self, tracks: Sequence[Track]) -> None:
        with self._lock:
            self._wanted = [step for track in tracks for step in track.steps()]
            if self._thread is None and self._next():
                self._thread = threading.Thread(
                    target=self._work, name="outframe-follow", daemon=True
                )
                self._thread.start()

    def close(self) -> None:
        self.pursue([])
        if thread := self._thread:
            thread.join(_PATIENCE_SECONDS)

    def _track(self, source: TrackSource, frames: range, earlier: Track | None) -> Track:
        for track in self._tracks:
            holds = frames[0] in track.frames and frames[-1] in track.frames
            if track.source == source and (holds if track.is_finished else track.frames == frames):
                self._tracks.remove(track)
                break
        else:
            track = Track(source, frames, earlier)
        self._tracks = [*self._tracks[-_REMEMBERED:], track]
        return track

    def _next(self) -> Track | None:
        unfinished = (track for track in self._wanted if not track.is_finished)
        return next((it for it in unfinished if not any(step.fault for step in it.steps())), None)

    def _work(self) -> None:
        while True:
            with self._lock:
                if (track := self._next()) is None:
                    self._thread = None
                    return
            try:
                (self._find_shadows if track.source.shadow else self._follow)(track)
                track.earlier, track.is_finished = None, True
            except Cancelled:
                pass
            except Exception as fault:
                track.fault = sentence(fault, self._scratch)
            track.changes += 1

    def _follow(self, track: Track) -> None:
        def progress(done: Done, total: int) -> None:
            self._heed(track)
            track.progress(done, total)

        video, clicks = self._video, track.source.clicks
        _LOADING.report(progress, 0, 0)
        model = selector()
        _LOOKING.report(progress, 0, 0)
        self._show_last_click(track, model)
        clicked = sorted({click.frame for click in clicks})
        within = range(min(track.frames.start, clicked[0]), max(track.frames.stop, clicked[-1] + 1))
        first = last = shot_around(video, clicked[0], within, lambda: self._heed(track))
        if clicked[-1] not in first:
            last = shot_around(video, clicked[-1], within, lambda: self._heed(track))
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            frames = range(max(first.start, track.frames.start), min(last.stop, track.frames.stop))
            if frames:
                follow(
                    video,
                    clicks,
                    folder,
                    selector=model,
                    frames=frames,
                    progress=progress,
                    watch=track.put,
                )

    def _show_last_click(self, track: Track, model: Selector) -> None:
        """Answer it at once, since tracking may take long to reach its frame."""
        video, number = self._video, track.source.clicks[-1].frame
        picture = cv2.resize(next(video.frames_from(number)).rgb(), video.display_size)
        marks = model.marks(picture, (it for it in track.source.clicks if it.frame == number))
        before = track.mask(number)
        track.put(number, Subject(marks[0]).amend(self._whole(before), marks))

    def _find_shadows(self, track: Track) -> None:
        video, followed = self._video, track.earlier
        if followed:
            shown = followed.frames_shown()
            frames = range(shown[0], shown[-1] + 1) if shown else range(0)
            parts = [followed.mask(number) for number in frames]
        else:
            frames = track.frames
            parts = [painted(track.source.strokes, video)] * len(frames)
        pictures = (as_bytes(each.rgb()) for each in video.frames_from(frames.start))
        pairs = zip(islice(pictures, len(frames)), map(self._whole, parts), strict=False)
        for done, mask in enumerate(with_shadows(pairs)):
            self._heed(track)
            track.put(frames[done], mask)
            _SHADOWING.report(track.progress, done + 1, len(frames))

    def _whole(self, part: PackedMask | None) -> Mask:
        size = self._video.size
        return union((part,), size) if part else np.zeros(size[::-1], bool)

    def _heed(self, track: Track) -> None:
        if track not in self._wanted:
            raise Cancelled
