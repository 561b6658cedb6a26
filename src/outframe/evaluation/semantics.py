"""The paper's Tables III and IV: how well a segmenter does inside and outside the hole."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from outframe.common.arrays import Array
from outframe.common.errors import InputError
from outframe.datasets.footage import pictures_in
from outframe.evaluation.inputs import belonging_to, check_step
from outframe.evaluation.scoring import Case, Moment, Scores, Tallies
from outframe.perception.percepts import Segmenter, classes_of

_VOID = 255  # for a segmenter that does not name its classes


@dataclass(frozen=True)
class Semantics:
    """A meter of mean IoU in the seen part, the unseen part and the whole picture.

    Attributes:
        labels: A folder with a picture of class numbers for each frame, or with such a folder for
            each video. Numbers that the segmenter does not name are void. Without it, the
            segmenter's answer for the full view stands for the truth.
        every: Score only every so many frames.
    """

    segmenter: Segmenter
    labels: Path | None = None
    every: int = 1

    def __post_init__(self) -> None:
        check_step(self.every)

    def watch(self, case: Case, moments: Iterable[Moment]) -> Iterator[Moment]:
        files = self._files(case, self.labels) if self.labels else None
        for moment in moments:
            if moment.index % self.every == 0:
                if files is None:
                    truth = classes_of(moment.truth, self.segmenter)
                elif moment.index < len(files):
                    truth = _read(files[moment.index], moment.truth.shape[1::-1])
                else:
                    raise InputError(f"{self.labels} ends before {case.video}. Label each frame.")
                self._tally(moment, truth)
            yield moment

    def summary(self, tallies: Tallies) -> Scores:
        seen, unseen = tallies["classes_seen"], tallies["classes_unseen"]
        parts = {"miou_seen": seen, "miou_unseen": unseen, "miou": seen + unseen}
        return {key: mean_iou(pairs) for key, pairs in parts.items() if pairs}

    def _files(self, case: Case, labels: Path) -> list[Path]:
        folder = belonging_to(case.video, labels, shared=case.alone)
        files = pictures_in(folder)
        if case.source_length not in (None, len(files)):
            raise InputError(
                f"{folder} holds {len(files)} label pictures but {case.video} has "
                f"{case.source_length} frames. Give one for each frame."
            )
        return files

    def _tally(self, moment: Moment, truth: Array) -> None:
        names = getattr(self.segmenter, "labels", None)
        valid = np.isin(truth, list(names)) if names else truth != _VOID
        hole = np.zeros_like(valid) if moment.hole is None else moment.hole
        for attempt in moment.attempts.values():
            found = classes_of(attempt.image, self.segmenter)
            for key, part in (("classes_seen", valid & ~hole), ("classes_unseen", valid & hole)):
                attempt.tallies[key] = confusion(truth[part], found[part])


def confusion(truth: Array, found: Array) -> Counter[tuple[int, int]]:
    """How many pixels have each pair of a true and a found class."""
    base = int(found.max(initial=0)) + 1
    codes, counts = np.unique(
        truth.astype(np.int64) * base + found.astype(np.int64), return_counts=True
    )
    pairs = (divmod(code, base) for code in codes.tolist())
    return Counter(dict(zip(pairs, counts.tolist(), strict=True)))


def mean_iou(pairs: Counter[tuple[int, int]]) -> float:
    """Over the classes that the truth holds, so that all methods are judged on the same ones."""
    return fmean(
        pairs[each, each] / sum(count for pair, count in pairs.items() if each in pair)
        for each in {true for true, _ in pairs}
    )


def _read(file: Path, size: tuple[int, ...]) -> Array:
    from PIL import Image as Pictures  # comes with the perception extra

    try:
        with Pictures.open(file) as picture:  # unlike OpenCV, it keeps a palette's indices
            numbers = np.asarray(picture)
    except OSError as error:
        raise InputError(f"Cannot read the labels in {file}. Export them again.") from error
    if numbers.ndim == 3:
        if numbers.shape[2] > 2 and np.ptp(numbers[..., :3], axis=2).any():
            raise InputError(f"{file} holds colours. Give class numbers, as grey or a palette.")
        numbers = numbers[..., 0]
    return cv2.resize(numbers.astype(np.uint16), size, interpolation=cv2.INTER_NEAREST_EXACT)
