"""Removing something from a video file or a folder of frames."""

import uuid
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from outframe.common.progress import SELECTING, Progress
from outframe.engines import Input, open_engine
from outframe.engines.driver import removal
from outframe.inpainting import Marking
from outframe.jobs.identity import key_of
from outframe.jobs.render import Destination, Renderer, Report
from outframe.jobs.running import run, watching
from outframe.jobs.state import State
from outframe.jobs.work import Work
from outframe.media import Masks, ahead, open_clip, open_masks, read_plate
from outframe.media.masks import Read
from outframe.media.staging import DryRun, frame_stem, link_files, reporting, staged_folder
from outframe.options import Name, Removal, keywords_of
from outframe.selection import Selector, check_prompts, follow

_MASKS = "masks"


@keywords_of(Removal)
def inpaint_file(source: Name, output: Name, options: Removal) -> Report:
    """Do what `outframe inpaint` does; docs/command.md describes the options.

    With clicks, `progress` has two stages: selecting, then filling.
    """
    with watching(source, options) as inputs:
        return run(Inpainting(source, output, options), inputs)


class Inpainting(Work):
    def __init__(self, source: Name, output: Name, options: Removal) -> None:
        self._options, self._clip = options, open_clip(source, rate=options.rate)
        clip, references = self._clip, options.references or {}
        check_prompts(options.prompts, clip)
        self._selects = bool(options.prompts or options.shadow or options.save_masks)
        self._saved = Path(options.save_masks) if options.save_masks else None
        self._given = None
        if options.mask is not None or options.timed:
            self._given = open_masks(clip, options.mask, options.timed, invert=options.invert)
        self._selected: Masks | None = None
        self._mask_files = [it for it in self._given.files if it.is_file()] if self._given else []
        plates = {index: read_plate(path, clip, index) for index, path in references.items()}
        only_selector_has_device = options.prompts and options.engine == "recall"
        device = None if only_selector_has_device else options.device
        engine = open_engine(options.engine, options.weights, device)
        mattes = self._selects or bool(self._given and self._given.moving)
        self._marking = Marking(options.grow, plates, mattes)
        self.driver = removal(engine, clip.frame_bytes, plates)
        self.renderer = Renderer(clip, Destination(Path(output), options), layer=options.layer)

    def fingerprint(self) -> dict[str, object]:
        return super().fingerprint() | {"mask": self._mask_files}  # and not a log beside them

    def frames(self, state: State, read: Read, start: int) -> Generator[Input, None, None]:
        masked = self._masks(state).beside(read(self._clip, start), start, read)
        with closing(ahead(masked)) as pairs:
            yield from self._marking.inputs(pairs, start)

    @property
    def can_seek(self) -> bool:
        moving = self._given.moving if self._given and not self._selects else None
        return super().can_seek and (moving is None or moving.can_seek)

    def check(self) -> None:
        super().check()
        if self._saved:
            with suppress(DryRun), self._staged_masks(self._saved):
                raise DryRun

    def first_pass(self, state: State, progress: Progress | None) -> list[str]:
        if not self._selects:
            return []
        options, model = self._options, self._options.selector
        asked = options.prompts, options.shadow, options.device, bool(options.invert)
        key = key_of(self._clip.files, self._mask_files, asked, _fingerprint_of(model))
        name = f"{key}-{_MASKS}-0"
        if state.note(name) is None:
            with state.adding(name) as (folder, _):
                follow(
                    self._clip,
                    options.prompts,
                    folder / _MASKS,
                    mask=options.mask,
                    invert=options.invert,
                    shadow=options.shadow,
                    selector=model,
                    device=options.device,
                    progress=progress,
                )
        else:
            SELECTING.report(progress, self._clip.frame_count, self._clip.frame_count)
        return [name]

    def publish(self, state: State) -> None:
        if self._saved:
            with self._staged_masks(self._saved) as staged, reporting(self._saved):
                link_files([_selection_in(state)], staged)

    def _masks(self, state: State) -> Masks:
        if self._selects and self._selected is None:
            boxes = self._options.timed
            self._selected = open_masks(self._clip, _selection_in(state), boxes, invert=False)
        masks = self._selected or self._given
        assert masks
        return masks

    def _staged_masks(self, folder: Path) -> AbstractContextManager[Path]:
        clip, options = self._clip, self._options
        names = [f"{frame_stem(index)}.png" for index in range(clip.frame_count)]
        inputs = [clip.path, *clip.files, *options.protected]
        return staged_folder(folder, names, overwrite=options.overwrite, inputs=inputs)


def _fingerprint_of(model: Selector | Name | None) -> object:
    if isinstance(model, Selector):
        return uuid.uuid4()  # there is no telling what was loaded, so it selects again
    return Path(model) if model and Path(model).exists() else model


def _selection_in(state: State) -> Path:
    (name,) = (name for name in state.names() if name.endswith(f"-{_MASKS}-0"))
    return state.folder / name / _MASKS
