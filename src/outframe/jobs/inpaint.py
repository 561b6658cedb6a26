"""Removing something from a video file or a folder of frames."""

import uuid
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np

from outframe.common.arrays import Array
from outframe.common.errors import InputError
from outframe.common.progress import SELECTING, Progress
from outframe.engines import Input, open_engine
from outframe.engines.driver import Driver
from outframe.engines.streams import Picture
from outframe.jobs.finding import OverlaySearch, Tinting, mattes_of, unblended
from outframe.jobs.identity import key_of
from outframe.jobs.render import Destination, Renderer, Report
from outframe.jobs.running import run, watching
from outframe.jobs.state import State
from outframe.jobs.work import Work
from outframe.marking import Marking
from outframe.media import Frame, Masks, ahead, open_clip, open_masks, read_plate
from outframe.media.borders import Borders
from outframe.media.masks import Read, open_keep
from outframe.media.staging import DryRun, frame_stem, link_files, reporting, staged_folder
from outframe.options import Name, Removal, keywords_of
from outframe.overlays import Finding
from outframe.selection import Prompt, Selector, check_prompts, follow
from outframe.selection.masks import as_png

_MASKS, _KEPT = "masks", "kept"


@keywords_of(Removal)
def inpaint_file(source: Name, output: Name, options: Removal) -> Report:
    """Do what `outframe inpaint` does; docs/command.md describes the options.

    With clicks, `subtitles` or `logos`, `progress` has other stages before filling.
    """
    with watching(source, options) as inputs:
        return run(Inpainting(source, output, options), inputs)


class Inpainting(Work):
    def __init__(self, source: Name, output: Name, options: Removal) -> None:
        self._options, self._clip = options, open_clip(source, rate=options.rate)
        clip, references = self._clip, options.references or {}
        check_prompts(options.prompts, clip)
        check_prompts(options.keep_prompts, clip)
        if options.span and options.span.start >= clip.frame_count:
            raise InputError(
                f"--frames starts at frame {options.span.start} but {clip.path} has "
                f"{clip.frame_count} frames. Count them from 0."
            )
        self._search = OverlaySearch(clip, options) if options.finds else None
        saves_mask = options.save_masks and options.mask is not None
        self._selects = bool(options.prompts or options.shadow or saves_mask)
        self._saved = Path(options.save_masks) if options.save_masks else None
        self._given = None
        if options.mask is not None or options.timed:
            self._given = open_masks(
                clip, options.mask, options.timed, invert=options.invert, soft=True
            )
        self._keep = None if options.keep is None else open_keep(clip, options.keep)
        self._borders = Borders.of(clip) if options.borders else None
        self._selected: Masks | None = None
        self._mask_files = _files_of(self._given)
        plates = {index: read_plate(path, clip, index) for index, path in references.items()}
        is_selectors = (options.prompts or options.keep_prompts) and options.engine == "recall"
        device = None if is_selectors else options.device
        engine = open_engine(options.engine, options.weights, device, options.painter)
        mattes = self._selects or bool(self._given and self._given.moving)
        bars = self._borders.bars if self._borders else None
        self._marking = Marking(options.grow, plates, mattes, options.feather, options.span, bars)
        keeps = bool(self._keep or options.keep_prompts)
        self.driver = self._marking.driver(
            engine, clip.frame_bytes, keeps=keeps, layer=options.layer
        )
        if options.find_only:
            self.driver = Driver(lambda *_: Tinting())
        destination = Destination(Path(output), options)
        edited = None if options.find_only else options.span
        self.renderer = Renderer(clip, destination, layer=options.layer, edited=edited)

    def fingerprint(self) -> dict[str, object]:
        files = {"mask": self._mask_files, "keep": _files_of(self._keep)}  # not a log beside them
        files["findings"] = [it.file for it in self._options.findings or ()]
        return super().fingerprint() | files

    def frames(self, state: State, read: Read, start: int) -> Generator[Input, None, None]:
        with ExitStack() as stack:
            pairs: Iterator[tuple[Picture, Array]] = self._masked(state, read, start)
            if self._search:
                pairs = unblended(pairs, self._search.chosen(state), start)
            pairs = stack.enter_context(closing(ahead(pairs)))
            kept = [self._keep] if self._keep else []
            if self._options.keep_prompts:
                kept.append(open_keep(self._clip, _selection_in(state, _KEPT)))
            mattes = zip(*(it.starting_at(start, read) for it in kept), strict=False)
            unions = (reduce(np.maximum, each) for each in mattes)
            keeps = stack.enter_context(closing(ahead(unions))) if kept else None
            yield from self._marking.inputs(pairs, start, keeps)

    @property
    def can_seek(self) -> bool:
        sources = None if self._selects else self._given, self._keep
        return super().can_seek and all(it.moving.can_seek for it in sources if it and it.moving)

    def check(self) -> None:
        super().check()
        if self._saved:
            with suppress(DryRun), self._staged_masks(self._saved):
                raise DryRun

    def first_pass(self, state: State, progress: Progress | None) -> list[str]:
        options, names = self._options, []
        if self._selects:
            names.append(self._select(state, progress, _MASKS, options.prompts))
        if options.keep_prompts:
            names.append(self._select(state, progress, _KEPT, options.keep_prompts))
        if self._search:
            names += self._search.run(state, progress)
        return names

    def is_copy(self, state: State) -> bool:
        if not self._search or self._given or self._selects or self._borders:
            return False
        return self.renderer.can_copy and not self._search.chosen(state)

    def reported(self, report: Report, state: State) -> Report:
        if self._options.find_only:  # its tint is no fill
            report = replace(report, invented=0)
        found = tuple(map(str, self._search.chosen(state))) if self._search else None
        return replace(report, found=found)

    def _select(
        self, state: State, progress: Progress | None, kind: str, prompts: list[Prompt]
    ) -> str:
        """Follow what is to be removed, or kept. Returns the segment's name."""
        options, model = self._options, self._options.selector
        mask, invert, shadow, files = None, None, False, []
        if kind == _MASKS:
            mask, invert, shadow, files = (
                options.mask,
                options.invert,
                options.shadow,
                self._mask_files,
            )
        asked = prompts, shadow, options.device, bool(invert)
        name = f"{key_of(self._clip.files, files, asked, _fingerprint_of(model))}-{kind}-0"
        if state.note(name) is None:
            with state.adding(name) as (folder, _):
                follow(
                    self._clip,
                    prompts,
                    folder / kind,
                    mask=mask,
                    invert=invert,
                    shadow=shadow,
                    selector=model,
                    device=options.device,
                    progress=progress,
                )
        else:
            SELECTING.report(progress, self._clip.frame_count, self._clip.frame_count)
        return name

    def publish(self, state: State) -> None:
        if self._saved:
            with self._staged_masks(self._saved) as staged, reporting(self._saved):
                if self._search:
                    self._save_mattes(state, self._search.chosen(state), staged)
                else:
                    link_files([_selection_in(state, _MASKS)], staged)

    def _save_mattes(self, state: State, findings: list[Finding], folder: Path) -> None:
        clip = self._clip
        selected = open_masks(
            clip, _selection_in(state, _MASKS) if self._selects else None, invert=False
        )
        pairs = zip(mattes_of(findings, clip.size), selected, strict=False)
        for index, (matte, mask) in enumerate(islice(pairs, clip.frame_count)):
            (folder / f"{frame_stem(index)}.png").write_bytes(as_png(matte | mask))

    def _masked(self, state: State, read: Read, start: int) -> Iterator[tuple[Frame, Array]]:
        if self._selects and self._selected is None:
            folder, boxes = _selection_in(state, _MASKS), self._options.timed
            self._selected = open_masks(self._clip, folder, boxes, invert=False)
        masks = self._selected or self._given or open_masks(self._clip)
        for frame, mask in masks.beside(read(self._clip, start), start, read):
            yield frame, np.maximum(mask, self._borders.within(frame)) if self._borders else mask

    def _staged_masks(self, folder: Path) -> AbstractContextManager[Path]:
        clip, options = self._clip, self._options
        names = [f"{frame_stem(index)}.png" for index in range(clip.frame_count)]
        inputs = [clip.path, *clip.files, *options.protected]
        return staged_folder(folder, names, overwrite=options.overwrite, inputs=inputs)


def _fingerprint_of(model: Selector | Name | None) -> object:
    if isinstance(model, Selector):
        return uuid.uuid4()  # there is no telling what was loaded, so it selects again
    return Path(model) if model and Path(model).exists() else model


def _files_of(masks: Masks | None) -> list[Path]:
    return [it for it in masks.files if it.is_file()] if masks else []


def _selection_in(state: State, kind: str) -> Path:
    (name,) = (name for name in state.names() if name.endswith(f"-{kind}-0"))
    return state.folder / name / kind
