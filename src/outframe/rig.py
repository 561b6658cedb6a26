"""Several cameras in one process."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from outframe.cameras import Camera
from outframe.cameras.files.mounting import read_extrinsics
from outframe.common.arrays import Doubles
from outframe.common.errors import InputError
from outframe.common.validation import as_pose
from outframe.expansion import Expander, ExpanderOptions
from outframe.view import View

ByCamera = Mapping[str, ArrayLike | None]


class Rig:
    """Steps the `Expander` of each named camera, side by side.

    Args:
        extrinsics: 4x4 camera-to-body in metres, for the cameras that are to fill each other's
            holes. The body is any frame that is fixed to them all.
    """

    def __init__(
        self, expanders: Mapping[str, Expander], extrinsics: Mapping[str, ArrayLike] | None = None
    ) -> None:
        if len(set(expanders.values())) < max(len(expanders), 1):
            raise InputError("A rig's cameras lack expanders, or share one. Give each its own.")
        self.expanders = dict(expanders)
        self._check_names(extrinsics or {})
        self.extrinsics = {name: as_pose(pose) for name, pose in (extrinsics or {}).items()}
        self._pool = ThreadPoolExecutor(len(expanders), thread_name_prefix="outframe-rig")
        self._shared: dict[str, Future[Any]] = {}  # what each camera last showed the others

    @staticmethod
    def load(path: str | PathLike[str], **options: Unpack[ExpanderOptions]) -> "Rig":
        """The rig of a Kalibr or OpenVINS camera chain. The options are each `Expander`'s."""
        extrinsics = read_extrinsics(Path(path))
        expanders = {name: Expander(Camera.load(path, name), **options) for name in extrinsics}
        return Rig(expanders, extrinsics)

    def step(
        self,
        frames: Mapping[str, ArrayLike],
        timestamp: float | Mapping[str, float] | None = None,
        poses: ByCamera | None = None,
        *,
        body_pose: ArrayLike | None = None,
        depths: ByCamera | None = None,
        masks: ByCamera | None = None,
    ) -> dict[str, View]:
        """A view for each camera in `frames`. The others wait, and keep what they remember.

        Args:
            timestamp: In seconds: one for all, or one for each camera.
            poses: Camera-to-world, for those cameras whose pose is known.
            body_pose: Body-to-world, which gives the pose of every other camera with extrinsics.
            depths, masks: For those cameras that have one; see `Expander.step`.
        """
        times = timestamp if isinstance(timestamp, Mapping) else dict.fromkeys(frames, timestamp)
        known, depths, masks = dict(poses or {}), depths or {}, masks or {}
        self._check_names([*frames, *times, *known, *depths, *masks])
        if untimed := frames.keys() - times.keys():
            raise InputError(f"The camera {min(untimed)!r} has no timestamp. Give one for each.")
        if body_pose is not None:
            known |= {n: it for n, it in self._poses(body_pose).items() if known.get(n) is None}
        linked = {name: Future[Any]() for name in self.extrinsics if name in frames}
        self._shared |= linked

        def step_one(name: str) -> View:
            try:
                return self.expanders[name].step(
                    frames[name],
                    times[name],
                    known.get(name),
                    depth=depths.get(name),
                    mask=masks.get(name),
                    exchange=partial(self._exchange, name) if name in linked else None,
                )
            finally:
                if name in linked and not linked[name].done():  # the others must not wait for it
                    linked[name].set_result(None)

        steps = {name: self._pool.submit(step_one, name) for name in frames}
        for step in steps.values():
            step.exception()  # no camera is still at work when another's fault is raised
        return {name: step.result() for name, step in steps.items()}

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._shared = {}
        for expander in self.expanders.values():
            expander.reset()

    def _exchange(self, name: str, own: Any) -> list[tuple[Any, Doubles]]:
        self._shared[name].set_result(own)
        to_camera = np.linalg.inv(self.extrinsics[name])
        return [
            (theirs, to_camera @ self.extrinsics[other])
            for other, shared in self._shared.items()
            if other != name and (theirs := shared.result()) is not None
        ]

    def _poses(self, body_pose: ArrayLike) -> dict[str, Doubles]:
        if not self.extrinsics:
            raise InputError("A body's pose needs the rig's extrinsics. Give them, or `poses`.")
        return {name: as_pose(body_pose) @ mounting for name, mounting in self.extrinsics.items()}

    def _check_names(self, names: Iterable[str]) -> None:
        if strangers := set(names) - self.expanders.keys():
            raise InputError(
                f"The rig has no camera {min(map(repr, strangers))}. "
                f"Name one of: {', '.join(map(repr, self.expanders))}."
            )
