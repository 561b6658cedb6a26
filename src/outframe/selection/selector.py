"""The mask of one picture, from clicks and boxes."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Image, Mask, white_level
from outframe.common.extras import require_extra
from outframe.selection.marks import Mark, objects_in
from outframe.selection.prompts import Click, Prompt, check_inside
from outframe.selection.wholes import whole_first

if TYPE_CHECKING:
    from outframe.selection.sam import Embedding

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"


class _Studied(NamedTuple):
    picture: Image
    embedding: "Embedding"
    marks: dict[Prompt, Mark]


class Selector:
    """SAM 2.1, loaded once. Threads may share it.

    Args:
        model: A name on the Hugging Face hub, or a folder.
        device: As PyTorch names it. The default is the best there is.
    """

    def __init__(self, model: str | Path | None = None, *, device: str | None = None) -> None:
        require_extra("click", "Selecting by click needs", "torch", "transformers")
        from outframe.selection.sam import Sam

        self.sam = Sam(model or DEFAULT_MODEL, device)
        self._latest: _Studied | None = None

    def select(self, image: Image, prompts: Iterable[Prompt]) -> Mask:
        """What the prompts select in an RGB picture, in its pixels. Their frames are ignored.

        The picture's embedding is kept, so further calls with an equal picture are quick.
        """
        union = np.zeros(image.shape[:2], bool)
        for _, mask in objects_in(self.marks(image, prompts), union.shape):
            union |= mask
        return union

    def marks(self, image: Image, prompts: Iterable[Prompt]) -> list[Mark]:
        """What each prompt points at by itself."""
        prompts, (height, width) = list(prompts), image.shape[:2]
        if not prompts:
            return []
        for prompt in prompts:
            check_inside(prompt, (width, height), f"the picture, which is {width}x{height}")
        picture, latest = as_bytes(image), self._latest
        if latest is None or not np.array_equal(latest.picture, picture):
            latest = _Studied(picture, self.sam.embed(picture, self.sam.full_side), {})
        marks = {
            prompt: latest.marks.get(prompt) or self._mark(latest.embedding, prompt, width, height)
            for prompt in prompts
        }
        self._latest = latest._replace(marks=marks)
        return list(marks.values())

    def _mark(self, embedding: "Embedding", prompt: Prompt, width: int, height: int) -> Mark:
        propose = partial(self.sam.propose, embedding)
        if isinstance(prompt, Click):
            x, y = (prompt.x + 0.5) / width, (prompt.y + 0.5) / height
            return Mark(prompt, (x, y), whole_first(propose([(x, y, 1)]), propose))
        right, bottom = prompt.x + prompt.width, prompt.y + prompt.height
        corners = [
            (max(prompt.x / width, 0), max(prompt.y / height, 0), 2),
            (min(right / width, 1), min(bottom / height, 1), 3),
        ]
        x, y, _ = np.mean(corners, axis=0)
        return Mark(prompt, (x, y), (propose(corners)[0].logits,))


def as_bytes(image: Image) -> Image:
    """A new uint8 picture, as the model takes."""
    if image.dtype.kind == "f":
        image = np.nan_to_num(image).clip(0, 1)
    return cv2.convertScaleAbs(image, alpha=255 / white_level(image))
