"""Removing something from a video file or a folder of frames."""

import uuid
from collections.abc import Generator, Iterable, Mapping
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from outframe.common.errors import InputError
from outframe.engines import Input, open_engine
from outframe.engines.driver import removal
from outframe.inpainting import Marking
from outframe.jobs.identity import key_of
from outframe.jobs.render import Destination, Progress, Renderer, Report
from outframe.jobs.running import run
from outframe.jobs.state import State
from outframe.jobs.work import Work
from outframe.media import Masks, TimedBox, ahead, open_clip, open_masks, read_plate
from outframe.media.masks import Read, check_invert
from outframe.media.staging import DryRun, frame_stem, link_files, reporting, staged_folder
from outframe.selection import Click, Prompt, Selector, TrackedBox, check_prompts, follow

_MASKS = "masks"


def inpaint_file(
    source: Path | str, output: Path | str, *, progress: Progress | None = None, **options: Any
) -> Report:
    """Do what `outframe inpaint` does. The `options` are those of `Removal`.

    `progress` may raise, to stop. With clicks it counts up twice: selecting, then filling.
    """
    return run(Removal(**options).open(source, output), progress)


@dataclass(kw_only=True)
class Removal:
    """The options of `outframe inpaint`; docs/command.md describes them.

    A box or click may be given as its text, such as "40,20,200,60@0-99". `references` are
    pictures by frame number, from 0, and `rate` is the frames a second of a folder.
    """

    mask: Path | str | None = None
    invert: bool | None = None
    boxes: Iterable[TimedBox | str] = ()
    clicks: Iterable[Click | str] = ()
    tracks: Iterable[TrackedBox | str] = ()
    shadow: bool = False
    save_masks: Path | str | None = None
    selector: Selector | Path | str | None = None
    grow: int | None = None
    references: Mapping[int, Path | str] | None = None
    layer: bool = False
    rate: float | Fraction | str | None = None
    maps: Path | str | None = None
    engine: str = "recall"
    weights: Path | str | None = None
    device: str | None = None
    codec: str | None = None
    quality: int | None = None
    lossless: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        self.timed = [TimedBox.parse(it) if isinstance(it, str) else it for it in self.boxes]
        self.prompts: list[Prompt] = [
            *(Click.parse(it) if isinstance(it, str) else it for it in self.clicks),
            *(TrackedBox.parse(it) if isinstance(it, str) else it for it in self.tracks),
        ]
        if self.mask is None and not self.timed and not self.prompts:
            raise InputError("Nothing is marked for removal. Add --mask, --box or --click.")
        check_invert(self.mask, self.invert)
        if self.mask is None and not self.prompts and (self.shadow or self.save_masks):
            raise InputError(
                "A fixed box has no shadow to find, and no masks to save. Add --click or --track, "
                "or leave out --shadow and --save-masks."
            )

    def open(self, source: Path | str, output: Path | str) -> Work:
        return _Inpainting(self, source, Path(output))


class _Inpainting(Work):
    def __init__(self, options: Removal, source: Path | str, output: Path) -> None:
        self._options, self._clip = options, open_clip(source, rate=options.rate)
        clip, references = self._clip, options.references or {}
        check_prompts(options.prompts, clip)
        self._selects = bool(options.prompts or options.shadow or options.save_masks)
        self._saved = Path(options.save_masks) if options.save_masks else None
        self._given = None
        if options.mask is not None or options.timed:
            self._given = open_masks(clip, options.mask, options.timed, invert=options.invert)
        self._selected: Masks | None = None
        self._mask_files = self._given.files if self._given else ()
        plates = {index: read_plate(path, clip, index) for index, path in references.items()}
        only_selector_has_device = options.prompts and options.engine == "recall"
        device = None if only_selector_has_device else options.device
        engine = open_engine(options.engine, options.weights, device)
        mattes = self._selects or bool(self._given and self._given.moving)
        self._marking = Marking(options.grow, plates, mattes)
        self.driver = removal(engine, clip.frame_bytes, plates)
        self._files = [Path(it) for it in (*references.values(), options.weights) if it]
        destination = Destination(
            output,
            Path(options.maps) if options.maps else None,
            options.lossless,
            options.overwrite,
            (*self._mask_files, *self._files),
            options.layer,
            self._saved,
            codec=options.codec,
            quality=options.quality,
        )
        self.renderer = Renderer(clip, destination)

    def facts(self) -> object:
        options = self._options
        frames = list(options.references or ())
        engine = options.engine, options.device
        return "inpaint", self._mask_facts, options.timed, options.grow, frames, self._files, engine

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
        facts = options.prompts, options.shadow, options.device, self._mask_facts
        key = key_of(self._clip.files, facts, _model_fact(model))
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
        elif progress:
            progress(self._clip.frame_count, self._clip.frame_count)
        return [name]

    def publish(self, state: State) -> None:
        if self._saved:
            with self._staged_masks(self._saved) as staged, reporting(self._saved):
                link_files([_selection_in(state)], staged)

    @property
    def _mask_facts(self) -> object:
        return [file for file in self._mask_files if not file.is_dir()], bool(self._options.invert)

    def _masks(self, state: State) -> Masks:
        if self._selects and self._selected is None:
            boxes = self._options.timed
            self._selected = open_masks(self._clip, _selection_in(state), boxes, invert=False)
        masks = self._selected or self._given
        assert masks
        return masks

    def _staged_masks(self, folder: Path) -> AbstractContextManager[Path]:
        clip, destination = self._clip, self.renderer.destination
        names = [f"{frame_stem(index)}.png" for index in range(clip.frame_count)]
        inputs = [clip.path, *clip.files, *destination.protect]
        return staged_folder(folder, names, overwrite=destination.overwrite, inputs=inputs)


def _model_fact(model: Selector | Path | str | None) -> object:
    if isinstance(model, Selector):
        return uuid.uuid4()  # there is no telling what was loaded, so it selects again
    return Path(model) if model and Path(model).exists() else model


def _selection_in(state: State) -> Path:
    (name,) = (name for name in state.names() if name.endswith(f"-{_MASKS}-0"))
    return state.folder / name / _MASKS
