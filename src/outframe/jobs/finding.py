"""Subtitles and logos in a removal: searching once, and showing or undoing what was found."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from outframe.common.arrays import Array, Mask, as_type, white_level
from outframe.common.errors import InputError
from outframe.common.progress import Progress
from outframe.engines import Fill, Input, Result
from outframe.engines.mattes import MattedInput
from outframe.engines.streams import Picture
from outframe.engines.unblending import Unblended
from outframe.jobs.identity import key_of
from outframe.jobs.state import State
from outframe.media import Clip
from outframe.media.boxes import fitted
from outframe.media.staging import reporting
from outframe.options import Removal
from outframe.overlays import Finding, find_overlays
from outframe.overlays.detector import check_detector, detector_version
from outframe.overlays.findings import layers_from, load_findings, save_findings
from outframe.view import View

_SEGMENT = "-overlays-0"
_TINT, _TINT_SHARE = (1, 0, 1), 0.6  # magenta, which few scenes have


class OverlaySearch:
    """It finds both kinds, so that a resumed run may choose among them anew."""

    def __init__(self, clip: Clip, options: Removal) -> None:
        check_detector()
        if options.place:
            fitted(options.place, clip)
        self._clip, self._options = clip, options

    def run(self, state: State, progress: Progress | None) -> list[str]:
        """Returns the name of the segment that holds the findings, unless they are given."""
        segments = [self._search(state, progress)] if self._options.findings is None else []
        names = [it.name for it in self._found(state)]
        if unknown := [it for it in self._options.leave if it not in names]:
            raise InputError(
                f"There is no {unknown[0]} to leave in {self._clip.path}. "
                "--find-only lists what is found."
            )
        return segments

    def _search(self, state: State, progress: Progress | None) -> str:
        clip, place = self._clip, self._options.place
        name = key_of(clip.files, clip.rate, place, detector_version()) + _SEGMENT
        if state.note(name) is None:
            with state.adding(name) as (folder, _):
                found = find_overlays(clip, folder, within=place, progress=progress)
                with reporting(state.output):
                    save_findings(folder, found)
        for stale in {it for it in state.names() if it.endswith(_SEGMENT)} - {name}:
            state.remove(stale)
        return name

    def _found(self, state: State) -> Sequence[Finding]:
        if self._options.findings is not None:
            return self._options.findings
        (name,) = (it for it in state.names() if it.endswith(_SEGMENT))
        return load_findings(state.folder / name)

    def chosen(self, state: State) -> list[Finding]:
        options = self._options
        return [
            it
            for it in self._found(state)
            if (options.subtitles if it.kind == "subtitle" else options.logos)
            and it.name not in options.leave
        ]


def unblended(
    pairs: Iterable[tuple[Picture, Array]], findings: Sequence[Finding], start: int
) -> Iterator[tuple[Picture, Array]]:
    """Pictures with their masks, from frame `start` on, less the overlays that each shows."""
    for (picture, mask), layers in zip(pairs, layers_from(findings, start), strict=False):
        yield Unblended(picture, layers) if layers else picture, mask


def mattes_of(findings: Sequence[Finding], size: tuple[int, int]) -> Iterator[Mask]:
    """For each frame, all that their removal changes."""
    for layers in layers_from(findings, 0):
        matte = np.zeros(size[::-1], bool)
        for layer, _ in layers:
            matte[layer.box.slices()] |= layer.error > 0
        yield matte


class Tinting:
    """A stream that only tints what would be replaced."""

    delay = 0

    def push(self, frame: Input) -> list[Result]:
        box, share = (
            frame.share if isinstance(frame, MattedInput) else (frame.hole.box, frame.hole.mask)
        )
        if not share.any():
            return [Result(frame, [])]
        view, where = View.of_seen(frame.tag.crop(box)), share > 0
        colours, tint = view.image[..., :3], np.multiply(_TINT, white_level(view.image))
        colours[where] = as_type(
            colours[where] * (1 - _TINT_SHARE) + tint * _TINT_SHARE, colours.dtype
        )
        view.mark_invented(where, confidence=0)
        return [Result(frame, [Fill(box, view)])]

    def flush(self) -> list[Result]:
        return []
