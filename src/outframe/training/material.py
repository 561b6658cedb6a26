"""From a folder of footage to videos to train on, videos to validate on, and their masks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from outframe.cameras import Camera
from outframe.common.errors import InputError
from outframe.datasets import Dataset, Footage, open_dataset
from outframe.datasets.calibration import camera_of, kitti360_calibration
from outframe.datasets.layouts import HALVES, Side, hold_out
from outframe.media import open_clip, open_masks
from outframe.training.recipes import Recipe
from outframe.training.reels import PreparedVideo, prepare
from outframe.training.sampling import SampleReader

_USUAL_FIELD = 90  # degrees across, of a camera that is not known
_HELD_OUT_PARTS = 5  # the last of which validates, if there is only one video


@dataclass(frozen=True)
class TrainingData:
    """`validation` is empty if videos are to be held out from `dataset`."""

    dataset: Dataset
    validation: tuple[Footage, ...]
    side: Side
    calib: Path | None
    camera_name: str | None
    mask: Path | None

    @classmethod
    def open(
        cls,
        data: str | PathLike[str],
        validation: str | PathLike[str] | None,
        side: Side,
        calib: Path | None,
        camera_name: str | None,
        mask: Path | None,
    ) -> "TrainingData":
        dataset = open_dataset(data, "train", side=side)
        side = "inner" if dataset.root.resolve().name == HALVES["inner"] else side
        videos: tuple[Footage, ...] = ()
        if validation:
            videos = open_dataset(validation, side=side).videos
        else:
            with suppress(InputError):  # the test split may not have been downloaded
                videos = open_dataset(data, side=side).videos
        return cls(
            dataset, () if videos == dataset.videos else videos, side, calib, camera_name, mask
        )

    def source(self, recipe: Recipe) -> SampleReader:
        camera, stored = Camera.from_fov(*recipe.size, _USUAL_FIELD), None
        if self.calib:
            camera = camera_of(self.dataset.videos[0], self.calib, self.camera_name)
        elif self.dataset.kind == "KITTI-360" and {"outer", "inner"} & set(recipe.masks):
            camera = camera_of(
                self.dataset.videos[0], *kitti360_calibration(self.dataset.root, self.side)
            )
        if self.mask:
            stored = open_masks(open_clip(self.mask), self.mask, invert=False).constant
            if stored is None or not stored.any():
                raise InputError(f"{self.mask} is not one picture with a hole in white. Give one.")
        return SampleReader(recipe, camera, stored)

    def reels(
        self, recipe: Recipe, folder: Path, share: float, progress: Callable[[int, int], None]
    ) -> tuple[list[PreparedVideo], list[PreparedVideo]]:
        """To train on, and to validate on. This process begins at `share` of the videos."""
        training, held_out = self.dataset.videos, self.validation[: recipe.validation_videos]
        reels = prepare(
            training + held_out,
            folder,
            recipe.crop_from or recipe.size,
            with_masks="stored" in recipe.masks and not self.mask,
            first=int(share * len(training)),
            progress=progress,
        )
        if held_out:
            kept, spared = reels[: len(training)], reels[len(training) :]
        elif len(reels) > 1:
            kept, spared = hold_out(reels)
        else:
            kept, spared = _cut_in_two(reels[0], training[0].path)
        pieces = [piece for reel in kept for piece in reel.pieces(recipe.video_length)]
        return pieces, spared[: recipe.validation_videos]


def _cut_in_two(reel: PreparedVideo, path: Path) -> tuple[list[PreparedVideo], list[PreparedVideo]]:
    if len(reel) < 2 * _HELD_OUT_PARTS:
        raise InputError(
            f"{path} has {len(reel)} frames, too few both to train and to validate on. "
            "Give more footage."
        )
    spared = reel.pieces(len(reel) // _HELD_OUT_PARTS)[-1]
    return [PreparedVideo(reel.name, reel.archive, range(spared.span.start))], [spared]
