"""Pairing any tool's finished output with the truth."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from outframe.common.arrays import Image, Mask
from outframe.common.errors import InputError
from outframe.datasets import Footage, open_dataset
from outframe.datasets.footage import Size
from outframe.datasets.layouts import VIDEO_LENGTH
from outframe.evaluation.inputs import beside_masks, known_length, stem, with_masks
from outframe.evaluation.scoring import Attempt, Case, Moment
from outframe.media import ahead

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    """Finished videos to score.

    Attributes:
        result: A video, a folder of frames, or a folder of either.
        truth: Likewise. Several videos are paired by name, whatever their file types.
        mask: Where the holes were, for the scores inside them.
        size: Stretch everything to this width and height first.
    """

    result: Path | str
    truth: Path | str
    mask: Path | str | None = None
    size: Size | None = None

    @property
    def inputs(self) -> list[Path]:
        return [Path(path) for path in (self.result, self.truth, self.mask) if path is not None]

    def settings(self) -> dict[str, Any]:
        mask = None if self.mask is None else str(self.mask)
        return {
            "result": str(self.result),
            "truth": str(self.truth),
            "mask": mask,
            "size": self.size,
        }

    def cases(self) -> list[Case]:
        results = open_dataset(self.result).videos
        truths = self._truths_of(results)
        if self.mask is not None:
            truths = with_masks(truths, Path(self.mask))
        return [self._case(*pair, len(truths) == 1) for pair in zip(results, truths, strict=True)]

    def _truths_of(self, results: tuple[Footage, ...]) -> list[Footage]:
        truths = open_dataset(self.truth).videos
        if len(results) == len(truths) == 1:
            return list(truths)
        made, true = _by_stem(results), _by_stem(truths)
        if strays := [video.path for name, video in made.items() if name not in true]:
            raise InputError(f"{self.truth} has no video named like {strays[0]}. Name them alike.")
        if missing := [name for name in true if name not in made]:
            log.warning("%d true videos have no result, such as %s.", len(missing), missing[0])
        return [true[name] for name in made]

    def _case(self, result: Footage, truth: Footage, alone: bool) -> Case:
        size = truth.size()
        if self.size is None and (other := result.size()) != size:
            raise InputError(
                "{} is {}x{} but {} is {}x{}. ".format(result.path, *other, truth.path, *size)
                + "If they show the same view, stretch both with --size {}x{}.".format(*other)
            )
        if self.size is None and truth.mask_path:
            height, width = next(truth.masks()).shape
            if abs(math.log(width * size[1] / (height * size[0]))) > 0.02:
                raise InputError(
                    f"{truth.mask_path} is {width}x{height}, another shape than {truth.path}. "
                    "Draw the mask on a whole frame, or stretch everything with --size."
                )
        moments = _moments(result, truth, self.size or size)
        length = known_length(truth)
        return Case(truth.name, truth.name, length or VIDEO_LENGTH, size, moments, length, alone)


def _by_stem(videos: tuple[Footage, ...]) -> dict[str, Footage]:
    named: dict[str, Footage] = {}
    for video in videos:
        if (first := named.setdefault(stem(video.name), video)) is not video:
            raise InputError(f"{first.path} and {video.path} have the same name. Remove one.")
    return named


def _moments(result: Footage, truth: Footage, size: Size) -> Iterator[Moment]:
    frames = truth.frames(size)
    masked: Iterator[tuple[Image, Mask | None]] = (
        beside_masks(truth, frames, size) if truth.mask_path else ((one, None) for one in frames)
    )
    with closing(ahead(zip_longest(result.frames(size), masked))) as pairs:
        for index, (image, true) in enumerate(pairs):
            if image is None or true is None:
                short, long = (result, truth) if image is None else (truth, result)
                raise InputError(
                    f"{short.path} has {index} frames but {long.path} has "
                    f"{index + 1 + sum(1 for _ in pairs)}. Cut both to the same frames."
                )
            yield Moment(index, true[0], true[1], {"result": Attempt(image)})
