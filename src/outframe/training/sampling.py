"""Which frames and masks a step trains on. That depends on the step alone, so runs can resume."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from outframe.cameras import Camera
from outframe.cameras.field import inner_mask, outer_mask
from outframe.common.arrays import Array, Mask
from outframe.datasets.footage import resized
from outframe.training.blobs import random_masks
from outframe.training.recipes import Recipe
from outframe.training.reels import PreparedVideo

_ORDER, _TRAINING, _VALIDATION = range(3)  # streams of random numbers


class Place(NamedTuple):
    """Where a sample comes from.

    Attributes:
        start: The first frame of its clip, for a network that walks through videos.
        visit: Seeds what stays the same during that walk: the crop and the field of view.
    """

    reel: PreparedVideo
    start: int
    visit: tuple[int, ...]

    def rng(self) -> Generator:
        """For what is new in each clip."""
        return default_rng([*self.visit, self.start + 1])


class Walk:
    """Serialised clips: each lane of the batch walks through one video after another."""

    def __init__(self, reels: Sequence[PreparedVideo], lanes: int, recipe: Recipe) -> None:
        order = default_rng([recipe.seed, _ORDER]).permutation(len(reels))
        self._reels = [reels[index] for index in order]
        clips = (-(-len(reel) // recipe.window) for reel in self._reels)
        self._firsts = list(accumulate(clips, initial=0))
        self._lanes, self._recipe = lanes, recipe

    def place(self, step: int, lane: int) -> Place:
        ahead = self._firsts[lane * len(self._reels) // self._lanes]
        lap, clip = divmod(ahead + step, self._firsts[-1])
        video = bisect_right(self._firsts, clip) - 1
        start = (clip - self._firsts[video]) * self._recipe.window
        return Place(self._reels[video], start, (self._recipe.seed, _TRAINING, lane, lap, video))


class Epochs:
    """One sample from each video, then again in another order."""

    def __init__(self, reels: Sequence[PreparedVideo], lanes: int, recipe: Recipe) -> None:
        self._reels, self._lanes, self._seed = reels, lanes, recipe.seed

    def place(self, step: int, lane: int) -> Place:
        epoch, index = divmod(step * self._lanes + lane, len(self._reels))
        video = default_rng([self._seed, _ORDER, epoch]).permutation(len(self._reels))[index]
        return Place(self._reels[video], 0, (self._seed, _TRAINING, epoch, index))


def validation_places(reels: Sequence[PreparedVideo], recipe: Recipe) -> list[Place]:
    """The same for every seed. A video is walked again, with other masks, if it is too short."""
    places = []
    for video, reel in enumerate(reels):
        starts = range(0, len(reel), recipe.window)
        for clip in range(recipe.validation_clips):
            lap, index = divmod(clip, len(starts))
            places.append(Place(reel, starts[index], (0, _VALIDATION, lap, video)))
    return places


class SampleReader:
    """Reads frames at the recipe's size, and makes the masks for them."""

    def __init__(self, recipe: Recipe, camera: Camera, stored: Mask | None) -> None:
        """`stored` stands in for the data set's masks."""
        self._recipe = recipe
        camera = camera.resized(*recipe.size)
        self._fixed = {
            kind: [field_mask(camera, rate) for rate in recipe.mask_rates]
            for kind, field_mask in (("outer", outer_mask), ("inner", inner_mask))
            if kind in recipe.masks
        }
        if stored is not None:
            self._fixed["stored"] = [resized(stored * np.uint8(255), recipe.size) > 127]

    @property
    def fixed_masks(self) -> list[Mask]:
        return [mask for masks in self._fixed.values() for mask in masks]

    def frames(self, place: Place, indices: Sequence[int]) -> Array:
        """(T, H, W, 3) uint8 RGB."""
        frames = self._cropped(place.reel.frames(indices), place)
        if not (self._recipe.augment and place.visit[1] == _TRAINING):
            return frames
        rng = default_rng([*place.visit, 0, 3])
        down, across, sign = rng.choice([-1, 1], 3)
        frames = frames[:, ::down, ::across, rng.permutation(3)]
        return np.ascontiguousarray(frames if sign > 0 else 255 - frames)

    def masks(
        self, place: Place, indices: Sequence[int], moments: Sequence[int], rng: Generator
    ) -> Array:
        """(T, H, W) masks for these frames. A blob is drawn at `moments` of its course."""
        lasting = default_rng([*place.visit, 0, 1])
        kind = self._recipe.masks[lasting.integers(len(self._recipe.masks))]
        if kind == "random":
            return random_masks(moments, self._recipe.size, rng)
        if kind not in self._fixed:
            return self._cropped(place.reel.masks(indices), place)
        mask = self._fixed[kind][lasting.integers(len(self._fixed[kind]))]
        return np.stack([mask] * len(indices))

    def _cropped(self, pictures: Array, place: Place) -> Array:
        width, height = self._recipe.size
        spare = pictures.shape[1] - height, pictures.shape[2] - width
        top, left = default_rng([*place.visit, 0, 2]).integers(0, spare, endpoint=True)
        return pictures[:, top : top + height, left : left + width]
