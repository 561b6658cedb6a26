"""Removing something from a video file or a folder of frames."""

import tempfile
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from fractions import Fraction
from pathlib import Path

from outframe.errors import InputError
from outframe.inpainting import Fill, fill_regions
from outframe.jobs.render import Destination, Progress, Report, render
from outframe.media import Frame, TimedBox, ahead, open_clip, open_masks, read_plate
from outframe.selection import Click, Prompt, Selector, TrackedBox, follow


def inpaint_file(
    source: Path | str,
    output: Path | str,
    *,
    mask: Path | str | None = None,
    boxes: Iterable[TimedBox | str] = (),
    clicks: Iterable[Click | str] = (),
    tracks: Iterable[TrackedBox | str] = (),
    shadow: bool = False,
    save_masks: Path | str | None = None,
    selector: Selector | Path | str | None = None,
    grow: int | None = None,
    references: Mapping[int, Path | str] | None = None,
    layer: bool = False,
    rate: float | Fraction | str | None = None,
    maps: Path | str | None = None,
    engine: str = "recall",
    weights: Path | str | None = None,
    device: str | None = None,
    lossless: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Do what `outframe inpaint` does; docs/command.md describes the options.

    A box may be given as its text, such as "40,20,200,60@0-99". `references` are pictures by
    frame number, from 0, and `rate` is the frames a second of a folder.
    """
    timed = [TimedBox.parse(box) if isinstance(box, str) else box for box in boxes]
    prompts: list[Prompt] = [Click.parse(it) if isinstance(it, str) else it for it in clicks]
    prompts += [TrackedBox.parse(it) if isinstance(it, str) else it for it in tracks]
    if mask is None and not timed and not prompts:
        raise InputError(f"Nothing in {source} is marked for removal. Add --mask or --box.")
    clip, references = open_clip(source, rate=rate), references or {}
    given = open_masks(clip, mask).files if mask and (prompts or shadow or save_masks) else ()
    if prompts or shadow or save_masks:
        scratch = tempfile.TemporaryDirectory(prefix="outframe-")
        folder = Path(save_masks or scratch.name)
        follow(
            clip,
            prompts,
            folder,
            mask=mask,
            shadow=shadow,
            selector=selector,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
        mask, device = folder, None if engine == "recall" else device
    masks = open_masks(clip, mask, timed)
    plates = {index: read_plate(path, clip, index) for index, path in references.items()}

    def filled() -> Generator[tuple[Frame, list[Fill]], None, None]:
        with closing(ahead(masks.beside(clip.frames()))) as pairs:
            yield from fill_regions(
                pairs,
                frame_bytes=clip.frame_bytes,
                grow=grow,
                references=plates,
                engine=engine,
                weights=weights,
                device=device,
            )

    protect = [Path(it) for it in (*given, *masks.files, *references.values(), weights) if it]
    destination = Destination(
        Path(output),
        None if maps is None else Path(maps),
        lossless,
        overwrite,
        tuple(protect),
        layer,
    )
    return render(clip, filled(), destination, progress=progress)
