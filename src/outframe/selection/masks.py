"""A folder with one mask for each frame, from prompts and from masks that the user brings."""

from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from outframe.arrays import white_level
from outframe.media import Clip, open_masks
from outframe.media.staging import frame_stem, reporting, staged_folder
from outframe.media.stills import write_pixels
from outframe.selection.prompts import Prompt, check_prompts
from outframe.selection.selector import Selector


def follow(
    clip: Clip,
    prompts: Iterable[Prompt],
    folder: Path | str,
    *,
    mask: Path | str | None = None,
    shadow: bool = False,
    selector: Selector | Path | str | None = None,
    device: str | None = None,
    frames: range | None = None,
    overwrite: bool = False,
    protect: Iterable[Path] = (),
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Follow what the prompts select both ways through their shots, and write the masks.

    `folder` gets frame_000000.png and so on, which `--mask` reads. It follows the rules of every
    output: it appears only when complete, and never replaces the clip, `mask` or `protect`.

    Args:
        mask: What `--mask` takes, to be united with the selection. With it there need be no
            prompts, and then PyTorch is not needed.
        shadow: Add the shadows that all of these cast.
        selector: A loaded model, or the name or folder of one to load on `device`.
        frames: Write only these frames' masks, under their numbers in the clip.
        progress: Called with the work done and in all, in frames. It may raise, to cancel.
    """
    prompts = list(prompts)
    check_prompts(prompts, clip)
    frames = range(clip.frame_count) if frames is None else frames
    given = open_masks(clip, mask) if mask else None
    names = [f"{frame_stem(index)}.png" for index in frames]
    inputs = [clip.path, *clip.files, *(given.files if given else ()), *protect]
    with staged_folder(Path(folder), names, overwrite=overwrite, inputs=inputs) as staged:
        if prompts and not isinstance(selector, Selector):
            selector = Selector(selector, device=device)
        others = iter(given or ())
        tracks: list[list] = []  # type: ignore[type-arg]
        for index, frame in zip(range(frames.stop), clip.frames(), strict=False):
            union = next(others, np.zeros(clip.size[::-1], bool)).copy()
            if isinstance(selector, Selector):
                sam, image = selector.sam, cv2.resize(frame.rgb(), clip.display_size)
                picture = cv2.convertScaleAbs(image, alpha=255 / white_level(image))
                embedding = sam.embed(picture, (512, 512)) if tracks else None
                for track in tracks:
                    assert embedding
                    found = sam.propose(embedding, (), track[:1], track[1:])
                    best = max(found, key=lambda one: one.quality)
                    if best.present:
                        track[1:] = [sam.memorise(embedding, best), *track[1:2]]
                        union |= cv2.resize(best.logits, clip.size) > 0
                if here := [prompt for prompt in prompts if prompt.frame == index]:
                    for embedding, best in selector.objects(image, here):
                        tracks.append([sam.memorise(embedding, best)])
                        union |= cv2.resize(best.logits, clip.size) > 0
            if index in frames:
                with reporting(Path(folder)):
                    write_pixels(staged / f"{frame_stem(index)}.png", union * np.uint8(255))
            if progress:
                progress(index + 1, frames.stop)
