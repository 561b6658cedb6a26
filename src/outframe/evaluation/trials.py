"""Hiding part of real footage, for engines to fill."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, Literal, get_args

import cv2
import numpy as np

from outframe.cameras import Camera, inner_mask, outer_mask
from outframe.common.arrays import Mask
from outframe.common.errors import InputError
from outframe.datasets import Footage, open_dataset
from outframe.datasets.footage import Size
from outframe.datasets.layouts import VIDEO_LENGTH, Side
from outframe.engines import NAMES, Engine, open_engine
from outframe.evaluation.baselines import BASELINES
from outframe.evaluation.inputs import beside_masks, known_length, with_masks
from outframe.evaluation.protocols import Masked, ProtocolName, Run, blank
from outframe.evaluation.scoring import Case, Moment
from outframe.expansion import default_camera
from outframe.media import open_clip

PAPER_RATES = (0.05, 0.10, 0.20)
PAPER_SIZES = {"outer": (432, 240), "inner": (336, 336)}
_WARM_UP_FRAMES = 10


@dataclass(frozen=True)
class Trial:
    """Engines to run on a data set. docs/evaluation.md describes the protocols.

    Attributes:
        data: A video, a folder of videos or frame folders, or one of the papers' data sets;
            or several of these, whose videos are scored as one set.
        engines: Engines' names, or the baselines `limited` and `smooth`.
        protocol: None is live, or offline with the data set's own moving masks.
        clip_length: The frames that the online protocol gives at once.
        side: Hide the border of the field of view, which is the default, or its centre.
        rates: How much of the field to hide; each is a run of its own. None takes the paper's.
        mask: Instead, masks from files. With no side, rates or mask, a data set's `test_masks`.
        grow: Steps of a 3x3 cross by which masks are dilated.
        size: Stretch the frames to this. None takes the paper's.
        frames: Use only this many from the start of each video.
    """

    data: Path | str | Sequence[Path | str]
    engines: Sequence[str] = ("recall",)
    protocol: ProtocolName | None = None
    clip_length: int = 5
    side: Side | None = None
    rates: Sequence[float] | None = None
    mask: Path | str | None = None
    grow: int = 4
    size: Size | Literal["native"] | None = None
    frames: int | None = None
    calibration: Path | str | None = None
    camera_name: str | None = None
    weights: Path | str | None = None
    device: str | None = None
    _flops: dict[str, float | None] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not self._sources:
            raise InputError("There is no data to run on. Give a video, or a folder of them.")
        known = (*NAMES, *BASELINES)
        if not self.engines or not set(self.engines) <= set(known):
            raise InputError(f"Cannot run {list(self.engines)}. Choose from {', '.join(known)}.")
        protocols = None, *get_args(ProtocolName)
        if self.protocol not in protocols or self.hidden_side not in PAPER_SIZES:
            raise InputError("Choose live, online or offline as protocol; outer or inner as side.")
        if self.mask is not None and self.rates:
            raise InputError("Both masks and rates are given. Choose one way to make the holes.")
        if not all(0 < rate < 1 for rate in self.rates or ()):
            raise InputError("A rate hides nothing, or everything. Give one such as 10%.")
        if self.grow < 0 or self.clip_length < 1 or (self.frames is not None and self.frames < 1):
            raise InputError("Give a growth of 0 or more, and numbers of frames of 1 or more.")
        if self.camera_name is not None and self.calibration is None:
            raise InputError(
                f"The camera {self.camera_name} is named, but no calibration. Add one."
            )
        if self.weights is not None and not self._networks:
            raise InputError("Weights are given, but no engine that takes them. Add --engine.")

    @property
    def inputs(self) -> list[Path]:
        paths = *self._sources, self.mask, self.calibration, self.weights
        return [Path(path) for path in paths if path is not None]

    @property
    def hidden_side(self) -> Side:
        return self.side or "outer"

    def settings(self) -> dict[str, Any]:
        names = [str(source) for source in self._sources]
        kinds = {open_dataset(source, side=self.hidden_side).kind for source in self._sources}
        masks = ", ".join(map(str, [self.mask] if self.mask else self._test_masks)) or None
        return {
            "data": names if len(names) > 1 else names[0],
            "kind": kinds.pop() if len(kinds) == 1 else "mixed",
            "protocol": self._protocol,
            "clip_length": self.clip_length if self.protocol == "online" else None,
            "side": None if masks else self.hidden_side,
            "rates": None if masks else list(self.rates or PAPER_RATES),
            "mask": masks,
            "grow": self.grow,
            "size": self.size or PAPER_SIZES[self.hidden_side],
            "frames": self.frames,
            "calibration": self.calibration and str(self.calibration),
            "weights": self.weights and str(self.weights),
        }

    def cases(self) -> list[Case]:
        cases: list[Case] = []
        stored = self.mask or self._test_masks
        for rate in [None] if stored else dict.fromkeys(self.rates or PAPER_RATES):
            videos = self._videos(rate)
            namesakes = Counter(video.name for video in videos)
            for video in videos:
                native = video.size()
                size = self.size or PAPER_SIZES[self.hidden_side]
                size = native if size == "native" else size
                camera = self._camera(native).resized(*size)
                name = video.name if namesakes[video.name] == 1 else str(_start_of(video))
                name += "" if rate is None else f" {100 * rate:g}%"
                run = Run(
                    name, self._protocol, self.clip_length, camera if self.calibration else None
                )
                moments = self._moments(run, self._masked(video, camera, rate))
                whole, alone = known_length(video), len(videos) == 1
                length = min(whole or VIDEO_LENGTH, self.frames or sys.maxsize)
                about = whole, alone, camera, _interval_of(video)
                cases.append(Case(name, video.name, length, native, moments, *about))
        return cases

    @property
    def gigaflops(self) -> dict[str, float]:
        """For each network that has run, the operations per frame over the first frames."""
        return {name: count / 1e9 for name, count in self._flops.items() if count is not None}

    @property
    def _sources(self) -> Sequence[Path | str]:
        return [self.data] if isinstance(self.data, Path | str) else self.data

    @cached_property
    def _test_masks(self) -> list[Path]:
        """The sources' own masks, if each has some and no other holes are asked for."""
        if self.mask or self.rates or self.side:
            return []
        folders = [open_dataset(source).test_masks for source in self._sources]
        return [folder for folder in folders if folder] if all(folders) else []

    @property
    def _protocol(self) -> ProtocolName:
        return self.protocol or ("offline" if self._test_masks else "live")

    @property
    def _networks(self) -> set[str]:
        return set(self.engines) - {"recall", *BASELINES}

    @cached_property
    def _methods(self) -> dict[str, Engine | str]:
        def opened(name: str) -> Engine | str:
            if name in self._networks:
                return open_engine(name, self.weights, self.device)
            return name if name in BASELINES else open_engine(name, None, None)

        return {name: opened(name) for name in self.engines}

    def _videos(self, rate: float | None) -> list[Footage]:
        """Those of all sources. One that an earlier source holds too is scored once."""
        videos: list[Footage] = []
        for source in self._sources:
            taken = {_start_of(video).resolve() for video in videos}
            found = self._videos_in(source, rate)
            videos += (video for video in found if _start_of(video).resolve() not in taken)
        return videos if self.mask is None else with_masks(videos, Path(self.mask))

    def _videos_in(self, source: Path | str, rate: float | None) -> list[Footage]:
        dataset = open_dataset(source, percent=round(100 * (rate or 0)), side=self.hidden_side)
        if self._test_masks or (dataset.kind == "KITTI360-EX" and rate in PAPER_RATES):
            return list(dataset.videos)
        # Other data sets' masks outline objects, behind which the truth is unknown.
        return [replace(video, mask_path=None) for video in dataset.videos]

    def _camera(self, size: Size) -> Camera:
        if self.calibration is None:
            return default_camera(*size)
        return Camera.load(self.calibration, self.camera_name, size=size)

    def _masked(self, video: Footage, camera: Camera, rate: float | None) -> Iterator[Masked]:
        size = camera.width, camera.height
        frames = video.frames(size)
        if video.mask_path or rate is None:
            pairs: Iterator[Masked] = (
                (frame, self._grown(hole)) for frame, hole in beside_masks(video, frames, size)
            )
        else:
            hole = self._grown((inner_mask if self.side == "inner" else outer_mask)(camera, rate))
            pairs = zip(frames, repeat(hole))
        yield from islice(pairs, self.frames)

    def _grown(self, hole: Mask) -> Mask:
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        return cv2.dilate(hole.view(np.uint8), cross, iterations=self.grow) > 0

    def _moments(self, run: Run, video: Iterator[Masked]) -> Iterator[Moment]:
        if not self._flops:
            opening = list(islice(video, _WARM_UP_FRAMES))
            self._warm_up(run, opening)
            video = chain(opening, video)
        yield from run.moments(self._methods, video)

    def _warm_up(self, run: Run, opening: list[Masked]) -> None:
        """An untimed run, which loads compiled code and counts the networks' operations."""
        for name, method in self._methods.items():
            fill: Callable[[], object] = partial(list, run.views(method, map(blank, opening)))
            if name in self._networks:
                from outframe.evaluation.flops import warm_up

                self._flops[name] = warm_up(fill) / len(opening)
            else:
                fill()
                self._flops[name] = None


def _interval_of(video: Footage) -> float | None:
    is_video = video.path.is_file() and video.path.suffix.lower() != ".zip"
    return float(1 / open_clip(video.path).rate) if is_video else None


def _start_of(video: Footage) -> Path:
    """A path that tells it from other videos, even if they are parts of one folder."""
    return video.files[0] if video.files else video.path
