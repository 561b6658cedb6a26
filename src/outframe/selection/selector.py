"""The mask of one picture, from clicks and boxes."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from outframe.arrays import Image, Mask, white_level
from outframe.extras import require_extra
from outframe.selection.prompts import Click, Prompt, check_inside, is_positive

if TYPE_CHECKING:
    from outframe.selection.sam import Embedding, Point, Proposal

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"


class Selector:
    """SAM 2.1, loaded once. `model` is a name on the Hugging Face hub or a folder."""

    def __init__(self, model: str | Path | None = None, *, device: str | None = None) -> None:
        require_extra("click", "Selecting by click needs", "torch", "transformers")
        from outframe.selection.sam import Sam

        self.sam = Sam(model or DEFAULT_MODEL, device)
        self._latest: tuple[Image, Embedding] | None = None

    def select(self, image: Image, prompts: Iterable[Prompt], *, shadow: bool = False) -> Mask:
        """What the prompts select in an RGB picture, in its pixels. Their frames are ignored.

        The picture's embedding is kept, so further calls with the same picture are quick.
        """
        mask = np.zeros(image.shape[:2], bool)
        for _, proposal in self.objects(image, list(prompts)):
            mask |= cv2.resize(proposal.logits, mask.shape[::-1]) > 0
        return mask

    def objects(self, image: Image, prompts: list[Prompt]) -> list[tuple["Embedding", "Proposal"]]:
        height, width = image.shape[:2]
        for prompt in prompts:
            check_inside(prompt, (width, height), "the picture")
        if self._latest is None or not np.array_equal(self._latest[0], image):
            picture = cv2.convertScaleAbs(image, alpha=255 / white_level(image))
            self._latest = image.copy(), self.sam.embed(picture, (512, 512))
        embedding = self._latest[1]

        def points(prompt: Prompt) -> list["Point"]:
            if isinstance(prompt, Click):
                return [(prompt.x / width, prompt.y / height, int(prompt.positive))]
            right, bottom = prompt.x + prompt.width, prompt.y + prompt.height
            return [(prompt.x / width, prompt.y / height, 2), (right / width, bottom / height, 3)]

        negative = [point for each in prompts if not is_positive(each) for point in points(each)]
        proposals = (
            self.sam.propose(embedding, points(prompt) + negative)
            for prompt in filter(is_positive, prompts)
        )
        return [(embedding, max(each, key=lambda one: one.quality)) for each in proposals]
